// The jobs' results by plain loops on the host, for the tests and the benchmark to compare with.
#pragma once

#include "kalman.hpp"
#include "vecchia.hpp"

namespace jobs::plain {

using Reals = plinalg::HostMatrix<double>;

/// One track's estimate in the first column, and its covariance in the others. It takes the
/// measurements one at a time, which needs no solve.
Reals predict_and_update(const kalman::Model& model, const Reals& x, const Reals& p, const Reals& h,
                         const Reals& z);

/// For the kernel `vecchia::exponential(range)`.
double log_likelihood(const vecchia::Survey& survey, double range);

struct Regression {
  Reals coefficients, variances;
  double rss = 0;
};

/// By the normal equations, so X must be well conditioned.
Regression fit(const Reals& x, const Reals& y);

}  // namespace jobs::plain
