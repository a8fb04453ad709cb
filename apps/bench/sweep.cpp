#include "sweep.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

namespace plinalg::bench {
namespace {

using enum Swept;

constexpr std::array names{"gemm",  "gemv",  "syrk", "trsm",  "potrf", "potrs",        "posv",
                           "getrf", "getrs", "gesv", "geqrf", "orgqr", "ormqr",        "syevd",
                           "gesvd", "spmm",  "symm", "syr2k", "trmm",  "refined_posv", "geev"};

enum class Items { one, equal, mixed };

struct Kind {
  Items items;
  bool on_host;
  /// For each operation.
  int draws;
};
constexpr std::array<Kind, 6> kinds{{{Items::one, false, 10},
                                     {Items::equal, false, 6},
                                     {Items::mixed, false, 6},
                                     {Items::one, true, 2},
                                     {Items::equal, true, 1},
                                     {Items::mixed, true, 1}}};

/// Keeps a call to a few milliseconds.
constexpr double most_volume = 2e10;
constexpr double most_elements = 3e7;

class CallSampler {
 public:
  explicit CallSampler(unsigned seed) : engine_(seed) {}

  Draw draw(Swept operation, Kind kind) {
    for (;;) {
      Draw drawn{.operation = operation,
                 .type = type_for(operation),
                 .mixed = kind.items == Items::mixed,
                 .turned = (operation <= trsm) && one_in(2),
                 .on_host = kind.on_host};
      if (kind.items != Items::one) drawn.count = between(2, most_items(drawn));
      draw_sides(drawn);
      const double m = drawn.m, n = drawn.n, k = drawn.k;
      const double share = drawn.on_host ? 0.1 : 1;
      const double volume =
          operation <= syrk ? m * n * k : (operation >= syevd ? 30 : 4) * m * k * std::max(k, n);
      if (drawn.count * volume <= share * most_volume &&
          drawn.count * (m * k + (operation == gemm ? m + k : m) * n) <= share * most_elements) {
        return drawn;
      }
    }
  }

 private:
  bool one_in(unsigned chances) { return engine_() % chances == 0; }

  /// Even in the logarithm. The standard's distributions differ between libraries.
  int between(int low, int high) {
    const double fraction = static_cast<double>(engine_()) * 0x1p-32;
    return static_cast<int>(low * std::pow((high + 1.0) / low, fraction));
  }

  DType type_for(Swept operation) {
    constexpr std::array types{DType::f64, DType::f32, DType::c128, DType::c64};
    return operation == spmm ? DType::f64 : types.at(engine_() % types.size());
  }

  /// Where the vendor can only loop, more items would add nothing but time.
  static int most_items(const Draw& drawn) {
    const Swept operation = drawn.operation;
    if (operation == gesvd || (operation == syevd && drawn.mixed)) return 16;
    const bool loops = operation == syrk || operation == orgqr || operation == ormqr;
    return loops || (drawn.mixed && operation > gemv) ? 128 : 5000;
  }

  void draw_sides(Draw& drawn) {
    const Swept operation = drawn.operation;
    const bool single = drawn.count == 1;
    if (operation == spmm) {
      drawn.m = between(1000, 200000);
      drawn.n = one_in(2) ? 1 : between(2, 16);
      drawn.k = between(1, 4);
    } else if (operation <= syrk) {
      draw_product(drawn);
    } else {
      drawn.m = drawn.k = between(3, 560);
      const bool solves = operation == trsm || operation == potrs || operation == posv ||
                          operation == getrs || operation == gesv || operation == ormqr;
      drawn.n = !solves || one_in(3) ? 1 : between(1, single ? 2000 : 200);
      const bool oblong = operation >= geqrf && operation != syevd && one_in(2);
      if (oblong) drawn.k = between(2, drawn.m);
      if (oblong && single && operation != gesvd && !one_in(3)) drawn.m = between(2100, 500000);
    }
  }

  void draw_product(Draw& drawn) {
    const bool single = drawn.count == 1;
    const int most = !single ? 600 : drawn.operation == gemv ? 8000 : 4000;
    std::array sides{between(4, most), between(4, most), between(4, most)};
    if (one_in(3)) sides.fill(sides[0]);
    if (single && one_in(4)) {
      sides = {between(2, 80), between(2, 80), between(2, 80)};
      sides.at(drawn.operation == syrk || one_in(2) ? 2 : 0) = between(3000, 3000000);
    }
    drawn.m = sides[0];
    drawn.n = drawn.operation == gemv ? 1 : drawn.operation == syrk ? sides[0] : sides[1];
    drawn.k = sides[2];
  }

  std::mt19937 engine_;
};

}  // namespace

Swept shaped_like(Swept operation) {
  switch (operation) {
    case symm:
    case trmm:
      return trsm;
    case syr2k:
      return syrk;
    case refined_posv:
      return posv;
    case geev:
      return syevd;
    default:
      return operation;
  }
}

std::vector<Draw> draw_sweep(unsigned seed) {
  CallSampler sampler(seed);
  std::vector<Draw> draws;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto operation = static_cast<Swept>(i);
    int number = 0;
    for (const Kind kind : kinds) {
      // A sparse matrix is neither batched nor staged.
      if (operation >= spmm && (kind.items != Items::one || kind.on_host == (operation == spmm)))
        continue;
      for (int turn = 0; turn < kind.draws; ++turn) {
        draws.push_back(sampler.draw(shaped_like(operation), kind));
        draws.back().operation = operation;
        draws.back().name = fmt::format("auto.{}.{}", names.at(i), ++number);
      }
    }
  }
  return draws;
}

std::vector<ItemSides> sides_of(const Draw& draw) {
  std::mt19937 engine(1);
  const auto side = [&](int most) {
    return draw.mixed ? 1 + static_cast<int>(engine() % most) : most;
  };
  std::vector<ItemSides> items(draw.count);
  for (auto& [m, n, k] : items) {
    k = side(draw.k);
    m = side(draw.m);
    n = side(draw.n);
    if (shaped_like(draw.operation) > syrk) k = draw.k == draw.m ? m : std::min(k, m);
  }
  return items;
}

std::string in_words(const Draw& draw) {
  if (draw.operation == spmm) {
    return fmt::format("f64 spmm, {} rows of pattern {}, {} columns", draw.m, draw.k, draw.n);
  }
  return fmt::format("{} {}, {}{}m={} n={} k={}{}{}", name_of(draw.type),
                     names.at(static_cast<int>(draw.operation)),
                     draw.count > 1 ? fmt::format("{} of ", draw.count) : "",
                     draw.mixed ? "up to " : "", draw.m, draw.n, draw.k,
                     draw.turned ? ", turned" : "", draw.on_host ? ", on the host" : "");
}

}  // namespace plinalg::bench
