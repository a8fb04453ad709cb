// LU for the items that the screens leave undecided, by the rules of the core's solver, so that the
// host need not look. An item is factored under up to three scalings, until its estimated condition
// leaves a digit. If its elements grow, it is factored again with complete pivoting.
#pragma once

#include "scales.cuh"

namespace plinalg::kernels::drivers {

using gpu::shifted;

template <class T>
struct CarefulScratch {
  /// An element, or its residue.
  static constexpr Index element_bytes = std::max(sizeof(T), sizeof(std::uint64_t));

  static Index bytes_for(Index n) {
    return n * (element_bytes * n + 2 * Index{sizeof(double) + sizeof(int)});
  }

  __device__ CarefulScratch(char* memory, Index n)
      : posts(reinterpret_cast<double*>(memory)),
        lu{reinterpret_cast<T*>(posts + 2 * n), n, n, 1, n},
        rows(reinterpret_cast<int*>(reinterpret_cast<char*>(lu.data) + element_bytes * n * n)),
        cols(rows + n) {}

  double* posts;
  Item<T> lu;
  /// The row and the column of A at each place of the factors.
  int* rows;
  int* cols;
};

template <class T>
class CarefulLu {
 public:
  using Real = RealOf<T>;

  __device__ CarefulLu(const SystemJob<T>& job, Index item, char* memory)
      : job_(job),
        a_(job.a[item]),
        n_(static_cast<int>(a_.rows)),
        scratch_(memory, n_),
        scales_(a_, scratch_.posts) {}

 protected:
  __device__ bool has_row() const { return own_row() < n_; }

  /// Gives the status of A. The factors mean nothing unless that is ok.
  __device__ std::int32_t factor_somehow() {
    bool finite = true;
    for (int col = 0; has_row() && col < n_; ++col) finite &= gpu::is_finite(a_(own_row(), col));
    if (__syncthreads_and(finite) == 0) return status::not_finite;
    std::int32_t first_code = status::ok;
#pragma unroll 1
    for (int attempt = 0; attempt <= static_cast<int>(Scaling::geometric); ++attempt) {
      std::int32_t code = factor(static_cast<Scaling>(attempt));
      // Each further scaling gives a singular matrix's rounding errors another chance to pass.
      const Real least_rcond = epsilon<T> * (attempt > 0 ? 16 : 1);
      if (code == status::ok && (attempt > 0 || !job_.allows_near_singular)) {
        stretch_ =
            estimate_norm<T>(n_, [&](Entries<T>& x, bool adjoint) { solve_scaled(x, adjoint); });
        if (!(norm_ * stretch_ * least_rcond <= 1)) code = status::near_singular;
      }
      if (code == status::ok) return code;
      if (attempt == 0) first_code = code;
      // A matrix that has hardly any scales cannot have been scaled the wrong way.
      if (scales_.spread() <= 8) break;
    }
    return first_code;
  }

  /// Gives the first column, counted from 1, whose pivot is zero; or 0.
  __device__ std::int32_t factor(Scaling scaling) {
    scales_.choose(scaling);
#pragma unroll 1
    for (bool complete = false;; complete = true) {
      norm_ = load();
      const std::int32_t code = eliminate(complete);
      if (complete || !has_grown()) return code;
    }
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
  __device__ std::int32_t eliminate(bool complete) {
    const Item<T> lu = scratch_.lu;
    const int own = own_row();
    swaps_ = 0;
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
        swaps_ += col != k ? 1 : 0;
      }
      const int best = row_of_largest(is_open ? gpu::abs1(lu(own, k)) : 0, is_open);
      __syncthreads();
      if (has_row()) swap(lu(k, own), lu(best, own));
      if (own == 0) swap(scratch_.rows[k], scratch_.rows[best]);
      swaps_ += best != k ? 1 : 0;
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

  __device__ T scaled(int row, int col) const {
    return shifted(conjugate(a_(row, col), job_.a.conjugated),
                   -scales_.of_row(row) - scales_.of_col(col));
  }

  const SystemJob<T>& job_;
  Item<const T> a_;
  int n_;
  CarefulScratch<T> scratch_;
  Scales<T> scales_;
  /// The norms of the scaled A and of its inverse, which is 0 if it was not estimated.
  Real norm_ = 0;
  Real stretch_ = 0;
  /// Of rows and of columns.
  int swaps_ = 0;
};

template <template <class> class Careful, class T>
struct CarefulJob : SystemJob<T> {
  __device__ std::int32_t settle(Index item, char* memory) const {
    return Careful<T>(*this, item, memory).settle(item);
  }
};

/// Each undecided item gets the status that `Careful::settle` gives.
template <template <class> class Careful>
void launch_careful(const Systems& systems, Index count, gpu::Device& device) {
  const Index side = systems.a.largest().rows;
  if (side == 0) return;
  gpu::with_device_element(systems.a.type, [&]<class T>(Type<T>) {
    launch_settling(CarefulJob<Careful, T>{SystemJob<T>(systems)}, count, threads_for(side),
                    CarefulScratch<T>::bytes_for(side), device);
  });
}

}  // namespace plinalg::kernels::drivers
