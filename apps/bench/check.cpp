#include "check.hpp"

#include <algorithm>
#include <plinalg/plinalg.hpp>

namespace plinalg::bench {
namespace {

using View = MatrixView<const double>;

constexpr double ulp = std::numeric_limits<double>::epsilon();
constexpr double allowed_linear = 30 * ulp / 2;
constexpr double allowed_spectral = 60 * ulp;

/// The columns of the identity that pick out the columns to be checked.
HostMatrix<double> selection(Index size) {
  const std::vector<Index> columns = spread(size, 128);
  HostMatrix<double> result(size, std::ssize(columns));
  for (Index j = 0; j < result.cols(); ++j) result(columns[j], j) = 1;
  return result;
}

/// |A - rebuilt| / (n |A|), where `rebuilt` holds the selected columns.
double residual(Context& cpu, View a, View rebuilt) {
  const Matrix<double> difference = subtract(cpu, matmul(cpu, a, selection(a.cols())), rebuilt);
  const auto size = static_cast<double>(std::max(a.rows(), a.cols()));
  return norm(cpu, difference, Norm::one) / (size * norm(cpu, a, Norm::one));
}

/// |I - Q^T Q| / n.
double orthogonality(Context& cpu, View q) {
  HostMatrix<double> difference = selection(q.cols());
  gemm(cpu, -1, q.t(), matmul(cpu, q, difference), 1, difference);
  return norm(cpu, difference, Norm::one) / static_cast<double>(q.rows());
}

/// Of A = U diag(values) V^T.
double spectral_error(Context& cpu, View a, View u, View values, View v) {
  Matrix<double> scaled = matmul(cpu, v.t(), selection(a.cols()));
  scale_rows(cpu, values, scaled);
  return worse(residual(cpu, a, matmul(cpu, u, scaled)),
               worse(orthogonality(cpu, u), orthogonality(cpu, v))) /
         allowed_spectral;
}

double factors_error(Context& cpu, Routine routine, const Factored& item) {
  HostMatrix<double> rebuilt = selection(item.a.cols());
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
  return residual(cpu, item.a, rebuilt) / allowed_linear;
}

double solution_error(Context& cpu, const Factored& item) {
  const Matrix<double> difference = subtract(cpu, item.b, matmul(cpu, item.a, item.x));
  return norm(cpu, difference, Norm::one) /
         (allowed_linear * norm(cpu, item.a, Norm::one) * norm(cpu, item.x, Norm::one));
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
  switch (routine) {
    case Routine::eigh:
      return spectral_error(cpu, item.a, item.factor, item.values, item.factor);
    case Routine::svd:
      return spectral_error(cpu, item.a, item.u, item.values,
                            item.v_transposed ? item.v.t() : item.v.view());
    case Routine::posv:
      return worse(factors_error(cpu, Routine::cholesky, item),
                   worse(solution_error(cpu, item), logdet_error(item)));
    case Routine::gesv:
      return worse(factors_error(cpu, Routine::lu, item), solution_error(cpu, item));
    default:
      return factors_error(cpu, routine, item);
  }
}

}  // namespace plinalg::bench
