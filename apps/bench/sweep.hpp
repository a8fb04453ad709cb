// The auto suite: random calls of every operation that more than one backend can run.
#pragma once

#include <plinalg/types.hpp>
#include <string>
#include <vector>

namespace plinalg::bench {

/// `auto`'s time over the best backend's should nearly always be within the first, and never past
/// the second.
inline constexpr double sweep_margin = 1.05;
inline constexpr double sweep_limit = 1.5;

enum class Swept {
  gemm,
  gemv,
  syrk,
  trsm,
  potrf,
  potrs,
  posv,
  getrf,
  getrs,
  gesv,
  geqrf,
  orgqr,
  ormqr,
  syevd,
  gesvd,
  spmm,
  // Our kernels lack these, so only host data has a choice of routes.
  symm,
  syr2k,
  trmm,
  refined_posv,
  geev
};

/// The operation up to `spmm` whose operands have the same shapes.
Swept shaped_like(Swept operation);

/// The first matrix is m x k, and n counts the other one's columns. A sparse matrix has m rows, and
/// k picks its pattern.
struct Draw {
  std::string name;
  Swept operation = Swept::gemm;
  DType type = DType::f64;
  int m = 1;
  int n = 1;
  int k = 1;
  /// One item is not a batch.
  int count = 1;
  /// Each item's sides are drawn evenly up to those above.
  bool mixed = false;
  /// A product's first factor is stored as its transpose, and a triangular one stands on the right.
  bool turned = false;
  bool on_host = false;
};

struct ItemSides {
  int m = 0;
  int n = 0;
  int k = 0;
};

std::vector<Draw> draw_sweep(unsigned seed);
/// Of each item.
std::vector<ItemSides> sides_of(const Draw& draw);
std::string in_words(const Draw& draw);

}  // namespace plinalg::bench
