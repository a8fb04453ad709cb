// The functions that factor a matrix and use its factors once.
#include "drivers/solve.hpp"

#include <cmath>
#include <plinalg/lapack.hpp>

#include "drivers/condition.hpp"
#include "drivers/screening.hpp"
#include "layers/allow_non_finite.hpp"

namespace plinalg::detail {
namespace {

std::int32_t code_of(const DeterminantParts& determinant, DeterminantPart part, DType type) {
  if (std::isnan(determinant.log_abs)) return backend::status::not_finite;
  if (part != DeterminantPart::value || determinant.sign == 0.0) return backend::status::ok;
  const bool in_range = with_element(type, [&]<class T>(Type<T>) {
    const T value = narrow<T>(determinant.value);
    return value != T{} && std::isfinite(std::real(value)) && std::isfinite(std::imag(value));
  });
  return in_range ? backend::status::ok : backend::status::out_of_range;
}

/// `right_sides(items)` gives a fresh copy of B, or of some of its items.
template <class RightSides>
Array solve_square(const Driver& work, const Operand& a, RightSides right_sides,
                   NearSingular near_singular, Status* outcome) {
  Status own;
  Status& status = outcome != nullptr ? *outcome : own;
  Array x = right_sides(nullptr);
  const Items doubtful = solve_if_plain(work, a, x, near_singular, status);
  if (doubtful.empty()) return x;
  const auto solve_with_care = [&](const Operand& systems, const Items* items, Status& result) {
    const Solver solver(work, systems, {Method::lu, Scaling::rows_first, near_singular});
    return checked_solution(work, solver, right_sides(items), Apply::plain, near_singular, &result);
  };
  if (std::ssize(doubtful) == count_of(x)) {
    x = {};
    return solve_with_care(a, nullptr, status);
  }
  Status redone;
  work.run(ops::Copy{solve_with_care(work.select(a, doubtful), &doubtful, redone),
                     work.select(x, doubtful)});
  work.merge_codes(status, x, doubtful, redone, Failure::singular);
  return x;
}

/// From several operations. Here and below, `b` is absent for the inverse.
Array solve_composed(const Driver& work, const Operand& a, const Operand& b,
                     NearSingular near_singular, Status* outcome) {
  const auto right_sides = [&](const Items* items) {
    return b.present() ? work.copy_of(work.some_of(b, items), work.some_of(a, items))
                       : work.filled(1, a.type, same_shape, work.some_of(a, items));
  };
  return solve_square(work, a, right_sides, near_singular, outcome);
}

Array solve_checked(const Driver& work, const Operand& a, const Operand& b,
                    NearSingular near_singular, Status* outcome) {
  // One matrix that serves a batch is better factored once.
  const bool is_shared = a.table == nullptr && b.table != nullptr;
  if (is_shared || !work.fuses(ops::Solve{a, b}))
    return solve_composed(work, a, b, near_singular, outcome);
  Status own;
  Status& status = outcome != nullptr ? *outcome : own;
  Array x = work.make(a.type, same_shape, b.present() ? b : a, a);
  work.run(
      ops::Solve{a, b, x, status.prepare(work.context(), x), near_singular == NearSingular::allow});
  const Items left = Driver::undecided(status);
  if (left.empty()) {
    work.settle(status, x);
    return x;
  }
  if (std::ssize(left) == count_of(x)) return solve_composed(work, a, b, near_singular, outcome);
  Status redone;
  work.run(ops::Copy{
      solve_composed(work, work.select(a, left), work.some_of(b, &left), near_singular, &redone),
      work.select(x, left)});
  Driver::decide(status, left, work.read_codes(redone));
  return x;
}

using Parts = std::initializer_list<DeterminantPart>;

/// A column for each part. Few items that one screen has left undecided would pass another.
std::vector<Array> composed_determinants(const Driver& work, const Operand& a, Parts parts,
                                         Status* outcome, bool screens) {
  const Solver solver(work, a, {.method = Method::lu, .screens = screens});
  std::vector<Array> found;
  for (const DeterminantPart part : parts) {
    found.push_back(
        work.column(checked_determinants(work, solver, part, outcome), type_of(part, a.type)));
  }
  return found;
}

std::vector<Array> fused_determinants(const Driver& work, const Operand& a, Parts parts,
                                      Status* outcome) {
  Status own;
  Status& status = outcome != nullptr ? *outcome : own;
  std::vector<Array> columns;
  ops::Det fused{a};
  for (const DeterminantPart part : parts) {
    output_of(fused, part) = columns.emplace_back(work.scalars(type_of(part, a.type), a));
  }
  Operand placed = a;
  placed.location = work.location();
  fused.status = status.prepare(work.context(), placed);
  const AllowNonFinite singular_items_have_infinite_logarithms(work.context());
  work.run(fused);
  const Items left = Driver::undecided(status);
  if (std::ssize(left) == count_of(a)) return composed_determinants(work, a, parts, outcome, false);
  if (!left.empty()) {
    Status redone;
    const std::vector<Array> found =
        composed_determinants(work, work.select(a, left), parts, &redone, false);
    for (std::size_t i = 0; i < found.size(); ++i) {
      work.run(ops::Copy{Driver::rows_as_items(found[i], a),
                         work.select(Driver::rows_as_items(columns[i], a), left)});
    }
    Driver::decide(status, left, work.read_codes(redone));
  }
  work.settle(status, a);
  return columns;
}

/// Fails the items of `result` whose Cholesky factor in `solver` is singular to working precision.
void fail_near_singular(const Driver& work, const Solver& solver, Status& status,
                        const Operand& result) {
  const Codes verdicts = work.read_codes(solver.verdicts(work, NearSingular::fail));
  if (std::ranges::count(verdicts, backend::status::near_singular) == 0) return;
  Codes codes = work.read_codes(status);
  for (std::size_t i = 0; i < codes.size(); ++i) {
    const std::int32_t verdict = verdicts[verdicts.size() == 1 ? 0 : i];
    if (verdict == backend::status::near_singular) codes[i] = verdict;
  }
  work.write_codes(status, result, codes, solver.pivot_failure());
}

}  // namespace

Array checked_solution(const Driver& work, const Solver& solver, const Array& b, Apply apply,
                       NearSingular near_singular, Status* outcome) {
  const Status& verdicts = solver.verdicts(work, near_singular);
  Status own;
  Status& status = outcome != nullptr ? *outcome : own;
  work.inherit_status(status, b, verdicts.operand(), solver.pivot_failure());
  Array x = solver.solve(work, b, apply);
  work.fail_unless_finite(status, x);
  work.settle(status, x);
  return x;
}

Numbers checked_determinants(const Driver& work, const Solver& solver, DeterminantPart part,
                             Status* outcome) {
  const Operand& factor = solver.packed();
  Numbers numbers;
  Codes codes;
  for (const DeterminantParts& found : solver.determinants(work)) {
    codes.push_back(code_of(found, part, factor.type));
    numbers.push_back(codes.back() != backend::status::ok ? NAN
                      : part == DeterminantPart::value    ? found.value
                      : part == DeterminantPart::sign     ? found.sign
                                                          : found.log_abs);
  }
  const bool throws = factor.table == nullptr && codes.front() != backend::status::ok;
  if (outcome == nullptr && !throws) return numbers;
  Status own;
  Status& status = outcome != nullptr ? *outcome : own;
  work.write_codes(status, factor, codes, solver.pivot_failure());
  work.settle(status, factor);
  return numbers;
}

Array solve(Context& context, const Operand& a, const Operand& b, NearSingular near_singular,
            Status* outcome) {
  return drive(context, "solve", ops::Gesv{.a = a, .b = b}, [&](const Driver& work) {
    work.expect(rules::square_system, a, b);
    return solve_checked(work, a, b, near_singular, outcome);
  });
}

Array inverse(Context& context, const Operand& a, NearSingular near_singular, Status* outcome) {
  return drive(context, "inverse", ops::Gesv{.a = a, .b = a}, [&](const Driver& work) {
    work.expect(rules::square, a);
    return solve_checked(work, a, {}, near_singular, outcome);
  });
}

std::vector<Array> determinant(Context& context, const Operand& a,
                               std::initializer_list<DeterminantPart> parts, Status* outcome) {
  const char* name = *parts.begin() == DeterminantPart::value ? "det" : "slogdet";
  return drive(context, name, ops::Getrf{a}, [&](const Driver& work) {
    work.expect(rules::square, a);
    return work.fuses(ops::Det{a}) ? fused_determinants(work, a, parts, outcome)
                                   : composed_determinants(work, a, parts, outcome, true);
  });
}

Refinement solve_spd(Context& context, const Operand& given, const Operand& b,
                     std::optional<Triangle> named, NearSingular near_singular) {
  return drive(context, "solve_spd", ops::RefinedPosv{.a = given, .b = b}, [&](const Driver& work) {
    work.expect(rules::square_system, given, b);
    const Array a = work.placed(given);
    const Triangle triangle = named.value_or(Triangle::lower);
    Refinement result{.x = work.make(b.type, same_shape, b, a)};
    const Array errors = work.scalars(real_of(b.type), result.x);
    const Array steps = work.scalars(DType::i32, result.x);
    const Operand& codes = result.status.prepare(context, result.x, Failure::not_positive_definite);
    // A refined item keeps the identity, and a shared A gets no factor per item.
    const bool is_shared = given.table == nullptr && b.table != nullptr;
    const Array factor = is_shared ? Array{} : work.filled(1, b.type, same_shape, a);
    const Array scaled = work.copy_of(b, a);
    const Array factors = scale_above_underflow(work, scaled, diagonal_of(context, a));
    work.run(ops::RefinedPosv{a, scaled, result.x, codes, errors, steps, factor, triangle});
    divide_rows(work, result.x.operand.t(), factors);
    if (!named) work.fail_unless_hermitian(result.status, a, true);
    result.steps = work.read(steps);
    result.rconds.assign(result.steps.size(), NAN);
    if (std::ranges::count(result.steps, 0.0) > 0) {
      const Solver solver =
          is_shared ? Solver(work, triangle == Triangle::lower ? a.operand : a.operand.h(),
                             {Method::cholesky})
                    : Solver(work, a, factor, codes);
      const std::vector<double> rconds = work.read_reals(
          cholesky_rcond(work, solver.packed(), solver.status().operand(), false, Effort::rough));
      for (std::size_t i = 0; i < result.steps.size(); ++i) {
        if (result.steps[i] == 0.0) result.rconds[i] = rconds[is_shared ? 0 : i];
      }
      if (near_singular == NearSingular::fail) {
        fail_near_singular(work, solver, result.status, result.x);
      }
    }
    work.fail_unless_finite(result.status, result.x);
    work.settle(result.status, result.x);
    result.errors = work.read(errors);
    const Codes outcomes = work.read_codes(result.status);
    for (std::size_t i = 0; i < outcomes.size(); ++i) {
      if (outcomes[i] != backend::status::ok) result.errors[i] = result.rconds[i] = NAN;
    }
    return result;
  });
}

void gels(Context& context, const ops::Geqrf& op, const Operand& b) {
  const Driver work(context, "gels", op.a.location, Lifetime::temporary);
  work.expect(rules::tall, op.a);
  work.expect(rules::same_rows, op.a, b);
  work.expect_both_or_neither_batched(op.a, b);
  const ops::Ormqr rotation{op.a, op.tau, b, Side::left, true};
  preflight(context, Request(rotation, {"gels", {"A", "tau", "B"}}));
  work.run(op);
  work.run(rotation);
  const Array x = work.part(b, parts::top, op.a);
  work.run(ops::Trsm{
      {number_like(b, 1), work.part(op.a, parts::top, op.a), x, Side::left, Triangle::upper}});
  work.run(ops::CheckFinite{x, op.status, true});
  work.run(ops::Poison{op.status, b});
}

}  // namespace plinalg::detail
