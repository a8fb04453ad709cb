// The likelihood of a pulsar timing array. A pulsar's residuals r have the covariance
// C = N + T Phi T^T, where N is diagonal and T has far fewer columns than rows. Woodbury's identity
// leaves only the small matrix S = T^T N^-1 T + Phi^-1 to factor. With d = T^T N^-1 r,
//
//   -2 log L = r^T N^-1 r + log det (2 pi N) + log det Phi + log det S - d^T S^-1 d.
#pragma once

#include <plinalg/status.hpp>

#include "model.hpp"

namespace pulsar {

/// All that does not depend on the amplitude. It is formed once, and stays on the GPU.
struct Products {
  /// For each pulsar, the lower triangle of T^T N^-1 T, with the timing model's part of Phi^-1.
  pl::Batch<double> gram;
  /// For each pulsar, d.
  pl::Batch<double> projection;
  /// The Fourier columns' part of Phi^-1's diagonal, at amplitude 1.
  pl::Matrix<double> red_precision;
  /// The first three terms of -2 log L, at amplitude 1.
  double constant = 0;

  /// From the last two terms, summed over the pulsars.
  [[nodiscard]] double log_likelihood(double amplitude, double logdet, double fit) const;
};

/// For some of an array's pulsars, `array_span` is the `time_span` of all.
Products form_products(pl::Context& ctx, std::span<const Pulsar> pulsars, const RedNoise& noise,
                       std::optional<double> array_span = {});

/// Red noise that is independent between pulsars: an S for each, all in one ragged batch.
class Uncorrelated {
 public:
  /// `products` must outlive it.
  Uncorrelated(pl::Context& ctx, const Products& products);
  /// log L.
  double operator()(double amplitude);

 private:
  pl::Context ctx_;
  const Products& products_;
  pl::Batch<double> s_, x_;
  pl::BatchView<double> fourier_blocks_;
  /// A row for each pulsar: log det S and d^T S^-1 d.
  pl::Matrix<double> terms_;
  pl::Status status_;
};

/// Red noise with a correlation between each pair of pulsars: one big S for the whole array.
class Correlated {
 public:
  /// `products` must outlive it.
  Correlated(pl::Context& ctx, const Products& products, const pl::HostMatrix<double>& correlation);
  /// log L.
  double operator()(double amplitude);

 private:
  pl::Context ctx_;
  const Products& products_;
  pl::Matrix<double> s_, d_, x_, red_precision_, terms_;
  /// Views into `s_`: each pulsar's own block, and the Fourier block of each pair.
  pl::BatchView<double> own_blocks_, pair_blocks_;
  /// The inverse correlation's entry for each pair.
  pl::Matrix<double> pair_weights_;
  /// What the correlation adds to log det Phi.
  double correlation_logdet_ = 0;
  pl::Status status_;
};

}  // namespace pulsar
