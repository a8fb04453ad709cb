// One layer of time-evolving block decimation, on a chain of spins whose total charge is conserved:
// a gate acts on each pair of sites, and an SVD splits the pair again.
#pragma once

#include <array>
#include <plinalg/plinalg.hpp>

namespace jobs::tebd {

namespace pl = plinalg;

using Complex = std::complex<double>;
/// gate[2 s1 + s2][2 t1 + t2] takes the spins t1 and t2 to s1 and s2. It must keep their sum.
using Gate = std::array<std::array<Complex, 4>, 4>;

/// exp(-i time H), for Heisenberg's H = S1 . S2.
Gate heisenberg(double time);

/// Bond b lies before site b, and has a sector for each charge.
struct Bonds {
  static constexpr pl::Index sectors = 8;
  std::vector<std::array<pl::Index, sectors>> sides;

  /// Bell-shaped over the charges, up to `largest`.
  static Bonds draw(pl::Index pairs, pl::Index largest, std::uint64_t seed);
  [[nodiscard]] pl::Index pairs() const { return std::ssize(sides) / 2; }
  /// 0 for a charge that has no sector.
  [[nodiscard]] pl::Index side(pl::Index bond, pl::Index charge) const {
    return charge >= 0 && charge < sectors ? sides[bond].at(charge) : 0;
  }
};

/// A site has a block for each charge on its left and each spin, which adds to that charge.
struct Chain {
  /// With random blocks.
  Chain(pl::Context& ctx, Bonds drawn, std::uint64_t seed);

  static pl::Index block(pl::Index site, pl::Index charge, pl::Index spin) {
    return 2 * (site * Bonds::sectors + charge) + spin;
  }

  Bonds bonds;
  pl::Batch<Complex> blocks;
};

/// Which blocks meet. A pair becomes a matrix for each charge between its sites, and that has a
/// quarter for each two spins.
struct Contraction {
  struct Quarter {
    pl::Index matrix, row, col, rows, cols;
  };

  Contraction(const Bonds& bonds, const Gate& gate);

  std::vector<pl::Shape> matrices;
  std::vector<Quarter> quarters;
  // An entry for each product.
  std::vector<pl::Index> left, right, targets;
  std::vector<Complex> factors;
};

/// Item i of `left` times item i of `right` is what the truncation kept of matrix i.
struct Split {
  pl::Batch<Complex> left, right;
  /// The sum of the squares of all dropped singular values.
  double discarded = 0;
};

/// A contraction's operands, where the context computes.
class Layer {
 public:
  Layer(pl::Context& ctx, const Chain& chain, const Contraction& contraction);

  /// Each pair keeps its `max_rank` largest singular values, whatever their charge.
  Split apply(pl::Context& ctx, pl::Index max_rank);

 private:
  pl::Batch<Complex> matrices_;
  pl::BatchView<Complex> quarters_;
  pl::BatchView<const Complex> left_, right_;
  pl::Matrix<Complex> factors_;
  pl::Matrix<pl::Index> targets_;
};

}  // namespace jobs::tebd
