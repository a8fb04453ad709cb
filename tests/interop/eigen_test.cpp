#include <numeric>
#include <plinalg/interop/eigen.hpp>

#include "views.hpp"

namespace plinalg::test {
namespace {

using Eigen::Dynamic;
using RowMajor = Eigen::Matrix<double, Dynamic, Dynamic, Eigen::RowMajor>;
using Strides = Eigen::Stride<Dynamic, Dynamic>;
using StridedMap = Eigen::Map<Eigen::MatrixXd, Eigen::Unaligned, Strides>;

/// All elements differ, so equal values mean the same memory.
template <class X>
void expect_view(X&& x) {
  const auto view = from_eigen(x);
  ASSERT_EQ(view.shape(), (Shape{x.rows(), x.cols()}));
  EXPECT_EQ(view.data(), x.data());
  Host expected(x.rows(), x.cols());
  for (Index j = 0; j < x.cols(); ++j) {
    for (Index i = 0; i < x.rows(); ++i) expected(i, j) = x.coeff(i, j);
  }
  expect_near(Context("cpu").download(view), expected, 0);
}

template <class Dense>
void expect_views_of_parts() {
  Dense m(5, 4);
  std::iota(m.data(), m.data() + m.size(), 0);
  expect_view(m);
  expect_view(m.transpose());
  expect_view(m.block(1, 2, 3, 2));
  expect_view(m.row(2));
  expect_view(m.col(3).segment(1, 3));
  expect_view(m.diagonal());
  expect_view(m.topRows(0));
}

TEST(Eigen, ViewsMatricesAndTheirParts) {
  expect_views_of_parts<Eigen::MatrixXd>();
  expect_views_of_parts<RowMajor>();
}

TEST(Eigen, ViewsMapsRefsAndFixedSizes) {
  Host a = numbered(5, 4);
  expect_view(StridedMap(a.data(), 2, 2, Strides(10, 3)));
  expect_view(Eigen::Map<Eigen::RowVectorXd, 0, Eigen::InnerStride<3>>(a.data(), 4));
  Eigen::Array<double, 2, 3> fixed{{1, 2, 3}, {4, 5, 6}};
  expect_view(fixed);
  expect_view(Eigen::Ref<const Eigen::MatrixXd>(fixed.matrix().rightCols(2)));
}

TEST(Eigen, KeepsConstness) {
  Eigen::MatrixXcf m(2, 2);
  using Writable = MatrixView<std::complex<float>>;
  using ReadOnly = MatrixView<const std::complex<float>>;
  testing::StaticAssertTypeEq<decltype(from_eigen(m.col(0))), Writable>();
  testing::StaticAssertTypeEq<decltype(from_eigen(std::as_const(m))), ReadOnly>();
  testing::StaticAssertTypeEq<decltype(from_eigen(std::as_const(m).col(0))), ReadOnly>();
  testing::StaticAssertTypeEq<decltype(from_eigen(std::as_const(m).transpose())), ReadOnly>();
  const ReadOnly view = from_eigen(m);
  testing::StaticAssertTypeEq<decltype(from_eigen(to_eigen(view))), ReadOnly>();
  EXPECT_EQ(to_eigen(view).data(), m.data());
}

TEST(Eigen, WritesAProductIntoABlock) {
  Context ctx("cpu");
  const RowMajor a{{1, 2}, {3, 4}};
  const Eigen::VectorXd x{{1, 10}};
  Eigen::MatrixXd c = Eigen::MatrixXd::Zero(3, 3);
  gemm(ctx, 1.0, from_eigen(a), from_eigen(x), 0.0, from_eigen(c.block(1, 2, 2, 1)));
  expect_near(ctx.download(from_eigen(c)), {{0, 0, 0}, {0, 0, 21}, {0, 0, 43}}, 0);
}

TEST(Eigen, RefusesANegativeStrideUnlessItIsNeverUsed) {
  Host a = numbered(5, 4);
  expect_refusal([&] { from_eigen(StridedMap(&a(4, 0), 5, 4, Strides(5, -1))); },
                 "strides must not be negative");
  expect_view(StridedMap(&a(4, 0), 1, 4, Strides(5, -1)));
}

TEST(Eigen, MapsEveryLayout) {
  Host a = numbered(5, 4);
  std::vector<MatrixView<double>> views = views_of(a);
  views.push_back(strided(a.data(), 3, 2, 0, 5));
  for (const MatrixView<double>& view : views) {
    expect_same_memory(from_eigen(to_eigen(view)), view);
    expect_view(to_eigen(view));
  }
  to_eigen(a)(3, 1) = -1;
  EXPECT_EQ(a(3, 1), -1);
}

TEST(Eigen, MapsNeitherGpuMemoryNorAConjugate) {
  HostMatrix<std::complex<double>> a(2, 2);
  expect_refusal([&] { to_eigen(a.h()); }, "to_eigen: 2x2 with strides 2 and 1; the view is conj");
  expect_refusal([&] { to_eigen(col_major(a.data(), 2, 2, Location::device)); }, "GPU memory");
}

}  // namespace
}  // namespace plinalg::test
