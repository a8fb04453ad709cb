// Runs one of the four jobs on simulated data.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <numeric>

#include "groups.hpp"
#include "kalman.hpp"
#include "tebd.hpp"
#include "vecchia.hpp"

namespace jobs {
namespace {

namespace pl = plinalg;

void track(pl::Context& ctx, pl::Index count, std::uint64_t seed) {
  kalman::Scene scene(ctx, count, seed);
  kalman::Tracks tracks = scene.first_guess();
  for (int step = 1; step <= 10; ++step) {
    tracks = kalman::predict_and_update(ctx, scene.model(), tracks, scene.advance());
    fmt::print("step {}: error {:.4f}\n", step, scene.error_of(tracks));
  }
}

void scan_ranges(pl::Context& ctx, pl::Index count, std::uint64_t seed) {
  const vecchia::Field field(ctx, vecchia::simulate(count, 30, seed));
  for (const double range : {0.01, 0.03, 0.1, 0.3, 1.0}) {
    fmt::print("range {}: log likelihood {:.3f}\n", range,
               vecchia::log_likelihood(ctx, field, vecchia::exponential(range)));
  }
}

void regress(pl::Context& ctx, pl::Index count, std::uint64_t seed) {
  const std::vector<std::int32_t> rows = groups::draw_rows(count, seed);
  const groups::Table table =
      groups::simulate(ctx, std::reduce(rows.begin(), rows.end(), pl::Index{0}), 6, seed);
  const groups::Fits fits = groups::fit(ctx, table, ctx.sizes(rows), pl::Covariance::compute);
  const pl::HostMatrix<double> pooled = groups::pool(ctx, fits).to_host();
  for (pl::Index i = 0; i < pooled.rows(); ++i) {
    fmt::print("coefficient {}: {:.4f} +- {:.4f}, Q {:.0f}\n", i + 1, pooled(i, 0), pooled(i, 1),
               pooled(i, 2));
  }
}

void evolve(pl::Context& ctx, pl::Index count, std::uint64_t seed) {
  const tebd::Chain chain(ctx, tebd::Bonds::draw(count, 145, seed), seed);
  tebd::Layer layer(ctx, chain, {chain.bonds, tebd::heisenberg(0.1)});
  for (const pl::Index max_rank : {400, 500, 600}) {
    fmt::print("rank {}: discarded weight {:.6g}\n", max_rank,
               layer.apply(ctx, max_rank).discarded);
  }
}

struct Job {
  const char* name;
  const char* description;
  void (*run)(pl::Context& ctx, pl::Index count, std::uint64_t seed);
  pl::Index count;
};

constexpr Job all[] = {
    {"kalman", "Track objects with a bank of Kalman filters", track, 100000},
    {"vecchia", "Scan the likelihood of points over a Gaussian process's range", scan_ranges,
     100000},
    {"groups", "Fit a regression to each group of a table, and pool them", regress, 100000},
    {"tebd", "Apply a layer of gates to the pairs of a chain of spins", evolve, 8}};

int run(int argc, char** argv) {
  CLI::App app("Runs a whole job on simulated data.");
  pl::ContextOptions options;
  std::uint64_t seed = 1;
  pl::Index count = 0;
  app.add_option("--backend", options.backend, "auto, cuda-kernels, cuda, cpu-kernels or cpu");
  app.add_option("--seed", seed, "The simulation's seed");
  app.require_subcommand(1)->fallthrough();
  for (const Job& job : all) {
    app.add_subcommand(job.name, job.description)
        ->callback([&] {
          pl::Context ctx(options);
          job.run(ctx, count > 0 ? count : job.count, seed);
        })
        ->add_option("--count", count, fmt::format("How many; by default {}", job.count))
        ->check(CLI::Range(pl::Index{1}, 10 * job.count));
  }
  try {
    app.parse(argc, argv);
    return 0;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
}

}  // namespace
}  // namespace jobs

int main(int argc, char** argv) {
  try {
    return jobs::run(argc, argv);
  } catch (const std::exception& error) {
    fmt::print(stderr, "whole-jobs: {}\n", error.what());
    return 1;
  }
}
