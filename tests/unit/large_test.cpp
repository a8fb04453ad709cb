// Products in tiles, tall factorizations and refined solves, on every backend that works here.
#include <cmath>

#include "unit/fixtures.hpp"

namespace plinalg::test {
namespace {

using Complex = std::complex<double>;

/// Small integers, so that every order of summation gives the same product.
template <class T>
HostMatrix<T> integers(Index rows, Index cols, unsigned seed) {
  std::mt19937 generator(seed);
  HostMatrix<T> a(rows, cols);
  std::generate_n(a.data(), rows * cols, [&] {
    const auto part = [&] { return static_cast<double>(generator() % 7) - 3; };
    return detail::narrow<T>({part(), part()});
  });
  return a;
}

class SmallMemory : public OnEachBackend {
 protected:
  static constexpr Index limit = Index{2} << 20U;

  Context limited() {
    ContextOptions chosen = options(GetParam(), true);
    chosen.memory_limit = limit;
    return Context(chosen);
  }

  Context cpu{"cpu"};
};
INSTANTIATE_TEST_SUITE_P(, SmallMemory, testing::Values("mock_vendor", "cuda", "cuda-kernels"),
                         backend_name);

TEST_P(SmallMemory, RefusesWhatExceedsTheLimitAndGoesOn) {
  Context small = limited();
  EXPECT_THROW(small.zeros<double>(600, 600), OutOfMemoryError);
  for (int turn = 0; turn < 4; ++turn) EXPECT_EQ(norm(small, small.zeros<double>(400, 400)), 0);
}

TEST_P(SmallMemory, MultipliesHostMatricesThatDoNotFit) {
  Context small = limited();
  for (const auto [m, n, k] :
       {std::array{601, 555, 533}, {3, 5, 100003}, {100003, 3, 4}, {700, 700, 1}}) {
    const Host a = integers<double>(m, k, 1);
    const Host b = integers<double>(k, n, 2);
    Host found = integers<double>(m, n, 3);
    Host expected = found;
    gemm(small, 2, a, b, -1, found);
    gemm(cpu, 2, a, b, -1, expected);
    EXPECT_TRUE(found == expected) << m << ' ' << n << ' ' << k;
    EXPECT_TRUE(matmul(small, a, b).to_host() == matmul(cpu, a, b).to_host());
    EXPECT_EQ(small.last_backend(), GetParam());
  }
}

TEST_P(SmallMemory, TilesAnyViewAndLeavesItsSurroundings) {
  Context small = limited();
  constexpr Index n = 300;
  const auto a = integers<Complex>(2 * n, n + 3, 1);
  const auto b = integers<Complex>(n, n, 2);
  const MatrixView<const Complex> block = a.block(1, 2, n, n);
  const auto every_other = strided(a.data(), n, n, 2, 2 * n);
  for (const MatrixView<const Complex>& left :
       {block, block.t(), block.h(), block.h().t(), every_other}) {
    for (const bool by_rows : {false, true}) {
      HostMatrix<Complex> found(n + 2, n + 2, std::nan(""));
      HostMatrix<Complex> expected = found;
      const auto inside = [&](HostMatrix<Complex>& c) {
        return by_rows ? c.block(1, 1, n, n).t() : c.block(1, 1, n, n);
      };
      gemm(small, 1, left, b.h(), 0, inside(found));
      gemm(cpu, 1, left, b.h(), 0, inside(expected));
      EXPECT_TRUE(cpu.download(inside(found)) == cpu.download(inside(expected)));
      EXPECT_EQ(std::count_if(found.data(), found.data() + (n + 2) * (n + 2),
                              [](Complex x) { return std::isnan(x.real()); }),
                4 * n + 4);
    }
  }
}

TEST_P(SmallMemory, ReturnsAProductThatWouldCrowdOutItsTilesOnTheHost) {
  Context small = limited();
  const Host a = integers<double>(510, 510, 1);
  const Matrix<double> square = matmul(small, a, a);
  EXPECT_EQ(square.location(), Location::host);
  EXPECT_TRUE(square.to_host() == matmul(cpu, a, a).to_host());
  const Host wide = integers<double>(8, 60000, 2);
  EXPECT_TRUE(matmul(small, small.identity<double>(8), wide).to_host() == wide);
}

TEST_P(SmallMemory, ShrinksItsTilesAroundResidentMatrices) {
  Context small = limited();
  const Host a = integers<double>(440, 900, 1);
  const Host b = integers<double>(900, 440, 2);
  Matrix<double> c = small.zeros<double>(440, 440);
  gemm(small, 1, a, b, 0, c);
  EXPECT_TRUE(c.to_host() == matmul(cpu, a, b).to_host());
}

PLINALG_ON_EACH_BACKEND(Large);

TEST_P(Large, AProductOfHostMatricesMovesEachOnce) {
  const Host a = integers<double>(70, 70, 1);
  const Host b = integers<double>(70, 40000, 2);
  Host c(70, 40000);
  gemm(ctx, 1, a, b, 0, c);
  Context cpu("cpu");
  EXPECT_TRUE(c == matmul(cpu, a, b).to_host());
  if (ctx.location() == Location::host) return;
  const Usage usage = ctx.usage();
  EXPECT_GT(usage.transfers, 3);
  EXPECT_EQ(usage.bytes_to_device, 8 * 70 * (70 + 40000));
  EXPECT_EQ(usage.bytes_to_host, 8 * 70 * 40000);
}

TEST_P(Large, AProductAddsToHostMatricesWhileOtherTilesCross) {
  const Host a = integers<double>(70, 70, 1);
  const Host b = integers<double>(70, 70001, 2);
  const Host start = integers<double>(73, 70001, 3);
  Context cpu("cpu");
  for (const bool by_rows : {false, true}) {
    Host found = start;
    Host expected = start;
    const auto add = [&](Context& runner, Host& whole) {
      const MatrixView<double> c = whole.block(2, 0, 70, 70001);
      by_rows ? gemm(runner, 2, b.t(), a, -1, c.t()) : gemm(runner, 2, a, b, -1, c);
    };
    add(ctx, found);
    add(cpu, expected);
    EXPECT_TRUE(found == expected) << by_rows;
  }
}

TEST_P(Large, TransfersKeepEveryByteOfAnyBlock) {
  // Runs that are longer than a pinned buffer, runs of which many share one, the least that is
  // staged, and enough to use each buffer twice.
  for (const Shape shape :
       {Shape{700001, 3}, Shape{3, 300001}, Shape{363, 362}, Shape{3001, 4301}}) {
    const Host whole = random_matrix(shape.rows + 2, shape.cols);
    Matrix<double> resident = ctx.zeros<double>(shape.rows + 5, shape.cols);
    Host back(shape.rows + 2, shape.cols);
    for (Index col = 0; col < shape.cols; ++col) {
      for (const Index row : {Index{0}, shape.rows + 1}) back(row, col) = whole(row, col);
    }
    copy(ctx, whole.block(1, 0, shape.rows, shape.cols),
         resident.block(4, 0, shape.rows, shape.cols));
    copy(ctx, resident.block(4, 0, shape.rows, shape.cols),
         back.block(1, 0, shape.rows, shape.cols));
    EXPECT_TRUE(back == whole);
    EXPECT_TRUE(ctx.upload(whole).to_host() == whole);
  }
}

/// Exact dependences survive rounding, which is the hard case for a QR by Gram matrices.
template <class T>
void expect_sound_qr(Context& ctx, Index cols) {
  constexpr Index rows = 2500;
  constexpr double epsilon = std::numeric_limits<T>::epsilon();
  // cuSOLVER gets A scaled as a whole, which loses a column whose squares then underflow.
  const double far =
      (std::numeric_limits<T>::max_exponent - 10) / (ctx.backend() == "cuda" ? 8.0 : 1.0);
  const Host random = random_matrix(rows, cols);
  const std::function<double(Index, Index)> matrices[] = {
      [](Index, Index) { return 1; },
      [](Index i, Index j) { return i == 7 ? j + 1 : 0; },
      [](Index i, Index j) { return i == j; },
      [&](Index i, Index j) { return random(i, j / 2); },
      [&](Index i, Index j) { return j % 3 == 0 ? 0 : random(i, j); },
      [](Index i, Index j) { return std::pow(static_cast<double>(i) / rows, j); },
      // Kahan's, whose diagonal hides how nearly singular it is.
      [](Index i, Index j) { return i > j ? 0 : std::pow(0.6, i) * (i == j ? 1 : -0.8); },
      [&](Index i, Index j) {
        return random(i, j) * std::exp2(far * static_cast<double>(j % 3 - 1));
      },
      [&](Index i, Index j) { return random(i, j) * std::exp2(-static_cast<double>(i)); },
  };
  Context cpu("cpu");
  for (const auto& kind : matrices) {
    SCOPED_TRACE(testing::Message() << "kind " << &kind - matrices << ", " << cols << " columns");
    HostMatrix<T> a(rows, cols);
    for (Index i = 0; i < rows * cols; ++i) a.data()[i] = static_cast<T>(kind(i % rows, i / rows));
    const auto factors = qr(ctx, ctx.upload(a));
    const HostMatrix<T> q = factors.q().to_host();
    HostMatrix<T> defect = cpu.identity<T>(cols).to_host();
    gemm(cpu, -1, q.t(), q, 1, defect);
    EXPECT_LT(norm(cpu, defect, Norm::max), 300 * epsilon);
    HostMatrix<T> residual = a;
    gemm(cpu, -1, q, factors.r().to_host(), 1, residual);
    for (Index j = 0; j < cols; ++j) {
      EXPECT_LE(norm(cpu, residual.col(j)), 300 * epsilon * norm(cpu, a.col(j))) << "column " << j;
    }
  }
}

TEST_P(Large, TallQrIsSoundColumnByColumnAtAnyCondition) {
  for (const Index cols : {6, 70}) {
    expect_sound_qr<double>(ctx, cols);
    expect_sound_qr<float>(ctx, cols);
  }
}

TEST_P(Large, TallLeastSquaresKeepsItsLightRows) {
  Context cpu("cpu");
  for (const Index cols : {8, 40}) {
    Host a = random_matrix(2081, cols);
    scal(cpu, 1e10, a.block(0, 0, 3, cols));
    const Host x = random_matrix(cols, 1);
    expect_near(qr(ctx, ctx.upload(a)).solve(matmul(cpu, a, x).to_host()).to_host(), x, 1e-11);
  }
}

TEST_P(Large, LeastNormSolutionOfAVeryWideSystemWithGradedColumns) {
  Host a = random_matrix(3, 3000);
  for (Index i = 0; i < 3; ++i) a.data()[i] *= 1e30;
  const Host b{{1}, {2}, {3}};
  const auto fit = lstsq(ctx, a, b);
  EXPECT_EQ(fit.rank, 3);
  const Host x = fit.x.to_host();
  Context cpu("cpu");
  expect_near(matmul(cpu, a, x).to_host(), b, 1e-12);
}

TEST_P(Large, SolveSpdReportsItsBackwardErrorAndFailures) {
  const Host a{{4, std::nan("")}, {2, 10}};
  const auto solution = solve_spd(ctx, a, Host{{8}, {22}}, Triangle::lower);
  expect_near(solution.x.to_host(), {{1}, {2}});
  EXPECT_LT(solution.backward_error, 0x1p-52);
  EXPECT_EQ(solution.refinements, 0);
  EXPECT_THAT(
      [&] {
        solve_spd(ctx, Host{{1, 2}, {2, 1}}, Host{{1}, {1}});
      },
      ThrowsMessage<NumericalError>(HasSubstr("not positive definite")));

  const std::vector<Host> systems{a, Host{{-1}}};
  const std::vector<Host> sides{Host{{8}, {22}}, Host{{1}}};
  const auto both = solve_spd(ctx, ctx.upload(systems), ctx.upload(sides), Triangle::lower);
  EXPECT_THAT(both.backward_error, ElementsAre(testing::Lt(0x1p-52), testing::IsNan()));
  EXPECT_EQ(both.status.read()[1].failure, Failure::not_positive_definite);
}

TEST_P(Large, SolveSpdEstimatesTheCondition) {
  const Host near{{1, 1}, {1, 1 + 0x1p-52}};
  const std::vector<Host> sides(2, Host{{1}, {1}});
  const HostMatrix<Complex> upper{{2, Complex(0, 1)}, {std::nan(""), 2}};
  const auto sound = solve_spd(ctx, upper, HostMatrix<Complex>(2, 1, 1), Triangle::upper);
  EXPECT_NEAR(sound.rcond, 1.0 / 3, 0.05);

  const auto low = testing::Lt(0x1p-52);
  const auto rcond = [&](const auto& a, const auto& b) {
    return solve_spd(ctx, a, b, {}, NearSingular::allow).rcond;
  };
  EXPECT_THAT(rcond(near, sides[0]), low);
  EXPECT_THAT(rcond(near, ctx.upload(sides)), ElementsAre(low, low));
  const std::vector<Host> systems{Host{{4, 0}, {0, 1}}, near, Host{{1, 2}, {2, 1}}};
  EXPECT_THAT(rcond(ctx.upload(systems), sides[0]),
              ElementsAre(testing::DoubleEq(0.25), low, testing::IsNan()));
}

TEST_P(Large, SolveSpdMeasuresAMatrixWhoseNormOverflows) {
  using Floats = HostMatrix<float>;
  const Floats a{{3e38F, 1e38F}, {1e38F, 3e38F}};
  EXPECT_LT(solve_spd(ctx, a, Floats{{1e30F}, {1e30F}}).backward_error, 0x1p-22);
}

TEST(MemoryLimit, MustNotBeNegative) {
  EXPECT_THAT([] { const Context context({.memory_limit = -1}); },
              ThrowsMessage<ArgumentError>(HasSubstr("memory_limit is -1")));
}

}  // namespace
}  // namespace plinalg::test
