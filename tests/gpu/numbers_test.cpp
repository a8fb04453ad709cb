// Numbers and sizes at which the vendor's libraries or a kernel's shortcuts could go wrong.
#include "gpu/on_gpu.hpp"

namespace plinalg::test {
namespace {

class Numbers : public OnGpu {
 protected:
  static void in_all_types(const auto& check) {
    for (const DType type : {DType::f32, DType::f64, DType::c64, DType::c128}) {
      SCOPED_TRACE(name_of(type));
      with_element(type, check);
    }
  }

  /// The low bits of 1 + 2^-12 are lost to TF32, and those of 1 + 2^-40 to a short mantissa.
  template <class T>
  static void expect_full_precision(double low_bit) {
    constexpr Index n = 2048;
    Context ctx = started();
    const T value(static_cast<Real<T>>(1 + low_bit));
    const Matrix<T> identity = ctx.identity<T>(n);
    const Matrix<T> a = ctx.upload(HostMatrix<T>(n, n, value));
    Matrix<T> c = matmul(ctx, a, identity);
    EXPECT_EQ(c.to_host()(n - 1, 0), value);
    copy(ctx, identity, c);
    fill(ctx, c.block(1, 0, n - 1, 1), value);
    Matrix<T> x = ctx.identity<T>(n);
    trsm(ctx, Side::left, Triangle::lower, T(1), c, x);
    EXPECT_EQ(x.to_host()(n - 1, 0), -value);
  }

  static void expect_full_precision() {
    expect_full_precision<float>(0x1p-12);
    expect_full_precision<std::complex<float>>(0x1p-12);
    expect_full_precision<double>(0x1p-40);
    expect_full_precision<std::complex<double>>(0x1p-40);
  }
};
using NumbersDeathTest = Numbers;

INSTANTIATE_TEST_SUITE_P(, Numbers, testing::Values("cuda", "cuda-kernels"), backend_name);
INSTANTIATE_TEST_SUITE_P(, NumbersDeathTest, testing::Values("cuda"));

/// The matrix times each of the factors.
template <class T>
std::vector<HostMatrix<T>> multiples(const Host& a, const std::vector<T>& factors) {
  std::vector<HostMatrix<T>> items;
  for (const T factor : factors) {
    HostMatrix<T>& item = items.emplace_back(a.rows(), a.cols());
    std::transform(a.data(), a.data() + a.rows() * a.cols(), item.data(),
                   [&](double x) { return factor * static_cast<Real<T>>(x); });
  }
  return items;
}

/// Subnormal, ordinary, barely normal, and an eighth of the first power of two that overflows.
template <class T>
std::vector<T> extreme_factors() {
  using Limits = std::numeric_limits<Real<T>>;
  const Real<T> huge = std::ldexp(Real<T>(1), Limits::max_exponent - 3);
  std::vector<T> factors{Limits::min() / 256, 1, Limits::min(), Limits::min() * 4, huge};
  if constexpr (ComplexElement<T>) {
    for (const Real<T> part : {Limits::min() / 256, huge}) factors.push_back({part, part});
  }
  return factors;
}

template <class T>
void expect_all_near(const std::vector<HostMatrix<T>>& items, const Host& wanted) {
  for (const HostMatrix<T>& item : items) {
    for (Index i = 0; i < wanted.rows() * wanted.cols(); ++i) {
      EXPECT_LE(std::abs(std::complex<double>(item.data()[i]) - wanted.data()[i]),
                8 * std::numeric_limits<Real<T>>::epsilon())
          << "element " << i << " of item " << &item - items.data();
    }
  }
}

TEST_P(Numbers, PivotsOfAnySizeSolveAloneAndInBatches) {
  Context ctx = started();
  in_all_types([&]<class T>(Type<T>) {
    const std::vector<T> factors = extreme_factors<T>();
    const Host x{{0.5}, {1}};
    for (const auto& [a, b] : {std::pair{Host{{4, 1}, {2, 3}}, Host{{3}, {4}}},
                               std::pair{Host{{0, 1}, {1, 0}}, Host{{1}, {0.5}}}}) {
      for (const bool alone : {false, true}) {
        Batch<T> matrices = ctx.upload(multiples(a, factors));
        Batch<T> sides = ctx.upload(multiples(b, factors));
        auto pivots = ctx.zeros<std::int32_t>(std::vector(factors.size(), Shape{2, 1}));
        Status status;
        if (!alone) gesv(ctx, matrices, pivots, sides, status);
        for (Index i = 0; alone && i < matrices.size() && status.ok(); ++i) {
          gesv(ctx, matrices[i], pivots[i], sides[i], status);
        }
        EXPECT_TRUE(status.ok());
        expect_all_near(sides.to_host(), x);
      }
    }
    const Batch<T> upper = ctx.upload(multiples(Host{{4, 1}, {0, 3}}, factors));
    Batch<T> column = ctx.upload(multiples(Host{{3}, {3}}, factors));
    Batch<T> row = ctx.upload(multiples(Host{{1, 1.75}}, factors));
    trsm(ctx, Side::left, Triangle::upper, T(1), upper, column);
    trsm(ctx, Side::right, Triangle::upper, ctx.upload(HostMatrix<T>{{T(2)}}), upper, row);
    expect_all_near(column.to_host(), x);
    expect_all_near(row.to_host(), x);
  });
}

TEST_P(Numbers, ASubnormalPivotGivesItsDeterminant) {
  Context ctx = started();
  // The second has it in a column of ordinary size.
  for (const Host& a :
       {Host{{1e-310, 0}, {0, 1}}, Host{{1, 1, 0}, {0, 1e-310, 0}, {0, 1e-310, 1}}}) {
    Matrix<double> factor = ctx.upload(a);
    Matrix<std::int32_t> pivots = ctx.zeros<std::int32_t>(a.rows(), 1);
    Host sign(1, 1);
    Host logarithm(1, 1);
    Status status;
    getrf(ctx, factor, pivots, status);
    slogdet(ctx, factor, pivots, sign, logarithm, status);
    EXPECT_EQ(sign(0, 0), 1);
    EXPECT_DOUBLE_EQ(logarithm(0, 0), std::log(1e-310));
  }
}

TEST_P(Numbers, ManyRightHandSidesAreSolvedInSlices) {
  Context ctx({.backend = GetParam(), .strict = true, .memory_limit = 16 << 20});
  const Matrix<double> a = ctx.upload(scaled_identity(100, 0x1p-1040));
  for (const Side side : {Side::left, Side::right}) {
    const auto [rows, cols] = side == Side::left ? Shape{100, 3000} : Shape{3000, 100};
    Matrix<double> b = ctx.upload(Host(rows, cols, 0x1p-1039));
    trsm(ctx, side, Triangle::lower, 3.0, a, b);
    EXPECT_EQ(b.to_host(), Host(rows, cols, 6));
  }
}

/// The sizes on R's diagonal, in a batch and alone.
template <class T>
void expect_r(Context& ctx, const HostMatrix<T>& a, const std::vector<double>& wanted) {
  Batch<T> items = ctx.upload(std::vector(4, a));
  Batch<T> taus = ctx.zeros<T>(std::vector(4, Shape{a.cols(), 1}));
  Matrix<T> alone = ctx.upload(a);
  Status status;
  geqrf(ctx, items, taus, status);
  EXPECT_TRUE(status.ok());
  geqrf(ctx, alone, taus[0], status);
  EXPECT_TRUE(status.ok());
  for (const HostMatrix<T>& r : {items.to_host().back(), alone.to_host()}) {
    for (Index j = 0; j < a.cols(); ++j) {
      EXPECT_NEAR(std::abs(r(j, j)) / wanted.at(j), 1,
                  30 * std::numeric_limits<Real<T>>::epsilon());
    }
  }
}

TEST_P(Numbers, QrKeepsColumnsAndRowsOfVeryDifferentSizes) {
  Context ctx = started();
  in_all_types([&]<class T>(Type<T>) {
    using R = Real<T>;
    const R huge = std::numeric_limits<R>::max() * R(0.9);
    const R tiny = std::numeric_limits<R>::min();
    const auto light = static_cast<R>(is_single(dtype_of<T>) ? 1e-28 : 1e-280);
    for (const Index rows : {3, 100, 2100}) {
      SCOPED_TRACE(rows);
      HostMatrix<T> a(rows, 2);
      a(0, 0) = huge;
      a(1, 0) = huge / 10;
      a(2, 1) = tiny;
      expect_r(ctx, a, {huge * std::sqrt(1.01), tiny});
      // The tall QR of one matrix is accurate by columns, not by rows.
      if (rows > 512) continue;
      a(0, 0) = a(0, 1) = 1;
      a(1, 0) = a(2, 0) = light;
      a(1, 1) = 2 * light;
      a(2, 1) = 3 * light;
      expect_r(ctx, a, {1, light * std::sqrt(5.0)});
    }
  });
}

TEST_P(Numbers, ADeepRankUpdateWritesItsTriangleAlone) {
  using Complex = std::complex<double>;
  constexpr Index depth = 1 << 16;
  Context ctx = started();
  Matrix<Complex> a = ctx.zeros<Complex>(depth, 2);
  fill(ctx, a.col(0), Complex(0, 1));
  fill(ctx, a.col(1), Complex(2, 0));
  const HostMatrix<Complex> before{{Complex(1, 1), 7}, {Complex(0, 1), 3}};
  Matrix<Complex> c = ctx.upload(before);
  herk(ctx, Triangle::lower, 1.0 / depth, a.h(), 2.0, c);
  EXPECT_EQ(c.to_host(), (HostMatrix<Complex>{{3, 7}, {Complex(0, 4), 10}}));
  copy(ctx, before, c);
  syrk(ctx, Triangle::upper, Complex(0, 1.0 / depth), copy(ctx, a.t()), Complex(0), c);
  EXPECT_EQ(c.to_host(),
            (HostMatrix<Complex>{{Complex(0, -1), -2}, {Complex(0, 1), Complex(0, 4)}}));
}

TEST_P(Numbers, ALongStackOfTinyProductsIsMultipliedToItsEnd) {
  constexpr Index count = 40001;
  Context ctx = started();
  Context cpu("cpu");
  const Host a = random_matrix(Index{3} * 4, count);
  const Host b = random_matrix(4, 2);
  const auto products = [&](Context& on) {
    const Matrix<double> all = on.upload(a);
    const auto items = packed(all.data(), Sizes(count, 3), 4, Order::row_major, all.location());
    return on.download(matmul(on, items, b).flat());
  };
  expect_near(products(ctx), products(cpu));
}

TEST_P(Numbers, ASingleLongColumnIsNotCutShort) {
  constexpr Index longest = (Index{1} << 32U) + 16;
  Context ctx = started();
  if (free_bytes() < 10 * longest) GTEST_SKIP() << "it needs 43 GB";
  Matrix<float> all = ctx.zeros<float>(longest, 1);
  Matrix<float> one = ctx.zeros<float>(1, 1);
  Status status;
  const auto last_of = [&](const auto& x) {
    return ctx.download(x.block(x.rows() - 1, 0, 1, 1))(0, 0);
  };
  // The most that cuSOLVER is given, the most that cuBLAS is, and more than either.
  for (const Index rows : {(Index{1} << 29U) - 1, (Index{1} << 31U) - 1, longest}) {
    SCOPED_TRACE(rows);
    const auto column = all.block(0, 0, rows, 1);
    fill(ctx, column, 0.0F);
    fill(ctx, column.block(0, 0, 1, 1), 3.0F);
    fill(ctx, column.block(rows - 1, 0, 1, 1), 4.0F);
    gemm(ctx, 1.0F, column.t(), column, 0.0F, one);
    EXPECT_EQ(last_of(one), 25);
    syrk(ctx, Triangle::lower, 2.0F, column.t(), 0.0F, one);
    EXPECT_EQ(last_of(one), 50);
    Matrix<float> scaled = ctx.zeros<float>(rows, 1);
    gemm(ctx, 1.0F, column, one, 0.0F, scaled);
    EXPECT_EQ(last_of(scaled), 200);
    geqrf(ctx, column, one, status);
    EXPECT_FLOAT_EQ(last_of(column.block(0, 0, 1, 1)), -5);
    EXPECT_FLOAT_EQ(last_of(column), 0.5);
  }
  fill(ctx, all, 1.0F);
  geqrf(ctx, all, one, status);
  EXPECT_TRUE(status.ok());
  EXPECT_FLOAT_EQ(last_of(all.block(0, 0, 1, 1)), -65536);

  // A row whose two elements lie that far apart.
  fill(ctx, all.block(longest - 1, 0, 1, 1), 7.0F);
  const auto row = strided(all.data(), 1, 2, 1, longest - 1, Location::device);
  Matrix<float> sum = ctx.upload(HostMatrix<float>{{0}, {1}});
  gemm(ctx, 1.0F, row, sum, 0.0F, one);
  EXPECT_EQ(last_of(one), 7);
}

// There are more items than blocks, so a block's workspace holds what its last item left.
TEST_P(Numbers, LargeExponentialsAgreeWithTheCpuBesideFailedOnes) {
  in_all_types([]<class T>(Type<T>) {
    Context ctx = started();
    Context cpu("cpu");
    std::vector<HostMatrix<T>> items;
    for (Index i = 0; i < 1200; ++i) {
      const Index n = 1 + (i + 90) % 128;
      Matrix<T> a = normal<T>(cpu, n, n, i);
      scal(cpu, T(std::ldexp(Real<T>(1), static_cast<int>(i % 8) - 9)), a);
      items.push_back(a.to_host());
    }
    constexpr std::array<Index, 3> failed{30, 31, 32};
    items[failed[0]](70, 3) = std::numeric_limits<Real<T>>::quiet_NaN();
    items[failed[1]](3, 3) = 1e20F;
    items[failed[2]](5, 5) = 800;
    Status status;
    const auto found = expm(ctx, ctx.upload(items), &status).to_host();
    const std::vector<ItemStatus> codes = status.read();
    EXPECT_EQ(codes[failed[0]].failure, Failure::not_finite);
    EXPECT_EQ(codes[failed[1]].failure, Failure::ill_conditioned);
    EXPECT_EQ(codes[failed[2]].failure, Failure::not_finite);
    for (Index i = 0; i < std::ssize(items); ++i) {
      if (std::ranges::count(failed, i) > 0) continue;
      const Matrix<T> expected = expm(cpu, items[i]);
      ASSERT_LE(norm(cpu, subtract(cpu, found[i], expected)),
                200 * std::numeric_limits<Real<T>>::epsilon() * norm(cpu, expected))
          << i;
    }
  });
}

// cuBLAS may read these only once in a process, so each setting gets a process.
TEST_P(NumbersDeathTest, TheEnvironmentCannotAskForTf32) {
  const Variable tf32("NVIDIA_TF32_OVERRIDE", "1");
  EXPECT_EXIT((expect_full_precision(), conclude()), testing::ExitedWithCode(0), "");
}

TEST_P(NumbersDeathTest, TheEnvironmentCannotAskForAShortMantissa) {
  const Variable emulate("CUBLAS_EMULATE_DOUBLE_PRECISION", "1");
  const Variable always("CUBLAS_EMULATION_STRATEGY", "eager");
  const Variable bits("CUBLAS_FIXEDPOINT_EMULATION_MANTISSA_BIT_COUNT", "15");
  EXPECT_EXIT((expect_full_precision(), conclude()), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace plinalg::test
