#include "likelihood.hpp"

#include <future>
#include <numbers>
#include <plinalg/plinalg.hpp>

namespace pulsar {

using View = pl::MatrixView<double>;

Products form_products(pl::Context& ctx, std::span<const Pulsar> pulsars, const RedNoise& noise,
                       std::optional<double> array_span) {
  const double span = array_span ? *array_span : time_span(pulsars);
  const pl::Index red = noise.columns();
  std::vector<std::future<pl::HostMatrix<double>>> building;
  for (const Pulsar& pulsar : pulsars) {
    building.push_back(std::async(whitened_basis, std::cref(pulsar), noise, span));
  }

  // Dividing each row of T and r by its error takes care of N^-1.
  Products products;
  std::vector<pl::HostMatrix<double>> bases, residuals;
  std::vector<pl::Shape> squares;
  for (std::size_t a = 0; a < pulsars.size(); ++a) {
    const auto [rows, columns] = bases.emplace_back(building[a].get()).shape();
    squares.push_back({columns, columns});
    double* whitened = residuals.emplace_back(rows, 1).data();
    double constant = (columns - red) * std::log(timing_variance);
    for (const Arrival& arrival : pulsars[a].arrivals) {
      *whitened = arrival.residual / arrival.error;
      constant +=
          std::pow(*whitened++, 2) + std::log(2 * std::numbers::pi * arrival.error * arrival.error);
    }
    products.constant += constant;
  }

  // Every pulsar has its own size, and each of these lines is one transfer or one call.
  const pl::Batch<double> t = ctx.upload(bases);
  products.projection = pl::matmul(ctx, t.t(), ctx.upload(residuals));
  products.gram = ctx.zeros<double>(squares);
  pl::syrk(ctx, pl::Triangle::lower, 1, t.t(), 0, products.gram);

  std::vector<View> timing_blocks;
  for (pl::Index a = 0; a < t.size(); ++a) {
    const pl::Index timing = t[a].cols() - red;
    timing_blocks.push_back(products.gram[a].block(red, red, timing, timing));
  }
  pl::add_to_diagonal(ctx, 1 / timing_variance, ctx.batch(timing_blocks));

  pl::HostMatrix<double> precision(red, 1);
  for (int k = 0; k < red; ++k) {
    precision(k, 0) = 1 / noise.variance(k, span);
    products.constant -= t.size() * std::log(precision(k, 0));
  }
  products.red_precision = ctx.upload(precision);
  return products;
}

double Products::log_likelihood(double amplitude, double logdet, double fit) const {
  const double prior = gram.size() * red_precision.rows() * 2 * std::log(amplitude);
  return -(constant + prior + logdet - fit) / 2;
}

Uncorrelated::Uncorrelated(pl::Context& ctx, const Products& products)
    : ctx_(ctx),
      products_(products),
      s_(ctx.zeros<double>(products.gram.shapes())),
      x_(ctx.zeros<double>(products.projection.shapes())),
      terms_(ctx.zeros<double>(s_.size(), 2)) {
  const pl::Index red = products.red_precision.rows();
  std::vector<View> blocks(s_.size());
  for (pl::Index a = 0; a < s_.size(); ++a) blocks[a] = s_[a].block(0, 0, red, red);
  fourier_blocks_ = ctx.batch(blocks);
}

double Uncorrelated::operator()(double amplitude) {
  // Five calls, however many pulsars there are. None of them allocates or waits.
  pl::copy(ctx_, products_.gram, s_);
  pl::copy(ctx_, products_.projection, x_);
  pl::add_to_diagonal(ctx_, 1 / (amplitude * amplitude), products_.red_precision, fourier_blocks_);
  pl::posv(ctx_, s_, x_, terms_.col(0), status_);
  pl::dot(ctx_, products_.projection, x_, terms_.col(1));

  const pl::HostMatrix<double> terms = terms_.to_host();
  double logdet = 0;
  double fit = 0;
  for (pl::Index a = 0; a < terms.rows(); ++a) {
    logdet += terms(a, 0);
    fit += terms(a, 1);
  }
  // A failed item gives NaN, so the status is only read then.
  if (std::isnan(logdet)) status_.check("the likelihood");
  return products_.log_likelihood(amplitude, logdet, fit);
}

Correlated::Correlated(pl::Context& ctx, const Products& products,
                       const pl::HostMatrix<double>& correlation)
    : ctx_(ctx), products_(products) {
  const pl::Index red = products.red_precision.rows();
  std::vector<pl::Index> starts{0};
  for (const pl::Shape shape : products.gram.shapes()) starts.push_back(starts.back() + shape.rows);
  s_ = ctx.zeros<double>(starts.back(), starts.back());
  d_ = ctx.zeros<double>(starts.back(), 1);
  x_ = ctx.zeros<double>(starts.back(), 1);
  red_precision_ = ctx.zeros<double>(red, 1);
  terms_ = ctx.zeros<double>(1, 2);

  // Phi's Fourier part is the Kronecker product of the correlation and the spectrum, so its
  // inverse is that of their inverses.
  const auto factor = pl::cholesky(ctx, correlation);
  const pl::HostMatrix<double> inverse = factor.inverse().to_host();
  correlation_logdet_ = red * factor.logdet();

  std::vector<View> own, pairs, pieces_of_d;
  std::vector<double> weights;
  for (pl::Index a = 0; a < products.gram.size(); ++a) {
    const pl::Index size = starts[a + 1] - starts[a];
    own.push_back(s_.block(starts[a], starts[a], size, size));
    pieces_of_d.push_back(d_.block(starts[a], 0, size, 1));
    for (pl::Index b = 0; b <= a; ++b) {
      pairs.push_back(s_.block(starts[a], starts[b], red, red));
      weights.push_back(inverse(a, b));
    }
  }
  own_blocks_ = ctx.batch(own);
  pair_blocks_ = ctx.batch(pairs);
  pair_weights_ = ctx.upload(pl::col_major(weights.data(), std::ssize(weights), 1));
  pl::copy(ctx, products.projection, ctx.batch(pieces_of_d));
}

double Correlated::operator()(double amplitude) {
  pl::fill(ctx_, s_, 0);
  pl::copy(ctx_, products_.gram, own_blocks_);
  pl::copy(ctx_, products_.red_precision, red_precision_);
  pl::scal(ctx_, 1 / (amplitude * amplitude), red_precision_);
  // One vector serves every pair, and each pair has its own scalar.
  pl::add_to_diagonal(ctx_, pair_weights_, red_precision_, pair_blocks_);
  pl::copy(ctx_, d_, x_);
  pl::posv(ctx_, s_, x_, terms_.col(0), status_);
  pl::dot(ctx_, d_, x_, terms_.col(1));

  const pl::HostMatrix<double> terms = terms_.to_host();
  if (std::isnan(terms(0, 0))) status_.check("the likelihood");
  return products_.log_likelihood(amplitude, correlation_logdet_ + terms(0, 0), terms(0, 1));
}

}  // namespace pulsar
