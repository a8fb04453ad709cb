// The innermost step of OpenBLAS's LU, which factors a panel of a few columns. Its own version
// multiplies by each pivot's reciprocal, and a tiny pivot can turn up in any matrix, once that is
// too far overwritten to start again. So the linker puts this one in its place.
#include "division.hpp"
#include "libraries.hpp"

namespace plinalg::cpu {
namespace {

/// How OpenBLAS's blas_arg_t begins.
struct Arguments {
  void *a, *b, *pivots, *d, *alpha, *beta;
  long rows, cols, k, ld;
};

/// y -= A x, for the `cols` columns of A.
template <int cols, class T>
void subtract_product(Index rows, const T* a, Index ld, const T* x, T* __restrict y) {
  for (Index i = 0; i < rows; ++i) {
    T sum = times(a[i], x[0]);
    for (int k = 1; k < cols; ++k) sum += times(a[i + k * ld], x[k]);
    y[i] -= sum;
  }
}

/// Applies the elimination of the panel's first `done` columns to `column`.
template <class T>
void eliminate(const Item<T>& a, Index done, T* column) {
  const Index ld = a.col_stride;
  for (Index k = 0; k + 1 < done; ++k) {
    subtract_product<1>(done - k - 1, &a(k + 1, k), ld, column + k, column + k + 1);
  }
  const Index rest = a.rows - done;
  if (rest == 0) return;
  Index k = 0;
  for (; k + 4 <= done; k += 4)
    subtract_product<4>(rest, &a(done, k), ld, column + k, column + done);
  for (; k < done; ++k) subtract_product<1>(rest, &a(done, k), ld, column + k, column + done);
}

template <class T>
void divide(Index count, T* x, T pivot) {
  if (has_safe_reciprocal(pivot)) {
    const T reciprocal = T(1) / pivot;
    for (Index i = 0; i < count; ++i) x[i] = times(x[i], reciprocal);
  } else {
    for (Index i = 0; i < count; ++i) x[i] = quotient(x[i], pivot);
  }
}

/// The panel starts on the diagonal, and `range` bounds its columns; null stands for all. Pivots
/// count from the whole matrix's first row, and the first zero one, which is returned, from the
/// panel's.
template <class T>
blasint factor_panel(const Arguments& whole, const long* range) {
  const Index first = range != nullptr ? range[0] : 0;
  const Item<T> a{static_cast<T*>(whole.a) + first * (whole.ld + 1), whole.rows - first,
                  range != nullptr ? range[1] - first : whole.cols, 1, whole.ld};
  blasint* pivots = static_cast<blasint*>(whole.pivots) + first;
  const auto largest = pick<T>(cblas_isamax, cblas_idamax, cblas_icamax, cblas_izamax);
  blasint zero_pivot = 0;
  for (Index j = 0; j < a.cols; ++j) {
    T* column = &a(0, j);
    const Index done = std::min(j, a.rows);
    for (Index i = 0; i < done; ++i) std::swap(column[i], column[pivots[i] - 1 - first]);
    eliminate(a, done, column);
    if (j >= a.rows) continue;
    // With a NaN, the index can be out of range.
    const Index row = std::min<Index>(j + largest(a.rows - j, column + j, 1), a.rows - 1);
    pivots[j] = first + row + 1;
    for (Index k = 0; k <= j; ++k) std::swap(a(j, k), a(row, k));
    if (column[j] != T(0)) {
      divide(a.rows - j - 1, column + j + 1, column[j]);
    } else if (zero_pivot == 0) {
      zero_pivot = j + 1;
    }
  }
  return zero_pivot;
}

#ifdef __x86_64__
template <class T>
[[gnu::target("avx2,fma"), gnu::flatten]] blasint factor_with_avx2(const Arguments& whole,
                                                                   const long* range) {
  return factor_panel<T>(whole, range);
}
#endif

template <class T>
blasint factor(const Arguments* whole, const long* range) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return factor_with_avx2<T>(*whole, range);
#endif
  return factor_panel<T>(*whole, range);
}

}  // namespace

#define PLINALG_REPLACE_GETF2(letter, T)                                                      \
  extern "C" blasint __wrap_##letter##getf2_k(const Arguments* whole, const long* /*rows*/,   \
                                              const long* range, void*, void*, long /*id*/) { \
    return factor<T>(whole, range);                                                           \
  }

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap dictates these names
PLINALG_REPLACE_GETF2(s, float)
PLINALG_REPLACE_GETF2(d, double)
PLINALG_REPLACE_GETF2(c, std::complex<float>)
PLINALG_REPLACE_GETF2(z, std::complex<double>)
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace plinalg::cpu
