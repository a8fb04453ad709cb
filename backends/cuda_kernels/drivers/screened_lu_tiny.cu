// `ops::ScreenedGetrf` of up to three rows, with a thread per item. The whole inverse stands in for
// the probes.
#include "../tiny/lu.cuh"
#include "screened_lu.cuh"

namespace plinalg::kernels::drivers {
namespace {

/// No item has a side above N, so the compiler drops the work beyond it.
template <class T, int N>
struct TinyScreenedLu {
  using Real = RealOf<T>;

  __device__ void operator()(Index member) const {
    using tiny::each;
    const Index item = members[member];
    Item<const T> given = job.a[item];
    given.rows = given.cols = min(static_cast<int>(given.rows), N);
    const tiny::Square<T> a(given, job.a.conjugated);
    const int n = a.rows;
    if (job.norms.memory.base != nullptr) {
      double norm = 0;
      for (int col = 0; col < n; ++col) norm = fmax(norm, column_norm(given, col));
      job.norms.store(item, static_cast<Real>(norm));
    }
    const tiny::Lu<T> lu(a);
    Item<T> factors = job.factors[item];
    factors.rows = factors.cols = n;
    lu.factors.store(factors);
    const Item<std::int32_t> pivots = job.pivots[item];
    each(0, n, [&](int j) { pivots(j, 0) = lu.partners[j] + 1; });

    bool is_plain = true;
    int least_exponent = Exponents<Real>::most - 1;
    unsigned largest_in_u = 0;
    unsigned largest = 0;
    Real stretch = 0;
    each(0, n, [&](int i) {
      unsigned bits = 0;
      each(0, N, [&](int j) { bits = max(bits, size_bits(a(i, j))); });
      const int exponent = Exponents<Real>::safe_of(bits);
      is_plain = is_plain && is_moderate_row<T>(exponent);
      least_exponent = min(least_exponent, exponent);
      largest_in_u = max(largest_in_u, lu.factors.column[i].largest(0, i + 1));
      largest = max(largest, lu.factors.column[i].largest(0, N));
      tiny::Column<T> column;
      column[i] = Exponents<Real>::power(exponent);
      lu.solve(column);
      each(0, n, [&](int k) { stretch += gpu::abs1(column[k]); });
    });
    const Real most_in_u =
        static_cast<Real>(ops::most_growth(max(n, 1))) * Exponents<Real>::power(least_exponent);
    is_plain =
        is_plain && largest_in_u < size_bits(most_in_u) && stretch <= most_plain_stretch<T>(n);
    // A NaN or an infinity in A always reaches the factor.
    job.report(item, solvers::status_of(Exponents<Real>::is_finite(largest), lu.failed_column),
               is_plain);
  }

  Members members;
  ScreenedLuJob<T> job;
};

}  // namespace

void launch_tiny_screened_lu(const ops::ScreenedGetrf& op, const Members& members,
                             cudaStream_t stream) {
  gpu::with_device_element(op.a.type, [&]<class T>(Type<T>) {
    const ScreenedLuJob<T> job(op);
    if (members.extent <= 2)
      return launch_per_item(members.count, stream, TinyScreenedLu<T, 2>{members, job});
    launch_per_item(members.count, stream, TinyScreenedLu<T, most_thread_lu_side>{members, job});
  });
}

}  // namespace plinalg::kernels::drivers
