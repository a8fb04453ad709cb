// The side of a matrix, or of every item of a batch, as shape rules see it. A comparison is true if
// it is sure to hold for every item. So a rule that holds for whole batches needs no pass over
// them, and one that does not is tried item by item, where the comparisons are exact.
#pragma once

#include <array>
#include <limits>
#include <plinalg/types.hpp>

namespace plinalg::backend {

/// For each item, the least of `cap` and of its entries in up to two arrays of sizes.
struct Length {
  constexpr Length(Index all = 0) : cap(all), least(all), most(all) {}
  static constexpr Length of_array(std::uint64_t id, Index least, Index most) {
    Length length(std::numeric_limits<Index>::max());
    length.arrays = {id, id};
    length.least = least;
    length.most = most;
    return length;
  }

  [[nodiscard]] constexpr bool is_constant() const { return least == most; }

  friend constexpr bool operator<=(const Length& a, const Length& b) {
    return a.most <= b.least || (a.cap <= b.cap && a.has(b.arrays[0]) && a.has(b.arrays[1]));
  }
  friend constexpr bool operator>=(const Length& a, const Length& b) { return b <= a; }
  friend constexpr bool operator==(const Length& a, const Length& b) { return a <= b && b <= a; }
  /// That two lengths are not sure to be equal does not make them differ.
  friend bool operator!=(const Length&, const Length&) = delete;

  friend constexpr Length least_of(const Length& a, const Length& b) {
    if (a <= b) return a;
    if (b <= a) return b;
    Length both(a.cap < b.cap ? a.cap : b.cap);
    both.least = a.least < b.least ? a.least : b.least;
    both.most = a.most < b.most ? a.most : b.most;
    for (const std::uint64_t id : {a.arrays[0], a.arrays[1], b.arrays[0], b.arrays[1]}) {
      if (both.has(id)) continue;
      if (both.arrays[0] != both.arrays[1] || both.arrays[0] == too_many) {
        both.arrays = {too_many, too_many};
      } else {
        both.arrays = {both.arrays[0] == 0 ? id : both.arrays[0], id};
      }
    }
    return both;
  }

  /// Stands for more arrays than there is room for. Nothing is sure to include it.
  static constexpr std::uint64_t too_many = ~std::uint64_t{0};

  /// Their numbers, which are never reused within a process; 0 for none.
  std::array<std::uint64_t, 2> arrays{};
  Index cap;
  /// Bounds over all items.
  Index least;
  Index most;

 private:
  [[nodiscard]] constexpr bool has(std::uint64_t id) const {
    return id == 0 || (id != too_many && (id == arrays[0] || id == arrays[1]));
  }
};

struct Sides {
  Length rows;
  Length cols;

  friend constexpr bool operator==(const Sides&, const Sides&) = default;
  friend bool operator!=(const Sides&, const Sides&) = delete;
};

}  // namespace plinalg::backend
