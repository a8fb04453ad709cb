// The pseudo-inverse, from the SVD.
#include "drivers/rank_cutoff.hpp"
#include "drivers/scaling.hpp"
#include "layers/allow_non_finite.hpp"

namespace plinalg::detail {

Decomposition pinv(Context& context, const Operand& a, std::optional<double> rcond) {
  return drive(context, "pinv", ops::Gesvd{a}, [&](const Driver& work) {
    const Cutoff cutoff("pinv", a, rcond);
    const Array destroyed = work.copy_of(a);
    Decomposition svd = decompose(work, destroyed, SvdVectors::thin);
    const Array divisors = work.make(real_of(a.type), same_shape, svd.values);
    {
      const AllowNonFinite infinities_drop_values(context);
      work.run(ops::DropValues{svd.values, destroyed, cutoff.number(), divisors});
      divide_rows(work, svd.right, divisors);
    }
    Decomposition result{.values = work.product(svd.right.operand.h(), svd.left.operand.h()),
                         .status = std::move(svd.status)};
    work.fail_unless_finite(result.status, result.values);
    work.settle(result.status, result.values);
    return result;
  });
}

}  // namespace plinalg::detail
