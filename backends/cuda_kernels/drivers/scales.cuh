// The ways to scale the rows and columns of a square matrix, as the core's solver tries them.
// Thread i finds the exponents of row i and of column i.
#pragma once

#include "row_block.cuh"

namespace plinalg::kernels::drivers {

enum class Scaling { rows_first, columns_first, geometric };

template <class T>
class Scales {
 public:
  /// `posts` has room for two numbers per row.
  __device__ Scales(const Item<const T>& a, double* posts)
      : a_(a), n_(static_cast<int>(a.rows)), posts_(posts) {}

  __device__ void choose(Scaling scaling) {
    own_[0] = own_[1] = 0;
    if (scaling == Scaling::geometric) fit();
    // The fit brings the typical element to 1, and the solver wants the largest there.
    const int first = scaling == Scaling::columns_first ? 1 : 0;
#pragma unroll 1
    for (int turn = 0; turn < 2; ++turn) {
      const int side = (first + turn) % 2;
      post(own_);
      double most = -HUGE_VAL;
      for_each_element(side,
                       [&](int exponent, double other) { most = fmax(most, exponent - other); });
      if (isfinite(most)) own_[side] = most;
    }
    post(own_);
  }

  /// Row i is divided by 2^`of_row(i)`.
  __device__ int of_row(int i) const { return static_cast<int>(posts_[i]); }
  __device__ int of_col(int j) const { return static_cast<int>(posts_[n_ + j]); }

  /// The sum of the spreads of the rows' and the columns' exponents.
  __device__ double spread() const {
    const int i = min(own_row(), n_ - 1);
    return block_max(of_row(i)) + block_max(-of_row(i)) + block_max(of_col(i)) +
           block_max(-of_col(i));
  }

 private:
  __device__ void post(const double (&values)[2]) const {
    __syncthreads();
    if (own_row() < n_) {
      posts_[own_row()] = values[0];
      posts_[n_ + own_row()] = values[1];
    }
    __syncthreads();
  }

  /// Calls `visit(exponent, posted)` for the elements of this thread's row (side 0) or column that
  /// are not zero, with what was posted for the column or row that crosses there.
  template <class Visit>
  __device__ void for_each_element(int side, Visit visit) const {
#pragma unroll 1
    for (int k = 0; own_row() < n_ && k < n_; ++k) {
      const T x = side == 0 ? a_(own_row(), k) : a_(k, own_row());
      const RealOf<T> size = largest_part(x);
      if (size > 0) visit(ilogb(size), posts_[side == 0 ? n_ + k : k]);
    }
  }

  /// Least squares on the elements' exponents, by conjugate gradients on the normal equations with
  /// their diagonal as the preconditioner.
  __device__ __noinline__ void fit() {
    double counts[2] = {};
    double residual[2] = {};
    double direction[2] = {};
    post(direction);
    for (int side = 0; side < 2; ++side) {
      for_each_element(side, [&](int exponent, double /*posted*/) {
        counts[side] += 1;
        residual[side] += exponent;
      });
    }
    const auto preconditioned = [&](int side) { return residual[side] / fmax(counts[side], 1.0); };
    double before = HUGE_VAL;
#pragma unroll 1
    for (int step = 0; step < 4 * n_; ++step) {
      const double size =
          block_sum(residual[0] * preconditioned(0) + residual[1] * preconditioned(1));
      if (size <= 1e-6) break;
      for (int side = 0; side < 2; ++side) {
        direction[side] = preconditioned(side) + size / before * direction[side];
      }
      before = size;
      post(direction);
      double image[2] = {};
      for (int side = 0; side < 2; ++side) {
        for_each_element(side, [&](int, double other) { image[side] += direction[side] + other; });
      }
      const double length = size / block_sum(direction[0] * image[0] + direction[1] * image[1]);
      for (int side = 0; side < 2; ++side) {
        own_[side] += length * direction[side];
        residual[side] -= length * image[side];
      }
    }
    for (double& exponent : own_) exponent = round(exponent);
  }

  Item<const T> a_;
  int n_;
  double* posts_;
  double own_[2] = {};
};

}  // namespace plinalg::kernels::drivers
