// Where pulsars come from.
#pragma once

#include <filesystem>

#include "model.hpp"

namespace pulsar {

/// Fifteen years of an array with white noise and a Hellings-Downs background.
struct Simulation {
  int pulsars = 16;
  /// Drawn evenly in the logarithm.
  int fewest_arrivals = 500;
  int most_arrivals = 30000;
  /// Drawn evenly. A basis never has fewer than its Fourier and fixed timing columns.
  int fewest_columns = 60;
  int most_columns = 400;
  double log10_amplitude = -14.6;
  unsigned seed = 1;
};

std::vector<Pulsar> simulate(const Simulation& simulation, const RedNoise& noise);

/// From a file with the columns mjd, freq_mhz, residual_s and error_us. The direction comes from
/// the file's name, if that begins with the pulsar's.
Pulsar read_pulsar(const std::filesystem::path& path);

}  // namespace pulsar
