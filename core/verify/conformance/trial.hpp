// One call of a function under test, described without reference to the function.
#pragma once

#include <optional>
#include <plinalg/types.hpp>
#include <vector>

namespace plinalg::conformance {

/// SplitMix64. The standard distributions differ between libraries, and a seed must not.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15U;
    z = (z ^ z >> 30U) * 0xbf58476d1ce4e5b9U;
    z = (z ^ z >> 27U) * 0x94d049bb133111ebU;
    return z ^ z >> 31U;
  }
  /// A stream of its own for each `key`.
  [[nodiscard]] Random branch(std::uint64_t key) const {
    return Random(Random(state_ ^ Random(key).next()).next());
  }
  /// In [-1, 1).
  double uniform() { return static_cast<double>(static_cast<std::int64_t>(next())) * 0x1p-63; }
  /// Both ends included.
  Index between(Index least, Index most) {
    return least + static_cast<Index>(next() % static_cast<std::uint64_t>(most - least + 1));
  }
  bool one_in(Index chances) { return between(1, chances) == 1; }

 private:
  std::uint64_t state_;
};

/// What is wrong with an item's matrix. For Cholesky, `singular` is not positive definite.
enum class Flaw { none, singular, nan, infinity };

/// The first matrix is m x k, or m x m if it must be square; n counts the other one's columns.
struct Item {
  Index m = 0;
  Index n = 0;
  Index k = 0;
  Flaw flaw = Flaw::none;
};

enum class Content {
  random,
  /// So small that every sum of products is exact, in any order.
  integers,
  ill_conditioned,
  rank_deficient,
  /// Two distinct eigenvalues or singular values.
  clustered,
  zero,
  tiny,
  huge,
};

/// How the operands lie in memory.
enum class Views {
  aligned,     ///< column-major, with the alignment that the fastest kernels want
  packed,      ///< column-major, with no gap between columns or items
  misaligned,  ///< column-major, one element in and with an odd stride
  row_major,
  transposed,  ///< all spaced alike, with inputs transposed or adjoined at random
  any,         ///< every operand in its own way, strided and conjugated ones included
  mixed,       ///< every item in its own way
};

/// How a batch is made.
enum class Form {
  gathered,  ///< from a list of views
  packed,    ///< by `packed`, with resident sizes that have a bound
  blocks,    ///< by `block` of a stack, with the same kind of sizes
};

enum class Residence { number, resident, per_item };

enum class Mode {
  once,
  /// The operands are in host memory.
  staged,
  /// A second call, on new values, must neither allocate nor transfer.
  warm,
  /// The call is recorded, then replayed twice on different values.
  replayed,
};

struct Trial {
  /// In a batch of more than `items.size()`, the items repeat.
  std::vector<Item> items;
  /// The length of the batch; none for single matrices.
  std::optional<Index> count;
  Views views = Views::aligned;
  Form form = Form::gathered;
  Content content = Content::random;
  /// Random unless given.
  std::optional<double> alpha;
  std::optional<double> beta;
  Residence scalars = Residence::number;
  /// One first matrix stands for every item.
  bool shared = false;
  Mode mode = Mode::once;
  /// Any `variants` consecutive numbers give every combination of the options below.
  unsigned variant = 0;
  std::uint64_t seed = 0;

  static constexpr unsigned variants = 24;

  [[nodiscard]] Triangle triangle() const { return static_cast<Triangle>(variant % 2); }
  [[nodiscard]] Side side() const { return static_cast<Side>(variant / 2 % 2); }
  [[nodiscard]] Diagonal diagonal() const { return static_cast<Diagonal>(variant / 4 % 2); }
  [[nodiscard]] Apply apply() const { return static_cast<Apply>(variant % 3); }
  /// For a function's other choice of two, in place of the side.
  [[nodiscard]] bool flag() const { return side() == Side::right; }
  [[nodiscard]] Vectors vectors() const { return flag() ? Vectors::none : Vectors::compute; }
};

}  // namespace plinalg::conformance
