// Conjugate gradients. The scalars stay beside the vectors, and once they say "converged" or
// "broken down" further steps change nothing, so the host queues many steps between looks.
#include "calls/staging.hpp"
#include "sparse/iteration.hpp"

namespace plinalg::detail {

Convergence cg(Context& context, const SparseOperand& a, const Operand& b, const Operand& x,
               const IterativeOptions& options) {
  using ops::CgState;
  const Iteration iteration(context, "cg", a, b, x, options);
  const Driver& work = iteration.work();
  const Index steps_between_looks = iteration.resident() ? 32 : 1;
  const Array p = iteration.vectors();
  const Array q = iteration.vectors();
  const Array resident_state = iteration.make(ops::CgStep::state_shape, DType::f64);

  return iteration.solve([&](const Correction& wanted) {
    iteration.precondition(wanted.r, p);
    const Operand rho = q.operand.block(0, 0, 1, 1);
    work.run(ops::Dot{wanted.r.conj(), p, rho});
    CgState state{.rho = work.read(rho).front().real(),
                  .squared_target = wanted.target * wanted.target};
    const Operand host_state = borrow(&state, DType::f64, ops::CgStep::state_shape, 1,
                                      ops::CgStep::state_shape.rows, Location::host);
    transfer(context.engine(), work.name(), host_state, resident_state);

    Index steps = 0;
    while (state.outcome == CgState::running && steps < wanted.most_iterations) {
      for (Index i = std::min(steps_between_looks, wanted.most_iterations - steps); i > 0; --i) {
        iteration.multiply(p, q);
        work.run(ops::CgStep{q, iteration.weights(), p, wanted.r, wanted.e, resident_state});
      }
      transfer(context.engine(), work.name(), resident_state, host_state);
      steps = static_cast<Index>(state.steps);
      if (steps > 0) wanted.report(steps, std::sqrt(state.squared_residual));
    }
    return Corrected{steps, state.outcome == CgState::indefinite   ? Failure::not_positive_definite
                            : state.outcome == CgState::not_finite ? Failure::not_finite
                                                                   : Failure::none};
  });
}

}  // namespace plinalg::detail
