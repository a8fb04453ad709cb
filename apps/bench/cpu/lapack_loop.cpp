#include <cblas.h>

#include <algorithm>
#include <vector>

#include "arrays.hpp"

// OpenBLAS has these, without a header.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void dposv_(const char*, const int*, const int*, double*, const int*, double*, const int*, int*,
            std::size_t);
void dgesv_(const int*, const int*, double*, const int*, int*, double*, const int*, int*);
void dgeqrf_(const int*, const int*, double*, const int*, double*, double*, const int*, int*);
void dsyevd_(const char*, const char*, const int*, double*, const int*, double*, double*,
             const int*, int*, const int*, int*, std::size_t, std::size_t);
void dgesdd_(const char*, const int*, const int*, double*, const int*, double*, double*, const int*,
             double*, const int*, double*, const int*, int*, int*, std::size_t);
}
// NOLINTEND(readability-identifier-naming)

namespace plinalg::bench {

void lapack_loop(HostArrays arrays) {
  // Enough for every routine's blocked form.
  const int room = (4 * arrays.side + 128) * arrays.side + 1;
  const int integer_room = 8 * arrays.side;
  thread_local std::vector<double> work;
  thread_local std::vector<int> integers;
  work.resize(room);
  integers.resize(integer_room);
  constexpr int one = 1;
  int info = 0;
  for (std::ptrdiff_t i = 0; i < arrays.count; arrays.pass(arrays.side_of(i++))) {
    const int n = arrays.side_of(i);
    double* a = arrays.a;
    double* b = arrays.b;
    switch (arrays.routine) {
      case HostRoutine::posv:
        dposv_("L", &n, &one, a, &n, b, &n, &info, 1);
        break;
      case HostRoutine::solve:
        std::copy_n(arrays.a, n * n, a = work.data());
        std::copy_n(arrays.b, n, b = arrays.x);
        [[fallthrough]];
      case HostRoutine::gesv:
        dgesv_(&n, &one, a, &n, integers.data(), b, &n, &info);
        break;
      case HostRoutine::gemm:
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, b, n, 0, arrays.x,
                    n);
        break;
      case HostRoutine::qr:
        dgeqrf_(&n, &n, a, &n, b, work.data(), &room, &info);
        break;
      case HostRoutine::eigh:
        dsyevd_("V", "L", &n, a, &n, b, work.data(), &room, integers.data(), &integer_room, &info,
                1, 1);
        break;
      case HostRoutine::svd:
        dgesdd_("S", &n, &n, a, &n, b, arrays.x, &n, arrays.y, &n, work.data(), &room,
                integers.data(), &info, 1);
    }
  }
}

}  // namespace plinalg::bench
