// Conjugate gradients. The scalars stay beside the vectors, and once they say "converged" or
// "broken down" further steps change nothing, so the host queues many steps between looks.
#include <fmt/core.h>

#include "calls/staging.hpp"
#include "sparse/iteration.hpp"

namespace plinalg::detail {
namespace {

/// Names an entry that differs from its mirror image by more than rounding; empty if none does.
template <class T>
std::string find_asymmetry(const Structure& structure, const T* values) {
  const double noise = std::sqrt(epsilon_of(dtype_of<T>));
  const auto scale = [&](Index i) { return std::sqrt(std::abs(structure.element(values, i, i))); };
  for (Index i = 0; i < structure.shape.rows; ++i) {
    for (Index at = structure.offsets[i]; at < structure.offsets[i + 1]; ++at) {
      const Index j = structure.columns[at];
      const double gap = std::abs(values[at] - std::conj(structure.element(values, j, i)));
      if (gap == 0 || gap <= noise * scale(i) * scale(j)) continue;
      return fmt::format(
          "it diverges because A is not {0}: A({1}, {2}) is not {3}A({2}, {1}); gmres takes any "
          "square matrix",
          ComplexElement<T> ? "Hermitian" : "symmetric", i, j,
          ComplexElement<T> ? "the conjugate of " : "");
    }
  }
  return {};
}

/// An A that is not Hermitian seldom breaks the iteration down, and would use up all its steps. A
/// sound A may have a residual that grows for a while too, so growth only prompts a look at A.
class Divergence {
 public:
  /// A function, given as null, cannot be looked at.
  explicit Divergence(const Sparse* a) : a_(a), looked_(a == nullptr) {}

  /// Why to give up; empty if there is no reason.
  std::string cause(Index steps, double squared_residual) {
    if (looked_ || steps < next_) return {};
    next_ *= 2;
    if (squared_residual <= std::max(1.0, std::exchange(before_, squared_residual))) return {};
    looked_ = true;
    const Sparse::Contents own = a_->contents("cg");
    return with_element(a_->type(), [&]<class T>(Type<T>) {
      return find_asymmetry(own.structure, reinterpret_cast<const T*>(own.values.data()));
    });
  }

 private:
  const Sparse* a_;
  Index next_ = 500;
  double before_ = std::numeric_limits<double>::infinity();
  bool looked_;
};

}  // namespace

Convergence cg(Context& context, const System& system, const IterativeOptions& options) {
  using ops::CgState;
  const Iteration iteration(context, "cg", system, options);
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

    Divergence divergence(iteration.sparse());
    Index steps = 0;
    while (steps < wanted.most_iterations) {
      for (Index i = std::min(steps_between_looks, wanted.most_iterations - steps); i > 0; --i) {
        iteration.multiply(p, q);
        ops::CgStep step{q, iteration.weights(), p, wanted.r, wanted.e, resident_state};
        if (iteration.has_general_preconditioner()) {
          step.part = ops::CgPart::residual;
          work.run(step);
          iteration.precondition(wanted.r, q);
          step.part = ops::CgPart::direction;
        }
        work.run(step);
      }
      transfer(context.engine(), work.name(), resident_state, host_state);
      steps = static_cast<Index>(state.steps);
      if (steps > 0) wanted.report(steps, std::sqrt(state.squared_residual));
      if (state.outcome != CgState::running) break;
      if (std::string cause = divergence.cause(steps, state.squared_residual); !cause.empty()) {
        return Corrected{steps, Failure::not_positive_definite, std::move(cause)};
      }
    }
    // A NaN in A, or a scale out of range, shows at once. Later it is the iterates that blew up.
    if (state.outcome == CgState::not_finite && steps > 1) {
      work.run(ops::Fill{iteration.number(0), iteration.number(0), wanted.e});
      return Corrected{steps, Failure::not_positive_definite,
                       "it diverged because A is singular or not positive definite"};
    }
    return Corrected{steps, state.outcome == CgState::indefinite   ? Failure::not_positive_definite
                            : state.outcome == CgState::not_finite ? Failure::not_finite
                                                                   : Failure::none};
  });
}

}  // namespace plinalg::detail
