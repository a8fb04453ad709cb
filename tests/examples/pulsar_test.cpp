#include <gmock/gmock.h>

#include <numbers>
#include <plinalg/plinalg.hpp>

#include "pulsar/likelihood.hpp"
#include "pulsar/sources.hpp"
#include "support/files.hpp"

namespace pulsar {
namespace {

using std::numbers::pi;
using Reals = pl::HostMatrix<double>;

/// Whitened, so that N is the identity. In long double, since T Phi T^T exceeds N a millionfold.
struct DenseProblem {
  std::vector<std::vector<long double>> lower_covariance;
  std::vector<long double> residuals;
  long double white_logdet = 0;
};

DenseProblem dense_problem(std::span<const Pulsar> pulsars, const RedNoise& noise,
                           const Reals& correlation, double amplitude) {
  const double span = time_span(pulsars);
  std::vector<long double> red(noise.columns());
  for (int k = 0; k < noise.columns(); ++k)
    red[k] = amplitude * amplitude * noise.variance(k, span);
  std::vector<Reals> bases;
  std::vector<std::pair<pl::Index, pl::Index>> rows;
  DenseProblem problem;
  for (pl::Index a = 0; a < std::ssize(pulsars); ++a) {
    bases.push_back(whitened_basis(pulsars[a], noise, span));
    for (pl::Index i = 0; i < bases[a].rows(); ++i) {
      const Arrival& arrival = pulsars[a].arrivals[i];
      problem.residuals.push_back(arrival.residual / arrival.error);
      problem.white_logdet += std::log(2 * pi * arrival.error * arrival.error);
      rows.emplace_back(a, i);
      auto& row = problem.lower_covariance.emplace_back();
      for (const auto& [b, j] : rows) {
        long double sum = 0;
        for (pl::Index k = 0; k < (a == b ? bases[a].cols() : noise.columns()); ++k) {
          const long double prior =
              k < noise.columns() ? correlation(a, b) * red[k] : timing_variance;
          sum += prior * bases[a](i, k) * bases[b](j, k);
        }
        row.push_back(sum);
      }
      row.back() += 1;
    }
  }
  return problem;
}

/// -(r^T C^-1 r + log det 2 pi C) / 2, by a Cholesky factorization that owes nothing to plinalg.
double direct_log_likelihood(DenseProblem problem) {
  auto& l = problem.lower_covariance;
  auto& y = problem.residuals;
  long double sum = problem.white_logdet;
  for (std::size_t i = 0; i < l.size(); ++i) {
    long double* row = l[i].data();
    for (std::size_t j = 0; j <= i; ++j) {
      const long double* earlier = l[j].data();
      for (std::size_t k = 0; k < j; ++k) row[j] -= row[k] * earlier[k];
      row[j] = j < i ? row[j] / earlier[j] : std::sqrt(row[j]);
      y[i] = j < i ? y[i] - row[j] * y[j] : y[i] / row[j];
    }
    sum += y[i] * y[i] + 2 * std::log(row[i]);
  }
  return static_cast<double>(-sum / 2);
}

Reals identity(pl::Index size) { return pl::Context("cpu").identity<double>(size).to_host(); }

class Likelihood : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    try {
      ctx = pl::Context(pl::ContextOptions{.backend = GetParam(), .strict = true});
      (void)ctx.location();
    } catch (const pl::BackendError& error) {
      if (GetParam() == std::string("cpu")) throw;
      GTEST_SKIP() << error.what();
    }
  }

  /// S's condition number, once scaled, is up to 1e9, so its log det is good to about 1e-7.
  void expect_direct_values(auto likelihood, const Reals& correlation,
                            std::initializer_list<double> amplitudes = {1e-15, 1e-13, 1e-14}) {
    for (const double amplitude : amplitudes) {
      EXPECT_NEAR(likelihood(amplitude),
                  direct_log_likelihood(dense_problem(pulsars, noise, correlation, amplitude)),
                  1e-5)
          << "amplitude " << amplitude;
    }
  }

  pl::Context ctx{"cpu"};
  RedNoise noise{.frequencies = 5};
  std::vector<Pulsar> pulsars = simulate({4, 30, 90, 17, 40, -13.5}, noise);
};

TEST_P(Likelihood, UncorrelatedMatchesTheDenseFormula) {
  const Products products = form_products(ctx, pulsars, noise);
  expect_direct_values(Uncorrelated(ctx, products), identity(4));
}

TEST_P(Likelihood, CorrelatedMatchesTheDenseFormula) {
  const Products products = form_products(ctx, pulsars, noise);
  const Reals correlation = hellings_downs(pulsars);
  expect_direct_values(Correlated(ctx, products, correlation), correlation);
  EXPECT_GT(
      std::abs(Correlated(ctx, products, correlation)(1e-13) - Uncorrelated(ctx, products)(1e-13)),
      0.01);
}

TEST_P(Likelihood, RealArrivalsMatchTheDenseFormula) {
  PLINALG_REQUIRE_SHARED_DATA();
  pulsars.assign(1, read_pulsar(pl::test::shared_data("pulsar/B1855+09_derived.csv")));
  ASSERT_EQ(pulsars[0].arrivals.size(), 702);
  noise = {};
  const Products products = form_products(ctx, pulsars, noise);
  expect_direct_values(Uncorrelated(ctx, products), identity(1), {1e-14});
  EXPECT_NEAR(Correlated(ctx, products, identity(1))(1e-14), Uncorrelated(ctx, products)(1e-14),
              1e-5);
}

TEST_P(Likelihood, WarmEvaluationsAllocateAndUploadNothing) {
  const Products products = form_products(ctx, pulsars, noise);
  Uncorrelated uncorrelated(ctx, products);
  Correlated correlated(ctx, products, hellings_downs(pulsars));
  const double first = uncorrelated(1e-14) + correlated(1e-14);
  const pl::Usage warm = ctx.usage();
  EXPECT_NEAR(uncorrelated(1e-14) + correlated(1e-14), first, 1e-5);
  EXPECT_EQ(ctx.usage().allocations, warm.allocations);
  EXPECT_EQ(ctx.usage().bytes_to_device, warm.bytes_to_device);
}

TEST_P(Likelihood, AFailedFactorizationThrows) {
  Products products = form_products(ctx, pulsars, noise);
  pl::scal(ctx, -1, products.gram[2]);
  EXPECT_THROW(Uncorrelated(ctx, products)(1e-14), pl::NumericalError);
  EXPECT_THROW(Correlated(ctx, products, identity(4))(1e-14), pl::NumericalError);
}

INSTANTIATE_TEST_SUITE_P(Backends, Likelihood, testing::Values("cpu", "cuda", "cuda-kernels"));

TEST(Model, HellingsDownsHasItsKnownValues) {
  const std::vector<Pulsar> pulsars{{.direction = {{1, 0, 0}}},
                                    {.direction = {{1, 0, 0}}},
                                    {.direction = {{0, 1, 0}}},
                                    {.direction = {{-1, 0, 0}}}};
  const Reals correlation = hellings_downs(pulsars);
  EXPECT_EQ(correlation(0, 0), 1);
  EXPECT_EQ(correlation(0, 1), 0.5);
  EXPECT_NEAR(correlation(2, 0), -0.14486, 1e-5);
  EXPECT_EQ(correlation(0, 3), 0.25);
}

TEST(Model, TheSpectrumIsAPowerLawAboutOneCycleAYear) {
  const RedNoise noise{.index = 3};
  const double at_one_per_year = year * year / (12 * pi * pi * 2);
  EXPECT_NEAR(noise.variance(2, 2 * year) / at_one_per_year, 1, 1e-14);
  EXPECT_NEAR(noise.variance(1, 2 * year) / at_one_per_year, 8, 1e-13);
}

TEST(Model, TheBasisHasItsColumnsInOrder) {
  const Pulsar pulsar{.arrivals = {{0, 1400, 0, 1}, {year / 4, 700, 0, 0.5}, {year, 1400, 0, 1}},
                      .dispersion_windows = 2};
  const Reals basis = whitened_basis(pulsar, {.frequencies = 2}, year / 2);
  const std::vector<double> expected{0, -1, 0, 1, 1, -0.5, 0.25, 1, 0, 0, -1, 4, 0};
  ASSERT_EQ(basis.cols(), std::ssize(expected));
  for (pl::Index j = 0; j < basis.cols(); ++j)
    EXPECT_NEAR(basis(1, j), 2 * expected[j], 1e-14) << j;
  EXPECT_EQ(basis(2, 12), 1);
}

TEST(Sources, AFileGivesSecondsAndItsNameADirection) {
  const pl::test::TemporaryFolder folder;
  const Pulsar pulsar = read_pulsar(folder.write(
      "J0600-3015.csv", "mjd,freq_mhz,residual_s,error_us\n1,430,2e-6,3\n101,1400,0,1\n"));
  EXPECT_EQ(pulsar.arrivals.at(0).time, 86400);
  EXPECT_DOUBLE_EQ(pulsar.arrivals.at(0).error, 3e-6);
  EXPECT_EQ(pulsar.dispersion_windows, 3);
  EXPECT_THAT(pulsar.direction, testing::Optional(testing::Pointwise(
                                    testing::DoubleNear(1e-15), {0.0, std::sqrt(0.75), -0.5})));
}

}  // namespace
}  // namespace pulsar
