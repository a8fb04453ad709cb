#pragma once

#include <plinalg/plinalg.hpp>

#include "unit/fixtures.hpp"

namespace plinalg::test {

/// Element (i, j) is 10 i + j.
inline Host numbered(Index rows, Index cols) {
  Host a(rows, cols);
  for (Index j = 0; j < cols; ++j) {
    for (Index i = 0; i < rows; ++i) a(i, j) = static_cast<double>(10 * i + j);
  }
  return a;
}

/// Views of a 5x4 matrix in each kind of layout.
inline std::vector<MatrixView<double>> views_of(Host& a) {
  return {a.view(),
          a.t(),
          a.block(1, 2, 3, 2),
          a.block(1, 1, 2, 3).t(),
          a.row(2),
          a.col(3),
          a.diagonal(),
          strided(a.data(), 2, 2, 2, 10),
          a.block(4, 3, 1, 1),
          a.block(0, 0, 0, 3),
          a.block(0, 0, 2, 0)};
}

inline void expect_same_memory(MatrixView<const double> found, MatrixView<const double> expected) {
  ASSERT_EQ(found.shape(), expected.shape());
  for (Index j = 0; j < found.cols(); ++j) {
    for (Index i = 0; i < found.rows(); ++i) {
      EXPECT_EQ(found.block(i, j, 1, 1).data(), expected.block(i, j, 1, 1).data());
    }
  }
}

inline void expect_refusal(const std::function<void()>& call, const std::string& cause) {
  EXPECT_THAT(call, ThrowsMessage<ArgumentError>(HasSubstr(cause)));
}

}  // namespace plinalg::test
