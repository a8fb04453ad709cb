// Matrices that are known to trouble eigenvalue and SVD algorithms, mixed in one batch.
#include <numbers>

#include "unit/fixtures.hpp"

namespace plinalg::test {
namespace {

using Complexes = HostMatrix<std::complex<double>>;
constexpr double eps = 0x1p-52;

PLINALG_ON_EACH_BACKEND(HardSpectra);

Host from(Index rows, Index cols, const std::function<double(double, double)>& element) {
  Host a(rows, cols);
  for (Index j = 0; j < cols; ++j) {
    for (Index i = 0; i < rows; ++i)
      a(i, j) = element(static_cast<double>(i), static_cast<double>(j));
  }
  return a;
}

/// Wilkinson's matrices of side 21, whose eigenvalues pair up, joined by `glue`.
Host glued_wilkinson(Index n, double glue) {
  return from(n, n, [&](double i, double j) {
    if (i == j) return std::abs(std::fmod(i, 21) - 10);
    if (std::abs(i - j) > 1) return 0.0;
    return std::fmod(std::max(i, j), 21) == 0 ? glue : 1;
  });
}

std::vector<Host> hard_symmetric(Index n) {
  const auto side = static_cast<double>(n);
  const auto laplacian = [](double i, double j) {
    return i == j ? 2 : std::abs(i - j) == 1 ? -1 : 0;
  };
  return {
      glued_wilkinson(n, 1e-8),
      glued_wilkinson(n, 1e-15),
      from(n, n, [](double i, double j) { return 1 / (i + j + 1); }),
      from(n, n,
           [&](double i, double j) { return std::cos(i * j) * std::exp2(-200 * (i + j) / side); }),
      from(n, n,
           [&](double i, double j) { return std::cos(i * j) * std::exp2(200 * (i + j) / side); }),
      from(n, n, [](double i, double j) { return (i == j ? 1 : 0) + 1e-15 * std::sin(i + j); }),
      from(n, n,
           [&](double i, double j) {
             return std::abs(i - j) == 1 ? std::sqrt(std::max(i, j) * (side - std::max(i, j))) : 0;
           }),
      from(n, n, [&](double i, double j) { return 1e300 * laplacian(i, j); }),
      from(n, n, [&](double i, double j) { return 1e-300 * laplacian(i, j); }),
      Host(n, n, 1),
      Host(n, n),
      scaled_identity(n, -3)};
}

/// A = U diag(values) Vh with orthonormal vectors, to LAPACK's bounds.
void expect_decomposition(const Host& a, Host u, const Host& values, const Host& vh) {
  Context cpu("cpu");
  const double bound = 10 * eps * static_cast<double>(std::max(a.rows(), a.cols()));
  const Host identity = scaled_identity(values.rows(), 1);
  EXPECT_LE(norm(cpu, subtract(cpu, matmul(cpu, u.t(), u), identity)), bound);
  EXPECT_LE(norm(cpu, subtract(cpu, matmul(cpu, vh, vh.t()), identity)), bound);
  scale_cols(cpu, values, u);
  EXPECT_LE(norm(cpu, subtract(cpu, matmul(cpu, u, vh), a)), bound * norm(cpu, a));
}

TEST_P(HardSpectra, ClusteredGradedAndScaledItemsKeepTheirDigits) {
  std::vector<Host> items = hard_symmetric(63);
  std::ranges::copy(hard_symmetric(130), std::back_inserter(items));
  items.push_back(Host(70, 70, std::nan("")));
  const Batch<double> batch = ctx.upload(items);
  const auto pairs = eigh(ctx, batch);
  const auto triplets = svd(ctx, batch);
  for (Index i = 0; i + 1 < batch.size(); ++i) {
    SCOPED_TRACE(i);
    expect_decomposition(items[i], ctx.download(pairs.vectors[i]), ctx.download(pairs.values[i]),
                         ctx.download(pairs.vectors[i].t()));
    expect_decomposition(items[i], ctx.download(triplets.u[i]), ctx.download(triplets.values[i]),
                         ctx.download(triplets.vh[i]));
  }
  EXPECT_EQ(pairs.status.read().back().failure, Failure::not_finite);
  EXPECT_EQ(triplets.status.read().back().failure, Failure::not_finite);
}

TEST_P(HardSpectra, SoDoItemsThatAThreadKeepsInRegisters) {
  for (Index n = 7; n <= 13; ++n) {
    SCOPED_TRACE(n);
    const std::vector<Host> items = hard_symmetric(n);
    const auto pairs = eigh(ctx, ctx.upload(items));
    for (Index i = 0; i < std::ssize(items); ++i) {
      expect_decomposition(items[i], ctx.download(pairs.vectors[i]), ctx.download(pairs.values[i]),
                           ctx.download(pairs.vectors[i].t()));
    }
  }
}

TEST_P(HardSpectra, ACyclicShiftHasTheRootsOfUnity) {
  for (const Index n : {3, 4, 16, 37}) {
    const Host shift = from(n, n, [&](double i, double j) {
      return std::fmod(j + 1, static_cast<double>(n)) == i ? 1 : 0;
    });
    const Complexes values = eigvals(ctx, ctx.upload(std::vector{shift})).to_host().front();
    std::complex<double> sum = 0;
    for (Index i = 0; i < n; ++i) {
      EXPECT_LT(std::abs(std::pow(values(i, 0), static_cast<double>(n)) - 1.0), 1e-12) << n;
      sum += values(i, 0);
    }
    EXPECT_LT(std::abs(sum), 1e-13) << n;
  }
}

TEST_P(HardSpectra, BadlyScaledAndDefectiveMatricesHaveTheirEigenvalues) {
  constexpr Index n = 12;
  const Host scaled =
      from(n, n, [](double i, double j) { return (std::min(i, j) + 1) * std::exp2(30 * (i - j)); });
  const Host jordan = from(n, n, [](double i, double j) {
    return i == j ? 5 : i == j + 1 ? 1 : 0;
  });
  const auto found = eig(ctx, ctx.upload(std::vector{scaled, jordan}));
  const std::vector<Complexes> values = found.values.to_host();
  for (Index i = 0; i < n; ++i) {
    const double angle = std::numbers::pi * static_cast<double>(2 * (n - i) - 1) / (2 * n + 1);
    EXPECT_LT(std::abs(values[0](i, 0) - 1 / (2 - 2 * std::cos(angle))), 1e-11);
    EXPECT_EQ(values[1](i, 0), 5.0);
    EXPECT_NEAR(std::abs(ctx.download(found.vectors[1])(n - 1, i)), 1, 1e-12);
  }
}

}  // namespace
}  // namespace plinalg::test
