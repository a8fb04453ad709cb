// What the kernels for `ops::Det` gather from their pivots, and store.
#pragma once

#include "kernels.hpp"
#include "scaled_product.hpp"

namespace plinalg::simd {

template <class T>
struct Determinant {
  /// `scale` is the power of two that one of the rows was multiplied by.
  void multiply(T pivot, bool is_swapped, Real<T> scale) {
    pivots.multiply(Wide<T>(is_swapped ? -pivot : pivot));
    scales.multiply(scale);
  }

  ScaledProduct<Wide<T>> pivots;
  ScaledProduct<double> scales;
};

template <class T>
class DeterminantOutputs {
 public:
  explicit DeterminantOutputs(const ops::Det& op)
      : status_(op.status), log_abs_(op.log_abs), sign_(op.sign), value_(op.value) {}

  void leave_undecided(Index item) const { status_.store(item, status::undecided); }

  /// A value near the ends of the range is left undecided.
  void store(Index item, const Determinant<T>& found) const {
    auto product = found.pivots;
    product.exponent -= found.scales.exponent;
    if (log_abs_.in_memory()) log_abs_.store(item, static_cast<R>(product.log_abs()));
    if (sign_.in_memory())
      sign_.store(item, static_cast<T>(product.mantissa / std::abs(product.mantissa)));
    if (value_.in_memory()) {
      if (std::abs(product.exponent) > std::numeric_limits<R>::max_exponent - 4)
        return leave_undecided(item);
      value_.store(item, static_cast<T>(product.mantissa * std::ldexp(1.0, product.exponent)));
    }
    status_.store(item, status::ok);
  }

 private:
  using R = Real<T>;

  Scalars<std::int32_t> status_;
  Scalars<R> log_abs_;
  Scalars<T> sign_, value_;
};

}  // namespace plinalg::simd
