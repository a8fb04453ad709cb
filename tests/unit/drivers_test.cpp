// What the composed solvers promise beyond small residuals: digits, ranks and errors.
#include "fixtures.hpp"

namespace plinalg::test {
namespace {

PLINALG_ON_EACH_BACKEND(Drivers);

/// One of NIST's linear regression sets: certified coefficients B0 and up, then y and x from line
/// 61. With one x, the model is a polynomial.
struct Regression {
  explicit Regression(const std::string& name) {
    std::ifstream file(shared_data("nist/" + name + ".dat"));
    std::vector<int> terms;
    std::vector<std::vector<double>> rows;
    std::string line;
    for (int number = 1; std::getline(file, line); ++number) {
      std::istringstream fields(line);
      char letter = 0;
      int term = 0;
      double value = 0;
      if (number > 60) {
        std::vector<double> row(std::istream_iterator<double>(fields), {});
        if (!row.empty()) rows.push_back(row);
      } else if (fields >> letter >> term >> value && letter == 'B') {
        terms.push_back(term);
        certified.push_back(value);
      }
    }
    a = Host(std::ssize(rows), std::ssize(terms));
    y = Host(a.rows(), 1);
    for (Index i = 0; i < a.rows(); ++i) {
      y(i, 0) = rows[i][0];
      for (Index j = 0; j < a.cols(); ++j) {
        const bool power = rows[i].size() == 2 || terms[j] == 0;
        a(i, j) = power ? std::pow(rows[i][1], terms[j]) : rows[i][terms[j]];
      }
    }
  }

  Host a, y;
  std::vector<double> certified;
};

TEST_P(Drivers, LstsqMatchesCertifiedCoefficients) {
  PLINALG_REQUIRE_SHARED_DATA();
  const std::pair<const char*, double> sets[] = {
      {"Filip", 6}, {"Longley", 10}, {"Norris", 11}, {"NoInt1", 14}, {"NoInt2", 14}};
  for (const auto& [name, least_digits] : sets) {
    const Regression set(name);
    ASSERT_THAT(set.certified, testing::Not(IsEmpty()));
    const auto fit = lstsq(ctx, set.a, set.y);
    EXPECT_EQ(fit.rank, set.a.cols()) << name;
    const Host x = fit.x.to_host();
    double digits = 16;
    for (Index j = 0; j < x.rows(); ++j) {
      digits = std::min(digits, -std::log10(std::abs(x(j, 0) / set.certified[j] - 1)));
    }
    RecordProperty(name, std::to_string(digits));
    EXPECT_GE(digits, least_digits) << name;
  }
}

TEST_P(Drivers, LstsqDoesNotTakeUnitsForLostRank) {
  const auto fit = lstsq(ctx, Host{{1e150, 0}, {0, 1e-12}, {0, 0}}, Host{{1e150}, {2e-12}, {7}});
  EXPECT_EQ(fit.rank, 2);
  expect_near(fit.x.to_host(), {{1}, {2}});
  const auto tiny =
      lstsq(ctx, Host{{1e150, 0}, {0, 1e-150}, {0, 0}}, Host{{1e150}, {2e-150}, {7}}, 0.0);
  EXPECT_EQ(tiny.rank, 2);
  expect_near(tiny.x.to_host(), {{1}, {2}});
}

TEST_P(Drivers, LstsqMinimisesTheNormOfTheUnscaledSolution) {
  const auto deficient =
      lstsq(ctx, Host{{1, 100}, {2, 200}, {3, 300}}, Host{{10001}, {20002}, {30003}});
  EXPECT_EQ(deficient.rank, 1);
  expect_near(deficient.x.to_host(), {{1}, {100}}, 1e-11);
  expect_near(lstsq(ctx, Host{{3, 4}}, Host{{25}}).x.to_host(), {{3}, {4}});
  const auto zero = lstsq(ctx, Host(3, 2), Host(3, 1, 1));
  EXPECT_EQ(zero.rank, 0);
  EXPECT_EQ(zero.x.to_host(), Host(2, 1));
}

TEST_P(Drivers, LstsqKeepsATinyColumnApartFromADependencyAmongOthers) {
  for (const double unit : {1e-9, 1e-20, 1e-200, 1e200}) {
    // All is scaled up where the column might otherwise be taken for rounding errors.
    const double lift = std::max(1.0, 1e-9 / unit);
    Host a = random_matrix(20, 3);
    Host b(20, 1);
    for (Index i = 0; i < 20; ++i) {
      for (Index j = 0; j < 3; ++j) a(i, j) *= lift;
      a(i, 1) = 3 * a(i, 0);
      b(i, 0) = 10 * a(i, 0) + a(i, 2);
      a(i, 2) *= unit;
    }
    const auto fit = lstsq(ctx, a, b);
    EXPECT_EQ(fit.rank, 2);
    Host x = fit.x.to_host();
    x(2, 0) *= unit;
    SCOPED_TRACE(unit);
    expect_near(x, {{1}, {3}, {1}});
  }
}

TEST_P(Drivers, LstsqKeepsAHugeColumnApartFromADependencyAmongTinyOnes) {
  const auto fit =
      lstsq(ctx, Host{{1e-12, 3e-12, 0}, {0, 0, 1e300}, {0, 0, 0}}, Host{{0}, {5e300}, {0}});
  EXPECT_EQ(fit.rank, 2);
  EXPECT_NEAR(fit.x.to_host()(2, 0), 5, 1e-13);
}

TEST_P(Drivers, LstsqGivesZeroForAColumnOfZeros) {
  for (const Index rows : {3, 9}) {
    for (const Index empty : {0, 1, 3}) {
      for (const double unit : {1e-300, 1e3, 1e300}) {
        SCOPED_TRACE(testing::Message() << rows << " rows, column " << empty << ", unit " << unit);
        Host a = random_matrix(rows, 4);
        for (Index i = 0; i < rows; ++i) a(i, empty) = 0;
        const auto fit = lstsq(ctx, a, matmul(ctx, a, Host(4, 1, unit)));
        EXPECT_EQ(fit.rank, 3);
        const Host x = fit.x.to_host();
        for (Index j = 0; j < 4; ++j) EXPECT_NEAR(x(j, 0) / unit, j != empty, 1e-12);
      }
    }
  }
}

// From a side of 192 the GPU tries a routine that gives up on some of these and perturbs others.
TEST_P(Drivers, FindTheRankOfLargeSingularMatrices) {
  constexpr Index n = 200;
  Host nilpotent(n, n);
  Host repeats = random_matrix(n, n);
  for (Index i = 0; i + 1 < n; ++i) nilpotent(i, i + 1) = 1;
  for (Index i = 0; i < n; ++i) repeats(i, n - 1) = repeats(i, 0);
  for (const Host* a : {&nilpotent, &repeats}) {
    EXPECT_EQ(lstsq(ctx, *a, Host(n, 1, 1)).rank, n - 1);
    const Host values = svd(ctx, *a).values.to_host();
    EXPECT_LT(values(n - 1, 0), 1e-14 * values(0, 0));
  }
}

TEST_P(Drivers, LstsqSolvesAWideSystemWithOneHugeColumn) {
  Host a = random_matrix(3, 5);
  for (Index i = 0; i < 3; ++i) a(i, 0) *= 1e200;
  const Host b = random_matrix(3, 1, 2);
  expect_near(matmul(ctx, a, lstsq(ctx, a, b).x).to_host(), b);
}

TEST_P(Drivers, LstsqKeepsTheRankOfALongFitInSinglePrecision) {
  constexpr Index rows = 1000000;
  HostMatrix<float> a(rows, 2, 1);
  HostMatrix<float> b(rows, 1);
  for (Index i = 0; i < rows; ++i) {
    a(i, 1) = 1 + static_cast<float>(i) / rows;
    b(i, 0) = 3 + 2 * a(i, 1);
  }
  const auto fit = lstsq(ctx, a, b);
  EXPECT_EQ(fit.rank, 2);
  expect_near(astype<double>(ctx, fit.x).to_host(), {{3}, {2}}, 0.01);
  fill(ctx, a.col(1), 1.7);
  EXPECT_EQ(lstsq(ctx, a, b).rank, 1);
}

TEST_P(Drivers, NeverSolveSilentlyWithTwoEqualColumns) {
  std::mt19937 generator(1);
  for (Index n = 3; n <= 60; ++n) {
    Host x(2 * n, n);
    std::generate_n(x.data(), 2 * n * n, [&] { return static_cast<double>(generator() % 7) - 3; });
    copy(ctx, x.col(static_cast<Index>(generator() % (n - 1))), x.col(n - 1));
    const Host a = matmul(ctx, x.t(), x).to_host();
    EXPECT_THROW(solve(ctx, a, Host(n, 1, 1)), NumericalError) << n;
    EXPECT_THROW(solve_spd(ctx, a, Host(n, 1, 1)), NumericalError) << n;
  }
}

TEST_P(Drivers, ThrowNamedFailuresForOneMatrix) {
  const auto failure = [](const char* words) {
    return ThrowsMessage<NumericalError>(HasSubstr(words));
  };
  const Host ones(2, 2, 1);
  const Host not_finite{{1, 0}, {0, std::nan("")}};
  EXPECT_THAT([&] { solve(ctx, ones, ones); },
              failure("solve: the matrix is singular at column 2"));
  EXPECT_THAT([&] { cholesky(ctx, ones); }, failure("not positive definite at column 2"));
  EXPECT_THAT([&] { eigh(ctx, ones, ones); }, failure("not positive definite at column 2"));
  EXPECT_THAT([&] { svdvals(ctx, not_finite); }, failure("not finite"));
  EXPECT_THAT([&] { lstsq(ctx, ones, not_finite); }, failure("not finite"));
  EXPECT_THAT([&] { det(ctx, not_finite); }, failure("not finite"));
  EXPECT_EQ(det(ctx, ones), 0);
}

/// Positive definite but for `column`, which is zero except for `pivot` on the diagonal.
template <class T>
HostMatrix<T> with_pivot(Index n, Index column, Real<T> pivot) {
  HostMatrix<T> a(n, n, 0.5);
  for (Index i = 0; i < n; ++i) a(i, i) = 2;
  for (Index i = 0; i < n; ++i) a(i, column - 1) = a(column - 1, i) = 0;
  a(column - 1, column - 1) = pivot;
  return a;
}

template <class T>
void expect_failure_at(Context& ctx, Index n, Index column) {
  SCOPED_TRACE(testing::Message() << name_of(dtype_of<T>) << " of side " << n << " at " << column);
  const auto every_item = [&](Failure failure) {
    return testing::Each(ItemStatus{failure, column});
  };
  for (const std::size_t count : {1, 8}) {
    const auto batch = [&](Real<T> pivot) {
      return ctx.upload(std::vector(count, with_pivot<T>(n, column, pivot)));
    };
    EXPECT_THAT(lu(ctx, batch(0)).status().read(), every_item(Failure::singular));
    for (const Triangle triangle : {Triangle::lower, Triangle::upper}) {
      for (const int pivot : {0, -1}) {
        Status status;
        potrf(ctx, batch(pivot), status, triangle);
        EXPECT_THAT(status.read(), every_item(Failure::not_positive_definite));
      }
    }
  }
}

TEST_P(Drivers, FindABadPivotOnEitherSideOfABlocksEdge) {
  for (const Index n : {32, 64, 129}) {
    for (Index column = 1; column <= n; ++column) {
      if (column % 16 > 1) continue;
      expect_failure_at<float>(ctx, n, column);
      expect_failure_at<double>(ctx, n, column);
      expect_failure_at<std::complex<float>>(ctx, n, column);
      expect_failure_at<std::complex<double>>(ctx, n, column);
    }
  }
}

TEST_P(Drivers, ReportAnOverflowInPlaceOfAWrongAnswer) {
  const auto overflow = ThrowsMessage<NumericalError>(HasSubstr("overflowed"));
  const Host huge(4, 4, 1e308);
  EXPECT_THAT([&] { pinv(ctx, huge); }, overflow);
  EXPECT_THAT([&] { svd(ctx, huge); }, overflow);
  EXPECT_THAT([&] { eigh(ctx, huge); }, overflow);
  EXPECT_THAT([&] { eig(ctx, huge); }, overflow);
  EXPECT_THAT([&] { qr(ctx, huge); }, overflow);
  EXPECT_THAT([&] { lu(ctx, Host{{1e308, 1e308}, {-1e308, 1e308}}); }, overflow);
}

TEST_P(Drivers, GiveNanForASingularItemSolvedByQr) {
  const Batch<double> a = ctx.upload(std::vector<Host>{{{1, 1}, {0, 0}}, scaled_identity(2, 4)});
  const std::vector<Host> x = qr(ctx, a).solve(Host(2, 1, 1)).to_host();
  EXPECT_THAT(entries(x[0]), testing::Each(testing::IsNan()));
  EXPECT_EQ(x[1], Host(2, 1, 0.25));
}

TEST_P(Drivers, WorkInPlaceUnderLapacksNames) {
  Status status;
  Host tall{{1, 0}, {0, 2}, {0, 0}};
  Host column(2, 1);
  Host b{{3}, {4}, {5}};
  gels(ctx, tall, column, b, status);
  expect_near(ctx.download(b.block(0, 0, 2, 1)), {{3}, {2}});

  Host a{{8, 0}, {0, 2}};
  sygvd(ctx, a, scaled_identity(2, 2), column, status);
  expect_near(column, {{1}, {4}});

  HostMatrix<std::complex<double>> values(2, 1);
  geev(ctx, Host{{0, 1}, {-1, 0}}, values, status);
  EXPECT_NEAR(values(0, 0).imag(), -1, 1e-14);
  EXPECT_NEAR(values(1, 0).imag(), 1, 1e-14);
}

TEST_P(Drivers, KeepAFailedItemFromTheOthers) {
  const Batch<double> a =
      ctx.upload(std::vector<Host>{{{1, 0, 0}, {0, 1, 0}, {0, 0, 0}}, scaled_identity(2, 4)});
  Status status;
  const std::vector<Host> inverses = inverse(ctx, a, &status).to_host();
  EXPECT_THAT(status.read(), ElementsAre(ItemStatus{Failure::singular, 3}, ItemStatus{}));
  EXPECT_THAT(entries(inverses[0]), testing::Each(testing::IsNan()));
  EXPECT_EQ(inverses[1], scaled_identity(2, 0.25));
}

TEST_P(Drivers, AgreeOnDeterminantsAndConditionWhateverTheFactorization) {
  const Host a{{4, 2}, {2, 3}};
  const auto check = [](const auto& factors) {
    EXPECT_NEAR(factors.det(), 8, 1e-14);
    EXPECT_NEAR(factors.logdet(), std::log(8.0), 1e-14);
    expect_near(factors.inverse().to_host(), {{0.375, -0.25}, {-0.25, 0.5}});
  };
  check(cholesky(ctx, a));
  check(lu(ctx, a));
  check(qr(ctx, a));
  EXPECT_NEAR(lu(ctx, a).rcond(), 1 / 4.5, 1e-14);
  EXPECT_NEAR(cholesky(ctx, a).rcond(), 1 / 4.5, 1e-14);
  EXPECT_NEAR(det(ctx, Host{{0, 1e300, 0}, {1e300, 0, 0}, {0, 0, 1e-300}}) / 1e300, -1, 1e-14);
}

TEST_P(Drivers, RefuseAFactorizationThatWasMovedFrom) {
  auto factors = std::make_unique<Qr<Matrix<double>>>(qr(ctx, Host{{2}}));
  EXPECT_EQ(Qr<Matrix<double>>(std::move(*factors)).det(), 2);
  const auto refusal = ThrowsMessage<ArgumentError>(HasSubstr("moved from"));
  Host c{{1}};
  EXPECT_THAT([&] { return factors->r(); }, refusal);
  EXPECT_THAT([&] { return factors->solve(c); }, refusal);
  EXPECT_THAT([&] { factors->apply_q(Side::left, Apply::plain, c); }, refusal);
}

}  // namespace
}  // namespace plinalg::test
