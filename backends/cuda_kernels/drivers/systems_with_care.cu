// Solves the systems that the screens leave undecided.
#include "careful_lu.cuh"

namespace plinalg::kernels::drivers {
namespace {

template <class T>
class CarefulSystem : CarefulLu<T> {
  using Lu = CarefulLu<T>;
  using Lu::has_row, Lu::scaled, Lu::solve_scaled, Lu::job_, Lu::n_, Lu::scales_, Lu::scratch_,
      Lu::stretch_;

 public:
  using Real = RealOf<T>;

  __device__ CarefulSystem(const SystemJob<T>& job, Index item, char* memory)
      : Lu(job, item, memory), b_(job.b[item]), x_(job.x[item]) {}

  /// Gives the status. X is NaN unless that is ok.
  __device__ std::int32_t settle(Index /*item*/) {
    std::int32_t code = Lu::factor_somehow();
    if (code == status::ok && __syncthreads_and(solve()) == 0) code = status::not_finite;
    for (int col = 0; code != status::ok && has_row() && col < x_.cols; ++col) {
      x_(own_row(), col) = gpu::not_a_number<T>();
    }
    return code;
  }

 private:
  /// Whether this thread's entries of X are finite. Each column of B is brought near 1, so that it
  /// cannot underflow or overflow on the way.
  __device__ bool solve() const {
    const int from = has_row() ? scratch_.rows[own_row()] : 0;
    const int to = has_row() ? scratch_.cols[own_row()] : 0;
    bool finite = true;
#pragma unroll 1
    for (int first = 0; first < x_.cols; first += row_vectors) {
      const auto is_present = [&](int k) { return has_row() && first + k < x_.cols; };
      Entries<T> b;
      int shifts[row_vectors];
      b.each([&](T& entry, int k) {
        entry = is_present(k) ? job_.right_side(b_, from, first + k) : T(0);
        const Real size = largest_part(entry);
        constexpr int none = -(1 << 20);
        shifts[k] =
            block_max(size > 0 && isfinite(size) ? ilogb(size) - scales_.of_row(from) : none);
        entry = shifted(entry, -scales_.of_row(from) - shifts[k]);
      });
      Entries<T> x = b;
      solve_scaled(x, false);
      refine(b, from, to, x);
      x.each([&](T& entry, int k) {
        if (!is_present(k)) return;
        entry = shifted(entry, shifts[k] - scales_.of_col(to));
        finite &= gpu::is_finite(entry);
        x_(to, first + k) = entry;
      });
    }
    return finite;
  }

  /// An unknown that is small among the scaled ones may have no digit, and yet be the largest once
  /// its scale is undone. Then X is refined until each equation holds to its own rounding.
  __device__ __noinline__ void refine(const Entries<T>& b, int from, int to, Entries<T>& x) const {
    const int least_col = -block_max(-scales_.of_col(to));
    const double magnification = scalbn(1.0, block_max(scales_.of_col(to)) - least_col);
    const double error = epsilon<T> * magnification * stretch_;
    if (magnification <= 256 || !(error > 1e-3)) return;
    // Each step reaches about one precision further down.
    constexpr int most_steps = 40;
#pragma unroll 1
    for (int step = 0; step < most_steps; ++step) {
      Entries<T> residual = residual_of(b, from, x);
      bool matters = false;
      residual.each([&](T& entry, int k) {
        const double size = has_row() ? gpu::abs1(x.at[k]) : 0;
        const double norm = block_sum(scalbn(size, least_col - scales_.of_col(to)));
        matters |= gpu::abs1(entry) * double{stretch_} > epsilon<T> * norm;
      });
      if (__syncthreads_or(matters) == 0) return;
      solve_scaled(residual, false);
      x.each([&](T& entry, int k) { entry += residual.at[k]; });
    }
  }

  /// An equation that holds to its own rounding counts as zero, or its errors would swamp the small
  /// ones again.
  __device__ Entries<T> residual_of(Entries<T> residual, int from, const Entries<T>& x) const {
    Real terms[row_vectors] = {};
    for_each_term(
        n_, [&](int place) { return scaled(from, scratch_.cols[place]); }, x,
        [&](int k, T element, T unknown) {
          residual.at[k] = minus_product(residual.at[k], element, unknown);
          terms[k] += gpu::abs1(element * unknown);
        });
    const Real rounding = 4 * sqrtf(static_cast<float>(n_)) * epsilon<T>;
    residual.each([&](T& entry, int k) {
      if (gpu::abs1(entry) <= rounding * terms[k]) entry = 0;
    });
    return residual;
  }

  Item<const T> b_;
  Item<T> x_;
};

}  // namespace

void solve_with_care(const Systems& systems, Index count, gpu::Device& device) {
  launch_careful<CarefulSystem>(systems, count, device);
}

}  // namespace plinalg::kernels::drivers
