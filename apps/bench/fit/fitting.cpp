#include "fitting.hpp"

#include <fmt/format.h>

#include <map>

namespace plinalg::fit {
namespace {

namespace ops = backend::ops;
using detail::Fit;
using detail::Terms;

constexpr std::size_t step_count = Terms{}.steps.size();
constexpr std::size_t term_count = step_count + Terms{}.volumes.size();
using Vector = std::array<double, term_count>;

/// An operation gets weights of its own if its family's add this much to the root mean square of
/// the logarithms' errors.
constexpr double tolerated_error = 0.2;

Vector seconds_per_weight(const Sample& sample, const Fit& fit) {
  Vector row{};
  const DType type = sample.work.type;
  for (std::size_t i = 0; i < term_count; ++i) {
    row[i] =
        1e-6 * (i < step_count ? fit.steps_factor(type) * sample.amounts.steps[i]
                               : fit.volumes_factor(type) * sample.amounts.volumes[i - step_count]);
  }
  return row;
}

/// By descent along one weight at a time, on the normal equations.
Terms solve(const std::array<Vector, term_count>& gram, const Vector& right) {
  constexpr int sweeps = 5000;
  Vector x{};
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for (std::size_t i = 0; i < term_count; ++i) {
      if (gram[i][i] == 0) continue;
      const double excess = std::inner_product(x.begin(), x.end(), gram[i].begin(), -right[i]);
      x[i] = std::max(0.0, x[i] - excess / gram[i][i]);
    }
  }
  Terms weights;
  std::copy_n(x.begin(), step_count, weights.steps.begin());
  std::copy(x.begin() + step_count, x.end(), weights.volumes.begin());
  return weights;
}

double estimate(const Fit& fit, const Sample& sample) {
  return std::max(1e-9, sample.known_seconds + fit.seconds(sample.amounts, sample.work.type));
}

double mean_square(const Fit& fit, const std::vector<Sample>& samples) {
  double squares = 0;
  double weights = 0;
  for (const Sample& sample : samples) {
    squares += std::pow(sample.importance * std::log(estimate(fit, sample) / sample.seconds), 2);
    weights += std::pow(sample.importance, 2);
  }
  return squares / weights;
}

/// Damped Gauss-Newton steps, for the fit's given factors.
void fit_weights(Fit& fit, const std::vector<Sample>& samples) {
  constexpr int steps = 8;
  std::vector<double> around;
  around.reserve(samples.size());
  for (const Sample& sample : samples) around.push_back(sample.seconds);
  for (int step = 0; step < steps; ++step) {
    std::array<Vector, term_count> gram{};
    Vector right{};
    for (std::size_t n = 0; n < samples.size(); ++n) {
      const Sample& sample = samples[n];
      const Vector row = seconds_per_weight(sample, fit);
      const double weight = std::pow(sample.importance / around[n], 2);
      const double aim = around[n] * (1 + std::log(sample.seconds / around[n]));
      for (std::size_t i = 0; i < term_count; ++i) {
        right[i] += weight * row[i] * (aim - sample.known_seconds);
        for (std::size_t j = 0; j < term_count; ++j) gram[i][j] += weight * row[i] * row[j];
      }
    }
    fit.weights = solve(gram, right);
    for (std::size_t n = 0; n < samples.size(); ++n)
      around[n] = std::sqrt(around[n] * estimate(fit, samples[n]));
  }
}

/// Tries a few values of each factor in turn.
Fit best_fit(Fit best, const std::vector<Sample>& samples) {
  fit_weights(best, samples);
  const auto vary = [&](double Fit::*factor, std::initializer_list<double> values) {
    for (const double value : values) {
      Fit fit = best;
      fit.*factor = value;
      fit_weights(fit, samples);
      if (mean_square(fit, samples) < mean_square(best, samples)) best = fit;
    }
  };
  vary(&Fit::single, {0.8, 0.65, 0.5, 0.4});
  vary(&Fit::complex_volumes, {1.4, 2, 2.8, 4});
  vary(&Fit::complex_steps, {1.3, 1.7, 2.2});
  return best;
}

std::string listed(std::span<const double> weights) {
  std::vector<double> rounded;
  for (const double weight : weights) {
    rounded.push_back(weight < 1e-6 ? 0 : std::stod(fmt::format("{:.2g}", weight)));
  }
  while (!rounded.empty() && rounded.back() == 0) rounded.pop_back();
  return fmt::format("{{{}}}", fmt::join(rounded, ", "));
}

}  // namespace

std::vector<Fit> fit_families(const std::vector<Sample>& samples) {
  std::map<ops::Family, std::vector<Sample>> families;
  std::map<std::uint32_t, std::vector<Sample>> operations;
  for (const Sample& sample : samples) {
    families[sample.work.cost_family()].push_back(sample);
    operations[sample.work.operation].push_back(sample);
  }
  std::vector<Fit> fits;
  fits.reserve(families.size() + operations.size());
  for (const auto& [family, group] : families) fits.push_back(best_fit({family}, group));
  for (const auto& [operation, group] : operations) {
    const Fit shared = *find_fit(fits, group.front().work);
    const Fit own = best_fit({shared.family, operation}, group);
    if (mean_square(shared, group) - mean_square(own, group) > tolerated_error * tolerated_error)
      fits.push_back(own);
  }
  return fits;
}

std::string definition(const std::string& name, const std::vector<Fit>& fits) {
  constexpr std::array families{"elementwise", "reduction", "product", "sparse",  "triangular",
                                "cholesky",    "lu",        "qr",      "spectral"};
  std::string text = fmt::format("inline constexpr detail::Fit {}[] = {{\n", name);
  for (const Fit& fit : fits) {
    std::string operation = "0";
    ops::with_operation(ops::Every{}, fit.operation, [&]<class Op>(Type<Op>) {
      operation = fmt::format("{} /* {} */", Op::id, Op::name);
    });
    text += fmt::format("    {{Family::{}, {}, {}, {}, {}, {{{}, {}}}}},\n",
                        families.at(static_cast<std::size_t>(fit.family)), operation, fit.single,
                        fit.complex_steps, fit.complex_volumes, listed(fit.weights.steps),
                        listed(fit.weights.volumes));
  }
  return text + "};\n";
}

}  // namespace plinalg::fit
