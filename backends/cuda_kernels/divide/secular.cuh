// The secular equation 1 + sum(z_j^2 / (p_j - x)) = 0, with a thread per root. The poles p are
// eigenvalues, or the squares of singular values. A root is kept as its offset from the nearer
// pole, so that every p_j - x has all of its digits.
#pragma once

#include "../orthogonal/transforms.cuh"

namespace plinalg::kernels::divide {

struct Root {
  int origin;
  double offset;
};

/// The values ascend strictly. They and the weights z are scaled to at most about 1.
template <bool Squared>
struct SecularEquation {
  /// p_j - p_origin.
  __device__ double gap(int j, double origin) const {
    return Squared ? (values[j] - origin) * (values[j] + origin) : values[j] - origin;
  }

  /// The root above pole i. Each step replaces the poles on either side with the nearest one,
  /// fitted to their sum and its slope (Li's middle way), and falls back on bisection.
  __device__ Root root(int i) const {
    const bool is_last = i + 1 == count;
    double length = 0;
    if (is_last) {
      for (int j = 0; j < count; ++j) length = fma(weights[j], weights[j], length);
    } else {
      length = gap(i + 1, values[i]);
    }
    if (count == 1) return {0, length};
    // The equation is mirrored if the origin is the upper pole, so `t` is never negative.
    int origin = i;
    double sign = 1;
    double low = 0;
    double high = is_last ? 2 * length : length;
    double t = length / 2;
    constexpr int most_steps = 300;
#pragma unroll 1
    for (int step = 0; step < most_steps; ++step) {
      Sum near;
      Sum far;
      add_terms(i, values[origin], sign * t, near, far);
      if (step == 0 && !is_last && 1 + near.value + far.value < 0) {
        origin = i + 1;
        sign = -1;
      }
      if (sign < 0) far = std::exchange(near, far);
      const double f = sign * (1 + near.value + far.value);
      if (fabs(f) <= 0x1p-52 * (1 + fabs(near.value) + fabs(far.value))) break;
      (f < 0 ? low : high) = t;
      const double rest = length - t;
      // The first guess takes the two poles as they are, and the others as a constant.
      const bool guesses = step == 0 && !is_last;
      const double pull = guesses ? weights[origin] * weights[origin] : t * t * near.slope;
      const double other = weights[is_last ? i : 2 * i + 1 - origin];
      const double push = guesses ? other * other : rest * rest * far.slope;
      const double next = is_last ? pull / (f + pull / t)
                                  : root_of_model(f + pull / t - push / rest, pull, push, length);
      const bool is_inside = next >= low && next <= high && next > 0;
      // Convergence is quadratic, so the step after a short one would be lost in rounding.
      const bool is_done =
          is_inside ? !guesses && fabs(next - t) <= 0x1p-30 * t : high - low <= 0x1p-51 * high;
      t = is_inside ? next : (low + high) / 2;
      if (is_done) break;
    }
    return {origin, sign * t};
  }

  /// The weight for which the roots as they were found are exact (Gu and Eisenstat). With these the
  /// vectors are orthogonal however close the roots are.
  __device__ double fitted_weight(int j, const std::int16_t* origins, const double* offsets) const {
    const auto distance = [&](int i) { return offsets[i] - gap(j, values[origins[i]]); };
    double square = distance(count - 1);
#pragma unroll 2
    for (int i = 0; i + 1 < count; ++i) {
      square *= distance(i) * orthogonal::reciprocal(gap(i < j ? i : i + 1, values[j]));
    }
    return copysign(sqrt(square), weights[j]);
  }

  const double* values;
  const double* weights;
  int count;

 private:
  struct Sum {
    double value = 0;
    double slope = 0;
  };

  /// All lanes take all poles in step, so that they read the same ones.
  __device__ void add_terms(int last_below, double origin, double offset, Sum& below,
                            Sum& above) const {
    Sum sum;
#pragma unroll 4
    for (int j = 0; j < count; ++j) {
      const double ratio = weights[j] * orthogonal::reciprocal(gap(j, origin) - offset);
      sum = {fma(ratio, weights[j], sum.value), fma(ratio, ratio, sum.slope)};
      if (j == last_below) below = std::exchange(sum, Sum{});
    }
    above = sum;
  }

  /// Of c - pull / t + push / (length - t), between its poles.
  __device__ static double root_of_model(double c, double pull, double push, double length) {
    const double middle = fma(c, length, pull + push);
    const double difference = fma(c, length, push - pull);
    const double root = sqrt(fma(difference, difference, 4 * pull * push));
    return middle > 0 ? 2 * pull * length / (middle + root) : (middle - root) / (2 * c);
  }
};

}  // namespace plinalg::kernels::divide
