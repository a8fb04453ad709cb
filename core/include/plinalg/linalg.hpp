// Solvers and decompositions under NumPy's names. They leave their inputs as they are.
// A numerical failure throws `NumericalError` for one matrix. In a batch the failed item's results
// are NaN, and the result's `status`, or the one passed in, says why.
#pragma once

#include <plinalg/factorizations.hpp>

namespace plinalg {

/// The X with A X = B. It fails if A, with its rows and columns scaled alike, is singular to
/// working precision.
template <Input A, detail::Holding<ElementOf<A>> B>
auto solve(Context& context, const A& a, const B& b, NearSingular near_singular,
           Status* status = nullptr) {
  return Result<ElementOf<A>, A, B>(
      detail::solve(context, detail::operand_of(a), detail::operand_of(b), near_singular, status));
}
template <Input A, detail::Holding<ElementOf<A>> B>
auto solve(Context& context, const A& a, const B& b, Status* status = nullptr) {
  return solve(context, a, b, NearSingular::fail, status);
}

template <class Solution, class Error, class Count>
struct SpdSolution {
  Solution x;
  /// The largest |b - A x| / (|A| |x| + |b|) of any column, in the 1-norm.
  Error backward_error;
  /// The steps that refined a solution from low precision; 0 if A was factored in its own.
  Count refinements;
  /// A rough estimate of A's reciprocal condition number; NaN if the solution was refined.
  Error rcond;
  Status status;
};

/// The X with A X = B, for an A as `cholesky` takes it. It fails where `solve` would. Under
/// `Math::emulated` a GPU factors a large A in low precision, and refines X to full accuracy.
template <Input A, detail::Holding<ElementOf<A>> B>
SpdSolution<Result<ElementOf<A>, A, B>, PerItem<Real<ElementOf<A>>, A, B>, PerItem<Index, A, B>>
solve_spd(Context& context, const A& a, const B& b, std::optional<Triangle> triangle = {},
          NearSingular near_singular = NearSingular::fail) {
  auto result = detail::solve_spd(context, detail::operand_of(a), detail::operand_of(b), triangle,
                                  near_singular);
  return {Result<ElementOf<A>, A, B>(result.x),
          detail::per_item<Real<ElementOf<A>>, A, B>(result.errors),
          detail::per_item<Index, A, B>(result.steps),
          detail::per_item<Real<ElementOf<A>>, A, B>(result.rconds), std::move(result.status)};
}

/// It fails where `solve` would.
template <Input A>
auto inverse(Context& context, const A& a, NearSingular near_singular, Status* status = nullptr) {
  return Result<ElementOf<A>, A>(
      detail::inverse(context, detail::operand_of(a), near_singular, status));
}
template <Input A>
auto inverse(Context& context, const A& a, Status* status = nullptr) {
  return inverse(context, a, NearSingular::fail, status);
}
template <Input A>
auto inv(Context& context, const A& a, NearSingular near_singular, Status* status = nullptr) {
  return inverse(context, a, near_singular, status);
}
template <Input A>
auto inv(Context& context, const A& a, Status* status = nullptr) {
  return inverse(context, a, status);
}

/// 0 for a singular matrix. It fails if the element type cannot hold it; `slogdet` can.
template <Input A>
auto det(Context& context, const A& a, Status* status = nullptr) {
  return detail::per_item<ElementOf<A>, A>(
      detail::determinant(context, detail::operand_of(a), {detail::DeterminantPart::value}, status)
          .front());
}
template <Input A>
Matrix<ElementOf<A>> det(Context& context, const A& a, Resident /*form*/,
                         Status* status = nullptr) {
  return Matrix<ElementOf<A>>(
      detail::determinant(context, detail::operand_of(a), {detail::DeterminantPart::value}, status)
          .front());
}

/// For a singular matrix the sign is 0, and the logarithm minus infinity.
template <Input A>
SignedLogarithm<PerItem<ElementOf<A>, A>, PerItem<Real<ElementOf<A>>, A>> slogdet(
    Context& context, const A& a, Status* status = nullptr) {
  using detail::DeterminantPart;
  const auto parts = detail::determinant(context, detail::operand_of(a),
                                         {DeterminantPart::sign, DeterminantPart::log_abs}, status);
  return {detail::per_item<ElementOf<A>, A>(parts.front()),
          detail::per_item<Real<ElementOf<A>>, A>(parts.back())};
}
template <Input A>
SignedLogarithm<Matrix<ElementOf<A>>, Matrix<Real<ElementOf<A>>>> slogdet(
    Context& context, const A& a, Resident /*form*/, Status* status = nullptr) {
  using detail::DeterminantPart;
  const auto parts = detail::determinant(context, detail::operand_of(a),
                                         {DeterminantPart::sign, DeterminantPart::log_abs}, status);
  return {Matrix<ElementOf<A>>(parts.front()), Matrix<Real<ElementOf<A>>>(parts.back())};
}

template <class Solution, class Rank, class Sums>
struct LeastSquares {
  Solution x;
  Rank rank;
  Status status;
  /// A row with the residual sum of squares of each column of B.
  Sums rss;
  /// If it was asked for, which needs a B of one column: rss / (m - n) times the inverse of A^H A.
  /// It is NaN unless A has more rows than columns, and full rank.
  Solution covariance;
};

namespace detail {

template <class A, class B, class Rank>
auto least_squares(Decomposition result, Rank rank) {
  using Solution = Result<ElementOf<A>, A, B>;
  using Sums = Result<Real<ElementOf<A>>, A, B>;
  return LeastSquares<Solution, Rank, Sums>{
      Solution(result.values), std::move(rank), std::move(result.status), Sums(result.left),
      result.right.operand.present() ? Solution(result.right) : Solution()};
}

}  // namespace detail

/// The X of least norm that minimises |A X - B|, for any shape and rank. The rank counts A's
/// singular values above `rcond` times the largest. Without `rcond` the columns are first scaled
/// alike, the fraction is min(N, 16 sqrt(N)) epsilon for N = max(m, n), and a column that is no
/// larger than rounding errors is a failure.
template <Input A, detail::Holding<ElementOf<A>> B>
auto lstsq(Context& context, const A& a, const B& b, std::optional<double> rcond = {},
           Covariance covariance = Covariance::none) {
  auto result =
      detail::lstsq(context, detail::operand_of(a), detail::operand_of(b), rcond, covariance);
  PerItem<Index, A> ranks{};
  if constexpr (Batched<A>) {
    ranks = result.ranks.to_host();
  } else {
    ranks = result.ranks.max();
  }
  return detail::least_squares<A, B>(std::move(result), std::move(ranks));
}
/// The ranks are `Sizes`, which can shape other batches.
template <Input A, detail::Holding<ElementOf<A>> B>
auto lstsq(Context& context, const A& a, const B& b, Resident /*form*/,
           std::optional<double> rcond = {}, Covariance covariance = Covariance::none) {
  auto result = detail::lstsq(context, detail::operand_of(a), detail::operand_of(b), rcond,
                              covariance, detail::RanksAs::sizes);
  const Sizes ranks = result.ranks;
  return detail::least_squares<A, B>(std::move(result), ranks);
}

/// The pseudo-inverse. Singular values up to `rcond` (by default `lstsq`'s fraction) times the
/// largest count as zero.
template <Input A>
auto pinv(Context& context, const A& a, std::optional<double> rcond = {},
          Status* status = nullptr) {
  return Result<ElementOf<A>, A>(
      detail::values_of(detail::pinv(context, detail::operand_of(a), rcond), status));
}

/// Column j of `vectors` belongs to entry j of the column `values`.
template <class Values, class Basis>
struct Eigenpairs {
  Values values;
  Basis vectors;
  Status status;
};

namespace detail {

template <class Value, class Entry, class... Inputs>
Eigenpairs<Result<Value, Inputs...>, Result<Entry, Inputs...>> eigenpairs(Decomposition result) {
  return {Result<Value, Inputs...>(result.values), Result<Entry, Inputs...>(result.right),
          std::move(result.status)};
}

}  // namespace detail

/// The ascending eigenvalues and orthonormal eigenvectors of A, which must be Hermitian or zero
/// above its diagonal. If a triangle is named, it alone is read.
template <Input A>
auto eigh(Context& context, const A& a, std::optional<Triangle> triangle = {}) {
  return detail::eigenpairs<Real<ElementOf<A>>, ElementOf<A>, A>(
      detail::eigh(context, detail::operand_of(a), {}, Vectors::compute, triangle));
}

/// A z = lambda B z for a positive definite B, with Z^H B Z = I. It fails if B is singular to
/// working precision.
template <Input A, detail::Holding<ElementOf<A>> B>
auto eigh(Context& context, const A& a, const B& b, std::optional<Triangle> triangle = {}) {
  return detail::eigenpairs<Real<ElementOf<A>>, ElementOf<A>, A, B>(detail::eigh(
      context, detail::operand_of(a), detail::operand_of(b), Vectors::compute, triangle));
}

template <Input A>
auto eigvalsh(Context& context, const A& a, std::optional<Triangle> triangle = {},
              Status* status = nullptr) {
  return Result<Real<ElementOf<A>>, A>(detail::values_of(
      detail::eigh(context, detail::operand_of(a), {}, Vectors::none, triangle), status));
}

template <Input A, detail::Holding<ElementOf<A>> B>
auto eigvalsh(Context& context, const A& a, const B& b, std::optional<Triangle> triangle = {},
              Status* status = nullptr) {
  return Result<Real<ElementOf<A>>, A, B>(detail::values_of(
      detail::eigh(context, detail::operand_of(a), detail::operand_of(b), Vectors::none, triangle),
      status));
}

/// Complex eigenvalues, by ascending real part and by imaginary part where real parts agree to
/// rounding, and right eigenvectors of 2-norm 1.
template <Input A>
auto eig(Context& context, const A& a) {
  return detail::eigenpairs<Complex<ElementOf<A>>, Complex<ElementOf<A>>, A>(
      detail::eig(context, detail::operand_of(a), Vectors::compute));
}

template <Input A>
auto eigvals(Context& context, const A& a, Status* status = nullptr) {
  return Result<Complex<ElementOf<A>>, A>(
      detail::values_of(detail::eig(context, detail::operand_of(a), Vectors::none), status));
}

/// A = U diag(values) Vh, with descending values.
template <class Values, class Basis>
struct Svd {
  Basis u;
  Values values;
  Basis vh;
  Status status;
};

template <Input A>
auto svd(Context& context, const A& a, Extent extent = Extent::thin) {
  using Values = Result<Real<ElementOf<A>>, A>;
  using Basis = Result<ElementOf<A>, A>;
  auto result =
      detail::svd(context, detail::operand_of(a),
                  extent == Extent::thin ? detail::SvdVectors::thin : detail::SvdVectors::full);
  return Svd<Values, Basis>{Basis(result.left), Values(result.values), Basis(result.right),
                            std::move(result.status)};
}

template <Input A>
auto svdvals(Context& context, const A& a, Status* status = nullptr) {
  return Result<Real<ElementOf<A>>, A>(detail::values_of(
      detail::svd(context, detail::operand_of(a), detail::SvdVectors::none), status));
}

/// The leading part of an SVD. A failed item has the rank 0.
template <class Values, class Basis>
struct TruncatedSvd {
  Basis u;
  Values values;
  Basis vh;
  /// For a resident batch, only the GPU knows them.
  Sizes ranks;
  /// A row per item, with the sum of the squares of its dropped values.
  Matrix<ElementOf<Values>> discarded;
  Status status;
};

template <Input A>
auto truncated_svd(Context& context, const A& a, const Truncation& truncation) {
  using Values = Result<Real<ElementOf<A>>, A>;
  using Basis = Result<ElementOf<A>, A>;
  auto [kept, discarded] = detail::truncated_svd(context, detail::operand_of(a), truncation);
  return TruncatedSvd<Values, Basis>{Basis(kept.left),
                                     Values(kept.values),
                                     Basis(kept.right),
                                     kept.ranks,
                                     Matrix<Real<ElementOf<A>>>(discarded),
                                     std::move(kept.status)};
}

/// Column j of Q R is column `columns[j]` - 1 of A. Both factors are thin, and R's diagonal does
/// not grow in size, so it shows the rank.
template <class M, class Indices>
struct PivotedQr {
  M q;
  M r;
  Indices columns;
  Status status;
};

template <Input A>
auto pivoted_qr(Context& context, const A& a) {
  using M = Result<ElementOf<A>, A>;
  using Indices = Result<std::int32_t, A>;
  auto result = detail::pivoted_qr(context, detail::operand_of(a));
  return PivotedQr<M, Indices>{M(result.left), M(result.right), Indices(result.values),
                               std::move(result.status)};
}

}  // namespace plinalg
