#include "check.hpp"

#include <algorithm>
#include <plinalg/plinalg.hpp>

namespace plinalg::bench {
namespace {

using View = MatrixView<const double>;
using Judge = residuals::Judge<double>;

constexpr double eps = residuals::unit_roundoff(DType::f64);
constexpr double allowed_linear = residuals::linear_threshold * eps;
/// 60 in units of 2 eps, which the vendor's routines are held to as well.
constexpr double allowed_spectral = 120 * eps;

/// The columns of the identity that pick out the columns to be checked.
HostMatrix<double> selection(Index size) {
  const std::vector<Index> columns = spread(size, 128);
  HostMatrix<double> result(size, std::ssize(columns));
  for (Index j = 0; j < result.cols(); ++j) result(columns[j], j) = 1;
  return result;
}

double longer_side(const HostMatrix<double>& a) {
  return static_cast<double>(std::max(a.rows(), a.cols()));
}

/// Of A = U diag(values) V^T.
double spectral_error(const Judge& judge, const Factored& item, const HostMatrix<double>& u,
                      View v) {
  const auto orthogonality = [&](View q) {
    return judge.orthogonality(q).error / static_cast<double>(q.rows());
  };
  const HostMatrix<double> scaled = residuals::with_scaled_columns(u, item.values);
  const double error = judge.factors(item.a, judge.norm_of(item.a), scaled, v.t()).error;
  return worse(error / longer_side(item.a), worse(orthogonality(u), orthogonality(v))) /
         allowed_spectral;
}

/// The factors are applied as LAPACK stores them.
double factors_error(Context& cpu, const Judge& judge, Routine routine, const Factored& item) {
  HostMatrix<double> rebuilt = judge.sampled_identity(item.a.cols());
  if (routine == Routine::cholesky) {
    trmm(cpu, Side::left, Triangle::upper, 1, item.factor.t(), rebuilt);
    trmm(cpu, Side::left, Triangle::lower, 1, item.factor, rebuilt);
  } else if (routine == Routine::lu) {
    trmm(cpu, Side::left, Triangle::upper, 1, item.factor, rebuilt);
    trmm(cpu, Side::left, Triangle::lower, 1, item.factor, rebuilt, Diagonal::unit);
    laswp(cpu, rebuilt, item.pivots, Apply::transpose);
  } else {
    trmm(cpu, Side::left, Triangle::upper, 1, item.factor, rebuilt);
    ormqr(cpu, Side::left, Apply::plain, item.factor, item.values, rebuilt);
  }
  return judge.difference(judge.sample(item.a), rebuilt, judge.norm_of(item.a)).error /
         (longer_side(item.a) * allowed_linear);
}

double solution_error(const Judge& judge, const Factored& item) {
  return judge.solution(item.b, judge.product(item.a, item.x), judge.norm_of(item.a), item.x)
             .error /
         allowed_linear;
}

/// Against the diagonal of a factor that is itself checked.
double logdet_error(const Factored& item) {
  double sum = 0;
  double magnitude = 0;
  for (Index i = 0; i < item.factor.rows(); ++i) {
    const double term = 2 * std::log(item.factor(i, i));
    sum += term;
    magnitude += 1 + std::abs(term);
  }
  return std::abs(item.logdet(0, 0) - sum) / (allowed_linear * magnitude);
}

}  // namespace

std::vector<Index> spread(Index count, Index wanted) {
  std::vector<Index> positions(std::min(count, wanted));
  const Index last = std::ssize(positions) - 1;
  for (Index i = 1; i <= last; ++i) positions[i] = i * (count - 1) / last;
  return positions;
}

double factorization_error(Context& cpu, Routine routine, const Factored& item) {
  const Judge judge{Norm::one, [&](View a, View b) { return matmul(cpu, a, b).to_host(); },
                    selection};
  switch (routine) {
    case Routine::eigh:
      return spectral_error(judge, item, item.factor, item.factor);
    case Routine::svd:
      return spectral_error(judge, item, item.u, item.v_transposed ? item.v.t() : item.v.view());
    case Routine::posv:
      return worse(factors_error(cpu, judge, Routine::cholesky, item),
                   worse(solution_error(judge, item), logdet_error(item)));
    case Routine::gesv:
      return worse(factors_error(cpu, judge, Routine::lu, item), solution_error(judge, item));
    default:
      return factors_error(cpu, judge, routine, item);
  }
}

}  // namespace plinalg::bench
