// Value functions that are a single operation with a fresh output.
#include <cmath>

#include "drivers/broadcast.hpp"
#include "layers/allow_non_finite.hpp"

namespace plinalg::detail {

Array copied(Context& context, const Operand& a, ops::Part part, const char* name) {
  const Driver driver(context, name, ops::Copy{a});
  if (part != ops::Part::all) return driver.triangle_of(a, part, same_shape);
  Array result = driver.make(a.type, same_shape, a);
  driver.run(ops::Copy{a, result});
  return result;
}

Array astype(Context& context, const Operand& a, DType type, Status* outcome) {
  const Driver work(context, "astype", ops::Copy{a});
  const AllowNonFinite may_overflow(context);
  Array result = work.make(type, same_shape, a);
  work.run(ops::Copy{a, result});
  const bool narrows = is_single(type) && !is_single(a.type);
  if (!narrows && outcome == nullptr) return result;
  Status own;
  Status& status = outcome != nullptr ? *outcome : own;
  const Operand& codes = work.clear_status(status, result);
  if (!narrows) return result;
  // Anything larger rounds to infinity.
  const Operand most = Operand::from_number(std::nextafter(0x1.ffffffp127, 0), DType::f64);
  work.run(ops::CheckRange{a, most, codes});
  work.run(ops::Poison{codes, result});
  work.settle(status, result);
  return result;
}

Array matmul(Context& context, const Operand& a, const Operand& b) {
  ops::Gemm product{number_like(a, 1), a, b, number_like(a, 0)};
  const Driver driver(context, "matmul", product);
  driver.expect(rules::product, a, b);
  const auto multiply = [&](const Driver& work) {
    Array result = work.make(a.type, shapes::product, a, b);
    product.c = result;
    work.run(product);
    return result;
  };
  const bool resident = a.location == Location::device && b.location == Location::device;
  if (resident || a.table != nullptr || b.table != nullptr) return multiply(driver);
  // A host factor passes through the GPU in tiles, and so can a result that would crowd them out.
  const Index limit = context.engine().router().memory_limit();
  if (limit == 0 ||
      2 * ops::volume(a.rows, b.cols, size_of(a.type)) <= static_cast<double>(limit)) {
    try {
      return multiply(driver);
    } catch (const OutOfMemoryError&) {
      if (driver.location() == Location::host) throw;
    }
  }
  return multiply(Driver(context, "matmul", Location::host, Lifetime::result));
}

Array add(Context& context, const Operand& a, double beta, const Operand& b) {
  ops::Add sum{number_like(a, 1), a, number_like(a, beta), b};
  const Driver driver(context, beta > 0 ? "add" : "subtract", sum);
  Array result = broadcast_result(driver, a.type, {a, b});
  sum.c = result;
  driver.run(sum);
  return result;
}

Array multiply(Context& context, const Operand& a, const Operand& b, bool divides) {
  ops::Multiply product{number_like(a, 1), a, b, {}, divides};
  const Driver driver(context, divides ? "divide" : "multiply", product);
  Array result = broadcast_result(driver, a.type, {a, b});
  product.c = result;
  driver.run(product);
  return result;
}

Array line_sums(Context& context, const Operand& a, bool of_rows) {
  const Driver driver(context, of_rows ? "row_sums" : "col_sums", ops::SumColumns{a});
  Array sums = of_rows ? driver.make(a.type, shapes::per_column, a.t())
                       : driver.make(a.type, shapes::row, a);
  driver.run(of_rows ? ops::SumColumns{a.t(), {}, sums.operand.t()} : ops::SumColumns{a, {}, sums});
  return sums;
}

Array dot(Context& context, const Operand& x, const Operand& y, const char* name) {
  ops::Dot sum{as_column(x), as_column(y)};
  const Driver driver(context, name, sum);
  Array result = driver.scalars(x.type, x.table != nullptr ? x : y);
  sum.result = result;
  driver.run(sum);
  return result;
}

Array trace(Context& context, const Operand& a) {
  const Array diagonal = diagonal_of(context, a);
  return dot(context, diagonal, number_like(diagonal, 1), "trace");
}

Array norm(Context& context, const Operand& a, ops::NormKind kind) {
  const Driver driver(context, "norm", ops::Nrm{a});
  return driver.norms(a, kind);
}

Array iamax(Context& context, const Operand& x) {
  const Driver driver(context, "iamax", ops::Iamax{x});
  Array result = driver.scalars(DType::i64, x);
  driver.run(ops::Iamax{x, result});
  return result;
}

Numbers all_finite(Context& context, const Operand& a) {
  const Driver driver(context, "all_finite", ops::CheckFinite{a});
  const Array codes = driver.scalars(DType::i32, a);
  driver.run(ops::CheckFinite{a, codes});
  Numbers finite = driver.read(codes);
  for (std::complex<double>& code : finite) code = code.real() == backend::status::ok ? 1 : 0;
  return finite;
}

}  // namespace plinalg::detail
