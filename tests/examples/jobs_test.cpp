#include <numbers>
#include <numeric>
#include <set>

#include "jobs/groups.hpp"
#include "jobs/plain.hpp"
#include "jobs/tebd.hpp"
#include "unit/fixtures.hpp"

namespace plinalg::test {
namespace {

using namespace jobs;
using tebd::Complex;
using Complexes = HostMatrix<Complex>;

PLINALG_ON_EACH_BACKEND(Jobs);

/// Of a second run of the step, since the first may start libraries.
Usage traffic_of(Context& ctx, const std::function<void()>& step) {
  step();
  const Usage before = ctx.usage();
  step();
  const Usage after = ctx.usage();
  return {.bytes_to_device = after.bytes_to_device - before.bytes_to_device,
          .bytes_to_host = after.bytes_to_host - before.bytes_to_host};
}

/// NVIDIA's libraries need the sizes on the host, and so do the mock's.
void expect_only_numbers(Context& ctx, Index numbers, const std::function<void()>& step) {
  if (ctx.backend() != "cuda-kernels") return;
  const Usage traffic = traffic_of(ctx, step);
  EXPECT_EQ(traffic.bytes_to_device, 0);
  EXPECT_EQ(traffic.bytes_to_host, 8 * numbers);
}

TEST_P(Jobs, KalmanFiltersFollowThePlainFilterAndFindTheirObjects) {
  kalman::Scene scene(ctx, 40, 1);
  kalman::Tracks tracks = scene.first_guess();
  std::set<Index> counts;
  for (int step = 0; step < 6; ++step) {
    const kalman::Measurements seen = scene.advance();
    kalman::Tracks next = predict_and_update(ctx, scene.model(), tracks, seen);
    for (Index i = 0; i < next.x.size(); ++i) {
      const auto item = [&](const auto& batch) { return ctx.download(batch[i]); };
      const Host expected = plain::predict_and_update(scene.model(), item(tracks.x), item(tracks.p),
                                                      item(seen.h), item(seen.z));
      expect_near(item(next.x), ctx.download(expected.col(0)), 1e-10);
      expect_near(item(next.p), ctx.download(expected.block(0, 1, 6, 6)), 1e-10);
      counts.insert(seen.h[i].rows());
    }
    tracks = std::move(next);
  }
  EXPECT_THAT(counts, ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8));
  const double mean_variance = sum(ctx, trace(ctx, tracks.p, resident)) / (40 * kalman::states);
  EXPECT_LT(mean_variance, 0.05);
  EXPECT_NEAR(scene.error_of(tracks) / std::sqrt(mean_variance), 1, 0.3);
  expect_only_numbers(ctx, 0,
                      [&] { predict_and_update(ctx, scene.model(), tracks, scene.advance()); });
}

TEST_P(Jobs, VecchiasLikelihoodIsThePlainOne) {
  const vecchia::Survey survey = vecchia::simulate(200, 30, 1);
  const vecchia::Field field(ctx, survey);
  EXPECT_NEAR(log_likelihood(ctx, field, vecchia::exponential(0.2)),
              plain::log_likelihood(survey, 0.2), 1e-8);
  expect_only_numbers(ctx, 1, [&] { log_likelihood(ctx, field, vecchia::exponential(1)); });
}

TEST_P(Jobs, VecchiasLikelihoodIsExactWithAllNeighbours) {
  constexpr Index count = 25;
  const vecchia::Survey survey = vecchia::simulate(count, count, 2);
  const CovarianceKernel kernel = vecchia::exponential(0.3);
  Host covariance = scaled_identity(count, kernel.nugget);
  for (Index at = 0; at < count * count; ++at) {
    const auto gap = [&](Index k) {
      return survey.points(at / count, k) - survey.points(at % count, k);
    };
    covariance.data()[at] += std::exp(-std::hypot(gap(0), gap(1)) / kernel.range);
  }
  Context cpu("cpu");
  const auto factors = cholesky(cpu, covariance);
  const double exact = -(factors.logdet() + dot(cpu, survey.values, factors.solve(survey.values)) +
                         count * std::log(2 * std::numbers::pi)) /
                       2;
  EXPECT_NEAR(log_likelihood(ctx, vecchia::Field(ctx, survey), kernel), exact, 1e-9);
}

TEST_P(Jobs, GroupsAreFittedAndPooledAsByTheNormalEquations) {
  constexpr Index cols = 6;
  std::vector<std::int32_t> rows = groups::draw_rows(50, 1);
  rows[7] = 2000;
  const groups::Table table = groups::simulate(ctx, std::reduce(rows.begin(), rows.end()), cols, 1);
  const Sizes sizes = ctx.sizes(rows);
  const groups::Fits fits = groups::fit(ctx, table, sizes, Covariance::compute);
  const auto x = ctx.download(table.x.split_rows(sizes));
  const auto y = ctx.download(table.y.split_rows(sizes));
  // The weighted sums of 1, of the coefficients and of their squares.
  Host sums(cols, 3);
  for (Index group = 0; group < std::ssize(rows); ++group) {
    const plain::Regression expected = plain::fit(x[group], y[group]);
    expect_near(ctx.download(fits.x[group]), expected.coefficients, 1e-10);
    expect_near(ctx.download(fits.rss[group]), {{expected.rss}}, 1e-8);
    for (Index at = 0; at < 3 * cols; ++at) {
      const Index power = at / cols;
      sums.data()[at] +=
          std::pow(expected.coefficients(at % cols, 0), power) / expected.variances(at % cols, 0);
    }
  }
  const Host pooled = groups::pool(ctx, fits).to_host();
  for (Index i = 0; i < cols; ++i) {
    EXPECT_NEAR(pooled(i, 0), sums(i, 1) / sums(i, 0), 1e-10);
    EXPECT_NEAR(pooled(i, 0), static_cast<double>(i + 1), 0.1);
    EXPECT_NEAR(pooled(i, 1), 1 / std::sqrt(sums(i, 0)), 1e-10);
    EXPECT_NEAR(pooled(i, 2), sums(i, 2) - sums(i, 1) * pooled(i, 0), 1e-6);
  }
  expect_only_numbers(
      ctx, 0, [&] { groups::pool(ctx, groups::fit(ctx, table, sizes, Covariance::compute)); });
}

/// Where a charge's sector begins in a bond that has no blocks.
Index start_of(const tebd::Bonds& bonds, Index bond, Index charge) {
  return std::reduce(bonds.sides[bond].begin(), bonds.sides[bond].begin() + charge);
}

/// The gate on two dense sites. The rows go by the first spin and then the left bond.
Complexes dense_pair(Context& cpu, const tebd::Chain& chain, Index site, const tebd::Gate& gate) {
  const tebd::Bonds& bonds = chain.bonds;
  const auto blocks = chain.blocks.to_host();
  const auto whole = [&](Index bond) { return start_of(bonds, bond, tebd::Bonds::sectors); };
  const auto dense_site = [&](Index at, Index spin) {
    Complexes a(whole(at), whole(at + 1));
    for (Index charge = 0; charge + spin < tebd::Bonds::sectors; ++charge) {
      const Complexes& block = blocks[tebd::Chain::block(at, charge, spin)];
      copy(cpu, block,
           a.block(start_of(bonds, at, charge), start_of(bonds, at + 1, charge + spin),
                   block.rows(), block.cols()));
    }
    return a;
  };
  const Index rows = whole(site);
  const Index cols = whole(site + 2);
  Complexes pair(2 * rows, 2 * cols);
  for (Index to = 0; to < 4; ++to) {
    for (Index from = 0; from < 4; ++from) {
      gemm(cpu, gate.at(to).at(from), dense_site(site, from / 2), dense_site(site + 1, from % 2), 1,
           pair.block(to / 2 * rows, to % 2 * cols, rows, cols));
    }
  }
  return pair;
}

TEST_P(Jobs, ABlockSparseLayerKeepsWhatTheDenseOneDoes) {
  constexpr Index max_rank = 20;
  const tebd::Gate gate = tebd::heisenberg(0.7);
  const tebd::Chain chain(ctx, tebd::Bonds::draw(2, 7, 1), 1);
  tebd::Layer layer(ctx, chain, {chain.bonds, gate});
  const tebd::Split split = layer.apply(ctx, max_rank);
  const auto kept = matmul(ctx, split.left, split.right).to_host();

  Context cpu("cpu");
  double discarded = 0;
  for (Index site = 0; site < 4; site += 2) {
    auto dense = truncated_svd(cpu, dense_pair(cpu, chain, site, gate), {max_rank});
    discarded += dense.discarded.to_host()(0, 0);
    scale_cols(cpu, dense.values, dense.u);
    const Matrix<Complex> expected = matmul(cpu, dense.u, dense.vh);
    for (Index charge = 0; charge < tebd::Bonds::sectors; ++charge) {
      // The quarter in which both spins are 0.
      const Index rows = chain.bonds.side(site, charge);
      const Index cols = chain.bonds.side(site + 2, charge);
      const auto truth = expected.block(start_of(chain.bonds, site, charge),
                                        start_of(chain.bonds, site + 2, charge), rows, cols);
      const auto found = kept[site / 2 * tebd::Bonds::sectors + charge].block(0, 0, rows, cols);
      EXPECT_LT(norm(cpu, subtract(cpu, found, truth)), 1e-9);
    }
  }
  EXPECT_GT(discarded, 1);
  EXPECT_NEAR(split.discarded, discarded, 1e-9);
  expect_only_numbers(ctx, 1, [&] { layer.apply(ctx, max_rank); });
}

}  // namespace
}  // namespace plinalg::test
