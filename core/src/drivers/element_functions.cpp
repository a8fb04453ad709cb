// Functions of each element, and random numbers, in place or with a fresh output.
#include <fmt/core.h>

#include <plinalg/element_functions.hpp>
#include <plinalg/random.hpp>

#include "drivers/broadcast.hpp"
#include "drivers/indexing.hpp"

namespace plinalg::detail {
namespace {

const char* name_of(const ops::RandomNumbers& numbers) {
  constexpr std::array names{"uniform", "normal", "integers"};
  return names.at(static_cast<int>(numbers.distribution));
}

/// For an array whose elements lie back to back by columns.
void draw(const Driver& work, const Operand& packed, const ops::RandomNumbers& numbers) {
  constexpr Index most_i32 = Index{1} << 31U;
  if (numbers.bound < 1 || (packed.type == DType::i32 && numbers.bound > most_i32)) {
    throw ArgumentError(fmt::format(
        "{}: the bound is {}; it must be 1 or more, and all numbers below it must fit in {}",
        work.name(), numbers.bound, plinalg::name_of(packed.type)));
  }
  work.run(ops::Random{packed.table != nullptr ? whole_span(packed) : packed, numbers});
}

Array of_distances(Context& context, const char* name, const ops::Distances& given) {
  return drive_into(
      context, name, ops::Distances{given.x, given.y}, given.result, [&](const Driver& work) {
        Array result = given.result.present() ? Array{.operand = given.result}
                                              : work.make(real_of(given.x.type), shapes::product,
                                                          given.x, given.y.t());
        ops::Distances op = given;
        op.result = result;
        work.run(op);
        return result;
      });
}

}  // namespace

Array map(Context& context, ops::Function function, const Operand& a, double parameter,
          const Operand& output) {
  constexpr std::array names{"exp", "log", "sqrt", "pow", "abs", "real", "imag"};
  ops::Map op{a, Operand::from_number(parameter, DType::f64), output, function};
  return drive_into(
      context, names.at(static_cast<int>(function)), op, output, [&](const Driver& work) {
        Array result =
            output.present()
                ? Array{.operand = output}
                : work.make(gives_reals(function) ? real_of(a.type) : a.type, same_shape, a);
        work.run(ops::Map{a, op.parameter, result, function});
        return result;
      });
}

Array select(Context& context, const char* name, const Operand& x, Relation relation,
             const Operand& y, const Operand& a, const Operand& b, const Operand& output) {
  ops::Select op{x, y, a, b, output};
  if (relation <= Relation::less_equal) std::swap(op.x, op.y);
  if (relation == Relation::not_equal) std::swap(op.a, op.b);
  op.comparison = relation == Relation::less || relation == Relation::greater
                      ? ops::Comparison::greater
                  : relation == Relation::equal || relation == Relation::not_equal
                      ? ops::Comparison::equal
                      : ops::Comparison::greater_equal;
  return drive_into(context, name, op, output, [&](const Driver& work) {
    Array result =
        output.present() ? Array{.operand = output} : broadcast_result(work, a.type, {x, y, a, b});
    work.run(ops::Select{op.x, op.y, op.a, op.b, result, op.comparison});
    return result;
  });
}

Array cdist(Context& context, const Operand& x, const Operand& y, Distance distance,
            const Operand& output) {
  return of_distances(
      context, "cdist",
      {x, y, output,
       distance == Distance::squared ? ops::Profile::square : ops::Profile::distance});
}

Array kernel_matrix(Context& context, const Operand& x, const Operand& y,
                    const CovarianceKernel& kernel, const Operand& output) {
  const auto is_variance = [](double value) { return std::isfinite(value) && value >= 0; };
  if (!(kernel.range >= 1e-300 && is_variance(kernel.range) && is_variance(kernel.variance) &&
        is_variance(kernel.nugget))) {
    throw ArgumentError(
        fmt::format("kernel_matrix: the range is {}, the variance {} and the nugget {}; all must "
                    "be finite, the "
                    "range positive and the others not negative",
                    kernel.range, kernel.variance, kernel.nugget));
  }
  const auto number = [](double value) { return Operand::from_number(value, DType::f64); };
  const auto profile = static_cast<ops::Profile>(static_cast<int>(ops::Profile::exponential) +
                                                 static_cast<int>(kernel.shape));
  return of_distances(context, "kernel_matrix",
                      {x, y.present() ? y : x, output, profile, number(kernel.range),
                       number(kernel.variance), number(y.present() ? 0 : kernel.nugget)});
}

void fill_random(Context& context, const Operand& a, const ops::RandomNumbers& numbers) {
  const Driver work(context, name_of(numbers), a.location, Lifetime::temporary);
  context.engine().check_reachable(work.name(), "A", a);
  if (a.table == nullptr || (is_packed(a) && !a.can_change())) return draw(work, a, numbers);
  const Array packed = work.make(a.type, same_shape, a);
  draw(work, packed, numbers);
  work.run(ops::Copy{packed, a});
}

Array random(Context& context, DType type, const Sizes& rows, const Sizes& cols,
             const ops::RandomNumbers& numbers) {
  const Driver work(context, name_of(numbers), context.location(), Lifetime::result);
  const std::optional<Index> count = rows.count() ? rows.count() : cols.count();
  Array result = work.make(type, {rows, cols}, count);
  draw(work, result, numbers);
  return result;
}

}  // namespace plinalg::detail
