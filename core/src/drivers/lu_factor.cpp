// LU factors that leave the library, and so must be judged at once.
#include "drivers/screening.hpp"
#include "drivers/solver.hpp"
#include "layers/allow_non_finite.hpp"

namespace plinalg::detail {
namespace {

/// Nothing is kept for later solves, so the doubtful items are judged from A itself.
Decomposition lu_factor_fused(const Driver& work, const Operand& a) {
  const AllowNonFinite failed_items_hold_anything(work.context());
  Decomposition lu{.values = work.make(a.type, same_shape, a),
                   .left = work.make(DType::i32, shapes::diagonal, a)};
  const Operand& codes = lu.status.prepare(work.context(), lu.values);
  factor_and_screen(work, {a, lu.values, lu.left, codes});
  work.run(ops::SettleLu{a, lu.values, lu.left, codes});
  return lu;
}

/// It waits, as the solver has already.
Array counted_from_zero(const Driver& work, const Array& pivots) {
  const Driver on_host(work.context(), work.name(), Location::host, Lifetime::result);
  const Array counted = on_host.copy_of(pivots);
  const Operand all = counted.operand.table != nullptr ? flat(counted) : counted.operand;
  for (std::int32_t& pivot : std::span(static_cast<std::int32_t*>(all.data), all.rows)) --pivot;
  return work.location() == Location::host ? counted : work.copy_of(counted);
}

Decomposition lu_factor_composed(const Driver& work, const Operand& a) {
  const Solver solver(work, a, {.method = Method::lu, .screens = true});
  const Array& pivots = solver.pivots_or_tau();
  Decomposition lu{.values = solver.packed(), .left = counted_from_zero(work, pivots)};
  lu.status.adopt(solver.verdicts(work, NearSingular::fail));
  if (solver.all_passed_screen()) return lu;
  // The verdict on an item whose factors have grown or overflowed comes from other factors.
  const Codes verdicts = work.read_codes(lu.status);
  const Codes own = work.read_codes(solver.status());
  const Items doubtful = solver.doubtful_items();
  Codes codes;
  for (const Index i : doubtful) {
    const std::int32_t of_factors = own[i] > 0 ? backend::status::unstable : own[i];
    codes.push_back(verdicts[i] != backend::status::ok ? verdicts[i] : of_factors);
  }
  const Array factors = work.select(lu.values, doubtful);
  Status judged;
  work.write_codes(judged, factors, codes, Failure::singular);
  fail_unstable_lu(work, work.select(a, doubtful), factors, work.select(pivots, doubtful),
                   judged.operand());
  work.merge_codes(lu.status, lu.values, doubtful, judged, Failure::singular);
  work.run(ops::Poison{lu.status.operand(), lu.values});
  return lu;
}

}  // namespace

Decomposition lu_factor(Context& context, const Operand& given) {
  return drive(context, "lu_factor", ops::Getrf{given}, [&](const Driver& work) {
    work.expect(rules::square, given);
    const Array a = work.placed(given);
    Decomposition lu =
        work.fuses(ops::SettleLu{a}) ? lu_factor_fused(work, a) : lu_factor_composed(work, a);
    work.settle(lu.status, lu.values);
    return lu;
  });
}

}  // namespace plinalg::detail
