// Settles the systems that the screens leave undecided, by the rules of the core's solver, so that
// the host need not look. An item is factored under up to three scalings, and solved under the
// first for which its estimated condition leaves a digit. If its elements grow, it is factored
// again with complete pivoting.
#include "scales.cuh"

namespace plinalg::kernels::drivers {
namespace {

template <class T>
__device__ T shifted(T x, int exponent) {
  return gpu::from_parts<T>(scalbn(gpu::real_part(x), exponent),
                            scalbn(gpu::imaginary_part(x), exponent));
}

template <class T>
struct CarefulScratch {
  static Index bytes_for(Index n) {
    return gpu::round_up<Index>(n * (sizeof(T) * n + 2 * sizeof(double) + 2 * sizeof(int)), 128);
  }

  __device__ CarefulScratch(char* memory, Index n)
      : posts(reinterpret_cast<double*>(memory)),
        lu{reinterpret_cast<T*>(posts + 2 * n), n, n, 1, n},
        rows(reinterpret_cast<int*>(lu.data + n * n)),
        cols(rows + n) {}

  double* posts;
  Item<T> lu;
  /// The row and the column of A at each place of the factors.
  int* rows;
  int* cols;
};

template <class T>
class CarefulSystem {
 public:
  using Real = RealOf<T>;

  __device__ CarefulSystem(const SystemJob<T>& job, Index item, char* memory)
      : job_(job),
        a_(job.a[item]),
        b_(job.b[item]),
        x_(job.x[item]),
        n_(static_cast<int>(a_.rows)),
        scratch_(memory, n_),
        scales_(a_, scratch_.posts) {}

  /// Gives the status. X is NaN unless that is ok.
  __device__ std::int32_t settle() {
    bool finite = true;
    for (int col = 0; has_row() && col < n_; ++col) finite &= gpu::is_finite(a_(own_row(), col));
    std::int32_t code = __syncthreads_and(finite) != 0 ? factor_somehow() : status::not_finite;
    if (code == status::ok && __syncthreads_and(solve()) == 0) code = status::not_finite;
    for (int col = 0; code != status::ok && has_row() && col < x_.cols; ++col) {
      x_(own_row(), col) = gpu::not_a_number<T>();
    }
    return code;
  }

 private:
  __device__ bool has_row() const { return own_row() < n_; }

  __device__ std::int32_t factor_somehow() {
    std::int32_t first_code = status::ok;
#pragma unroll 1
    for (int attempt = 0; attempt <= static_cast<int>(Scaling::geometric); ++attempt) {
      scales_.choose(static_cast<Scaling>(attempt));
      Real norm = 0;
      std::int32_t code = status::ok;
#pragma unroll 1
      for (bool complete = false;; complete = true) {
        norm = load();
        code = eliminate(complete);
        if (complete || !has_grown()) break;
      }
      // Each further scaling gives a singular matrix's rounding errors another chance to pass.
      const Real least_rcond = epsilon<T> * (attempt > 0 ? 16 : 1);
      if (code == status::ok && (attempt > 0 || !job_.allows_near_singular)) {
        stretch_ =
            estimate_norm<T>(n_, [&](Entries<T>& x, bool adjoint) { solve_scaled(x, adjoint); });
        if (!(norm * stretch_ * least_rcond <= 1)) code = status::near_singular;
      }
      if (code == status::ok) return code;
      if (attempt == 0) first_code = code;
      // A matrix that has hardly any scales cannot have been scaled the wrong way.
      if (scales_.spread() <= 8) break;
    }
    return first_code;
  }

  /// Gives the 1-norm of the scaled A.
  __device__ Real load() const {
    const int own = own_row();
    __syncthreads();
    for (int col = 0; has_row() && col < n_; ++col) scratch_.lu(own, col) = scaled(own, col);
    if (has_row()) scratch_.rows[own] = scratch_.cols[own] = own;
    __syncthreads();
    Real sum = 0;
    for (int row = 0; has_row() && row < n_; ++row) sum += gpu::magnitude(scratch_.lu(row, own));
    return block_max(sum);
  }

  /// Gives the first column, counted from 1, whose pivot is zero; or 0.
  __device__ std::int32_t eliminate(bool complete) const {
    const Item<T> lu = scratch_.lu;
    const int own = own_row();
    const auto swap = [](auto& first, auto& second) { second = std::exchange(first, second); };
#pragma unroll 1
    for (int k = 0; k < n_; ++k) {
      __syncthreads();
      const bool is_open = has_row() && own >= k;
      if (complete) {
        Real most = 0;
        for (int row = k; is_open && row < n_; ++row) most = fmax(most, gpu::abs1(lu(row, own)));
        const int col = row_of_largest(most, is_open);
        __syncthreads();
        if (has_row()) swap(lu(own, k), lu(own, col));
        if (own == 0) swap(scratch_.cols[k], scratch_.cols[col]);
      }
      const int best = row_of_largest(is_open ? gpu::abs1(lu(own, k)) : 0, is_open);
      __syncthreads();
      if (has_row()) swap(lu(k, own), lu(best, own));
      if (own == 0) swap(scratch_.rows[k], scratch_.rows[best]);
      __syncthreads();
      if (lu(k, k) == T(0)) return scratch_.cols[k] + 1;
      if (is_open && own > k) update_row(k);
    }
    __syncthreads();
    return status::ok;
  }

  __device__ void update_row(int k) const {
    const T* above = &scratch_.lu(k, 0);
    T* row = &scratch_.lu(own_row(), 0);
    const T multiplier = row[k * n_] = row[k * n_] / above[k * n_];
    constexpr int in_flight = 8;
#pragma unroll 1
    for (int first = k + 1; first < n_; first += in_flight) {
      T updated[in_flight];
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        const int at = min(first + i, n_ - 1) * n_;
        updated[i] = minus_product(row[at], multiplier, above[at]);
      }
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        if (first + i < n_) row[(first + i) * n_] = updated[i];
      }
    }
  }

  __device__ bool has_grown() const {
    unsigned bits = 0;
    for (int col = 0; has_row() && col < n_; ++col) {
      bits = max(bits, size_bits(scratch_.lu(own_row(), col)));
    }
    return block_max(bits) > size_bits(static_cast<Real>(ops::most_growth(n_)));
  }

  /// With L U, which lacks the swaps. They change no norm.
  __device__ void solve_scaled(Entries<T>& x, bool adjoint) const {
    const Item<const T> lu{scratch_.lu.data, n_, n_, 1, n_};
    const solvers::Sweeps sweeps = solvers::lu_sweeps(adjoint, adjoint);
    substitute(lu, sweeps.first, x);
    substitute(lu, sweeps.second, x);
  }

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
        const Real size = fmax(fabs(gpu::real_part(entry)), fabs(gpu::imaginary_part(entry)));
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
    __shared__ Entries<T> post;
    Real terms[row_vectors] = {};
#pragma unroll 1
    for (int place = 0; place < n_; ++place) {
      __syncthreads();
      if (own_row() == place) post = x;
      __syncthreads();
      const T element = has_row() ? scaled(from, scratch_.cols[place]) : T(0);
      residual.each([&](T& entry, int k) {
        entry = minus_product(entry, element, post.at[k]);
        terms[k] += gpu::abs1(element * post.at[k]);
      });
    }
    const Real rounding = 4 * sqrtf(static_cast<float>(n_)) * epsilon<T>;
    residual.each([&](T& entry, int k) {
      if (gpu::abs1(entry) <= rounding * terms[k]) entry = 0;
    });
    return residual;
  }

  __device__ T scaled(int row, int col) const {
    return shifted(conjugate(a_(row, col), job_.a.conjugated),
                   -scales_.of_row(row) - scales_.of_col(col));
  }

  const SystemJob<T>& job_;
  Item<const T> a_, b_;
  Item<T> x_;
  int n_;
  CarefulScratch<T> scratch_;
  Scales<T> scales_;
  /// The norm of the scaled inverse; 0 if it was not estimated.
  Real stretch_ = 0;
};

template <class T>
__global__ void __launch_bounds__(solvers::most_rows)
    settle_systems(const __grid_constant__ SystemJob<T> job, Index count, char* scratch,
                   Index bytes_each) {
  for_each_undecided(job.status, count, [&](Index item) {
    const std::int32_t code =
        CarefulSystem<T>(job, item, scratch + blockIdx.x * bytes_each).settle();
    if (own_row() == 0) job.status.store(item, code);
  });
}

}  // namespace

void solve_with_care(const Systems& systems, Index count, gpu::Device& device) {
  const Index side = systems.a.largest().rows;
  if (side == 0) return;
  gpu::with_device_element(systems.a.type, [&]<class T>(Type<T>) {
    constexpr Index most_bytes = Index{128} << 20U;
    const Index bytes_each = CarefulScratch<T>::bytes_for(side);
    const auto threads = static_cast<int>(gpu::round_up<Index>(side, gpu::warp_size));
    const Index blocks =
        std::min(resident_blocks(count, threads, device.properties()), most_bytes / bytes_each);
    const gpu::Buffer scratch = device.temporary(blocks * bytes_each);
    launch(settle_systems<T>, blocks, threads, 0, device.stream(), SystemJob<T>(systems), count,
           static_cast<char*>(scratch.get()), bytes_each);
  });
}

}  // namespace plinalg::kernels::drivers
