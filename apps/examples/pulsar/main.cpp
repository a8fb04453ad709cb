// Scans the likelihood of a pulsar timing array over the red noise's amplitude.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <numeric>

#include "shards.hpp"
#include "sources.hpp"

namespace pulsar {
namespace {

struct Options {
  std::vector<std::string> files;
  pl::ContextOptions context;
  Simulation simulation;
  RedNoise noise;
  bool correlated = false;
  double from = -16;
  double to = -13;
  int steps = 31;
};

/// CLI::Range lets NaN through.
CLI::Validator between(double low, double high) {
  const std::string range = fmt::format("from {} to {}", low, high);
  const auto check = [=](const std::string& text) {
    const double value = std::strtod(text.c_str(), nullptr);
    return value >= low && value <= high ? std::string() : text + " is not " + range;
  };
  return {check, range};
}

void declare(CLI::App& app, Options& options) {
  const CLI::Validator logarithm = between(-20, -10);
  app.option_defaults()->always_capture_default();
  auto* files = app.add_option("files", options.files,
                               "A CSV file per pulsar, of mjd, freq_mhz, residual_s, error_us; "
                               "without any, an array is simulated");
  files->default_str("");
  app.add_option("--backend", options.context.backend,
                 "auto, cuda-kernels, cuda, cpu-kernels or cpu");
  app.add_flag("--strict", options.context.strict, "Never use the CPU in place of the GPU");
  app.add_flag("--correlated", options.correlated, "Add the Hellings-Downs correlations");
  app.add_option("--from", options.from, "The scan's first log10 amplitude")->check(logarithm);
  app.add_option("--to", options.to, "The scan's last log10 amplitude")->check(logarithm);
  app.add_option("--steps", options.steps, "Amplitudes in the scan")->check(between(1, 1e6));
  app.add_option("--frequencies", options.noise.frequencies, "Harmonics of the red noise")
      ->check(between(1, 1000));
  app.add_option("--index", options.noise.index, "The red noise's spectral index")
      ->check(between(0, 7));
  app.add_option("--pulsars", options.simulation.pulsars, "Pulsars to simulate")
      ->check(between(1, 1000))
      ->excludes(files);
  app.add_option("--inject", options.simulation.log10_amplitude, "The log10 amplitude to simulate")
      ->check(logarithm)
      ->excludes(files);
  app.add_option("--seed", options.simulation.seed, "The simulation's seed")->excludes(files);
}

double log10_amplitude(const Options& options, int step) {
  return options.from + step * (options.to - options.from) / std::max(1, options.steps - 1);
}

/// One rank's part of the scan. The parts of all ranks add up to the whole.
struct Scan {
  std::vector<double> values;
  double seconds = 0;
};

/// Evaluates every `stride`-th step from `first`.
void fill(Scan& scan, pl::Context& ctx, const Options& options, auto likelihood, int first,
          int stride) {
  likelihood(std::pow(10, options.from));  // The first evaluation also plans the calls.
  scan.seconds = ctx.time([&] {
    for (int i = first; i < options.steps; i += stride) {
      scan.values[i] = likelihood(std::pow(10, log10_amplitude(options, i)));
    }
  });
}

void describe(std::span<const Pulsar> pulsars, const RedNoise& noise, const Shards& shards) {
  std::size_t arrivals = 0;
  int columns = 0;
  for (const Pulsar& pulsar : pulsars) {
    arrivals += pulsar.arrivals.size();
    columns += basis_columns(pulsar, noise);
  }
  fmt::print(stderr, "Pulsars: {}, arrivals: {}, basis columns: {}\n", pulsars.size(), arrivals,
             columns);
  if (shards.costs.size() == 1) return;
  const double total = std::accumulate(shards.costs.begin(), shards.costs.end(), 0.0);
  for (int rank = 0; rank < std::ssize(shards.costs); ++rank) {
    fmt::print(stderr, "Rank {}: {} of the pulsars, {:.1f}% of the cost\n", rank,
               std::ranges::count(shards.owners, rank), 100 * shards.costs[rank] / total);
  }
}

void report(const pl::Context& ctx, const Options& options, const Scan& scan) {
  fmt::print("log10_amplitude,log_likelihood\n");
  for (int i = 0; i < options.steps; ++i) {
    fmt::print("{:.6g},{:.6f}\n", log10_amplitude(options, i), scan.values[i]);
  }
  std::fflush(stdout);
  const auto best = std::ranges::max_element(scan.values) - scan.values.begin();
  fmt::print(stderr, "The most likely log10 amplitude is {:.6g}\n", log10_amplitude(options, best));
  fmt::print(stderr, "{:.1f} evaluations per second, mostly on {}\n", options.steps / scan.seconds,
             ctx.usage().backends.front().backend);
}

void run(const Options& options, const Ranks& ranks) {
  pl::Context ctx(options.context);  // on the local rank's GPU
  std::vector<Pulsar> pulsars;
  if (options.files.empty()) pulsars = simulate(options.simulation, options.noise);
  for (const std::string& file : options.files) pulsars.push_back(read_pulsar(file));

  const Shards shards =
      balance(pulsars, options.noise, options.correlated ? 0 : options.steps, ranks.count());
  if (ranks.mine() == 0) describe(pulsars, options.noise, shards);
  const auto own = form_own_products(ctx, pulsars, options.noise, shards, ranks.mine());

  Scan scan{std::vector<double>(options.steps)};
  if (options.correlated) {
    // One S couples all pulsars, so from here on the ranks share out the steps instead.
    const Products all = join_products(ctx, pulsars, options.noise, shards, own, ranks);
    fill(scan, ctx, options, Correlated(ctx, all, hellings_downs(pulsars)), ranks.mine(),
         ranks.count());
  } else if (own) {
    // The log likelihoods of independent pulsars add up.
    fill(scan, ctx, options, Uncorrelated(ctx, *own), 0, 1);
  }
  ranks.sum(scan.values);
  std::vector<double> seconds(ranks.count());
  seconds[ranks.mine()] = scan.seconds;
  ranks.sum(seconds);
  scan.seconds = std::ranges::max(seconds);
  if (ranks.mine() == 0) report(ctx, options, scan);
}

int fail(const std::exception& error, int status, const Ranks& ranks) {
  fmt::print(stderr, "pulsar-likelihood: {}\n", error.what());
  ranks.abort_all(status);
  return status;
}

}  // namespace
}  // namespace pulsar

int main(int argc, char** argv) {
  const pulsar::Ranks ranks;
  CLI::App app("Scans a pulsar timing array's likelihood over the amplitude of its red noise.");
  pulsar::Options options;
  pulsar::declare(app, options);
  try {
    app.parse(argc, argv);
    pulsar::run(options, ranks);
  } catch (const CLI::ParseError& error) {
    if (ranks.mine() == 0) app.exit(error);
    return error.get_exit_code() == 0 ? 0 : 2;
  } catch (const plinalg::NumericalError& error) {
    return pulsar::fail(error, 1, ranks);
  } catch (const plinalg::BackendError& error) {
    return pulsar::fail(error, 3, ranks);
  } catch (const std::exception& error) {
    return pulsar::fail(error, 2, ranks);
  }
}
