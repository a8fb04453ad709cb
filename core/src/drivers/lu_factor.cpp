// LU factors that leave the library, and so must be judged at once.
#include "drivers/solver.hpp"
#include "layers/allow_non_finite.hpp"

namespace plinalg::detail {
namespace {

/// Nothing is kept for later solves, so the doubtful items are judged from A itself.
Decomposition lu_factor_fused(const Driver& work, const Operand& given) {
  const AllowNonFinite failed_items_hold_anything(work.context());
  const Array a = work.placed(given);
  Decomposition lu{.values = work.make(given.type, same_shape, a),
                   .left = work.make(DType::i32, shapes::diagonal, a)};
  const Operand& codes = lu.status.prepare(work.context(), lu.values);
  work.run(ops::ScreenedGetrf{a, lu.values, lu.left, codes});
  const Array no_columns = work.part(lu.values, parts::first_cols, {});
  work.run(ops::Solve{a, no_columns, no_columns, codes, false, true});
  work.run(ops::Poison{codes, lu.values});
  return lu;
}

Decomposition lu_factor_composed(const Driver& work, const Operand& a) {
  const Solver solver(work, a, {.method = Method::lu, .screens = true});
  Decomposition lu{.values = solver.packed(), .left = solver.pivots_or_tau()};
  lu.status.adopt(solver.verdicts(work, NearSingular::fail));
  // The verdict on an item whose factors have overflowed comes from other factors.
  work.fail_unless_finite(lu.status, lu.values);
  return lu;
}

}  // namespace

Decomposition lu_factor(Context& context, const Operand& a) {
  return drive(context, "lu_factor", ops::Getrf{a}, [&](const Driver& work) {
    work.expect(rules::square, a);
    Decomposition lu =
        work.fuses(ops::ScreenedGetrf{a}) ? lu_factor_fused(work, a) : lu_factor_composed(work, a);
    work.settle(lu.status, lu.values);
    return lu;
  });
}

}  // namespace plinalg::detail
