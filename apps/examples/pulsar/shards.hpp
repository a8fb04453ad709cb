// Shares an array's pulsars among MPI ranks.
#pragma once

#include "likelihood.hpp"
#include "ranks.hpp"

namespace pulsar {

struct Shards {
  /// The rank of each pulsar.
  std::vector<int> owners;
  /// The flops of each rank.
  std::vector<double> costs;
};

/// Gives each pulsar, the costliest first, to the rank with the least so far. A pulsar costs the
/// forming of its products and so many `factorizations` of its S.
Shards balance(std::span<const Pulsar> pulsars, const RedNoise& noise, int factorizations,
               int ranks);

/// The products of one rank's pulsars; empty if it has none.
std::optional<Products> form_own_products(pl::Context& ctx, std::span<const Pulsar> pulsars,
                                          const RedNoise& noise, const Shards& shards, int rank);

/// The whole array's products, on every rank, from each rank's `own`.
Products join_products(pl::Context& ctx, std::span<const Pulsar> pulsars, const RedNoise& noise,
                       const Shards& shards, const std::optional<Products>& own,
                       const Ranks& ranks);

}  // namespace pulsar
