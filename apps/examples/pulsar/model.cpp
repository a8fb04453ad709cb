#include "model.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace pulsar {

using std::numbers::pi;

double RedNoise::variance(int column, double span) const {
  const int harmonic = column / 2 + 1;
  const double cycles_per_year = harmonic * year / span;
  return std::pow(cycles_per_year, -index) * year * year * year / (12 * pi * pi * span);
}

double time_span(std::span<const Pulsar> pulsars) {
  double first = HUGE_VAL;
  double last = -HUGE_VAL;
  for (const Pulsar& pulsar : pulsars) {
    for (const Arrival& arrival : pulsar.arrivals) {
      first = std::min(first, arrival.time);
      last = std::max(last, arrival.time);
    }
  }
  if (last <= first) throw pl::ArgumentError("the arrivals must be at two or more different times");
  return last - first;
}

void fourier_terms(double time, double span, std::span<double> terms) {
  const std::complex<double> fundamental = std::polar(1.0, 2 * pi * time / span);
  std::complex<double> harmonic = 1;
  for (std::size_t i = 0; i + 1 < terms.size(); i += 2) {
    harmonic *= fundamental;
    terms[i] = harmonic.imag();
    terms[i + 1] = harmonic.real();
  }
}

pl::HostMatrix<double> whitened_basis(const Pulsar& pulsar, const RedNoise& noise, double span) {
  const int windows = pulsar.dispersion_windows;
  std::vector<double> smooth(noise.columns() + fixed_timing_columns);
  pl::HostMatrix<double> basis(std::ssize(pulsar.arrivals), basis_columns(pulsar, noise));
  const double own_span = time_span({&pulsar, 1});
  const double start = std::ranges::min(pulsar.arrivals, {}, &Arrival::time).time;

  for (pl::Index row = 0; row < basis.rows(); ++row) {
    const Arrival& arrival = pulsar.arrivals[row];
    const double progress = (arrival.time - start) / own_span;
    const std::span<double> timing = std::span(smooth).last(fixed_timing_columns);
    fourier_terms(arrival.time, span, std::span(smooth).first(noise.columns()));
    timing[0] = 1;
    timing[1] = 2 * progress - 1;
    timing[2] = timing[1] * timing[1];
    fourier_terms(arrival.time, year, timing.subspan(3));
    for (pl::Index j = 0; j < std::ssize(smooth); ++j) basis(row, j) = smooth[j] / arrival.error;

    if (windows == 0) continue;
    const int window = std::min(static_cast<int>(progress * windows), windows - 1);
    const double delay = std::pow(1400 / arrival.radio_frequency, 2);
    basis(row, std::ssize(smooth) + window) = delay / arrival.error;
  }
  return basis;
}

pl::HostMatrix<double> hellings_downs(std::span<const Pulsar> pulsars) {
  pl::HostMatrix<double> correlation(std::ssize(pulsars), std::ssize(pulsars), 1);
  for (pl::Index a = 0; a < correlation.rows(); ++a) {
    const auto& first = pulsars[a].direction;
    if (!first) {
      throw pl::ArgumentError(pulsars[a].name +
                              ": correlations need its position; begin the file's name with the "
                              "pulsar's, such as B1855+09 or J0437-4715");
    }
    for (pl::Index b = 0; b < a; ++b) {
      const std::array<double, 3> second = pulsars[b].direction.value_or(*first);
      const double cosine = std::inner_product(first->begin(), first->end(), second.begin(), 0.0);
      const double x = (1 - cosine) / 2;
      correlation(a, b) = correlation(b, a) = x > 0 ? 1.5 * x * std::log(x) - x / 4 + 0.5 : 0.5;
    }
  }
  return correlation;
}

}  // namespace pulsar
