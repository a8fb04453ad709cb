// Scaling of rows and columns by powers of two, which changes no digit.
#pragma once

#include "drivers/driver.hpp"

namespace plinalg::detail {

/// The ways to bring the largest element of every row and column near 1.
enum class Scaling {
  none,
  /// Undoes any scaling of the rows, and of both sides where few elements are zero.
  rows_first,
  columns_first,
  /// Undoes any scaling of both sides, but is misled by elements that are truly tiny.
  geometric,
};

/// A = diag(rows) S diag(cols). Each is a real column per item.
struct Scales {
  Array rows;
  Array cols;
};

/// Turns A into S.
Scales equilibrate(const Driver& work, const Operand& a, Scaling scaling);
/// Divides the columns by their scales, and returns these.
Array equilibrate_columns(const Driver& work, const Operand& a);
/// The power of two at or below each column's largest element, and at least the least normal
/// number.
Array column_scales(const Driver& work, const Operand& a);
/// The same, but with the largest of an item's scales in place of each.
Array common_scale(const Driver& work, const Operand& a);

/// Scales B's columns as `ops::SolveCholesky` does for this diagonal, and returns their factors.
Array scale_above_underflow(const Driver& work, const Operand& b, const Operand& diagonal);

void multiply_rows(const Driver& work, const Operand& x, const Operand& factors);
void divide_rows(const Driver& work, const Operand& x, const Operand& divisors);

struct Range {
  double least = 1;
  double most = 1;

  [[nodiscard]] double ratio() const { return most / least; }
};

/// The range of each item's scales. Waits.
std::vector<Range> ranges_of(const Driver& work, const Operand& scales);

}  // namespace plinalg::detail
