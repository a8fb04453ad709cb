// Which singular values count as zero.
#pragma once

#include <fmt/core.h>

#include "drivers/driver.hpp"

namespace plinalg::detail {

/// The fraction of the largest singular value up to which the others count as zero.
class Cutoff {
 public:
  Cutoff(const char* name, const Operand& a, std::optional<double> rcond) : a_(a), rcond_(rcond) {
    if (rcond && !(*rcond >= 0)) {
      throw ArgumentError(fmt::format("{}: rcond is {}; it must be 0 or more", name, *rcond));
    }
  }

  double operator()(Index item) const {
    return rcond_.value_or(
        ops::rank_cutoff(a_.item(item).rows, a_.item(item).cols, epsilon_of(a_.type)));
  }
  [[nodiscard]] bool is_given() const { return rcond_.has_value(); }
  /// Absent unless it is given.
  [[nodiscard]] Operand number() const {
    return rcond_ ? Operand::from_number(*rcond_, DType::f64) : Operand{};
  }

 private:
  Operand a_;
  std::optional<double> rcond_;
};

}  // namespace plinalg::detail
