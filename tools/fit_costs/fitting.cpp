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

Vector seconds_per_weight(const Sample& sample, double single) {
  Vector row{};
  const double share = is_single(sample.work.type) ? single : 1;
  for (std::size_t i = 0; i < term_count; ++i) {
    row[i] = 1e-6 * (i < step_count ? sample.amounts.steps[i]
                                    : share * sample.amounts.volumes[i - step_count]);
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

/// Damped Gauss-Newton steps, for the given `fit.single`. Returns the sum of the squares.
double fit_weights(Fit& fit, const std::vector<Sample>& samples) {
  constexpr int steps = 8;
  std::vector<double> around;
  around.reserve(samples.size());
  for (const Sample& sample : samples) around.push_back(sample.seconds);
  double squares = 0;
  for (int step = 0; step < steps; ++step) {
    std::array<Vector, term_count> gram{};
    Vector right{};
    for (std::size_t n = 0; n < samples.size(); ++n) {
      const Sample& sample = samples[n];
      const Vector row = seconds_per_weight(sample, fit.single);
      const double weight = std::pow(sample.importance / around[n], 2);
      const double aim = around[n] * (1 + std::log(sample.seconds / around[n]));
      for (std::size_t i = 0; i < term_count; ++i) {
        right[i] += weight * row[i] * (aim - sample.known_seconds);
        for (std::size_t j = 0; j < term_count; ++j) gram[i][j] += weight * row[i] * row[j];
      }
    }
    fit.weights = solve(gram, right);
    squares = 0;
    for (std::size_t n = 0; n < samples.size(); ++n) {
      const double seconds = estimate(fit, samples[n]);
      around[n] = std::sqrt(around[n] * seconds);
      squares += std::pow(samples[n].importance * std::log(seconds / samples[n].seconds), 2);
    }
  }
  return squares;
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

std::vector<Fit> fit_each(const std::vector<Sample>& samples) {
  std::map<std::pair<std::uint32_t, bool>, std::vector<Sample>> groups;
  for (const Sample& sample : samples) {
    groups[{sample.work.operation, is_complex(sample.work.type)}].push_back(sample);
  }
  std::vector<Fit> fits;
  for (const auto& [key, group] : groups) {
    Fit& best = fits.emplace_back();
    double least = std::numeric_limits<double>::infinity();
    for (const double single : {1.0, 0.8, 0.65, 0.5, 0.4}) {
      Fit fit{key.first, key.second, single};
      const double squares = fit_weights(fit, group);
      if (squares < least) std::tie(best, least) = std::pair(fit, squares);
    }
  }
  return fits;
}

std::string definition(const std::string& name, const std::vector<Fit>& fits) {
  std::string text = fmt::format("inline constexpr detail::Fit {}[] = {{\n", name);
  for (const Fit& fit : fits) {
    ops::with_operation(ops::All{}, fit.operation, [&]<class Op>(Type<Op>) {
      text +=
          fmt::format("    {{{} /* {} */, {}, {}, {{{}, {}}}}},\n", Op::id, Op::name, fit.complex,
                      fit.single, listed(fit.weights.steps), listed(fit.weights.volumes));
    });
  }
  return text + "};\n";
}

}  // namespace plinalg::fit
