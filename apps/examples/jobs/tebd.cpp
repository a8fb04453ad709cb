#include "tebd.hpp"

#include <cmath>
#include <random>

namespace jobs::tebd {

Split Layer::apply(pl::Context& ctx, pl::Index max_rank) {
  pl::gemm(ctx, factors_, left_, right_, 0, quarters_, targets_);
  auto kept = pl::truncated_svd(ctx, matrices_,
                                {.max_rank = max_rank, .cutoff = 1e-12, .groups = Bonds::sectors});
  pl::scale_rows(ctx, kept.values, kept.vh);
  return {std::move(kept.u), std::move(kept.vh), pl::sum(ctx, kept.discarded)};
}

Layer::Layer(pl::Context& ctx, const Chain& chain, const Contraction& contraction)
    : matrices_(ctx.zeros<Complex>(contraction.matrices)) {
  const auto uploaded = [&](const auto& list) {
    return ctx.upload(pl::col_major(list.data(), std::ssize(list), 1));
  };
  const auto listed = [&](const std::vector<pl::Index>& blocks) {
    std::vector<pl::MatrixView<const Complex>> views;
    views.reserve(blocks.size());
    for (const pl::Index block : blocks) views.push_back(chain.blocks[block]);
    return ctx.batch(views);
  };
  std::vector<pl::MatrixView<Complex>> quarters;
  quarters.reserve(contraction.quarters.size());
  for (const auto& [matrix, row, col, rows, cols] : contraction.quarters)
    quarters.push_back(matrices_[matrix].block(row, col, rows, cols));
  quarters_ = ctx.batch(quarters);
  left_ = listed(contraction.left);
  right_ = listed(contraction.right);
  factors_ = uploaded(contraction.factors);
  targets_ = uploaded(contraction.targets);
}

Contraction::Contraction(const Bonds& bonds, const Gate& gate) {
  for (pl::Index matrix = 0; matrix < bonds.pairs() * Bonds::sectors; ++matrix) {
    const pl::Index site = matrix / Bonds::sectors * 2;
    const pl::Index charge = matrix % Bonds::sectors;
    const std::array rows{bonds.side(site, charge), bonds.side(site, charge - 1)};
    const std::array cols{bonds.side(site + 2, charge), bonds.side(site + 2, charge + 1)};
    matrices.push_back({rows[0] + rows[1], cols[0] + cols[1]});
    for (const auto& [s1, s2] : {std::pair{0, 0}, {0, 1}, {1, 0}, {1, 1}}) {
      if (rows.at(s1) == 0 || cols.at(s2) == 0) continue;
      for (const auto& [t1, t2] : {std::pair{0, 0}, {0, 1}, {1, 0}, {1, 1}}) {
        if (t1 + t2 != s1 + s2) continue;
        left.push_back(Chain::block(site, charge - s1, t1));
        right.push_back(Chain::block(site + 1, charge - s1 + t1, t2));
        targets.push_back(std::ssize(quarters));
        factors.push_back(gate.at(2 * s1 + s2).at(2 * t1 + t2));
      }
      quarters.push_back({matrix, s1 * rows[0], s2 * cols[0], rows.at(s1), cols.at(s2)});
    }
  }
}

Gate heisenberg(double time) {
  const Complex triplet = std::polar(1.0, -time / 4);
  const Complex singlet = std::polar(1.0, 3 * time / 4);
  const Complex stays = (triplet + singlet) / 2.0;
  const Complex swaps = (triplet - singlet) / 2.0;
  return {{{triplet, 0, 0, 0}, {0, stays, swaps, 0}, {0, swaps, stays, 0}, {0, 0, 0, triplet}}};
}

Bonds Bonds::draw(pl::Index pairs, pl::Index largest, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  Bonds bonds;
  bonds.sides.resize(2 * pairs + 1);
  for (auto& bond : bonds.sides) {
    for (pl::Index charge = 0; charge < sectors; ++charge) {
      const double offset = static_cast<double>(charge) - (sectors - 1) / 2.0;
      const double share = std::exp((0.25 - offset * offset) / 3) *
                           std::uniform_real_distribution(0.85, 1.0)(random);
      bond.at(charge) = std::lround(std::ceil(share * static_cast<double>(largest)));
    }
  }
  return bonds;
}

Chain::Chain(pl::Context& ctx, Bonds drawn, std::uint64_t seed) : bonds(std::move(drawn)) {
  std::vector<pl::Shape> shapes;
  for (pl::Index site = 0; site < 2 * bonds.pairs(); ++site) {
    for (pl::Index charge = 0; charge < Bonds::sectors; ++charge) {
      for (const int spin : {0, 1})
        shapes.push_back({bonds.side(site, charge), bonds.side(site + 1, charge + spin)});
    }
  }
  blocks = ctx.zeros<Complex>(shapes);
  pl::fill_normal(ctx, blocks, seed);
}

}  // namespace jobs::tebd
