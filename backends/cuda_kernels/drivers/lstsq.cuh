// What the kernels for `Lstsq` share.
#pragma once

#include "row_block.cuh"

namespace plinalg::kernels::drivers {

template <class T>
struct FitJob {
  explicit FitJob(const ops::Lstsq& op)
      : a(op.a.as_table<const T>(0)),
        b(op.b.as_table<const T>(0)),
        x(op.x.as_table<T>(0)),
        squares(op.squares.as_table<RealOf<T>>(0)),
        status(op.status),
        rank(op.rank),
        cutoff(op.cutoff.present() ? op.cutoff.number[0] : -1) {}

  /// The least ratio of singular values, with the columns scaled, at which the rank is sure to be
  /// full. The columns' scales differ by the factor `spread`.
  [[nodiscard]] __device__ double least_rcond(Index item, double spread) const {
    if (cutoff < 0) return ops::rank_cutoff(a[item].rows, a[item].cols, epsilon<T>);
    return cutoff > 0 ? cutoff * spread : 0;
  }

  /// Ends a quick test, which an item passes only with full column rank.
  __device__ void report(Index item, bool is_plain) const {
    status.store(item, is_plain ? status::ok : status::undecided);
    rank.store(item, static_cast<std::int32_t>(a[item].cols));
  }

  BatchTable<const T> a, b;
  BatchTable<T> x;
  BatchTable<RealOf<T>> squares;
  Scalars<std::int32_t> status, rank;
  /// Negative for the default.
  double cutoff;
};

/// Whether probes show that the singular values of the upper triangular `r` are all above `least`
/// times its Frobenius norm. All four fall short by a factor of 100 with a chance of about 1e-8.
/// For the whole block to call.
template <class T>
__device__ bool is_plainly_regular(const Item<const T>& r, double least) {
  const int own = own_row();
  Entries<T> x;
  x.each([&](T& entry, int k) { entry = own < r.rows ? probe<T>(own, k) : T(0); });
  substitute(r, {.transposed = true, .conjugated = true}, x);
  substitute(r, {.backward = true}, x);
  double stretch = 0;
  x.each([&](T& entry, int) { stretch += squared_size(gpu::convert<gpu::Doubled<T>>(entry)); });
  double squares = 0;
  for (int col = own; col < r.cols; ++col) squares += squared_size(r(own, col));
  return sqrt(block_sum(stretch)) * block_sum(squares) * least * least <= 0.01;
}

/// For a call with a factor, marks the items whose solution is in doubt as undecided.
void screen_fits(const ops::Lstsq& op, Index count, gpu::Device& device);
/// Settles every item that is undecided.
void fit_with_care(const ops::Lstsq& op, Index count, gpu::Device& device);

}  // namespace plinalg::kernels::drivers
