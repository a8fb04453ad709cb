// Scans the likelihood of a pulsar timing array over the red noise's amplitude.
#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "likelihood.hpp"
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
  app.add_option("--backend", options.context.backend, "auto, cuda-kernels, cuda or cpu");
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

void scan(pl::Context& ctx, const Options& options, auto likelihood) {
  const double step = (options.to - options.from) / std::max(1, options.steps - 1);
  std::vector<double> values(options.steps);
  likelihood(std::pow(10, options.from));  // The first evaluation also plans the calls.
  const double seconds = ctx.time([&] {
    for (int i = 0; i < options.steps; ++i) {
      values[i] = likelihood(std::pow(10, options.from + i * step));
    }
  });

  fmt::print("log10_amplitude,log_likelihood\n");
  for (int i = 0; i < options.steps; ++i) {
    fmt::print("{:.6g},{:.6f}\n", options.from + i * step, values[i]);
  }
  std::fflush(stdout);
  const auto best = std::ranges::max_element(values) - values.begin();
  fmt::print(stderr, "The most likely log10 amplitude is {:.6g}\n", options.from + best * step);
  fmt::print(stderr, "{:.1f} evaluations per second, mostly on {}\n", options.steps / seconds,
             ctx.usage().backends.front().backend);
}

void run(const Options& options) {
  pl::Context ctx(options.context);
  std::vector<Pulsar> pulsars;
  if (options.files.empty()) pulsars = simulate(options.simulation, options.noise);
  for (const std::string& file : options.files) pulsars.push_back(read_pulsar(file));

  const Products products = form_products(ctx, pulsars, options.noise);
  std::size_t arrivals = 0;
  pl::Index columns = 0;
  for (const Pulsar& pulsar : pulsars) arrivals += pulsar.arrivals.size();
  for (const pl::Shape shape : products.gram.shapes()) columns += shape.cols;
  fmt::print(stderr, "Pulsars: {}, arrivals: {}, basis columns: {}\n", pulsars.size(), arrivals,
             columns);

  if (options.correlated) {
    scan(ctx, options, Correlated(ctx, products, hellings_downs(pulsars)));
  } else {
    scan(ctx, options, Uncorrelated(ctx, products));
  }
}

int fail(const std::exception& error, int status) {
  fmt::print(stderr, "pulsar-likelihood: {}\n", error.what());
  return status;
}

}  // namespace
}  // namespace pulsar

int main(int argc, char** argv) {
  CLI::App app("Scans a pulsar timing array's likelihood over the amplitude of its red noise.");
  pulsar::Options options;
  pulsar::declare(app, options);
  try {
    app.parse(argc, argv);
    pulsar::run(options);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const plinalg::NumericalError& error) {
    return pulsar::fail(error, 1);
  } catch (const plinalg::BackendError& error) {
    return pulsar::fail(error, 3);
  } catch (const std::exception& error) {
    return pulsar::fail(error, 2);
  }
}
