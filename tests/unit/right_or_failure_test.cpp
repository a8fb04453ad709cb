// A value function's result is right, or it is a failure.
#include <numbers>

#include "fixtures.hpp"

namespace plinalg::test {
namespace {

PLINALG_ON_EACH_BACKEND(RightOrFailure);

using testing::Each;
using testing::IsNan;

constexpr ItemStatus near_singular{Failure::singular};

Host tenths() { return {{.1, .2, .3}, {.4, .5, .6}, {.7, .8, .9}}; }

/// Unscaled elimination spreads the first row's rounding errors, which make it look regular.
Host singular_with_a_large_row() { return {{112, 528, -432}, {-32, -10, 2}, {-104, -18, -6}}; }

auto fails_with(ItemStatus status) {
  return testing::Throws<NumericalError>(testing::Property(&NumericalError::status, status));
}

auto fails_as(Failure failure) {
  return testing::Throws<NumericalError>(
      testing::Property(&NumericalError::status, testing::Field(&ItemStatus::failure, failure)));
}

Host hilbert(Index n) {
  Host a(n, n);
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < n; ++i) a(i, j) = 1 / static_cast<double>(1 + i + j);
  }
  return a;
}

/// Well-conditioned, but elimination doubles its last column at every step.
Host wilkinson(Index n) {
  Host a = scaled_identity(n, 1);
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < i; ++j) a(i, j) = -1;
    a(i, n - 1) = 1;
  }
  return a;
}

/// Every way to solve a square system.
std::vector<Host> solutions(Context& ctx, const Host& a, const Host& b) {
  const auto with_neighbour = [&](const Host& x) {
    return ctx.upload(std::vector<Host>{scaled_identity(2, 1), x, scaled_identity(2, 1)});
  };
  const Host transposed = ctx.download(a.t());
  return {solve(ctx, a, b).to_host(),
          lu(ctx, a).solve(b).to_host(),
          lu(ctx, transposed).solve(b, Apply::transpose).to_host(),
          solve(ctx, with_neighbour(a), with_neighbour(b)).to_host()[1],
          lu(ctx, with_neighbour(a)).solve(with_neighbour(b)).to_host()[1],
          solve(ctx, a, ctx.upload(std::vector{b, b})).to_host()[1]};
}

void expect_relatively_near(const Host& found, const Host& expected, double tolerance) {
  ASSERT_EQ(found.shape(), expected.shape());
  for (Index i = 0; i < found.rows(); ++i) EXPECT_NEAR(found(i, 0) / expected(i, 0), 1, tolerance);
}

TEST_P(RightOrFailure, SingularToWorkingPrecisionFails) {
  for (const Host& a : {tenths(), hilbert(14), singular_with_a_large_row()}) {
    const Host b(a.rows(), 1, 1);
    const auto singular = fails_as(Failure::singular);
    EXPECT_THAT([&] { solve(ctx, a, b); }, singular);
    EXPECT_THAT([&] { inv(ctx, a); }, singular);
    EXPECT_THAT([&] { return lu(ctx, a).solve(b); }, singular);
    EXPECT_THAT([&] { return lu(ctx, a).inverse(); }, singular);
    EXPECT_THAT([&] { return qr(ctx, a).solve(b); }, singular);
  }
  const Host gram{{1, 1}, {1, 1 + 0x1p-52}};
  const Host b{{1}, {0}};
  EXPECT_THAT([&] { return cholesky(ctx, gram).solve(b); }, fails_with(near_singular));
  EXPECT_THAT([&] { return cholesky(ctx, gram).inverse(); }, fails_with(near_singular));
  EXPECT_THAT([&] { solve_spd(ctx, gram, b); }, fails_with(near_singular));
  EXPECT_THAT([&] { eigh(ctx, scaled_identity(2, 1), gram); }, fails_with(near_singular));
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_P(RightOrFailure, ANanOfEitherSignIsFoundInComplexData) {
  using Complex = HostMatrix<std::complex<double>>;
  for (const double sign : {1, -1}) {
    const Complex a{{1, 1}, {std::copysign(std::nan(""), sign), 1}};
    EXPECT_THAT(norm(ctx, a, Norm::max), IsNan());
    EXPECT_THAT(norm(ctx, a, Norm::one), IsNan());
  }
  const Complex tiny{{1e-200, 0}, {0, 1e-200}};
  const Complex huge{{1}, {1e200}};
  EXPECT_THAT([&] { solve(ctx, tiny, huge); }, fails_as(Failure::not_finite));
}

TEST_P(RightOrFailure, AnIllConditionedSystemWithDigitsLeftSolves) {
  const Host a = hilbert(10);
  const Host b = matmul(ctx, a, Host(10, 1, 1)).to_host();
  for (const Host& x : solutions(ctx, a, b)) expect_near(x, Host(10, 1, 1), 1e-2);
  expect_near(solve_spd(ctx, a, b).x.to_host(), Host(10, 1, 1), 1e-2);
  expect_near(qr(ctx, a).solve(b).to_host(), Host(10, 1, 1), 1e-2);
}

template <class T>
void expect_products_of_lower_rank_to_fail(Context& ctx) {
  std::mt19937 generator(1);
  std::uniform_real_distribution<Real<T>> uniform(-1, 1);
  const auto random = [&](Index rows, Index cols) {
    HostMatrix<T> x(rows, cols);
    std::generate_n(reinterpret_cast<Real<T>*>(x.data()),
                    rows * cols * (is_complex(dtype_of<T>) ? 2 : 1),
                    [&] { return uniform(generator); });
    return x;
  };
  std::vector<HostMatrix<T>> left;
  std::vector<HostMatrix<T>> right;
  for (Index i = 0; i < 300; ++i) {
    left.push_back(random(2 + i % 12, 1 + i % 12));
    right.push_back(random(1 + i % 12, 2 + i % 12));
  }
  const Batch<T> a = matmul(ctx, ctx.upload(left), ctx.upload(right));
  const auto all_fail = Each(testing::Field(&ItemStatus::failure, Failure::singular));
  Status status;
  inv(ctx, a, &status);
  EXPECT_THAT(status.read(), all_fail);
  (void)lu(ctx, a).inverse(&status);
  EXPECT_THAT(status.read(), all_fail);
  (void)qr(ctx, a).inverse(&status);
  EXPECT_THAT(status.read(), all_fail);
}

TEST_P(RightOrFailure, RandomSingularMatricesFailInEveryType) {
  expect_products_of_lower_rank_to_fail<float>(ctx);
  expect_products_of_lower_rank_to_fail<double>(ctx);
  expect_products_of_lower_rank_to_fail<std::complex<float>>(ctx);
  expect_products_of_lower_rank_to_fail<std::complex<double>>(ctx);
}

TEST_P(RightOrFailure, ANearlySingularItemFailsAlone) {
  const Batch<double> a =
      ctx.upload(std::vector<Host>{{{1, 1}, {1, 1 + 0x1p-52}}, {{4, 0}, {0, 4}}});
  const Host b{{1}, {2}};
  const auto check = [](const Batch<double>& x, const Status& status) {
    EXPECT_THAT(status.read(), ElementsAre(near_singular, ItemStatus{}));
    EXPECT_THAT(entries(x.to_host()[0]), Each(IsNan()));
    EXPECT_EQ(x.to_host()[1], (Host{{0.25}, {0.5}}));
  };
  Status status;
  check(solve(ctx, a, b, &status), status);
  const auto definite = solve_spd(ctx, a, b);
  check(definite.x, definite.status);
  const auto by_lu = lu(ctx, a);
  check(by_lu.solve(b), by_lu.status());
  const auto by_cholesky = cholesky(ctx, a);
  check(by_cholesky.solve(b), by_cholesky.status());
  EXPECT_TRUE(all_finite(ctx, by_cholesky.l())[0]);
}

TEST_P(RightOrFailure, ASoundBatchIsCheckedWhereItLies) {
  constexpr Index count = 500;
  const Batch<double> a = ctx.upload(std::vector(count, Host{{2, 1}, {1, 3}}));
  const Batch<double> b = ctx.upload(std::vector(count, Host{{3}, {4}}));
  const std::array solutions{solve(ctx, a, b), cholesky(ctx, a).solve(b),
                             matmul(ctx, inverse(ctx, a), b)};
  EXPECT_LT(ctx.usage().bytes_to_host, count);
  for (const Batch<double>& x : solutions) expect_near(ctx.download(x[count - 1]), {{1}, {1}});
}

TEST_P(RightOrFailure, TheLastOfManyItemsGetsItsCloserLook) {
  constexpr Index count = 17000;
  std::vector items(count, Host{{2, 1}, {1, 3}});
  const Host b{{3}, {4}};
  EXPECT_EQ(lstsq(ctx, ctx.upload(items), b).rank.back(), 2);
  expect_near(lu(ctx, ctx.upload(items)).solve(b).to_host().back(), {{1}, {1}});

  items.back() = {{.1, .3}, {.2, .6}};
  const Batch<double> a = ctx.upload(items);
  EXPECT_EQ(det(ctx, a).back(), 0);
  EXPECT_EQ(lstsq(ctx, a, b).rank.back(), 1);
  Status status;
  EXPECT_THAT(entries(lu(ctx, a).solve(b, &status).to_host().back()), Each(IsNan()));
  EXPECT_EQ(status.read().back().failure, Failure::singular);
  EXPECT_TRUE(status.read().front().ok());
}

TEST_P(RightOrFailure, QrDoesNotFitColumnsThatDifferByAFactor) {
  std::vector<Host> designs;
  std::vector<Host> targets;
  for (const Index rows : {3, 10, 100, 1000}) {
    Host& a = designs.emplace_back(rows, 2, 1);
    for (Index i = 0; i < rows; ++i) a(i, 1) = 0.1;
    targets.push_back(random_matrix(rows, 1));
    EXPECT_THAT([&] { return qr(ctx, a).solve(targets.back()); }, fails_as(Failure::singular));
  }
  const auto factors = qr(ctx, ctx.upload(designs));
  for (const Host& x : factors.solve(ctx.upload(targets)).to_host()) {
    EXPECT_THAT(entries(x), Each(IsNan()));
  }
  EXPECT_THAT(factors.status().read(),
              Each(testing::Field(&ItemStatus::failure, Failure::singular)));
}

TEST_P(RightOrFailure, InverseIterationCanOptOut) {
  const Host a{{1, 1}, {1, 1 + 0x1p-52}};
  const Host b{{1}, {0}};
  constexpr NearSingular allow = NearSingular::allow;
  for (const Host& x :
       {solve(ctx, a, b, allow).to_host(), lu(ctx, a).solve(b, allow).to_host(),
        cholesky(ctx, a).solve(b, allow).to_host(), solve_spd(ctx, a, b, {}, allow).x.to_host(),
        inv(ctx, a, allow).to_host()}) {
    EXPECT_GT(x(0, 0), 1e15);
    EXPECT_NEAR(x(1, 0) / x(0, 0), -1, 1e-14);
  }
  EXPECT_THAT([&] { solve(ctx, Host(2, 2, 1), b, allow); }, fails_with({Failure::singular, 2}));
}

TEST_P(RightOrFailure, BadlyScaledSystemsSolveInSilence) {
  const std::tuple<Host, Host, Host> systems[] = {
      {{{1e-20, 0}, {0, 1}}, {{2e-20}, {3}}, {{2}, {3}}},
      {{{1, 1e20}, {1, 1}}, {{1e20}, {2}}, {{1}, {1}}},
      {{{1, 1e20, 1e20}, {1, 1, 0}, {1, 0, 1}}, {{2e20}, {2}, {2}}, {{1}, {1}, {1}}},
      {{{1e20, 1, 0}, {1e20, 0, 1}, {0, 1, 1}}, {{3}, {4}, {5}}, {{1e-20}, {2}, {3}}},
      {{{4e-310, 1e-310}, {2e-310, 3e-310}}, {{6e-310}, {8e-310}}, {{1}, {2}}},
      {{{1e308, 0}, {1e308, 1e308}}, {{5e307}, {1.5e308}}, {{0.5}, {1}}}};
  for (const auto& [a, b, x] : systems) {
    SCOPED_TRACE(testing::PrintToString(entries(a)));
    for (const Host& found : solutions(ctx, a, b)) expect_relatively_near(found, x, 1e-12);
    expect_relatively_near(qr(ctx, a).solve(b).to_host(), x, 1e-12);
  }
  const auto& [a, b, x] = systems[0];
  expect_relatively_near(solve_spd(ctx, a, b).x.to_host(), x, 1e-15);
  expect_relatively_near(cholesky(ctx, a).solve(b).to_host(), x, 1e-15);
  EXPECT_NEAR(lu(ctx, Host{{1e308, 0}, {1e308, 1e308}}).rcond(), 0.25, 1e-3);
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_P(RightOrFailure, ASmallScaledUnknownIsNotLost) {
  for (const double large : {1e20, 1e100}) {
    const Host a{{1, 0, 0}, {1.5, 1, 0}, {1, 0, 1e-5 / large}};
    for (const Host& x : solutions(ctx, a, Host{{1}, {large}, {0}})) {
      expect_relatively_near(x, Host{{1}, {large}, {-1e5 * large}}, 1e-14);
    }
  }
}

TEST_P(RightOrFailure, ARightSideDoesNotUnderflowAsItIsScaled) {
  for (const double small : {1e-200, 1.0}) {
    const Host a{{1e200, small}, {1e200, 2 * small}};
    for (const Host& x : solutions(ctx, a, Host{{1e-200}, {2e-200}})) {
      EXPECT_NEAR(x(1, 0) / (1e-200 / small), 1, 1e-14);
    }
  }
  // The second unknown is too small for a double.
  const Host a{{1, 1e200}, {2, 1e200}};
  const Host b{{1e-200}, {3e-200}};
  for (const Host& x : solutions(ctx, a, b)) EXPECT_NEAR(x(0, 0) / 2e-200, 1, 1e-14);
  EXPECT_NEAR(qr(ctx, a).solve(b).to_host()(0, 0) / 2e-200, 1, 1e-14);
  const auto fit = lstsq(ctx, ctx.upload(std::vector{Host(2, 1, 1e-20)}), Host(2, 1, 1e-315));
  EXPECT_NEAR(fit.x.to_host()[0](0, 0) / 1e-295, 1, 1e-6);
}

TEST_P(RightOrFailure, CholeskyJudgesAMatrixAtTheEndsOfTheRange) {
  const std::complex<float> z(2e38F, 2e38F);
  const HostMatrix<std::complex<float>> symmetric{{3.3e38F, z}, {z, 3.3e38F}};
  EXPECT_THAT([&] { cholesky(ctx, symmetric); }, fails_as(Failure::not_symmetric));
  EXPECT_NEAR(cholesky(ctx, Host{{1e-300, 5e3}, {5e3, 1e308}}).logdet(), std::log(7.5e7), 1e-12);
}

TEST_P(RightOrFailure, AnyScalingOfASparseSystemIsUndone) {
  std::mt19937 generator(1);
  const auto unit = [&] { return std::pow(10.0, static_cast<double>(generator() % 61) - 30); };
  for (Index n = 3; n < 24; n += 4) {
    Host a(n, n);
    Host b(n, 1);
    Host x(n, 1);
    for (Index j = 0; j < n; ++j) x(j, 0) = unit();
    for (Index i = 0; i < n; ++i) {
      const double scale = unit();
      for (Index j = std::max<Index>(i - 1, 0); j < std::min(i + 2, n); ++j) {
        a(i, j) = (i == j ? 4 : 1) * scale / x(j, 0);
        b(i, 0) += (i == j ? 4 : 1) * scale;
      }
    }
    SCOPED_TRACE(n);
    for (const Host& found : solutions(ctx, a, b)) expect_relatively_near(found, x, 1e-12);
  }
}

TEST_P(RightOrFailure, PivotGrowthDoesNotSpoilASolutionOrADeterminant) {
  for (const Index n : {30, 60, 200}) {
    const Host a = wilkinson(n);
    const Host x = random_matrix(n, 1);
    const Host b = matmul(ctx, a, x).to_host();
    for (const Host& found : solutions(ctx, a, b)) expect_near(found, x, 1e-12);
    expect_near(matmul(ctx, a, inv(ctx, a)).to_host(), scaled_identity(n, 1), 1e-12);
    const auto [sign, log_abs] = slogdet(ctx, a);
    EXPECT_EQ(sign, 1);
    EXPECT_NEAR(log_abs, static_cast<double>(n - 1) * std::numbers::ln2, 1e-11);
  }
}

// The null vector of its adjoint is orthogonal to the vectors that the estimates start from.
TEST_P(RightOrFailure, LeastSquaresFindsARankThatOneEstimateMisses) {
  Host a = scaled_identity(7, 1);
  a(0, 3) = a(1, 3) = a(3, 4) = a(5, 6) = 1;
  a(2, 3) = -1;
  a(3, 3) = 1e-16;
  a(6, 6) = 0.125;
  EXPECT_EQ(lstsq(ctx, a, Host(7, 1, 1)).rank, 6);
}

TEST_P(RightOrFailure, AGivenRcondCutsTheMatrixsOwnSingularValues) {
  const Host a{{1, 0}, {0, 1e-10}};
  const Host b{{2}, {3}};
  const auto cut = lstsq(ctx, a, b, 1e-3);
  EXPECT_EQ(cut.rank, 1);
  expect_near(cut.x.to_host(), {{2}, {0}});
  const auto whole = lstsq(ctx, a, b, 0.0);
  EXPECT_EQ(whole.rank, 2);
  expect_relatively_near(whole.x.to_host(), {{2}, {3e10}}, 1e-15);

  Host graded = random_matrix(9, 4);
  scal(ctx, 1e-6, graded.col(1));
  const Host y = random_matrix(9, 2, 2);
  const Batch<double> both = ctx.upload(std::vector{graded, random_matrix(9, 4)});
  const auto fit = lstsq(ctx, both, y, 1e-3);
  EXPECT_THAT(fit.rank, ElementsAre(3, 4));
  const std::vector<Host> expected = matmul(ctx, pinv(ctx, both, 1e-3), y).to_host();
  for (const std::size_t i : {0, 1}) expect_near(fit.x.to_host()[i], expected[i]);
}

TEST_P(RightOrFailure, AColumnOfRoundingErrorsAsksForAnRcond) {
  const Host a{{1, 1e-17}, {-1, 1e-17}, {0, 1e-17}};
  const Host b{{7}, {3}, {5}};
  constexpr ItemStatus second_column{Failure::negligible_column, 2};
  EXPECT_THAT([&] { lstsq(ctx, a, b); }, fails_with(second_column));
  EXPECT_THAT(second_column.message(), AllOf(HasSubstr("column 2"), HasSubstr("rcond")));
  EXPECT_THAT([&] { return qr(ctx, a).solve(b); }, fails_with(near_singular));
  expect_near(lstsq(ctx, a, b, 1e-12).x.to_host(), {{2}, {0}});
  expect_relatively_near(lstsq(ctx, a, b, 0.0).x.to_host(), {{2}, {5e17}}, 1e-14);

  const Host timestamps{{1, 1.7e18}, {1, 1.7e18 + 1e12}, {1, 1.7e18 + 2e12}};
  const Host all_tiny{{1e-20, 1e-21}, {-1e-20, 1e-21}, {0, 1e-21}};
  const Host units{{1e12, 1e-12}, {-1e12, 1e-12}, {0, 1e-12}};
  const auto fit = lstsq(ctx, ctx.upload(std::vector{a, timestamps, all_tiny, units}), b);
  EXPECT_THAT(fit.status.read(),
              ElementsAre(second_column, ItemStatus{}, ItemStatus{}, ItemStatus{}));
  EXPECT_THAT(entries(fit.x.to_host()[0]), Each(IsNan()));
  expect_relatively_near(fit.x.to_host()[2], {{2e20}, {5e21}}, 1e-14);
  expect_relatively_near(fit.x.to_host()[3], {{2e-12}, {5e12}}, 1e-14);
}

template <class T>
void expect_centred_constants_to_fail(Context& ctx) {
  for (const T constant : {T(293.15), T(9.81), T(1013.25)}) {
    HostMatrix<T> a(10, 2, std::nextafter(std::nextafter(constant, T(0)), T(0)) - constant);
    for (Index i = 0; i < a.rows(); ++i) a(i, 0) = static_cast<T>(i) - T(4.5);
    EXPECT_THAT([&] { lstsq(ctx, a, HostMatrix<T>(10, 1, 5)); },
                fails_with({Failure::negligible_column, 2}));
  }
}

TEST_P(RightOrFailure, SoDoesWhatCentringLeavesOfAConstant) {
  expect_centred_constants_to_fail<float>(ctx);
  expect_centred_constants_to_fail<double>(ctx);
}

TEST_P(RightOrFailure, ATinyMassDoesNotSwampTheOtherEigenvalues) {
  const Host a{{2, 1, 1}, {1, 3, 1}, {1, 1, 4}};
  const auto masses = [](double last) { return Host{{1, 0, 0}, {0, 1, 0}, {0, 0, last}}; };
  Status status;
  const std::vector<Host> values =
      eigvalsh(ctx, a, ctx.upload(std::vector{masses(1e-8), masses(1e-16), masses(1e-20)}), {},
               &status)
          .to_host();
  EXPECT_TRUE(status.read()[0].ok());
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (status.read()[i] == near_singular) continue;
    EXPECT_NEAR(values[i](0, 0), 1.348612, 1e-2);
    EXPECT_NEAR(values[i](1, 0), 3.151388, 1e-2);
  }
  expect_relatively_near(eigvalsh(ctx, scaled_identity(3, 1), masses(1e-20)).to_host(),
                         {{1}, {1}, {1e20}}, 1e-14);
}

TEST_P(RightOrFailure, AnExactlySingularMatrixHasTheDeterminantZero) {
  const Host large{{1e6, 2e6, 3e6}, {4e6, 5e6, 6e6}, {7e6, 8e6, 9e6}};
  Host tall = random_matrix(12, 11);
  for (double& x : std::span(tall.data(), 12 * 11)) x = std::round(9 * x);
  const Host gram = matmul(ctx, tall, tall.t()).to_host();
  const Host near{{1, 1}, {1, 1 + 0x1p-52}};
  EXPECT_THAT(det(ctx, ctx.upload(std::vector{large, near, gram})), ElementsAre(0, 0x1p-52, 0));
  EXPECT_EQ(lu(ctx, gram).slogdet().sign, 0);
  using Z = std::complex<double>;
  EXPECT_EQ(det(ctx, HostMatrix<Z>{{Z(3, 7), Z(1, 5)}, {Z(3, 7) * Z(11, -3), Z(1, 5) * Z(11, -3)}}),
            Z(0));
}

TEST_P(RightOrFailure, DoubtfulItemsOfABatchGetTheirDeterminants) {
  const Host graded{{0, 0x1p-600, 0}, {0x1p600, 0, 0}, {0, 0x1p-600, 0x1p-100}};
  const Batch<double> a = ctx.upload(std::vector<Host>{
      graded, wilkinson(60), {{1, 2}, {2, 4}}, {{1, NAN}, {0, 1}}, scaled_identity(2, 1e200)});
  Status status;
  EXPECT_THAT(det(ctx, a, &status),
              ElementsAre(-0x1p-100, testing::DoubleNear(0x1p59, 1e6), 0, IsNan(), IsNan()));
  EXPECT_THAT(status.read(),
              ElementsAre(ItemStatus{}, ItemStatus{}, ItemStatus{}, ItemStatus{Failure::not_finite},
                          ItemStatus{Failure::out_of_range}));
  const auto parts = slogdet(ctx, a, resident);
  EXPECT_THAT(entries(parts.sign.to_host()), ElementsAre(-1, testing::DoubleEq(1), 0, IsNan(), 1));
  EXPECT_EQ(parts.log_abs.to_host()(2, 0), -HUGE_VAL);
  EXPECT_NEAR(parts.log_abs.to_host()(4, 0), 400 * std::numbers::ln10, 1e-12);
}

TEST_P(RightOrFailure, AMatrixThatIsNotSymmetricNeedsItsTriangleNamed) {
  const Host a{{4, 100}, {1, 3}};
  const Host b{{5}, {4}};
  const Host identity = scaled_identity(2, 1);
  const auto refused = fails_with({Failure::not_symmetric});
  EXPECT_THAT([&] { solve_spd(ctx, a, b); }, refused);
  EXPECT_THAT([&] { cholesky(ctx, a); }, refused);
  EXPECT_THAT([&] { cholesky(ctx, a.t()); }, refused);
  EXPECT_THAT([&] { cholesky(ctx, Host{{4, 1}, {0, 3}}); }, refused);
  EXPECT_THAT([&] { eigh(ctx, a); }, refused);
  EXPECT_THAT([&] { eigh(ctx, Host{{1e20, 0, 0}, {0, 4, 100}, {0, 1, 3}}); }, refused);
  EXPECT_NO_THROW(eigh(ctx, Host{{1, 0, 0}, {0, 1e-17, 3e-17}, {0, -2e-17, 0}}));
  EXPECT_THAT([&] { eigvalsh(ctx, a, identity); }, refused);
  EXPECT_THAT([&] { eigvalsh(ctx, identity, a); }, refused);
  using Z = std::complex<double>;
  EXPECT_THAT([&] { eigh(ctx, HostMatrix<Z>{{2, Z(0, 1)}, {Z(0, 1), 2}}); }, refused);
  EXPECT_THAT([&] { eigh(ctx, HostMatrix<Z>{{Z(2, 1), 0}, {0, 2}}); }, refused);

  expect_near(solve_spd(ctx, a, b, Triangle::lower).x.to_host(), {{1}, {1}});
  expect_near(cholesky(ctx, a.t(), Triangle::upper).solve(b).to_host(), {{1}, {1}});
  const auto fit = solve_spd(
      ctx, ctx.upload(std::vector<Host>{a, {{4, 0}, {1, 3}}, {{4, 1 + 1e-15}, {1, 3}}}), b);
  EXPECT_THAT(fit.status.read(),
              ElementsAre(ItemStatus{Failure::not_symmetric}, ItemStatus{}, ItemStatus{}));
  EXPECT_THAT(entries(fit.x.to_host()[0]), Each(IsNan()));
  for (const std::size_t i : {1, 2}) expect_near(fit.x.to_host()[i], {{1}, {1}});
  EXPECT_THAT(solve_spd(ctx, a, ctx.upload(std::vector{b, b})).status.read(),
              Each(ItemStatus{Failure::not_symmetric}));
}

TEST_P(RightOrFailure, CholeskyFindsOneUnequalPairInALargeItem) {
  for (const Index n : {20, 33, 70}) {
    SCOPED_TRACE(n);
    std::vector items(5, scaled_identity(n, 4));
    items[0](n - 1, n - 2) = 1;  // a lower triangle alone stands for its matrix
    items[1](n - 2, n - 1) = 1;
    items[2](0, n - 1) = 1e-17;  // rounding noise
    items[3](0, n - 1) = NAN;
    items[4](n - 1, 0) = items[4](0, n - 1) = 1;
    items[4](n / 2, 1) = 1;
    constexpr ItemStatus unequal{Failure::not_symmetric};
    EXPECT_THAT(
        cholesky(ctx, ctx.upload(items)).status().read(),
        ElementsAre(ItemStatus{}, unequal, ItemStatus{}, ItemStatus{Failure::not_finite}, unequal));
  }
}

TEST_P(RightOrFailure, CholeskyFindsALargeItemThatIsNearlySingular) {
  for (const Index n : {20, 70}) {
    std::vector items(2, scaled_identity(n, 1));
    items[0](n - 1, n - 2) = items[0](n - 2, n - 1) = 1;
    items[0](n - 1, n - 1) += 0x1p-52;
    Status status;
    (void)cholesky(ctx, ctx.upload(items)).solve(Host(n, 1, 1), &status);
    EXPECT_THAT(status.read(), ElementsAre(near_singular, ItemStatus{})) << n;
  }
}

TEST_P(RightOrFailure, ASingularMatrixHasFactorsAndADeterminant) {
  const Host a{{1, 2}, {2, 4}};
  const auto factors = lu(ctx, a);
  EXPECT_EQ(factors.l().to_host(), (Host{{1, 0}, {0.5, 1}}));
  EXPECT_EQ(factors.u().to_host(), (Host{{2, 4}, {0, 0}}));
  EXPECT_EQ(factors.det(), 0);
  EXPECT_EQ(factors.rcond(), 0);
  EXPECT_THAT([&] { return factors.solve(a); }, fails_with({Failure::singular, 2}));
  EXPECT_EQ(lu(ctx, ctx.upload(std::vector{a})).u().to_host()[0], (Host{{2, 4}, {0, 0}}));
  for (const Host& singular : {a, Host{{1, 0}, {1e30, 0}}, Host(3, 3)}) {
    const auto [sign, log_abs] = slogdet(ctx, singular);
    EXPECT_EQ(sign, 0);
    EXPECT_EQ(log_abs, -HUGE_VAL);
  }
}

TEST_P(RightOrFailure, DeterminantsAreRightAtTheEndsOfTheRange) {
  EXPECT_EQ(det(ctx, Host{{1e-310, 0}, {0, 1}}), 1e-310);
  EXPECT_NEAR(det(ctx, Host{{1, 1e20, 1e20}, {1, 1, 0}, {1, 0, 1}}) / -2e20, 1, 1e-15);
  EXPECT_NEAR(slogdet(ctx, Host{{1e308, 1e308}, {-1e308, 1e308}}).log_abs,
              616 * std::numbers::ln10 + std::numbers::ln2, 1e-12);
  const auto beyond = fails_with({Failure::out_of_range});
  EXPECT_THAT([&] { det(ctx, scaled_identity(2, 1e200)); }, beyond);
  EXPECT_THAT([&] { return cholesky(ctx, scaled_identity(2, 1e-200)).det(); }, beyond);
  Status status;
  EXPECT_THAT(det(ctx, ctx.upload(std::vector{scaled_identity(2, 1e-200), Host{{3}}}), &status),
              ElementsAre(IsNan(), 3));
  EXPECT_THAT(status.read(), ElementsAre(ItemStatus{Failure::out_of_range}, ItemStatus{}));
}

TEST_P(RightOrFailure, NarrowingFailsForWhatTheTypeCannotHold) {
  EXPECT_THAT([&] { astype<float>(ctx, Host{{NAN, 1e39}}); }, fails_with({Failure::out_of_range}));
  EXPECT_EQ(astype<float>(ctx, Host{{HUGE_VAL, 2}}).to_host(), (HostMatrix<float>{{HUGE_VALF, 2}}));
  Status status;
  const auto narrowed =
      astype<float>(ctx, ctx.upload(std::vector<Host>{{{1, 1e39}}, {{2}}}), &status).to_host();
  EXPECT_THAT(status.read(), ElementsAre(ItemStatus{Failure::out_of_range}, ItemStatus{}));
  EXPECT_THAT(narrowed[0](0, 0), IsNan());
  EXPECT_EQ(narrowed[1](0, 0), 2);
}

TEST_P(RightOrFailure, AnIterationDoesNotTrustAResidualThatRoundingHides) {
  // The residual of this guess is 0, but one rounding error in A would change its every digit.
  const auto a = SparseMatrix<double>::from_dense(ctx, Host{{1, 1}, {1, 1 + 0x1p-52}});
  const Host b{{0}, {1}};
  Host x{{-0x1p52}, {0x1p52}};
  EXPECT_THAT([&] { gmres(ctx, a, b, x); }, fails_as(Failure::singular));
  EXPECT_THAT([&] { cg(ctx, a, b, x); }, fails_as(Failure::singular));
  EXPECT_EQ(gmres(ctx, a, b, x, {.near_singular = NearSingular::allow}).residual, 0);
  Host guess(3, 1);
  EXPECT_THROW(
      gmres(ctx, SparseMatrix<double>::from_dense(ctx, tenths()), Host{{1}, {0}, {0}}, guess),
      ConvergenceError);

  Host scaled(2, 1);
  cg(ctx, SparseMatrix<double>::from_dense(ctx, Host{{1e-20, 0}, {0, 1}}), Host{{1}, {1}}, scaled,
     {.jacobi = true});
  expect_relatively_near(scaled, {{1e20}, {1}}, 1e-10);
}

}  // namespace
}  // namespace plinalg::test
