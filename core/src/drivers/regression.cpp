#include "drivers/regression.hpp"

#include "layers/allow_non_finite.hpp"

namespace plinalg::detail {

Array residual_squares(const Driver& work, const Operand& a, const Operand& b, const Operand& x) {
  const AllowNonFinite failed_items_hold_anything(work.context());
  const Array fitted = work.product(a, x);
  Array squares = work.make(real_of(a.type), shapes::row, fitted);
  work.run(ops::SumColumns{fitted, b, squares, true});
  return squares;
}

// With A = Q R and the deviation s, it is Y Y^H for Y = s inv(R). A^H A would square the condition.
Array covariance_of(const Driver& work, const Operand& a, const Operand& squares,
                    const Sizes& ranks) {
  const AllowNonFinite undefined_ones_are_nan(work.context());
  const Array deviation = work.make(squares.type, same_shape, squares);
  work.run(ops::Deviation{squares, work.column_of(shapes_of(a).rows),
                          work.column_of(shapes_of(a).cols),
                          work.column_of(a.table != nullptr ? ranks : ranks.max()), deviation});
  const Array factor = work.copy_of(a);
  work.run(ops::Geqrf{factor, work.make(a.type, shapes::diagonal, factor),
                      work.scalars(DType::i32, factor)});
  // A wide item's R is padded to a square.
  const Array r = work.filled(1, a.type, shapes::square_right, factor);
  const Array top = work.part(factor, shapes::thin_right, factor);
  work.run(ops::Copy{top, work.part(r, parts::like, top), ops::Part::upper});

  const Array y = work.filled(1, a.type, shapes::square_right, factor, squares);
  const Operand one = number_like(a, 1);
  work.run(ops::Multiply{one, y, deviation, y});
  work.run(ops::Trsm{{one, r, y, Side::left, Triangle::upper}});
  Array covariance = work.make(a.type, same_shape, y);
  work.run(ops::Gemm{one, y, y.operand.h(), number_like(a, 0), covariance});
  return covariance;
}

}  // namespace plinalg::detail
