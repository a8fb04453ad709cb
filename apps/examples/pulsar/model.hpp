// The astronomy: what is observed, and the Gaussian model r = T b + n of it.
#pragma once

#include <array>
#include <optional>
#include <plinalg/host_matrix.hpp>
#include <span>
#include <string>
#include <vector>

namespace pulsar {

namespace pl = plinalg;

inline constexpr double day = 86400;
inline constexpr double year = 365.25 * day;

/// One time of arrival. The frequency is in MHz and the rest in seconds.
struct Arrival {
  double time = 0;
  double radio_frequency = 0;
  double residual = 0;
  double error = 0;
};

struct Pulsar {
  std::string name;
  std::vector<Arrival> arrivals;
  /// A unit vector. Only correlations need it.
  std::optional<std::array<double, 3>> direction;
  /// The timing model gives each of so many equal stretches of time its own dispersion measure.
  int dispersion_windows = 0;
};

/// Offset, spin and spin-down, then a sine and a cosine each for position and for parallax.
inline constexpr int fixed_timing_columns = 7;
/// The prior of every timing-model coefficient, in s^2: (1 ms)^2 is all but flat.
inline constexpr double timing_variance = 1e-6;

/// Power-law noise with one spectrum for all pulsars, on harmonics of the array's time span.
struct RedNoise {
  int frequencies = 14;
  /// 13/3 is that of a background of black-hole binaries.
  double index = 13.0 / 3;

  /// A sine and a cosine for each frequency.
  [[nodiscard]] int columns() const { return 2 * frequencies; }
  /// The prior of one Fourier coefficient at amplitude 1, in s^2.
  [[nodiscard]] double variance(int column, double span) const;
};

/// The seconds from the first arrival to the last. Throws unless that is positive.
double time_span(std::span<const Pulsar> pulsars);

/// The sine and cosine of each harmonic of `span` at `time`.
void fourier_terms(double time, double span, std::span<double> terms);

/// The columns of T.
inline int basis_columns(const Pulsar& pulsar, const RedNoise& noise) {
  return noise.columns() + fixed_timing_columns + pulsar.dispersion_windows;
}

/// N^(-1/2) T: a row per arrival, with the Fourier columns first and then the timing model's.
pl::HostMatrix<double> whitened_basis(const Pulsar& pulsar, const RedNoise& noise, double span);

/// How gravitational waves correlate each pair of pulsars. Throws if one has no direction.
pl::HostMatrix<double> hellings_downs(std::span<const Pulsar> pulsars);

}  // namespace pulsar
