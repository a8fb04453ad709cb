// What plinalg and its peers work on in the `cpu` and `sides` suites.
#pragma once

#include <cstddef>

namespace plinalg::bench {

/// `solve` and `gemm` write to X. The others work in place, as LAPACK does: B receives the
/// solution, the values or tau, and X and Y the singular vectors.
enum class HostRoutine { posv, gesv, solve, gemm, qr, eigh, svd };

/// Square items by columns, one after the other. B has one column, except in a product.
struct HostArrays {
  [[nodiscard]] int side_of(std::ptrdiff_t item) const {
    return sides != nullptr ? sides[item] : side;
  }
  /// Moves on by so many items of side n.
  void pass(std::ptrdiff_t n, std::ptrdiff_t items = 1) {
    a += items * n * n;
    b += items * n * (routine == HostRoutine::gemm ? n : 1);
    x += items * n * (routine == HostRoutine::solve ? 1 : n);
    y += items * n * n;
  }

  HostRoutine routine;
  std::ptrdiff_t count;
  /// Of every item, if `sides` is null.
  int side;
  const int* sides;
  double *a, *b, *x, *y;
};

using HostLoop = void (*)(HostArrays arrays);

void lapack_loop(HostArrays arrays);

/// It is in a library of its own, built for the CPU that compiles it. Its sizes are fixed at
/// compile time for the equal sides of the `cpu` suite.
extern "C" [[gnu::visibility("default")]] void plinalg_eigen_loop(HostArrays arrays);

}  // namespace plinalg::bench
