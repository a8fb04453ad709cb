// The in-place functions on numbers at both ends of the range, and on matrices that trouble LAPACK.
#include <plinalg/io.hpp>

#include "fixtures.hpp"

namespace plinalg::test {
namespace {

PLINALG_ON_EACH_BACKEND(InPlaceExtremes);

using Number = std::complex<double>;
using Wide = HostMatrix<Number>;
using Pivots = HostMatrix<std::int32_t>;

template <class T>
using Limits = std::numeric_limits<Real<T>>;

template <class T>
HostMatrix<T> narrowed(const Wide& a, double factor = 1) {
  HostMatrix<T> result(a.rows(), a.cols());
  for (Index i = 0; i < a.rows() * a.cols(); ++i) {
    if constexpr (ComplexElement<T>) {
      result.data()[i] = static_cast<T>(a.data()[i] * factor);
    } else {
      result.data()[i] = static_cast<T>(a.data()[i].real() * factor);
    }
  }
  return result;
}

template <class T>
Wide widened(const HostMatrix<T>& a, double divisor = 1) {
  Wide wide(a.rows(), a.cols());
  for (Index i = 0; i < a.rows() * a.cols(); ++i) wide.data()[i] = Number(a.data()[i]) / divisor;
  return wide;
}

Wide matrix_of(Index rows, Index cols, const std::function<Number(Index, Index)>& element) {
  Wide a(rows, cols);
  for (Index j = 0; j < cols; ++j) {
    for (Index i = 0; i < rows; ++i) a(i, j) = element(i, j);
  }
  return a;
}

/// Parts between -1 and 1.
Wide noise(Index rows, Index cols, bool complex) {
  const Host real = random_matrix(rows, cols, 1);
  const Host imaginary = random_matrix(rows, cols, 2);
  return matrix_of(rows, cols, [&](Index i, Index j) {
    return Number(real(i, j), complex ? imaginary(i, j) : 0);
  });
}

Wide product(const Wide& a, const Wide& b) {
  return matrix_of(a.rows(), b.cols(), [&](Index i, Index j) {
    Number sum = 0;
    for (Index k = 0; k < a.cols(); ++k) sum += a(i, k) * b(k, j);
    return sum;
  });
}

Wide adjoint(const Wide& a) {
  return matrix_of(a.cols(), a.rows(), [&](Index i, Index j) { return std::conj(a(j, i)); });
}

Wide diagonal(const Wide& values) {
  return matrix_of(values.rows(), values.rows(),
                   [&](Index i, Index j) { return i == j ? values(i, 0) : 0; });
}

void expect_close(const Wide& found, const Wide& wanted, double tolerance) {
  for (Index j = 0; j < wanted.cols(); ++j) {
    for (Index i = 0; i < wanted.rows(); ++i) {
      ASSERT_LE(std::abs(found(i, j) - wanted(i, j)), tolerance) << "at " << i << ", " << j;
    }
  }
}

void in_all_types(const auto& check) {
  const auto in = [&]<class T>(T zero) {
    SCOPED_TRACE(name_of(dtype_of<T>));
    check(zero);
  };
  in(float{});
  in(double{});
  in(std::complex<float>{});
  in(Number{});
}

/// Calls `check(T{}, n, scale, tolerance)` for subnormal, barely normal and nearly the largest
/// numbers. OpenBLAS factors the larger matrix in panels, and on threads.
void at_all_scales(const auto& check) {
  in_all_types([&]<class T>(T zero) {
    const double least = Limits<T>::min();
    for (const double scale : {least / 4, least * 4, Limits<T>::max() * 0.7}) {
      for (const Index n : {1, 2, 7, 105}) {
        SCOPED_TRACE(testing::Message() << "side " << n << " at " << scale);
        check(zero, n, scale, 30.0 * static_cast<double>(n + 4) * Limits<T>::epsilon());
      }
    }
  });
}

/// Well conditioned, with 1 or 1 + i on the diagonal.
Wide dominant(Index n, bool complex) {
  const Wide rest = noise(n, n, complex);
  return matrix_of(n, n, [&](Index i, Index j) {
    return i == j ? Number(1, complex ? 1 : 0) : rest(i, j) / (4.0 * static_cast<double>(n));
  });
}

/// Small enough that its products with such a matrix have no part above 1.
Wide solution(Index rows, Index cols, bool complex) {
  return widened(noise(rows, cols, complex), 4);
}

TEST_P(InPlaceExtremes, LuSolvesAtAnyScale) {
  at_all_scales([&]<class T>(T, Index n, double scale, double tolerance) {
    const Wide ordered = dominant(n, ComplexElement<T>);
    const Wide a = matrix_of(n, n, [&](Index i, Index j) { return ordered(n - 1 - i, j); });
    const Wide x = solution(n, 3, ComplexElement<T>);
    auto factor = narrowed<T>(a, scale);
    auto b = narrowed<T>(product(a, x), scale);
    Pivots pivots(n, 1);
    Status status;
    gesv(ctx, factor, pivots, b, status);
    ASSERT_TRUE(status.ok());
    expect_close(widened(b), x, tolerance);

    factor = narrowed<T>(a, scale);
    getrf(ctx, factor, pivots, status);
    b = narrowed<T>(product(adjoint(a), x), scale);
    getrs(ctx, factor, pivots, b.col(0), status, Apply::adjoint);
    getrs(ctx, factor, pivots, b.block(0, 1, n, 2), status, Apply::adjoint);
    expect_close(widened(b), x, tolerance);
  });
}

TEST_P(InPlaceExtremes, LuDividesByAPivotThatUnderflowsOnTheWay) {
  in_all_types([&]<class T>(T) {
    const double t = std::sqrt(Limits<T>::min()) / 16;
    auto a = narrowed<T>(Wide{{1, t, 0}, {t, 0, 0}, {t / 2, 0, 1}});
    Pivots pivots(3, 1);
    Status status;
    getrf(ctx, a, pivots, status);
    EXPECT_TRUE(status.ok());
    EXPECT_EQ(widened(a), (Wide{{1, t, 0}, {t, -t * t, 0}, {t / 2, 0.5, 1}}));
  });
}

TEST_P(InPlaceExtremes, CholeskySolvesAtAnyScale) {
  at_all_scales([&]<class T>(T, Index n, double scale, double tolerance) {
    const Wide half = dominant(n, ComplexElement<T>);
    const Wide a = matrix_of(
        n, n, [&](Index i, Index j) { return (half(i, j) + std::conj(half(j, i))) / 2.0; });
    const Wide x = solution(n, 2, ComplexElement<T>);
    for (const Triangle triangle : {Triangle::lower, Triangle::upper}) {
      auto factor = narrowed<T>(a, scale);
      auto b = narrowed<T>(product(a, x), scale);
      Status status;
      potrf(ctx, factor, status, triangle);
      ASSERT_TRUE(status.ok());
      potrs(ctx, factor, b, status, triangle);
      expect_close(widened(b), x, tolerance);
    }
  });
}

// At this side, a GPU meets the overflow in one kernel and the pivot in another.
TEST_P(InPlaceExtremes, AnOverflowDoesNotHideTheColumnOfABadPivot) {
  constexpr Index n = 600;
  Host indefinite = scaled_identity(n, 1);
  indefinite(0, 0) = 1e-300;
  indefinite(n - 1, 0) = 1e10;
  Batch<double> a = ctx.upload(std::vector{scaled_identity(n, 1), indefinite});
  Status status;
  potrf(ctx, a, status);
  EXPECT_TRUE(status.read()[0].ok());
  EXPECT_EQ(status.read()[1].failure, Failure::not_positive_definite);
  EXPECT_EQ(status.read()[1].column, n);

  Host singular = scaled_identity(n, 1);
  singular(n - 1, 0) = -1;
  singular(0, n - 1) = singular(n - 1, n - 1) = 1e308;
  singular(n - 10, n - 10) = 0;
  a = ctx.upload(std::vector{scaled_identity(n, 1), singular});
  Batch<std::int32_t> pivots = ctx.zeros<std::int32_t>(2, n, 1);
  getrf(ctx, a, pivots, status);
  EXPECT_TRUE(status.read()[0].ok());
  EXPECT_EQ(status.read()[1].failure, Failure::singular);
  EXPECT_EQ(status.read()[1].column, n - 9);
}

TEST_P(InPlaceExtremes, TrsmSolvesAtAnyScale) {
  at_all_scales([&]<class T>(T, Index n, double scale, double tolerance) {
    const Wide whole = dominant(n, ComplexElement<T>);
    const auto stored = narrowed<T>(whole, scale);
    for (const int variant : {0, 1, 2, 3, 4, 5, 6, 7}) {
      SCOPED_TRACE(variant);
      const bool left = (variant & 1) != 0;
      const bool lower = (variant & 2) != 0;
      const bool mirrored = (variant & 4) != 0;
      const Wide a = matrix_of(n, n, [&](Index i, Index j) {
        return (lower ? i < j : i > j) ? 0 : mirrored ? std::conj(whole(j, i)) : whole(i, j);
      });
      const Wide x = solution(left ? n : 2, left ? 2 : n, ComplexElement<T>);
      auto b = narrowed<T>(left ? product(a, x) : product(x, a), -scale);
      trsm(ctx, left ? Side::left : Side::right, lower ? Triangle::lower : Triangle::upper, T(-1),
           mirrored ? stored.h() : MatrixView<const T>(stored), b);
      expect_close(widened(b), x, tolerance);
    }
  });
}

TEST_P(InPlaceExtremes, QrFactorsColumnsNearOverflow) {
  Host column{{1e308}, {1e307}};
  Host tau_of_column(1, 1);
  Status status;
  geqrf(ctx, column, tau_of_column, status);
  EXPECT_NEAR(column(0, 0) / 1e308, -1.004987562112089, 1e-15);

  in_all_types([&]<class T>(T) {
    for (const Index n : {2, 7, 140}) {
      SCOPED_TRACE(n);
      const double scale = Limits<T>::max() * 0.65;
      const double tolerance = 30.0 * static_cast<double>(n) * Limits<T>::epsilon();
      const Wide a = dominant(n, ComplexElement<T>);
      auto factor = narrowed<T>(a, scale);
      HostMatrix<T> tau(n, 1);
      geqrf(ctx, factor, tau, status);
      ASSERT_TRUE(status.ok());
      const Wide r = matrix_of(
          n, n, [&](Index i, Index j) { return i > j ? 0 : Number(factor(i, j)) / scale; });
      auto reflected = narrowed<T>(a, scale);
      ormqr(ctx, Side::left, Apply::adjoint, factor, tau, reflected);
      expect_close(widened(reflected, scale), r, tolerance);
      reflected = narrowed<T>(adjoint(a), scale);
      ormqr(ctx, Side::right, Apply::plain, factor, tau, reflected);
      expect_close(widened(reflected, scale), adjoint(r), tolerance);
      orgqr(ctx, factor, tau);
      expect_close(product(widened(factor), r), a, tolerance);
    }
  });
}

TEST_P(InPlaceExtremes, SvdSolvesWhatDivideAndConquerGivesUp) {
  PLINALG_REQUIRE_SHARED_DATA();
  const Wide a = widened(read_matrix<double>(shared_data("cases/gesdd_bidiagonal.npy")));
  in_all_types([&]<class T>(T) {
    const Index n = a.rows();
    auto destroyed = narrowed<T>(a);
    HostMatrix<Real<T>> values(n, 1);
    HostMatrix<T> u(n, n);
    HostMatrix<T> vh(n, n);
    Status status;
    gesvd(ctx, destroyed, values, u, vh, status);
    ASSERT_TRUE(status.ok());
    const double tolerance = 30.0 * static_cast<double>(n) * Limits<T>::epsilon();
    EXPECT_NEAR(values(0, 0), 12.177531124165965, tolerance);
    expect_close(product(product(widened(u), diagonal(widened(values))), widened(vh)), a,
                 tolerance);
    expect_close(product(adjoint(widened(u)), widened(u)), diagonal(Wide(n, 1, 1)), tolerance);
  });
}

TEST_P(InPlaceExtremes, EigenvectorsOfGradedMatricesHaveSmallResiduals) {
  in_all_types([&]<class T>(T) {
    for (const Index n : {3, 6, 20, 45}) {
      const Wide plain = noise(n, n, ComplexElement<T>);
      const double orders = Limits<T>::digits10 + 1;
      const auto grade = [&](Index i) {
        return std::pow(10, -orders * static_cast<double>(i) / static_cast<double>(n - 1));
      };
      for (const int kind : {0, 1, 2}) {
        SCOPED_TRACE(testing::Message() << "side " << n << ", kind " << kind);
        const auto a = narrowed<T>(matrix_of(n, n, [&](Index i, Index j) -> Number {
          if (kind == 2) return i > j + 1 ? 0 : plain(i, j) * grade(i);
          return plain(i, j) * grade(n - 1 - (kind == 0 ? i : j));
        }));
        auto destroyed = a;
        HostMatrix<Complex<T>> values(n, 1);
        HostMatrix<Complex<T>> vectors(n, n);
        Status status;
        geev(ctx, destroyed, values, vectors, status);
        ASSERT_TRUE(status.ok());
        const Wide z = widened(vectors);
        const double tolerance = 30.0 * static_cast<double>(n) * Limits<T>::epsilon();
        expect_close(product(widened(a), z), product(z, diagonal(widened(values))),
                     tolerance * norm(ctx, a, Norm::one));
        const Wide gram = product(adjoint(z), z);
        for (Index j = 0; j < n; ++j) EXPECT_NEAR(gram(j, j).real(), 1, tolerance);
      }
    }
  });
}

// Without balancing the residuals would be as small, but the least eigenvalue has no correct digit.
TEST(CpuEigenvalues, OfAGradedMatrixStayAccurateBesideTheirVectors) {
  Context ctx("cpu");
  // Its determinant is 30e-24 and its trace 4 + 3e-8 + 2e-16.
  Host a{{2e-16, 1e-16, -1e-16}, {1e-8, 3e-8, 2e-8}, {3, 1, 4}};
  Wide values(3, 1);
  Wide vectors(3, 3);
  Status status;
  geev(ctx, a, values, vectors, status);
  EXPECT_NEAR((values(0, 0) * values(1, 0) * values(2, 0)).real() / 30e-24, 1, 1e-6);
}

// Inverse iteration would give as small residuals, but a condition number beyond 1e12.
TEST(CpuEigenvectors, OfAGradedMatrixStayIndependent) {
  Context ctx("cpu");
  constexpr Index n = 150;
  const auto grade = [](Index i) { return std::pow(10, 16.0 * static_cast<double>(i) / (n - 1)); };
  const Wide plain = noise(n, n, false);
  auto a =
      narrowed<double>(matrix_of(n, n, [&](Index i, Index j) { return plain(i, j) * grade(i); }));
  Wide values(n, 1);
  Wide vectors(n, n);
  Status status;
  geev(ctx, a, values, vectors, status);
  const Host spread = svdvals(ctx, vectors).to_host();
  EXPECT_LT(spread(0, 0) / spread(n - 1, 0), 1e6);
}

}  // namespace
}  // namespace plinalg::test
