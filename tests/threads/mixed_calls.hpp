// A bit of everything that a program does, with sizes that keep changing, for tests that run long.
#pragma once

#include <malloc.h>

#include "unit/fixtures.hpp"

namespace plinalg::test {

/// The variable's number, or else `usual`.
inline Index number_in(const char* variable, Index usual) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoll(text) : usual;
}

inline Index heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<Index>(heap.uordblks + heap.hblkhd);
}

inline Index calls_of(const Context& ctx) {
  Index calls = 0;
  for (const Usage::Share& share : ctx.usage().backends) calls += share.calls;
  return calls;
}

/// The matrix of second differences, which is positive definite.
inline SparseMatrix<double> chain(Context& ctx, Index n, SparseFormat format = SparseFormat::csr) {
  std::vector<Triplet<double>> entries;
  for (Index i = 0; i < n; ++i) {
    entries.push_back({i, i, 2});
    if (i > 0) entries.insert(entries.end(), {{i, i - 1, -1}, {i - 1, i, -1}});
  }
  return SparseMatrix<double>::from_triplets(ctx, {n, n}, entries, format);
}

/// Some 40 calls, and 4 more for each of the `steps`. Every result is checked.
inline void mixed_calls(Context& ctx, Index round, Index steps = 5) {
  const Index n = 2 + round % 23;
  const Host four = scaled_identity(n, 4);
  const Matrix<double> a = ctx.upload(four);
  const Matrix<double> ones = ctx.upload(Host(n, 1, 1));
  Matrix<double> x = ctx.zeros<double>(n, 1);
  Matrix<double> y = ctx.zeros<double>(n, 1);
  Matrix<double> sum = ctx.zeros<double>(1, 1);
  const auto step = [&] {
    axpy(ctx, 1.0, ones, x);
    gemm(ctx, 1.0, a.t(), x, 0.0, y);
    scal(ctx, 0.25, y);
    dot(ctx, y, ones, sum);
  };
  for (Index i = 1; i < steps; ++i) step();
  ctx.record(step).replay();
  EXPECT_EQ(sum.to_host()(0, 0), static_cast<double>(n * steps));

  const Host eights(n, 2, 8);
  expect_near(solve(ctx, four.t(), eights).to_host(), Host(n, 2, 2));
  const Batch<double> items =
      ctx.upload(std::vector{four, scaled_identity(1 + round % 37, 4), Host()});
  expect_near(cholesky(ctx, items).solve(items).to_host().front(), scaled_identity(n, 1));
  const auto sparse = chain(ctx, n, round % 2 == 0 ? SparseFormat::csr : SparseFormat::ell);
  EXPECT_EQ(dot(ctx, matmul(ctx, sparse, ones), ones), 2);
  if (round % 8 == 0) expect_near(eigvalsh(ctx, a).to_host(), Host(n, 1, 4));
  if (round % 8 == 4) {
    EXPECT_THROW(matmul(ctx, ones, ones), ArgumentError);
  }
}

/// Makes a million calls, and gives how much the most that `held()` tells has grown from the first
/// fifth of them to the rest.
inline std::vector<Index> growth_over_a_million_calls(
    Context& ctx, Index steps, const std::function<std::vector<Index>()>& held) {
  constexpr Index calls = 1'000'000;
  std::array most{held(), held()};
  for (Index round = 0; calls_of(ctx) < calls && !testing::Test::HasFailure(); ++round) {
    mixed_calls(ctx, round, steps);
    if (round % 16 != 0) continue;
    std::vector<Index>& peaks = most.at(calls_of(ctx) < calls / 5 ? 0 : 1);
    const std::vector<Index> now = held();
    for (std::size_t i = 0; i < now.size(); ++i) peaks[i] = std::max(peaks[i], now[i]);
  }
  for (std::size_t i = 0; i < most[0].size(); ++i) most[1][i] -= most[0][i];
  testing::Test::RecordProperty("growth", testing::PrintToString(most[1]));
  return most[1];
}

}  // namespace plinalg::test
