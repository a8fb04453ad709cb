// What the rounds of a panel's QR hand on, and the one block that decides each round from the Gram
// matrix. A thread takes a column of a matrix of the panel's width, in every few rows.
#pragma once

#include <cuda_kernels/tile.cuh>

#include "tall.hpp"

namespace plinalg::kernels::tall {

inline constexpr int panel_elements = panel_width * panel_width;
/// These have no noise, which would swamp the light rows of a weighted problem until they are
/// lifted.
inline constexpr int quiet_rounds = 3;
/// Each later one shrinks the condition number by 10^4 or more, which the noise holds near 10^16,
/// and the last must find it near 1.
inline constexpr int most_rounds = quiet_rounds + 7;

/// With X the panel as it now stands, A = X total diag(scales). Matrices are kept by rows.
struct Rounds {
  double gram[panel_elements];
  double total[panel_elements];
  double scales[panel_width];
  /// This round's X becomes (X + noise) inv(divisor). The divisor is upper triangular, is padded
  /// with the identity, and has reciprocals on its diagonal.
  double divisor[panel_elements];
  double noise[panel_width];
  /// The latest round that has a divisor.
  int round;
  int finished;
};

template <class T, int threads>
class Decision {
 public:
  struct Shared {
    /// The upper triangle, by columns.
    double r[panel_width * (panel_width + 1) / 2];
    double top[panel_width][panel_width + 1];
    double lengths[panel_width];
    double roots[panel_width];
    double distances[threads / gpu::warp_size];
  };

  __device__ Decision(Shared& shared, Rounds& state, Item<T> x, int round)
      : shared_(shared), state_(state), x_(x), n_(static_cast<int>(x.cols)), round_(round) {}

  /// A failure ends the rounds, and goes into the status unless that holds one.
  __device__ void make(double shift, T* tau, std::int32_t* status) {
    const std::int32_t code = decide(shift, tau);
    if (code == backend::status::ok) return;
    if (threadIdx.x < n_) tau[threadIdx.x] = gpu::not_a_number<T>();
    if (threadIdx.x != 0) return;
    state_.finished = 1;
    if (*status == backend::status::ok) *status = code;
  }

 private:
  __device__ std::int32_t decide(double shift, T* tau) {
    const int j = static_cast<int>(threadIdx.x);
    const double square = j < n_ ? state_.gram[j * n_ + j] : 1;
    if (round_ == 0) start();
    if (__syncthreads_or(isnan(square) || (round_ > 0 && isinf(square)))) {
      return backend::status::not_finite;
    }
    if (round_ == 0 && __syncthreads_or(square < 0x1p-900 || square > 0x1p900)) {
      rescale(square);
      return backend::status::ok;
    }
    const bool zero = square < 0x1p-1000;
    if (j < n_) shared_.lengths[j] = zero ? 0 : sqrt(square);
    const bool any_zero = __syncthreads_or(zero);
    const bool last = normalise() <= 0.25 && !any_zero;
    if (!last && round_ == most_rounds - 1) return backend::status::not_converged;
    factor(last ? 0 : shift);
    accumulate();
    last ? reconstruct(tau) : set_divisor([&](int row, int col) { return r(row, col); });
    if (j < panel_width) state_.noise[j] = last || j >= n_ ? 0 : noise_for(shared_.lengths[j]);
    if (j == 0) state_.finished = last ? 1 : 0;
    return backend::status::ok;
  }

  __device__ double& r(int row, int col) const { return shared_.r[col * (col + 1) / 2 + row]; }

  /// Calls `visit(row, col)` for this thread's elements of a square, and then waits for the block.
  template <class Visit>
  __device__ static void for_each(int size, Visit visit) {
    const int col = static_cast<int>(threadIdx.x) % panel_width;
    for (int row = static_cast<int>(threadIdx.x) / panel_width; row < size && col < size;
         row += threads / panel_width) {
      visit(row, col);
    }
    __syncthreads();
  }

  template <class Element>
  __device__ void set_divisor(Element element) const {
    for_each(panel_width, [&](int row, int col) {
      const double value = col < n_ && row <= col ? element(row, col) : row == col ? 1 : 0;
      state_.divisor[row * panel_width + col] = row == col ? 1 / value : value;
    });
    if (threadIdx.x == 0) state_.round = round_;
  }

  __device__ void start() const {
    if (threadIdx.x < panel_width) state_.scales[threadIdx.x] = 1;
    if (threadIdx.x == 0) state_.round = -1;
    for_each(n_, [&](int row, int col) { state_.total[row * n_ + col] = row == col ? 1 : 0; });
  }

  /// Brings columns whose squares overflow or underflow into range, and does no more.
  __device__ void rescale(double square) const {
    if (threadIdx.x < panel_width) {
      state_.scales[threadIdx.x] = square < 0x1p-900 ? 0x1p-600 : square > 0x1p900 ? 0x1p600 : 1;
      state_.noise[threadIdx.x] = 0;
    }
    if (threadIdx.x == 0) state_.finished = 0;
    __syncthreads();
    set_divisor([&](int row, int col) { return row == col ? state_.scales[col] : 0; });
  }

  /// Sets `r` to the Gram matrix of unit columns, and gives its squared distance from the identity.
  __device__ double normalise() const {
    double distance = 0;
    for_each(n_, [&](int row, int col) {
      if (row > col) return;
      const double lengths = shared_.lengths[row] * shared_.lengths[col];
      const double cosine = row < col && lengths > 0 ? state_.gram[row * n_ + col] / lengths : 0;
      r(row, col) = row == col ? 1 : cosine;
      distance += 2 * cosine * cosine;
    });
    distance = group_sum(distance);
    if (threadIdx.x % gpu::warp_size == 0)
      shared_.distances[threadIdx.x / gpu::warp_size] = distance;
    __syncthreads();
    distance = 0;
    for (const double part : shared_.distances) distance += part;
    return distance;
  }

  /// Cholesky, with each row divided by its pivot's root only at the end, and the lengths put back.
  __device__ void factor(double shift) const {
    for (int k = 0; k < n_; ++k) {
      const double reciprocal = 1 / (r(k, k) + shift);
      for_each(n_, [&](int row, int col) {
        if (k < row && row <= col) r(row, col) -= r(k, row) * r(k, col) * reciprocal;
      });
    }
    if (threadIdx.x < n_) shared_.roots[threadIdx.x] = sqrt(r(threadIdx.x, threadIdx.x) + shift);
    __syncthreads();
    for_each(n_, [&](int row, int col) {
      if (row > col) return;
      const double root = shared_.roots[row];
      const double length = shared_.lengths[col] > 0 ? shared_.lengths[col] : 1;
      r(row, col) = (row == col ? root : r(row, col) / root) * length;
    });
  }

  /// A zero column is about to become noise, which must not count towards A.
  __device__ void accumulate() const {
    for_each(n_, [&](int row, int col) {
      shared_.top[row][col] = shared_.lengths[row] > 0 ? state_.total[row * n_ + col] : 0;
    });
    for_each(n_, [&](int row, int col) {
      double sum = 0;
      for (int k = row; k <= col; ++k) sum += r(row, k) * shared_.top[k][col];
      state_.total[row * n_ + col] = sum;
    });
  }

  /// The size of the uniform noise in each element. It is of the order of the column's rounding
  /// errors, and gives exactly dependent columns a direction of their own.
  __device__ double noise_for(double length) const {
    const double rounding =
        round_ < quiet_rounds ? 0 : 2 * std::numeric_limits<T>::epsilon() * length;
    return (length > 0 ? rounding : 1) / sqrt(static_cast<double>(x_.rows));
  }

  /// Ballard and others' way from Q back to reflectors: Q - S = V U is an LU without pivoting,
  /// where each sign in S opposes its pivot. This does the top, and leaves the rest to the divisor
  /// U R.
  __device__ void reconstruct(T* tau) const {
    auto& top = shared_.top;
    for_each(n_, [&](int col, int row) { top[row][col] = x_(row, col); });
    for (int k = 0; k < n_; ++k) {
      const double reciprocal = 1 / r(k, k);
      for_each(n_, [&](int row, int col) {
        if (col > k) top[row][col] -= top[row][k] * reciprocal * r(k, col);
      });
    }
    for_each(n_, [&](int row, int col) { top[row][col] /= r(col, col); });
    const auto pivot = [&](int k) { return top[k][k] + copysign(1.0, top[k][k]); };
    for (int k = 0; k < n_; ++k) {
      const double reciprocal = 1 / pivot(k);
      for_each(n_, [&](int row, int col) {
        if (row > k && col > k) top[row][col] -= top[row][k] * reciprocal * top[k][col];
      });
    }
    set_divisor([&](int row, int col) {
      double sum = pivot(row) * r(row, col);
      for (int k = row + 1; k <= col; ++k) sum += top[row][k] * r(k, col);
      return sum;
    });
    for_each(n_, [&](int col, int row) {
      const double sign = -copysign(1.0, top[row][row]);
      x_(row, col) =
          static_cast<T>(row > col ? top[row][col] / pivot(col)
                                   : sign * state_.total[row * n_ + col] * state_.scales[col]);
      if (row == col) tau[row] = static_cast<T>(fabs(pivot(row)));
    });
  }

  Shared& shared_;
  Rounds& state_;
  Item<T> x_;
  int n_;
  int round_;
};

}  // namespace plinalg::kernels::tall
