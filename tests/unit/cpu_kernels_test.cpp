// When the CPU's own kernels are used, and that an item's result depends on the item alone.
#include <atomic>
#include <plinalg/detail/tuning.hpp>
#include <thread>

#include "fixtures.hpp"

namespace plinalg::test {
namespace {

std::vector<Host> definite_items(Index count, Index least, Index most) {
  std::vector<Host> items;
  for (Index i = 0; i < count; ++i) {
    const Index n = least + i % (most - least + 1);
    Host& a = items.emplace_back(random_matrix(n, n, i));
    for (Index col = 0; col < n; ++col) {
      for (Index row = 0; row < col; ++row) a(row, col) = a(col, row);
      a(col, col) += static_cast<double>(n + 1);
    }
  }
  return items;
}

std::string solver_of(Context& ctx, const std::vector<Host>& items) {
  Batch<double> a = ctx.upload(items);
  Status status;
  potrf(ctx, a, status);
  return ctx.last_backend();
}

TEST(CpuKernels, TakeSmallItemsUnasked) {
  Context ctx;
  if (ctx.location() != Location::host) GTEST_SKIP() << "a GPU holds the batch";
  EXPECT_EQ(solver_of(ctx, definite_items(20, 1, 9)), "cpu-kernels");
  EXPECT_EQ(solver_of(ctx, definite_items(4, 200, 200)), "cpu");
}

TEST(CpuKernels, StandInForAnAbsentGpu) {
  Context ctx({.backend = test_plugin("absent_gpu"), .on_warning = [](const std::string&) {}});
  EXPECT_EQ(solver_of(ctx, definite_items(20, 1, 9)), "cpu-kernels");
}

TEST(CpuKernels, LeaveTheReferenceAlone) {
  Context ctx("cpu");
  EXPECT_EQ(solver_of(ctx, definite_items(20, 1, 9)), "cpu");
}

TEST(CpuKernels, CheckAnLuInTheCallThatFactorsIt) {
  for (const auto& [count, side] : {Shape{1, 3}, {70, 3}, {70, 48}, {3, 49}, {1, 256}}) {
    SCOPED_TRACE(side);
    Context ctx("cpu-kernels");
    const Batch<double> a = ctx.upload(definite_items(count, side, side));
    EXPECT_TRUE(lu(ctx, a).status().ok());
    EXPECT_THAT(slogdet(ctx, a).sign, testing::Each(1));
    Index calls = 0;
    for (const Usage::Share& share : ctx.usage().backends) calls += share.calls;
    EXPECT_EQ(calls, 2);
  }
}

// The identity that pads a small item to its neighbours' side has the norm 1.
TEST(CpuKernels, KeepThePaddingOutOfAConditionNumber) {
  Context ctx("cpu-kernels");
  std::vector<Host> items;
  for (const Index side : {2, 3, 5, 9, 17, 50}) items.push_back(scaled_identity(side, 0x1p-10));
  EXPECT_THAT(lu(ctx, ctx.upload(items)).rcond(), testing::Each(testing::DoubleNear(1, 1e-12)));
}

// Or else `auto` would send such a batch to a GPU that is slower.
TEST(CpuKernels, PriceTheItemsThatTheyHandOnAsTheReferenceDoes) {
  const auto estimate = [](const std::string& backend) {
    Context ctx({.backend = backend, .threads = 1});
    const Batch<double> a = ctx.upload(definite_items(101, 20, 120));
    const Batch<double> values = ctx.zeros<double>(a.rows(), 1);
    Status status;
    const detail::ops::Syevd op{a.operand(), values.operand(), status.prepare(ctx, a.operand())};
    return detail::untuned_seconds(ctx, detail::Request(op), 0);
  };
  if (Context().location() != Location::host) GTEST_SKIP() << "a GPU holds the batch";
  EXPECT_LE(estimate("auto"), estimate("cpu"));
}

TEST(CpuKernels, NameTheInstructionSetsThatTheCpuHas) {
  const Variable set("PLINALG_SIMD", "MMX");
  EXPECT_THAT(
      [] { Context({.backend = "cpu-kernels", .strict = true}).wait(); },
      ThrowsMessage<BackendError>(AllOf(HasSubstr("PLINALG_SIMD"), HasSubstr("which has "))));
}

using Function = Batch<double> (*)(Context&, const Batch<double>&);

constexpr std::array<Function, 9> value_functions{
    [](Context& ctx, const Batch<double>& a) { return matmul(ctx, a, a); },
    [](Context& ctx, const Batch<double>& a) { return inverse(ctx, a); },
    [](Context& ctx, const Batch<double>& a) { return cholesky(ctx, a).solve(a); },
    [](Context& ctx, const Batch<double>& a) { return lu(ctx, a).solve(a); },
    [](Context& ctx, const Batch<double>& a) { return expm(ctx, a); },
    [](Context& ctx, const Batch<double>& a) { return lstsq(ctx, a, a).x; },
    [](Context& ctx, const Batch<double>& a) { return qr(ctx, a).q(); },
    [](Context& ctx, const Batch<double>& a) { return eigh(ctx, a).vectors; },
    [](Context& ctx, const Batch<double>& a) { return svd(ctx, a).u; }};

TEST(CpuKernels, KeepABadItemFromItsNeighbours) {
  Context ctx("cpu-kernels");
  const std::vector<Host> sound = definite_items(35, 5, 5);
  std::vector<Host> spoiled = sound;
  const std::array<double, 4> bad{NAN, INFINITY, 0, 1e308};
  for (std::size_t i = 0; i < spoiled.size(); i += 3) spoiled[i] = Host(5, 5, bad.at(i % 4));
  for (const Function& function : value_functions) {
    SCOPED_TRACE(&function - value_functions.data());
    const std::vector<Host> expected = function(ctx, ctx.upload(sound)).to_host();
    const std::vector<Host> found = function(ctx, ctx.upload(spoiled)).to_host();
    for (std::size_t i = 0; i < sound.size(); ++i) {
      if (i % 3 != 0) expect_near(found[i], expected[i], 0);
    }
  }
}

TEST(CpuKernels, LeaveTheOtherTriangleToOtherThreads) {
  Context ctx({.backend = "cpu-kernels", .threads = 1});
  constexpr Index side = 8;
  constexpr Index count = 16;
  std::vector<double> numbers(count * side * side);
  for (Index i = 0; i < count * side; ++i) numbers[i * side + i % side] = 1;
  std::atomic<bool> is_done = false;
  double updates = 0;
  std::thread counter([&] {
    for (volatile double& element = numbers[side]; !is_done; ++updates) element = element + 1;
  });
  Status status;
  for (int i = 0; i < 3000; ++i)
    potrf(ctx, stack(numbers.data(), count, side, side, Order::col_major), status);
  is_done = true;
  counter.join();
  EXPECT_EQ(numbers[side], updates);
}

TEST(CpuKernels, GiveTheSameResultsOnAnyNumberOfThreads) {
  Context one({.backend = "cpu-kernels", .threads = 1});
  Context all("cpu-kernels");
  const std::vector<Host> items = definite_items(1500, 1, 8);
  for (const Function& function : value_functions) {
    SCOPED_TRACE(&function - value_functions.data());
    EXPECT_TRUE(function(one, one.upload(items)).to_host() ==
                function(all, all.upload(items)).to_host());
  }
}

}  // namespace
}  // namespace plinalg::test
