#include "sources.hpp"

#include <cstdio>
#include <numbers>
#include <numeric>
#include <plinalg/io.hpp>
#include <plinalg/plinalg.hpp>
#include <random>

namespace pulsar {
namespace {

using std::numbers::pi;

std::array<double, 3> unit_vector(double right_ascension, double declination) {
  return {std::cos(declination) * std::cos(right_ascension),
          std::cos(declination) * std::sin(right_ascension), std::sin(declination)};
}

/// B1855+09 is at 18 h 55 min, +9 degrees. That is good to a degree or two.
std::optional<std::array<double, 3>> direction_in(const std::string& name) {
  unsigned hours = 0;
  unsigned minutes = 0;
  unsigned degrees = 0;
  std::array<char, 2> sign{};
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): two digits cannot overflow.
  if (std::sscanf(name.c_str(), "%*1[BJ]%2u%2u%1[+-]%2u", &hours, &minutes, sign.data(),
                  &degrees) != 4 ||
      hours > 23 || minutes > 59 || degrees > 90) {
    return std::nullopt;
  }
  return unit_vector((hours + minutes / 60.0) * pi / 12,
                     (sign[0] == '-' ? -pi : pi) * degrees / 180);
}

Pulsar with_white_noise(const Simulation& simulation, const RedNoise& noise, std::mt19937& engine) {
  std::uniform_real_distribution<double> uniform;
  std::normal_distribution<double> normal;
  Pulsar pulsar;
  const double right_ascension = 2 * pi * uniform(engine);
  pulsar.direction = unit_vector(right_ascension, std::asin(2 * uniform(engine) - 1));
  const int columns =
      std::uniform_int_distribution(simulation.fewest_columns, simulation.most_columns)(engine);
  pulsar.dispersion_windows = std::max(0, columns - noise.columns() - fixed_timing_columns);
  const double range = 1.0 * simulation.most_arrivals / simulation.fewest_arrivals;
  pulsar.arrivals.resize(
      std::lround(simulation.fewest_arrivals * std::pow(range, uniform(engine))));
  for (Arrival& arrival : pulsar.arrivals) {
    arrival.time = 15 * year * uniform(engine);
    arrival.radio_frequency = 700 + 1400 * uniform(engine);
    arrival.error = 1e-6 * (0.5 + 2.5 * uniform(engine));
    arrival.residual = arrival.error * normal(engine);
  }
  return pulsar;
}

void add_background(std::span<Pulsar> pulsars, const RedNoise& noise, double amplitude,
                    std::mt19937& engine) {
  const double span = time_span(pulsars);
  std::normal_distribution<double> normal;
  pl::HostMatrix<double> coefficients(noise.columns(), std::ssize(pulsars));
  for (pl::Index a = 0; a < coefficients.cols(); ++a) {
    for (int k = 0; k < noise.columns(); ++k) {
      coefficients(k, a) = amplitude * std::sqrt(noise.variance(k, span)) * normal(engine);
    }
  }
  // On the CPU, so that every backend is given the very same data.
  pl::Context cpu("cpu");
  pl::HostMatrix<double> mixing = hellings_downs(pulsars);
  pl::Status status;
  pl::potrf(cpu, mixing, status);
  pl::trmm(cpu, pl::Side::left, pl::Triangle::lower, 1, mixing, coefficients.t());

  std::vector<double> terms(noise.columns());
  for (pl::Index a = 0; a < coefficients.cols(); ++a) {
    for (Arrival& arrival : pulsars[a].arrivals) {
      fourier_terms(arrival.time, span, terms);
      arrival.residual += std::inner_product(terms.begin(), terms.end(), &coefficients(0, a), 0.0);
    }
  }
}

}  // namespace

std::vector<Pulsar> simulate(const Simulation& simulation, const RedNoise& noise) {
  std::mt19937 engine(simulation.seed);
  std::vector<Pulsar> pulsars;
  for (int i = 0; i < simulation.pulsars; ++i) {
    pulsars.push_back(with_white_noise(simulation, noise, engine));
    pulsars.back().name = "pulsar " + std::to_string(i);
  }
  add_background(pulsars, noise, std::pow(10, simulation.log10_amplitude), engine);
  return pulsars;
}

Pulsar read_pulsar(const std::filesystem::path& path) {
  const auto refuse = [&](const std::string& why) {
    throw pl::FileError(path.string() + ": " + why);
  };
  const pl::HostMatrix<double> table = pl::read_matrix<double>(path);
  if (table.cols() != 4) refuse("it needs the four columns mjd, freq_mhz, residual_s, error_us");
  Pulsar pulsar{.name = path.string(), .direction = direction_in(path.filename().string())};
  for (pl::Index i = 0; i < table.rows(); ++i) {
    const Arrival arrival{table(i, 0) * day, table(i, 1), table(i, 2), table(i, 3) * 1e-6};
    if (!std::isfinite(arrival.time + arrival.radio_frequency + arrival.residual + arrival.error) ||
        arrival.radio_frequency <= 0 || arrival.error <= 0) {
      refuse("arrival " + std::to_string(i + 1) +
             " needs finite values, and a frequency and an error above zero");
    }
    pulsar.arrivals.push_back(arrival);
  }
  const auto [first, last] = std::ranges::minmax_element(pulsar.arrivals, {}, &Arrival::time);
  const double span = pulsar.arrivals.empty() ? 0 : last->time - first->time;
  if (span == 0) refuse("it needs arrivals at two or more different times");
  if (span > 100 * year) refuse("its arrivals span over a century; the first column must be MJD");
  pulsar.dispersion_windows = static_cast<int>(span / (30 * day));
  return pulsar;
}

}  // namespace pulsar
