// The suite calls the value functions without their types. These tests cover the typed templates.
#include <gtest/gtest.h>

#include <plinalg/plinalg.hpp>

namespace plinalg {
namespace {

template <class U>
void expect_near(U found, double expected) {
  // LAPACK's threshold, times the largest condition number below.
  constexpr double tolerance = 30 * 21 * std::numeric_limits<Real<U>>::epsilon() / 2;
  EXPECT_LE(std::abs(std::complex<double>(found) - expected), tolerance)
      << found << " should be " << expected;
}

template <class U>
void expect_matrix(const Matrix<U>& resident, const HostMatrix<double>& expected) {
  const HostMatrix<U> found = resident.to_host();
  ASSERT_EQ(found.shape(), expected.shape());
  for (Index i = 0; i < found.rows() * found.cols(); ++i) {
    expect_near(found.data()[i], expected.data()[i]);
  }
}

template <class T>
struct Samples {
  Context context{"cpu"};
  const HostMatrix<T> general{{1, 3}, {2, 4}};
  const HostMatrix<T> definite{{2, 1}, {1, 2}};
  const HostMatrix<T> column{{3}, {-4}};
};

template <class T>
class Values : public testing::Test {};

using Elements = testing::Types<float, double, std::complex<float>, std::complex<double>>;
TYPED_TEST_SUITE(Values, Elements, );

TYPED_TEST(Values, OfArithmetic) {
  auto [context, a, s, x] = Samples<TypeParam>();
  expect_matrix(matmul(context, a, x), {{-9}, {-10}});
  expect_matrix(add(context, a, x), {{4, 6}, {-2, 0}});
  expect_matrix(subtract(context, a, x), {{-2, 0}, {6, 8}});
  expect_matrix(multiply(context, a, x), {{3, 9}, {-8, -16}});
  expect_matrix(astype<std::complex<double>>(context, x), {{3}, {-4}});
  expect_matrix(copy(context, a.t()), {{1, 2}, {3, 4}});
  expect_matrix(tril(context, a), {{1, 0}, {2, 4}});
  expect_matrix(triu(context, a), {{1, 3}, {0, 4}});
  expect_matrix(diagonal(context, a), {{1}, {4}});
  expect_near(trace(context, a), 5);
  expect_near(dot(context, x, a.col(0)), -5);
  expect_near(norm(context, a, Norm::one), 7);
  expect_near(nrm2(context, x), 5);
  expect_near(asum(context, x), 7);
  EXPECT_EQ(iamax(context, x), 1);
  EXPECT_TRUE(all_finite(context, x));
  if constexpr (ComplexElement<TypeParam>) {
    const HostMatrix<TypeParam> i(1, 1, {0, 1});
    expect_near(dot(context, i, i), -1);
    expect_near(dotc(context, i, i), 1);
  }
}

TYPED_TEST(Values, OfSolvers) {
  auto [context, a, s, x] = Samples<TypeParam>();
  expect_matrix(solve(context, a, x), {{-12}, {5}});
  expect_matrix(inv(context, a), {{-2, 1.5}, {1, -0.5}});
  expect_matrix(pinv(context, x), {{0.12, -0.16}});
  expect_near(det(context, a), -2);
  expect_near(slogdet(context, a).sign, -1);
  expect_near(slogdet(context, a).log_abs, std::log(2));
  const auto fit = lstsq(context, x, a);
  expect_matrix(fit.x, {{-0.2, -0.28}});
  EXPECT_EQ(fit.rank, 1);
}

TYPED_TEST(Values, OfFactorizationObjects) {
  auto [context, a, s, x] = Samples<TypeParam>();
  const auto root = cholesky(context, HostMatrix<TypeParam>{{4, 2}, {99, 10}}, Triangle::upper);
  expect_matrix(root.l(), {{2, 0}, {1, 3}});
  expect_near(root.logdet(), std::log(36));

  const auto eliminated = lu(context, a);
  expect_matrix(eliminated.p(), {{0, 1}, {1, 0}});
  expect_matrix(eliminated.l(), {{1, 0}, {0.5, 1}});
  expect_matrix(eliminated.u(), {{2, 4}, {0, 1}});
  expect_matrix(eliminated.solve(x, Apply::transpose), {{-10}, {6.5}});
  expect_matrix(eliminated.inverse(), {{-2, 1.5}, {1, -0.5}});
  expect_near(eliminated.rcond(), 1.0 / 21);
  EXPECT_EQ(context.download(eliminated.pivots()), (HostMatrix<std::int32_t>{{2}, {2}}));

  const auto rotated = qr(context, x);
  expect_matrix(rotated.q(), {{-0.6}, {0.8}});
  expect_matrix(rotated.q(Extent::full), {{-0.6, 0.8}, {0.8, 0.6}});
  expect_matrix(rotated.r(), {{-5}});
  auto c = context.upload(x);
  rotated.apply_q(Side::left, Apply::adjoint, c);
  expect_matrix(c, {{-5}, {0}});
}

TYPED_TEST(Values, OfDecompositions) {
  auto [context, a, s, x] = Samples<TypeParam>();
  expect_matrix(eigvalsh(context, s), {{1}, {3}});
  expect_matrix(eigvalsh(context, s, s), {{1}, {1}});
  expect_matrix(eigvals(context, s), {{1}, {3}});
  expect_matrix(svdvals(context, s), {{3}, {1}});

  const auto pairs = eigh(context, s);
  const auto scaled =
      multiply(context, pairs.vectors, astype<TypeParam>(context, pairs.values.t()));
  expect_matrix(matmul(context, scaled, pairs.vectors.h()), {{2, 1}, {1, 2}});
  const auto pencil = eigh(context, s, s);
  expect_matrix(matmul(context, pencil.vectors.h(), matmul(context, s, pencil.vectors)),
                {{1, 0}, {0, 1}});
  const auto general = eig(context, s);
  expect_matrix(
      matmul(context, multiply(context, general.vectors, general.values.t()), general.vectors.h()),
      {{2, 1}, {1, 2}});

  const auto thin = svd(context, x);
  expect_matrix(thin.values, {{5}});
  expect_matrix(matmul(context, thin.u, thin.vh), {{0.6}, {-0.8}});
  EXPECT_EQ(svd(context, x, Extent::full).u.shape(), (Shape{2, 2}));
}

TYPED_TEST(Values, OfBatchesComePerItem) {
  auto [context, a, s, x] = Samples<TypeParam>();
  const auto batch = context.upload(std::vector{a, s});
  const std::vector<TypeParam> determinants = det(context, batch);
  expect_near(determinants.at(0), -2);
  expect_near(determinants.at(1), 3);
  expect_matrix(copy(context, matmul(context, batch, x)[1]), {{2}, {-5}});
  EXPECT_EQ(lstsq(context, batch, x).rank, (std::vector<Index>{2, 2}));
  const auto factors = cholesky(context, batch, Triangle::lower);
  EXPECT_EQ(factors.status().read().at(0), (ItemStatus{Failure::not_positive_definite, 2}));
  EXPECT_TRUE(std::isnan(factors.logdet().at(0)));
  expect_near(factors.logdet().at(1), std::log(3));
}

}  // namespace
}  // namespace plinalg
