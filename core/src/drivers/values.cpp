// Value functions that are a single operation with a fresh output.
#include "drivers/driver.hpp"

namespace plinalg::detail {
namespace {

ops::Mismatch broadcastable(const Operand& a, const Operand& b) {
  const auto fit = [](Index first, Index second) {
    return first == second || first == 1 || second == 1;
  };
  return ops::require(fit(a.rows, b.rows) && fit(a.cols, b.cols),
                      "each side must agree, or be 1 in one of them", a, b);
}

Shape broadcast(Shape a, Shape b) {
  return {a.rows == 1 ? b.rows : a.rows, a.cols == 1 ? b.cols : a.cols};
}

}  // namespace

Array converted(Context& context, const Operand& a, DType type, ops::Part part, const char* name) {
  const Driver driver(context, name, ops::Copy{a});
  if (part != ops::Part::all) return driver.triangle_of(a, part, same_shape);
  Array result = driver.make(type, same_shape, a);
  driver.run(ops::Copy{a, result});
  return result;
}

Array matmul(Context& context, const Operand& a, const Operand& b) {
  ops::Gemm product{number_like(a, 1), a, b, number_like(a, 0)};
  const Driver driver(context, "matmul", product);
  driver.expect(
      [](const Operand& left, const Operand& right) {
        return ops::require(left.cols == right.rows, "A's columns must equal B's rows", left,
                            right);
      },
      a, b);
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
  driver.expect(broadcastable, a, b);
  Array result = driver.make(a.type, broadcast, a, b);
  sum.c = result;
  driver.run(sum);
  return result;
}

Array multiply(Context& context, const Operand& a, const Operand& b) {
  ops::Multiply product{number_like(a, 1), a, b};
  const Driver driver(context, "multiply", product);
  driver.expect(broadcastable, a, b);
  Array result = driver.make(a.type, broadcast, a, b);
  product.c = result;
  driver.run(product);
  return result;
}

Numbers dot(Context& context, const Operand& x, const Operand& y, const char* name) {
  ops::Dot sum{as_column(x), as_column(y)};
  const Driver driver(context, name, sum);
  const Array result = driver.scalars(x.type, x.table != nullptr ? x : y);
  sum.result = result;
  driver.run(sum);
  return driver.read(result);
}

Numbers norm(Context& context, const Operand& a, ops::NormKind kind) {
  const Driver driver(context, "norm", ops::Nrm{a});
  const Array result = driver.scalars(real_of(a.type), a);
  driver.run(ops::Nrm{a, result, kind});
  return driver.read(result);
}

Numbers iamax(Context& context, const Operand& x) {
  const Driver driver(context, "iamax", ops::Iamax{x});
  const Array result = driver.scalars(DType::i64, x);
  driver.run(ops::Iamax{x, result});
  return driver.read(result);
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
