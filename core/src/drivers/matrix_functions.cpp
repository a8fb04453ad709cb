// Functions of a matrix that follow from its eigenvalues or its SVD.
#include <fmt/core.h>

#include <cmath>
#include <plinalg/matrix_functions.hpp>

#include "drivers/scaling.hpp"
#include "layers/allow_non_finite.hpp"

namespace plinalg::detail {
namespace {

/// `result` = V diag(values) V^H, which is made exactly Hermitian.
void recombine(const Driver& work, const Operand& v, const Operand& values, const Operand& result) {
  const Array scaled = work.make(v.type, same_shape, v);
  const Operand one = number_like(v, 1);
  work.run(ops::Multiply{one, v, values.t(), scaled});
  const Array product = work.make(v.type, shapes::square_left, v);
  work.run(ops::Gemm{one, scaled, v.h(), number_like(v, 0), product});
  const Operand half = number_like(v, 0.5);
  work.run(ops::Add{half, product, half, product.operand.h(), result});
}

ops::Mismatch fits_p(const Operand& a, const Operand& p) {
  return ops::require(p.sides() == backend::Sides{a.width(), a.width()},
                      "the latter must be square, with the former's columns", a, p);
}

}  // namespace

Array hermitian_function(Context& context, const char* name, const Operand& given,
                         std::optional<double> exponent, const Operand& output, Status* outcome) {
  if (exponent && !std::isfinite(*exponent)) {
    throw ArgumentError(fmt::format("{}: the exponent is {}; it must be finite", name, *exponent));
  }
  return drive_into(context, name, ops::Syevd{given}, output, [&](const Driver& work) {
    work.expect(rules::square, given);
    Array result = work.output(output, rules::same_sides, given.type, same_shape, given);
    Status own;
    Status& status = outcome != nullptr ? *outcome : own;
    const Array a = work.placed(given);
    const Array vectors = work.copy_of(a);
    const Array values = work.make(real_of(given.type), shapes::diagonal, vectors);
    const Operand& codes = status.prepare(context, vectors);
    work.run(ops::Syevd{vectors, values, codes});
    // The check lets a lower triangle stand for a Hermitian matrix. Here it might be meant as it
    // is.
    work.run(ops::CheckHermitian{a, codes, false});
    work.run(ops::CheckHermitian{a.operand.t(), codes, false});
    const AllowNonFinite overflow_is_checked_last(context);
    work.run(ops::CheckFinite{values, codes, true});
    const Array mapped = work.make(values.operand.type, same_shape, values);
    work.run(ops::MapValues{
        values, exponent ? Operand::from_number(*exponent, DType::f64) : Operand{}, mapped, codes});
    recombine(work, vectors, mapped, result);
    work.fail_unless_finite(status, result);
    if (!output.present()) work.settle(status, result);
    return result;
  });
}

Decomposition polar(Context& context, const Operand& a, const Operand& u, const Operand& p,
                    Status* outcome) {
  return drive_into(context, "polar", ops::Gesvd{a}, u, [&](const Driver& work) {
    Decomposition result{.left = work.output(u, rules::same_sides, a.type, same_shape, a, "U"),
                         .right = work.output(p, fits_p, a.type, shapes::square_right, a, "P")};
    Status& status = outcome != nullptr ? *outcome : result.status;
    const Array destroyed = work.copy_of(a);
    const Array values = work.make(real_of(a.type), shapes::diagonal, destroyed);
    const Array left = work.make(a.type, shapes::thin_left, destroyed);
    const Array right = work.make(a.type, shapes::thin_right, destroyed);
    work.run(ops::Gesvd{destroyed, values, left, right, status.prepare(context, destroyed)});
    work.run(ops::Gemm{number_like(a, 1), left, right, number_like(a, 0), result.left});
    recombine(work, right.operand.h(), values, result.right);
    work.fail_unless_finite(status, result.right, {result.left});
    if (!u.present()) work.settle(status, result.left);
    return result;
  });
}

}  // namespace plinalg::detail
