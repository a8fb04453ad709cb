// The sides at which a batched kernel changes its size class. A test holds our kernels' classes to
// these lists.
#pragma once

#include <array>
#include <plinalg/types.hpp>

namespace plinalg::conformance::edges {

inline constexpr std::array<Index, 10> small{4, 8, 12, 16, 24, 32, 40, 48, 56, 64};
inline constexpr std::array<Index, 4> medium{80, 96, 112, 128};
inline constexpr std::array<Index, 5> large{160, 192, 256, 384, 512};
/// Here the largest item of a class chooses between kernels.
inline constexpr std::array<Index, 13> within_classes{6,  10, 12, 14, 16, 18, 20,
                                                      24, 28, 32, 40, 48, 64};
/// In place of `medium` and `large`, for eigenvalues and the SVD.
inline constexpr std::array<Index, 3> spectral{96, 128, 256};
/// The first is the limit for eigenvalues, the SVD and QR; the second for Cholesky and LU.
inline constexpr std::array<Index, 2> huge{1024, 2048};

/// An oblong SVD may get the class of the square with as many elements. These shapes lie around
/// the edge of that class.
constexpr std::array<Shape, 4> oblong_around(Index side) {
  const Index rows = side + 9;
  const Index cols = side * side / rows;
  return {{{rows, cols}, {cols + 1, rows}, {rows, cols + 2}, {cols + 3, rows}}};
}
inline constexpr std::array<Index, 2> oblong{16, 32};

}  // namespace plinalg::conformance::edges
