#include "drivers/scaling.hpp"

#include <cmath>

#include "drivers/geometric_scaling.hpp"
#include "layers/allow_non_finite.hpp"

namespace plinalg::detail {
namespace {

Scales equilibrate_geometrically(const Driver& work, const Operand& a) {
  std::vector<std::vector<double>> rows;
  std::vector<std::vector<double>> cols;
  for (const Numbers& item : work.read_items(a)) {
    GeometricScales found = geometric_scales(item, a.item(std::ssize(rows)).rows, a.type);
    rows.push_back(std::move(found.rows));
    cols.push_back(std::move(found.cols));
  }
  const Array like = work.make(a.type, shapes::per_column, a);
  Scales scales{work.columns(rows, like), work.columns(cols, like)};
  divide_rows(work, a, scales.rows);
  divide_rows(work, a.t(), scales.cols);
  return scales;
}

}  // namespace

void multiply_rows(const Driver& work, const Operand& x, const Operand& factors) {
  work.run(ops::Multiply{number_like(x, 1), x, factors, x});
}

void divide_rows(const Driver& work, const Operand& x, const Operand& divisors) {
  work.run(ops::Multiply{number_like(x, 1), x, divisors, x, true});
}

Array column_scales(const Driver& work, const Operand& a) {
  Array scales = work.make(real_of(a.type), shapes::per_column, a);
  work.run(ops::ColumnScales{a, scales});
  return scales;
}

Array common_scale(const Driver& work, const Operand& a) {
  Array scales = column_scales(work, a);
  const Array largest = work.norms(scales, ops::NormKind::max);
  work.run(ops::Fill{largest, largest, scales});
  return scales;
}

Array equilibrate_columns(const Driver& work, const Operand& a) {
  Array scales = column_scales(work, a);
  divide_rows(work, a.t(), scales);
  return scales;
}

Array scale_above_underflow(const Driver& work, const Operand& b, const Operand& diagonal) {
  const AllowNonFinite failed_items_hold_anything(work.context());
  const Operand none = Operand::from_number(0, DType::f64);
  const Array units = work.make(real_of(diagonal.type), same_shape, diagonal);
  work.run(ops::Map{diagonal, none, units, ops::Function::abs});
  work.run(ops::Map{units, none, units, ops::Function::sqrt});
  const Array measured = work.copy_of(b);
  divide_rows(work, measured, units);
  const Array wanted = column_scales(work, measured);
  const Operand one = number_like(wanted, 1);
  work.run(ops::Multiply{one, number_like(one, 0x1p-24), wanted, wanted, true});
  // The power of two below their sum is the larger of the two, or else 2.
  work.run(ops::Add{one, wanted, one, one, wanted});
  Array factors = column_scales(work, wanted.operand.t());
  multiply_rows(work, b.t(), factors);
  return factors;
}

Scales equilibrate(const Driver& work, const Operand& a, Scaling scaling) {
  if (scaling == Scaling::geometric) return equilibrate_geometrically(work, a);
  Scales scales;
  if (scaling == Scaling::columns_first) scales.cols = equilibrate_columns(work, a);
  scales.rows = equilibrate_columns(work, a.t());
  if (scaling == Scaling::rows_first) scales.cols = equilibrate_columns(work, a);
  return scales;
}

std::vector<Range> ranges_of(const Driver& work, const Operand& scales) {
  const Index count = count_of(scales);
  const Array reciprocals = work.make(scales.type, same_shape, scales);
  const Operand one = number_like(scales, 1);
  work.run(ops::Fill{one, one, reciprocals});
  divide_rows(work, reciprocals, scales);
  const Array largest = work.scalars(scales.type, scales, 2);
  work.run(ops::Nrm{reciprocals, largest.operand.block(0, 0, count, 1), ops::NormKind::max});
  work.run(ops::Nrm{scales, largest.operand.block(0, 1, count, 1), ops::NormKind::max});
  const Numbers found = work.read(largest);
  std::vector<Range> ranges(count);
  for (Index i = 0; i < count; ++i) {
    if (found[i] != 0.0) ranges[i] = {1 / found[i].real(), found[count + i].real()};
  }
  return ranges;
}

}  // namespace plinalg::detail
