// Functions of a matrix. Each has a form that returns its result and checks it as linalg.hpp's do,
// and one that writes it to `result`, which may be A, and leaves failures in the status.
#pragma once

#include <plinalg/detail/drivers.hpp>

namespace plinalg {
namespace detail {

/// An absent `result` is made and returned. `outcome` may then be null.
PLINALG_API Array expm(Context& context, const Operand& a, const Operand& result, Status* outcome);
/// The power to `exponent`, or without one the logarithm.
PLINALG_API Array hermitian_function(Context& context, const char* name, const Operand& a,
                                     std::optional<double> exponent, const Operand& result,
                                     Status* outcome);
/// Absent factors are made, as `left` and `right`.
PLINALG_API Decomposition polar(Context& context, const Operand& a, const Operand& u,
                                const Operand& p, Status* outcome);

}  // namespace detail

/// The exponential. It fails if it overflows, or if A is so large that rounding would leave no
/// digit.
template <Input A>
auto expm(Context& context, const A& a, Status* status = nullptr) {
  return Result<ElementOf<A>, A>(detail::expm(context, detail::operand_of(a), {}, status));
}
template <Input A>
void expm(Context& context, const A& a, OutputLike<A> result, Status& status) {
  detail::expm(context, detail::operand_of(a), result, &status);
}

/// A power of a Hermitian A, with both of its triangles. Unless the exponent is whole, A must be
/// positive semidefinite; an eigenvalue that is negative by rounding counts as zero. A negative
/// exponent fails if A is singular to working precision.
template <Input A>
auto powm(Context& context, const A& a, double exponent, Status* status = nullptr) {
  return Result<ElementOf<A>, A>(
      detail::hermitian_function(context, "powm", detail::operand_of(a), exponent, {}, status));
}
template <Input A>
void powm(Context& context, const A& a, double exponent, OutputLike<A> result, Status& status) {
  detail::hermitian_function(context, "powm", detail::operand_of(a), exponent, result, &status);
}

/// `powm` for 1/2.
template <Input A>
auto sqrtm(Context& context, const A& a, Status* status = nullptr) {
  return Result<ElementOf<A>, A>(
      detail::hermitian_function(context, "sqrtm", detail::operand_of(a), 0.5, {}, status));
}
template <Input A>
void sqrtm(Context& context, const A& a, OutputLike<A> result, Status& status) {
  detail::hermitian_function(context, "sqrtm", detail::operand_of(a), 0.5, result, &status);
}

/// `powm` for -1/2.
template <Input A>
auto invsqrtm(Context& context, const A& a, Status* status = nullptr) {
  return Result<ElementOf<A>, A>(
      detail::hermitian_function(context, "invsqrtm", detail::operand_of(a), -0.5, {}, status));
}
template <Input A>
void invsqrtm(Context& context, const A& a, OutputLike<A> result, Status& status) {
  detail::hermitian_function(context, "invsqrtm", detail::operand_of(a), -0.5, result, &status);
}

/// The logarithm. It fails where `invsqrtm` would.
template <Input A>
auto logm(Context& context, const A& a, Status* status = nullptr) {
  return Result<ElementOf<A>, A>(
      detail::hermitian_function(context, "logm", detail::operand_of(a), {}, {}, status));
}
template <Input A>
void logm(Context& context, const A& a, OutputLike<A> result, Status& status) {
  detail::hermitian_function(context, "logm", detail::operand_of(a), {}, result, &status);
}

/// A = U P. U has A's shape, and orthonormal columns or rows. P is positive semidefinite.
template <class M>
struct Polar {
  M u;
  M p;
  Status status;
};

template <Input A>
auto polar(Context& context, const A& a) {
  using M = Result<ElementOf<A>, A>;
  auto result = detail::polar(context, detail::operand_of(a), {}, {}, nullptr);
  return Polar<M>{M(result.left), M(result.right), std::move(result.status)};
}
template <Input A>
void polar(Context& context, const A& a, OutputLike<A> u, OutputLike<A> p, Status& status) {
  detail::polar(context, detail::operand_of(a), u, p, &status);
}

}  // namespace plinalg
