// Problems of ordinary size in which a step underflows: a Householder step's squares, or an
// unknown.
#include "fixtures.hpp"

namespace plinalg::test {
namespace {

PLINALG_ON_EACH_BACKEND(Underflow);

using Number = std::complex<double>;
using Wide = HostMatrix<Number>;

enum Pattern { ones, graded_rows, graded_columns, tiny_block, subnormal_block, kinds };

template <class T>
HostMatrix<T> sample(int kind, Index n, bool hermitian) {
  const double least = std::numeric_limits<Real<T>>::min();
  const Host real = random_matrix(n, n, 1);
  const Host imaginary = random_matrix(n, n, 2);
  const auto element = [&](Index i, Index j) -> Number {
    const Number x(real(i, j), hermitian && i == j ? 0 : imaginary(i, j));
    const auto place = static_cast<double>(kind == graded_rows ? i : n - 1 - j);
    if (kind == ones) return 1;
    if (kind < tiny_block) return x * std::pow(least, place / static_cast<double>(n - 1));
    return i < 2 ? x : j < 2 ? 0 : x * std::pow(least, kind == tiny_block ? 0.57 : 1.02);
  };
  HostMatrix<T> a(n, n);
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < n; ++i) {
      const Number x = hermitian && i < j ? std::conj(element(j, i)) : element(i, j);
      if constexpr (RealElement<T>) {
        a(i, j) = static_cast<T>(x.real());
      } else {
        a(i, j) = static_cast<T>(x);
      }
    }
  }
  return a;
}

/// Enough of one size to make a group for a batched routine, or sizes that all differ.
template <class T>
std::vector<HostMatrix<T>> samples(Index n, bool alike, bool hermitian) {
  std::vector<HostMatrix<T>> all;
  all.reserve(kinds);
  for (int kind = 0; kind < kinds; ++kind) {
    all.push_back(sample<T>(kind, alike ? n : n + kind, hermitian));
  }
  return all;
}

template <class T>
Wide in_double(const HostMatrix<T>& a) {
  Wide wide(a.rows(), a.cols());
  std::copy_n(a.data(), a.rows() * a.cols(), wide.data());
  return wide;
}

/// Holds results to LAPACK's ratios, in double precision on the CPU.
class Judge {
 public:
  explicit Judge(double ulp) : ulp_(ulp) {}

  void expect_equal(const Wide& found, Wide wanted) {
    const double size = norm(cpu_, wanted, Norm::one) * static_cast<double>(wanted.rows());
    for (Index i = 0; i < found.rows() * found.cols(); ++i) wanted.data()[i] -= found.data()[i];
    EXPECT_LE(norm(cpu_, wanted, Norm::one) / (size * ulp_), 30);
  }

  void expect_factors(const Wide& q, const Wide& rest, const Wide& a) {
    expect_equal(matmul(cpu_, q.h(), q).to_host(), in_double(scaled_identity(q.cols(), 1)));
    expect_equal(matmul(cpu_, q, rest).to_host(), a);
  }

 private:
  Context cpu_{"cpu"};
  double ulp_;
};

template <class T>
void check_qr(Context& ctx, Index n, bool alike) {
  const auto all = samples<T>(n, alike, false);
  const auto factors = qr(ctx, ctx.upload(all));
  const auto q = factors.q().to_host();
  const auto r = factors.r().to_host();
  Judge judge(std::numeric_limits<Real<T>>::epsilon());
  for (int kind = 0; kind < kinds; ++kind) {
    SCOPED_TRACE(kind);
    judge.expect_factors(in_double(q[kind]), in_double(r[kind]), in_double(all[kind]));
  }
}

template <class T>
void check_eigh(Context& ctx, Index n, bool alike) {
  const auto all = samples<T>(n, alike, true);
  const auto pairs = eigh(ctx, ctx.upload(all));
  const auto values = pairs.values.to_host();
  const auto vectors = pairs.vectors.to_host();
  const auto values_alone = eigvalsh(ctx, ctx.upload(all)).to_host();
  Judge judge(std::numeric_limits<Real<T>>::epsilon());
  for (int kind = 0; kind < kinds; ++kind) {
    SCOPED_TRACE(kind);
    const Wide z = in_double(vectors[kind]);
    const Wide d = in_double(values[kind]);
    Wide rest(z.cols(), z.rows());
    for (Index j = 0; j < z.rows(); ++j) {
      for (Index i = 0; i < z.cols(); ++i) rest(i, j) = d(i, 0) * std::conj(z(j, i));
    }
    judge.expect_factors(z, rest, in_double(all[kind]));
    judge.expect_equal(in_double(values_alone[kind]), d);
  }
}

void in_all_types_and_sizes(const auto& check) {
  for (const Index n : {8, 30, 66}) {
    for (const bool alike : {true, false}) {
      SCOPED_TRACE(testing::Message() << "side " << n << (alike ? "" : " and up"));
      check(float{}, n, alike);
      check(double{}, n, alike);
      check(std::complex<float>{}, n, alike);
      check(Number{}, n, alike);
    }
  }
}

TEST_P(Underflow, LeavesQOrthogonal) {
  in_all_types_and_sizes([&]<class T>(T, Index n, bool alike) { check_qr<T>(ctx, n, alike); });
}

TEST_P(Underflow, LeavesEigenpairsAccurate) {
  in_all_types_and_sizes([&]<class T>(T, Index n, bool alike) { check_eigh<T>(ctx, n, alike); });
}

/// The second unknown is `small / large`, which T cannot hold, and the first follows from it.
template <class T>
void check_definite_solve(Context& ctx, Real<T> large, Real<T> small) {
  const Real<T> half = 0.5;
  // The third unknown stands alone, and its side is by far the largest.
  const HostMatrix<T> a{
      {1, half * large, 0}, {half * large, large * large, 0}, {0, 0, large * large}};
  const HostMatrix<T> b{{3 * half * small, 1}, {3 * half * small * large, half * large}, {half, 0}};
  const auto expect_solution = [&](const HostMatrix<T>& x) {
    const Real<T> tolerance = 16 * std::numeric_limits<Real<T>>::epsilon();
    EXPECT_NEAR(std::real(x(0, 0)) / small, 1, tolerance);
    EXPECT_NEAR(std::real(x(0, 1)), 1, tolerance);
  };
  expect_solution(cholesky(ctx, a).solve(b).to_host());
  expect_solution(solve_spd(ctx, a, b).x.to_host());
  const Batch<T> systems = ctx.upload(std::vector(9, a));
  const Batch<T> sides = ctx.upload(std::vector(9, b));
  expect_solution(cholesky(ctx, systems).solve(sides).to_host().back());
  expect_solution(cholesky(ctx, systems).solve(b).to_host().back());
  expect_solution(cholesky(ctx, a).solve(sides).to_host().back());
  expect_solution(solve_spd(ctx, systems, sides).x.to_host().back());
}

TEST_P(Underflow, OfAnUnknownSpoilsNoOtherInCholeskysSolve) {
  check_definite_solve<double>(ctx, 1e150, 1e-180);
  check_definite_solve<Number>(ctx, 1e150, 1e-180);
  check_definite_solve<float>(ctx, 1e18F, 1e-30F);
}

TEST_P(Underflow, IsNotAvoidedAtThePriceOfAnOverflow) {
  const Host a{{1e308, 0}, {0, 1e-308}};
  const Host b{{0}, {1e-300}};
  EXPECT_NEAR(cholesky(ctx, a).solve(b).to_host()(1, 0) / 1e8, 1, 1e-14);
  EXPECT_NEAR(solve_spd(ctx, a, b).x.to_host()(1, 0) / 1e8, 1, 1e-14);
}

}  // namespace
}  // namespace plinalg::test
