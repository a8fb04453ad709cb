// Balancing, with a thread per row. A permutation brings out the eigenvalues that need no
// iteration, and scaling by powers of two keeps the small ones of a badly scaled matrix accurate.
#pragma once

#include "../wide_table.cuh"
#include "schur.cuh"

namespace plinalg::kernels::general {

/// Row i of the balanced matrix is A's `source`, over 2^`exponent`, for thread i.
struct Balance {
  int source = 0;
  int exponent = 0;
};

/// The first thread that `holds`, or -1.
__device__ inline int first_that(bool holds) {
  const int from_end = block_max(holds ? solvers::most_rows - own_row() : 0);
  return from_end > 0 ? solvers::most_rows - from_end : -1;
}

template <class W>
class Balancer {
 public:
  /// `places` has room for an integer per row.
  __device__ Balancer(const typename WideTable<W>::Matrix& a, Square<W> h, int* places)
      : a_(a), h_(h), places_(places), n_(a.rows()), own_(own_row()), end_(n_) {}

  /// Fills H. Starts and ends with a barrier.
  __device__ Balance load(bool scales) {
    Balance balance{.source = permute()};
    for (int col = 0; own_ < n_ && col < n_; ++col)
      h_(own_, col) = a_(balance.source, places_[col]);
    __syncthreads();
    if (scales) balance.exponent = scale();
    return balance;
  }

 private:
  /// A row with nothing beside its diagonal goes to the end, and such a column to the front. Leaves
  /// each place's source in `places_`.
  __device__ int permute() {
    constexpr int open = -1;
    __syncthreads();
    if (own_ < n_) places_[own_] = open;
    __syncthreads();
#pragma unroll 1
    while (true) {
      const auto is_alone = [&](bool in_row) {
        bool alone = own_ < n_ && places_[own_] == open;
        for (int k = 0; alone && k < n_; ++k)
          alone = k == own_ || places_[k] != open || (in_row ? a_(own_, k) : a_(k, own_)) == W(0);
        return alone;
      };
      const int row = first_that(is_alone(true));
      const int chosen = row >= 0 ? row : first_that(is_alone(false));
      if (chosen < 0) break;
      const int place = row >= 0 ? --end_ : first_++;
      __syncthreads();
      if (own_ == chosen) places_[own_] = place;
      __syncthreads();
    }
    int place = own_ < n_ ? places_[own_] : 0;
    if (place == open) {
      place = first_;
      for (int k = 0; k < own_; ++k) place += places_[k] == open ? 1 : 0;
    }
    __syncthreads();
    if (own_ < n_) places_[place] = own_;
    __syncthreads();
    return own_ < n_ ? places_[own_] : 0;
  }

  /// The power of two that evens out this thread's row and column, if it is worth taking.
  __device__ int wanted_shift() const {
    if (own_ < first_ || own_ >= end_) return 0;
    unsigned inside[2] = {};
    unsigned all[2] = {};
#pragma unroll 2
    for (int k = 0; k < n_; ++k) {
      const unsigned bits[2] = {size_bits(h_(own_, k)), size_bits(h_(k, own_))};
      for (int side = 0; side < 2; ++side) {
        all[side] = max(all[side], bits[side]);
        if (k >= first_ && k < end_) inside[side] = max(inside[side], bits[side]);
      }
    }
    const int shift = (Exponents<double>::of(inside[0]) - Exponents<double>::of(inside[1])) / 2;
    const bool overflows =
        Exponents<double>::of(all[shift > 0 ? 1 : 0]) + abs(shift) >= Exponents<double>::most;
    return abs(shift) < 2 || overflows ? 0 : shift;
  }

  /// Takes the rows in turn, until none is worth it.
  __device__ int scale() const {
    int exponent = 0;
    int next = 0;
#pragma unroll 1
    for (int step = 0; step < 64 * n_; ++step) {
      const int own_shift = wanted_shift();
      int row = first_that(own_shift != 0 && own_ >= next);
      if (row < 0) row = first_that(own_shift != 0);
      if (row < 0) break;
      const int shift = block_sum(own_ == row ? own_shift : 0);
      __syncthreads();
      if (own_ == row) {
        exponent += shift;
      } else if (own_ < n_) {
        h_(row, own_) = gpu::shifted(h_(row, own_), -shift);
        h_(own_, row) = gpu::shifted(h_(own_, row), shift);
      }
      __syncthreads();
      next = row + 1;
    }
    return exponent;
  }

  const typename WideTable<W>::Matrix& a_;
  Square<W> h_;
  int* places_;
  int n_;
  int own_;
  /// The places that the permutation leaves to the iteration.
  int first_ = 0;
  int end_;
};

}  // namespace plinalg::kernels::general
