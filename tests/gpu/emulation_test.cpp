// Whether emulated arithmetic really runs, and steps aside. `plinalg verify --math` judges the
// rest.
#include <cmath>

#include "unit/fixtures.hpp"

namespace plinalg::test {
namespace {

class Emulation : public testing::Test {
 protected:
  void SetUp() override {
    try {
      forced = with(Math::always_emulated);
    } catch (const BackendError& error) {
      GTEST_SKIP() << error.what();
    }
  }

  static Context with(Math math, Index memory_limit = 0) {
    return Context({.backend = "cuda", .strict = true, .math = math, .memory_limit = memory_limit});
  }

  /// Symmetric, with eigenvalues spread evenly in their logarithm up to 1.
  Matrix<double> definite(Index size, double condition) {
    const Matrix<double> q = qr(forced, forced.upload(random_matrix(size, size))).q();
    Host values(size, 1);
    for (Index i = 0; i < size; ++i) {
      values(i, 0) = std::pow(condition, -static_cast<double>(i) / static_cast<double>(size - 1));
    }
    Matrix<double> scaled = copy(forced, q.t());
    scale_rows(forced, values, scaled);
    return matmul(forced, q, scaled);
  }

  Context forced;
};

/// Any order of floating-point sums loses some of the ones between the large terms.
template <class T>
bool sums_exactly(Context& context, Index size) {
  const auto large = static_cast<Real<T>>(2 / std::numeric_limits<Real<T>>::epsilon());
  HostMatrix<T> a(size, 8, 1);
  HostMatrix<T> b(8, size, 1);
  for (Index i = 0; i < size; ++i) {
    a(i, 0) = b(0, i) = b(7, i) = std::ceil(std::sqrt(large)) * 8;
    a(i, 7) = -a(i, 0);
  }
  return matmul(context, context.upload(a), context.upload(b)).to_host() ==
         HostMatrix<T>(size, size, 6);
}

TEST_F(Emulation, RunsOnlyWhenForcedOnASmallProduct) {
  Context optional = with(Math::emulated);
  const auto expect = [&]<class T>(Type<T>) {
    EXPECT_TRUE(sums_exactly<T>(forced, 40)) << name_of(dtype_of<T>);
    EXPECT_FALSE(sums_exactly<T>(optional, 40)) << name_of(dtype_of<T>);
  };
  for (const DType type : {DType::f32, DType::f64, DType::c64, DType::c128})
    with_element(type, expect);
}

TEST_F(Emulation, KeepsItsWorkspaceWithinAMemoryLimit) {
  Context small = with(Math::always_emulated, Index{24} << 20U);
  EXPECT_TRUE(sums_exactly<double>(small, 1100));
}

TEST_F(Emulation, SplitsASumThatWouldOverflowItsIntegers) {
  constexpr Index depth = 200001;
  for (const double value : {-128.0, 127.0, 1 + 0x1p-20}) {
    const Matrix<double> a = forced.upload(Host(depth, 3, value));
    EXPECT_DOUBLE_EQ(matmul(forced, a.t(), a).to_host()(2, 1), depth * value * value);
  }
}

TEST_F(Emulation, RefinesASolutionFromEitherTriangleAtAnyScale) {
  constexpr Index size = 2700;
  Matrix<double> a = definite(size, 1e4);
  Host scales(size, 1);
  for (Index i = 0; i < size; ++i) scales(i, 0) = std::exp2(i % 3 - 400);
  scale_rows(forced, scales, a);
  scale_rows(forced, scales, a.t());
  const Matrix<double> b = forced.upload(random_matrix(size, 3));
  for (const Triangle triangle : {Triangle::lower, Triangle::upper}) {
    const auto solution = solve_spd(forced, a, b, triangle);
    EXPECT_GT(solution.refinements, 1);
    EXPECT_TRUE(std::isnan(solution.rcond));
    EXPECT_LE(solution.backward_error, 0x1p-51);
    const double residual =
        norm(forced, subtract(forced, b, matmul(forced, a, solution.x)), Norm::one);
    EXPECT_LT(residual, 0x1p-49 * norm(forced, a, Norm::one) * norm(forced, solution.x, Norm::one));
  }
}

TEST_F(Emulation, RefinesTheRowsThatALargeOneHides) {
  constexpr Index size = 400;
  Matrix<double> a = definite(size, 1e3);
  Host scales(size, 1, 1);
  scales(0, 0) = 0x1p40;
  scale_rows(forced, scales, a);
  scale_rows(forced, scales, a.t());
  const Matrix<double> b = forced.upload(Host(size, 1, 1));
  const auto solution = solve_spd(forced, a, b);
  EXPECT_GT(solution.refinements, 1);
  const Matrix<double> x = cholesky(forced, a).solve(b);
  EXPECT_LT(norm(forced, subtract(forced, solution.x, x)), 1e-11 * norm(forced, x));
}

TEST_F(Emulation, FactorsInDoublePrecisionWhenRefinementStalls) {
  const Matrix<double> b = forced.upload(random_matrix(700, 1));
  for (const double condition : {1e8, 1e13}) {
    const auto solution = solve_spd(forced, definite(700, condition), b);
    EXPECT_EQ(solution.refinements, 0);
    EXPECT_NEAR(std::log10(solution.rcond * condition), 0, 3);
    EXPECT_LE(solution.backward_error, 0x1p-51);
  }
}

}  // namespace
}  // namespace plinalg::test
