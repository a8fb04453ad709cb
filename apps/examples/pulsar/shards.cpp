#include "shards.hpp"

#include <numeric>

namespace pulsar {
namespace {

using Matrices = std::vector<pl::HostMatrix<double>>;

/// One rank has the matrix, and the others add zeros to it.
void share(pl::HostMatrix<double>& matrix, const Ranks& ranks) {
  ranks.sum({matrix.data(), static_cast<std::size_t>(matrix.rows() * matrix.cols())});
}

}  // namespace

Shards balance(std::span<const Pulsar> pulsars, const RedNoise& noise, int factorizations,
               int ranks) {
  const auto cost = [&](std::size_t a) {
    const double columns = basis_columns(pulsars[a], noise);
    return columns * columns * (pulsars[a].arrivals.size() + factorizations * columns / 3);
  };
  std::vector<std::size_t> order(pulsars.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t a) { return std::pair(-cost(a), a); });

  Shards shards{std::vector<int>(pulsars.size()), std::vector<double>(ranks)};
  for (const std::size_t a : order) {
    const auto least = std::ranges::min_element(shards.costs);
    shards.owners[a] = least - shards.costs.begin();
    *least += cost(a);
  }
  return shards;
}

std::optional<Products> form_own_products(pl::Context& ctx, std::span<const Pulsar> pulsars,
                                          const RedNoise& noise, const Shards& shards, int rank) {
  std::vector<Pulsar> own;
  for (std::size_t a = 0; a < pulsars.size(); ++a) {
    if (shards.owners[a] == rank) own.push_back(pulsars[a]);
  }
  if (own.empty()) return std::nullopt;
  return form_products(ctx, own, noise, time_span(pulsars));
}

Products join_products(pl::Context& ctx, std::span<const Pulsar> pulsars, const RedNoise& noise,
                       const Shards& shards, const std::optional<Products>& own,
                       const Ranks& ranks) {
  Matrices grams, projections;
  pl::Index next = 0;
  for (std::size_t a = 0; a < pulsars.size(); ++a) {
    if (own && shards.owners[a] == ranks.mine()) {
      grams.push_back(ctx.download(own->gram[next]));
      projections.push_back(ctx.download(own->projection[next++]));
    } else {
      const int columns = basis_columns(pulsars[a], noise);
      grams.emplace_back(columns, columns);
      projections.emplace_back(columns, 1);
    }
    share(grams.back(), ranks);
    share(projections.back(), ranks);
  }
  // The first rank always has a pulsar.
  pl::HostMatrix<double> precision(noise.columns(), 1);
  if (own && ranks.mine() == 0) precision = own->red_precision.to_host();
  share(precision, ranks);
  double constant = own ? own->constant : 0;
  ranks.sum({&constant, 1});
  return {ctx.upload(grams), ctx.upload(projections), ctx.upload(precision), constant};
}

}  // namespace pulsar
