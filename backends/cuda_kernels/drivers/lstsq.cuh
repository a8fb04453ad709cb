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

/// For the kernels that scale no column. They pass only items whose columns have such exponents.
template <class T>
struct ModerateColumns {
  using Real = RealOf<T>;

  /// Squares, and their rounding errors, stay in range.
  static constexpr int most = Exponents<Real>::most / 5;

  /// A column that is tiny, and tiny beside the others, may be what rounding left of a constant.
  __device__ static int least(int highest) {
    constexpr int half_of_the_digits = (std::numeric_limits<Real>::digits - 1) / 2;
    return max(-most, min(0, highest) - half_of_the_digits);
  }

  /// Whether R is plainly of full rank, from the squares of the Frobenius norms of R with its
  /// columns scaled, and of its inverse. The columns' exponents differ by `spread`.
  __device__ static bool has_full_rank(Real norm, Real inverse_norm, int rows, double cutoff,
                                       int spread) {
    Real least_rcond = 4 * static_cast<Real>(rows) * epsilon<T>;
    if (cutoff > 0) least_rcond = fmax(least_rcond, static_cast<Real>(scalbn(2 * cutoff, spread)));
    return norm * inverse_norm * least_rcond * least_rcond <= 1;
  }
};

/// The reflection that clears some rows' entries, whose squares add up to `squares`, into the real
/// `alpha` on R's diagonal. It leaves `beta` there, and is I - weight v v^H for v = (head,
/// entries).
template <class Real>
struct RowReflection {
  __device__ RowReflection(Real alpha, Real squares)
      : beta(-copysign(sqrt(fma(alpha, alpha, squares)), alpha)),
        head(alpha - beta),
        weight(-1 / (beta * head)) {}

  __device__ static bool is_needless(Real squares) {
    return squares < std::numeric_limits<Real>::min() / epsilon<Real>;
  }

  Real beta, head, weight;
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

/// With a group of lanes per item, for a call that `ops::is_small_lstsq`.
void fit_in_groups(const ops::Lstsq& op, Index count, cudaStream_t stream);
/// For a call with a factor, marks the items whose solution is in doubt as undecided.
void screen_fits(const ops::Lstsq& op, Index count, gpu::Device& device);
/// Settles every item that is undecided.
void fit_with_care(const ops::Lstsq& op, Index count, gpu::Device& device);

}  // namespace plinalg::kernels::drivers
