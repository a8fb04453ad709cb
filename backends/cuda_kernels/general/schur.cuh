// The Schur form H = Z^H A Z, by Householder's reduction and Francis's double shifts, with a thread
// per row and column. Real and complex matrices take the same steps. A 2x2 block that has split off
// is left as it is. Each thread works out the scalars of a step for itself.
#pragma once

#include "../drivers/row_block.cuh"
#include "../reflectors/reflector.cuh"

namespace plinalg::kernels::general {

using drivers::block_max;
using drivers::block_sum;
using drivers::own_row;
using gpu::abs1;
using gpu::conjugate;
using solvers::minus_product;

template <class W>
struct Square {
  __device__ W& operator()(int row, int col) const { return data[col * ld + row]; }

  W* data;
  int ld;
};

/// A power of two that brings a size near 1.
__device__ inline double inverse_scale(double size) {
  return Exponents<double>::power(-Exponents<double>::safe_of(size_bits(size)));
}

template <class W>
class Schur {
 public:
  /// No element of H may be far above 1. Without Z's data, only H's diagonal blocks are found.
  __device__ Schur(Square<W> h, Square<W> z, int n) : h_(h), z_(z), n_(n), own_(own_row()) {}

  /// False if the iteration does not converge. Starts and ends with a barrier.
  __device__ bool find() const {
    for (int col = 0; has_vectors() && own_ < n_ && col < n_; ++col)
      z_(own_, col) = own_ == col ? 1 : 0;
    __syncthreads();
#pragma unroll 1
    for (int k = 1; k + 1 < n_; ++k) clear_column(k);
    int last = n_ - 1;
    int sweeps = 0;
#pragma unroll 1
    while (last > 0) {
      const bool splits = own_ > 0 && own_ <= last && is_negligible(own_);
      const int first = block_max(splits ? own_ : 0);
      __syncthreads();
      if (splits) h_(own_, own_ - 1) = 0;
      __syncthreads();
      if (first + 1 >= last) {
        last = first - 1;
        sweeps = 0;
      } else if (++sweeps > 30 * max(10, n_)) {
        return false;
      } else {
        sweep(first, last, sweeps);
      }
    }
    return true;
  }

 private:
  using Reflector = reflectors::Reflector<W>;

  __device__ bool has_vectors() const { return z_.data != nullptr; }

  /// Below row k, in the column before it.
  __device__ void clear_column(int k) const {
    double tail = 0;
#pragma unroll 4
    for (int row = k + 1; row < n_; ++row) tail += squared_size(h_(row, k - 1));
    const Reflector reflector(h_(k, k - 1), tail);
    W* const v = &h_(0, k - 1);
    __syncthreads();
    if (own_ > k && own_ < n_) v[own_] *= reflector.scale;
    __syncthreads();
    const auto reflect = [&](W* line, int stride, bool is_column) {
      W dot = line[k * stride];
#pragma unroll 4
      for (int i = k + 1; i < n_; ++i) dot += conjugate(v[i], is_column) * line[i * stride];
      dot *= conjugate(reflector.tau, is_column);
      line[k * stride] -= dot;
#pragma unroll 4
      for (int i = k + 1; i < n_; ++i)
        line[i * stride] = minus_product(line[i * stride], dot, conjugate(v[i], !is_column));
    };
    if (own_ >= k && own_ < n_) reflect(&h_(0, own_), 1, true);
    __syncthreads();
#pragma unroll 1
    for (int turn = 0; own_ < n_ && turn < (has_vectors() ? 2 : 1); ++turn) {
      reflect(turn == 0 ? &h_(own_, 0) : &z_(own_, 0), h_.ld, false);
    }
    __syncthreads();
    if (own_ >= k && own_ < n_) v[own_] = own_ == k ? reflector.beta : 0;
    __syncthreads();
  }

  /// LAPACK's test of the element left of the diagonal, which spares the small eigenvalues of a
  /// graded matrix (Ahues and Tisseur).
  __device__ bool is_negligible(int k) const {
    constexpr double tiny = 0x1p-960;
    const double below = abs1(h_(k, k - 1));
    if (below <= tiny) return true;
    double beside = abs1(h_(k - 1, k - 1)) + abs1(h_(k, k));
    if (beside == 0)
      beside = (k > 1 ? abs1(h_(k - 1, k - 2)) : 0) + (k + 1 < n_ ? abs1(h_(k + 1, k)) : 0);
    if (below > epsilon<W> * beside) return false;
    const double above = abs1(h_(k - 1, k));
    const double diagonal = abs1(h_(k, k));
    const double gap = abs1(h_(k - 1, k - 1) - h_(k, k));
    const double scale = inverse_scale(fmax(below, above) + fmax(diagonal, gap));
    return below * (above * scale) <= fmax(tiny, epsilon<W> * diagonal * (gap * scale));
  }

  /// The first column of (H - s)(H - t), up to a factor. The shifts are the eigenvalues of the last
  /// 2x2 block, or every tenth time ones that break a cycle.
  __device__ void start_bulge(int first, int last, int sweeps, W (&x)[3]) const {
    W a = h_(last - 1, last - 1);
    W d = h_(last, last);
    W b = h_(last - 1, last);
    W c = h_(last, last - 1);
    if (sweeps % 10 == 0) {
      const bool at_end = sweeps % 20 == 0;
      const int row = at_end ? last - 1 : first + 1;
      const double size = abs1(h_(row, row - 1)) + abs1(h_(row + 1, row));
      a = d = (at_end ? d : h_(first, first)) + W(0.75 * size);
      b = -0.4375 * size;
      c = size;
    } else if constexpr (!gpu::is_cx<W>) {
      // Of two real shifts, the nearer one twice converges more surely.
      const double scale = inverse_scale(fabs(a - d) + fabs(b) + fabs(c));
      const double half = (a - d) * scale / 2;
      const double product = b * scale * (c * scale);
      if (const double square = fma(half, half, product); square > 0) {
        a = d -= product / (half + copysign(sqrt(square), half)) / scale;
        b = 0;
      }
    }
    const W below = h_(first + 1, first);
    const W from_a = h_(first, first) - a;
    const W from_d = h_(first, first) - d;
    const double scale = inverse_scale(abs1(from_d) + abs1(below) + sqrt(abs1(b)) * sqrt(abs1(c)));
    x[0] = from_a * (from_d * scale) - b * (c * scale) + h_(first, first + 1) * (below * scale);
    x[1] = below * scale * (from_a + (h_(first + 1, first + 1) - d));
    x[2] = below * scale * h_(first + 2, first + 1);
  }

  __device__ void sweep(int first, int last, int sweeps) const {
    W x[3];
    start_bulge(first, last, sweeps, x);
    __syncthreads();
#pragma unroll 1
    for (int k = first; k < last; ++k) {
      const bool has_third = k + 2 <= last;
      if (k > first) {
        x[0] = h_(k, k - 1);
        x[1] = h_(k + 1, k - 1);
        x[2] = has_third ? h_(k + 2, k - 1) : W(0);
      }
      const int exponent =
          Exponents<double>::safe_of(max(size_bits(x[0]), max(size_bits(x[1]), size_bits(x[2]))));
      for (W& entry : x) entry = entry * Exponents<double>::power(-exponent);
      const Reflector reflector(x[0], squared_size(x[1]) + squared_size(x[2]));
      const W second = x[1] * reflector.scale;
      const W third = x[2] * reflector.scale;
      const auto reflect = [&](W* line, int stride, bool is_column) {
        const W entries[3] = {line[0], line[stride], has_third ? line[2 * stride] : W(0)};
        const W dot = conjugate(reflector.tau, is_column) *
                      (entries[0] + conjugate(second, is_column) * entries[1] +
                       conjugate(third, is_column) * entries[2]);
        line[0] = entries[0] - dot;
        line[stride] = minus_product(entries[1], dot, conjugate(second, !is_column));
        if (has_third)
          line[2 * stride] = minus_product(entries[2], dot, conjugate(third, !is_column));
      };
      if (own_ >= k && own_ <= (has_vectors() ? n_ - 1 : last)) reflect(&h_(k, own_), 1, true);
      if (has_vectors() && own_ < n_) reflect(&z_(own_, k), h_.ld, false);
      __syncthreads();
      if (own_ <= min(k + 3, last) && (has_vectors() || own_ >= first))
        reflect(&h_(own_, k), h_.ld, false);
      if (k > first && own_ >= k && own_ <= min(k + 2, last)) {
        h_(own_, k - 1) = own_ == k ? reflector.beta * Exponents<double>::power(exponent) : 0;
      }
      __syncthreads();
    }
  }

  Square<W> h_;
  Square<W> z_;
  int n_;
  int own_;
};

}  // namespace plinalg::kernels::general
