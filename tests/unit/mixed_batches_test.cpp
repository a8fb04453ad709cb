// Quick tests pass most items of a batch, and the rest are settled with care. Each must come out as
// it would alone on the CPU.
#include "fixtures.hpp"

namespace plinalg::test {
namespace {

PLINALG_ON_EACH_BACKEND(MixedBatches);

using testing::ElementsAre;

enum class Kind { sound, tiny, graded_rows, graded_columns, growing, singular, zero_column, nan };

Host matrix_of(Kind kind, Index rows, Index cols) {
  Host a = random_matrix(rows, cols, rows + 100 * static_cast<unsigned>(kind));
  for (Index j = 0; j < cols; ++j) {
    a(j, j) += static_cast<double>(rows);
    for (Index i = 0; i < rows; ++i) {
      if (kind == Kind::tiny) a(i, j) *= 1e-305;
      if (kind == Kind::graded_rows && i % 2 == 0) a(i, j) *= 1e40;
      if (kind == Kind::graded_columns && j % 2 == 0) a(i, j) *= 1e40;
      if (kind == Kind::growing) a(i, j) = i == j || j == cols - 1 ? 1 : i > j ? -1 : 0;
      if (kind == Kind::singular && j == cols - 1) a(i, j) = a(i, 0) * (1 + 0x1p-52 * (i % 2));
      if (kind == Kind::zero_column && j == 1) a(i, j) = 0;
    }
  }
  if (kind == Kind::nan) a(rows - 1, 0) = NAN;
  return a;
}

struct Systems {
  Systems(std::initializer_list<Index> sides, Index extra_rows = 0) {
    for (const Index n : sides) {
      for (int kind = 0; kind <= static_cast<int>(Kind::nan); ++kind) {
        if (extra_rows > 0 && static_cast<Kind>(kind) == Kind::graded_rows) continue;
        a.push_back(matrix_of(static_cast<Kind>(kind), n + extra_rows, n));
        b.push_back(random_matrix(n + extra_rows, 2));
      }
    }
  }

  std::vector<Host> a, b;
};

/// `alone(cpu, i)` gives item i's result, or throws.
void expect_as_alone(const Batch<double>& batch, const Status& status,
                     const std::function<Matrix<double>(Context&, std::size_t)>& alone) {
  Context cpu("cpu");
  const std::vector<Host> found = batch.to_host();
  const std::vector<ItemStatus> codes = status.read();
  for (std::size_t i = 0; i < found.size(); ++i) {
    SCOPED_TRACE(i);
    try {
      const Host expected = alone(cpu, i).to_host();
      ASSERT_TRUE(codes[i].ok()) << codes[i].message();
      for (Index row = 0; row < expected.rows(); ++row) {
        EXPECT_LE(norm(cpu, subtract(cpu, found[i].row(row), expected.row(row))),
                  1e-9 * norm(cpu, expected.row(row)));
      }
    } catch (const NumericalError& error) {
      EXPECT_EQ(codes[i].failure, error.status().failure);
      EXPECT_THAT(entries(found[i]), testing::Each(testing::IsNan()));
    }
  }
}

TEST_P(MixedBatches, OfSquareSystems) {
  for (const Systems& systems : {Systems{2, 4}, Systems{3, 7, 12, 30}, Systems{5, 60}}) {
    const Batch<double> a = ctx.upload(systems.a);
    const Batch<double> b = ctx.upload(systems.b);
    const auto solved = [&](Context& cpu, std::size_t i) {
      return solve(cpu, systems.a[i], systems.b[i]);
    };
    Status status;
    expect_as_alone(solve(ctx, a, b, &status), status, solved);
    expect_as_alone(lu(ctx, a).solve(b, &status), status, solved);
    expect_as_alone(qr(ctx, a).solve(b, &status), status, [&](Context& cpu, std::size_t i) {
      return qr(cpu, systems.a[i]).solve(systems.b[i]);
    });
    expect_as_alone(
        lu(ctx, a).solve(b, Apply::transpose, NearSingular::fail, &status), status,
        [&](Context& cpu, std::size_t i) { return solve(cpu, systems.a[i].t(), systems.b[i]); });
    expect_as_alone(inv(ctx, a, &status), status,
                    [&](Context& cpu, std::size_t i) { return inv(cpu, systems.a[i]); });
  }
}

TEST_P(MixedBatches, OfKeptFactors) {
  for (const Systems& systems : {Systems{2, 4}, Systems{3, 7, 12, 30}, Systems{5, 60}}) {
    const auto kept = lu(ctx, ctx.upload(systems.a));
    const std::vector<ItemStatus> codes = kept.status().read();
    const std::vector<Host> swapped = matmul(ctx, kept.p(), ctx.upload(systems.a)).to_host();
    const std::vector<Host> products = matmul(ctx, kept.l(), kept.u()).to_host();
    Context cpu("cpu");
    for (std::size_t i = 0; i < codes.size(); ++i) {
      SCOPED_TRACE(i);
      const auto kind = static_cast<Kind>(i % (static_cast<int>(Kind::nan) + 1));
      EXPECT_EQ(codes[i].failure == Failure::not_finite, kind == Kind::nan);
      if (kind == Kind::zero_column) {
        EXPECT_EQ(codes[i].column, 2);
      }
      if (kind == Kind::nan || kind == Kind::growing) continue;
      expect_near(products[i], swapped[i], 1e-13 * norm(cpu, swapped[i]));
    }
  }
}

TEST_P(MixedBatches, OfDeterminants) {
  Context cpu("cpu");
  for (const Systems& systems : {Systems{2, 4}, Systems{3, 7, 12, 30}, Systems{5, 60}}) {
    const Batch<double> a = ctx.upload(systems.a);
    for (const auto& found : {slogdet(ctx, a), lu(ctx, a).slogdet(), qr(ctx, a).slogdet()}) {
      for (std::size_t i = 0; i < systems.a.size(); ++i) {
        const auto kind = static_cast<Kind>(i % (static_cast<int>(Kind::nan) + 1));
        EXPECT_EQ(std::isnan(found.log_abs[i]), kind == Kind::nan);
        if (kind == Kind::nan || kind == Kind::singular) continue;
        const auto expected = slogdet(cpu, systems.a[i]);
        EXPECT_DOUBLE_EQ(found.sign[i], expected.sign) << i;
        EXPECT_THAT(found.log_abs[i], testing::DoubleNear(expected.log_abs, 1e-9)) << i;
      }
    }
  }
}

TEST_P(MixedBatches, OfLeastSquares) {
  for (const Systems& systems : {Systems({2, 4}, 3), Systems({3, 8}, 17), Systems({2, 12}, 5),
                                 Systems({9, 21}, 40), Systems({4, 30}, 3)}) {
    const auto found = lstsq(ctx, ctx.upload(systems.a), ctx.upload(systems.b));
    expect_as_alone(found.x, found.status, [&](Context& cpu, std::size_t i) {
      auto expected = lstsq(cpu, systems.a[i], systems.b[i]);
      EXPECT_EQ(found.rank[i], expected.rank);
      return std::move(expected.x);
    });
  }
}

TEST_P(MixedBatches, GiveNoRankToAnItemThatIsNotFinite) {
  std::vector<Host> a(8, random_matrix(6, 2));
  a[3](5, 1) = INFINITY;
  const auto found = lstsq(ctx, ctx.upload(a), random_matrix(6, 1));
  EXPECT_EQ(found.status.read()[3].failure, Failure::not_finite);
  EXPECT_THAT(found.rank, ElementsAre(2, 2, 2, 0, 2, 2, 2, 2));
}

TEST_P(MixedBatches, ShowOneFailureAmongThousands) {
  constexpr Index count = 5000;
  for (const double last : {1.0, -1.0, double{NAN}}) {
    Host numbers(count, 1, 1);
    numbers(count - 1, 0) = last;
    EXPECT_EQ(cholesky(ctx, ctx.upload(numbers).split_rows({count, 1})).status().ok(), last == 1);
  }
}

TEST_P(MixedBatches, OfTallFactors) {
  const Systems systems({2, 12, 70}, 9);
  Status status;
  expect_as_alone(
      qr(ctx, ctx.upload(systems.a)).solve(ctx.upload(systems.b), &status), status,
      [&](Context& cpu, std::size_t i) { return qr(cpu, systems.a[i]).solve(systems.b[i]); });
}

TEST_P(MixedBatches, OfEveryShapeAndRank) {
  Context cpu("cpu");
  for (const std::vector<Shape>& shapes : {std::vector<Shape>{{7, 3}, {3, 7}, {1, 4}, {8, 8}},
                                           {{40, 33}, {300, 5}},
                                           {{9, 35}, {20, 12}}}) {
    std::vector<Host> a;
    std::vector<Host> b;
    for (const auto [m, n] : shapes) {
      for (const Index rank : {Index{1}, (std::min(m, n) + 1) / 2, std::min(m, n)}) {
        Host& item = a.emplace_back(
            matmul(cpu, random_matrix(m, rank, 1), random_matrix(rank, n, 2)).to_host());
        scal(cpu, 1000.0, item.col(1));
        b.push_back(random_matrix(m, 5, 3));
      }
    }
    for (const std::optional<double> rcond : {std::optional<double>(), {1e-11}, {0.02}}) {
      const auto found = lstsq(ctx, ctx.upload(a), ctx.upload(b), rcond);
      expect_as_alone(found.x, found.status, [&](Context& alone, std::size_t i) {
        auto expected = lstsq(alone, a[i], b[i], rcond);
        EXPECT_EQ(found.rank[i], expected.rank);
        return std::move(expected.x);
      });
    }
  }
}

TEST_P(MixedBatches, OfConditionNumbers) {
  Context cpu("cpu");
  const Systems systems{3, 12, 40};
  const std::vector<double> found = lu(ctx, ctx.upload(systems.a)).rcond();
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (!all_finite(cpu, systems.a[i])) {
      EXPECT_THAT(found[i], testing::IsNan());
    } else {
      const double expected = lu(cpu, systems.a[i]).rcond();
      EXPECT_NEAR(found[i], expected, 1e-6 * expected + 1e-15) << i;
    }
  }
}

TEST_P(MixedBatches, OfDefiniteSystems) {
  for (const Index most : {8, 30, 50}) {
    std::vector<Host> a;
    std::vector<Host> b;
    // Ones, but for a diagonal that is larger by `gap`.
    for (const Index n : {Index{3}, most}) {
      for (const double gap : {100.0, 1e-3, 0x1p-51, -0.5}) {
        for (const double scale : {1.0, 0x1p300}) {
          Host& item = a.emplace_back(n, n, 1);
          for (Index i = 0; i < n; ++i) item(i, i) += gap;
          for (Index i = 0; i < n; ++i) {
            item(0, i) *= scale;
            item(i, 0) *= scale;
          }
          b.push_back(random_matrix(n, 2));
        }
      }
    }
    Status status;
    expect_as_alone(cholesky(ctx, ctx.upload(a)).solve(ctx.upload(b), &status), status,
                    [&](Context& cpu, std::size_t i) { return cholesky(cpu, a[i]).solve(b[i]); });
  }
}

TEST_P(MixedBatches, GiveNumbersThatStayWhereTheyAre) {
  const Batch<double> a = ctx.upload(std::vector<Host>{{{4}}, {{2, 1}, {1, 2}}});
  const auto expect_column = [&](const Matrix<double>& column, double first, double second) {
    EXPECT_EQ(column.location(), ctx.location());
    expect_near(column.to_host(), Host{{first}, {second}});
  };
  expect_column(norm(ctx, a, resident, Norm::one), 4, 3);
  expect_column(trace(ctx, a, resident), 4, 4);
  expect_column(dot(ctx, diagonal(ctx, a), diagonal(ctx, a), resident), 16, 8);
  expect_column(det(ctx, a, resident), 4, 3);
  expect_column(slogdet(ctx, a, resident).sign, 1, 1);
  expect_column(lu(ctx, a).det(resident), 4, 3);
  expect_column(lu(ctx, a).rcond(resident), 1, 1.0 / 3);
  expect_column(lu(ctx, a).logdet(resident), std::log(4), std::log(3));
  expect_column(cholesky(ctx, a).slogdet(resident).log_abs, std::log(4), std::log(3));
  EXPECT_THAT(lstsq(ctx, a, a, {}).rank, ElementsAre(1, 2));
  EXPECT_THAT(lstsq(ctx, a, a, resident).rank.to_host(), ElementsAre(1, 2));
}

TEST_P(MixedBatches, AreSettledOnTheGpuByOurKernels) {
  if (ctx.backend() != "cuda-kernels") GTEST_SKIP() << "other backends leave that to the host";
  const Systems systems{3, 12, 40};
  const Batch<double> a = ctx.upload(systems.a);
  const Batch<double> x = solve(ctx, a, ctx.upload(systems.b));
  const auto factors = cholesky(ctx, matmul(ctx, a, a.t()));
  const Matrix<double> sizes = norm(ctx, factors.solve(matmul(ctx, inv(ctx, a), x)), resident);
  EXPECT_EQ(factors.logdet(resident).rows(), sizes.rows());
  const auto use = [&](const auto& kept) {
    EXPECT_EQ(kept.solve(x).size(), a.size());
    EXPECT_EQ(kept.det(resident).rows(), kept.rcond(resident).rows());
  };
  use(factors);
  use(lu(ctx, a));
  use(qr(ctx, a));
  lstsq(ctx, a, x, resident);
  lstsq(ctx, x.t(), matmul(ctx, x.t(), x), resident, 1e-6);
  astype<float>(ctx, pinv(ctx, a));
  eigh(ctx, a, a, Triangle::lower);
  EXPECT_EQ(ctx.usage().bytes_to_host, 0);
}

}  // namespace
}  // namespace plinalg::test
