// The estimates must give sound choices far from the sizes that they were fitted to.
#include <gtest/gtest.h>

#include <cpu/cost_plan.hpp>
#include <cuda_device/cost.hpp>

#include "planning/posed.hpp"
#include "routing/transfer_cost.hpp"

namespace plinalg::test {
namespace {

namespace ops = backend::ops;

/// Every fitted operation on square matrices of this side, in every type.
void for_each_call(Index side, const std::function<void(const Posed&)>& check) {
  const backend::Operand a = matrix(side, side);
  const backend::Operand column = matrix(side, 1);
  const backend::Operand zero = backend::Operand::from_number(0, DType::f64);
  for (const DType type : {DType::f32, DType::f64, DType::c64, DType::c128}) {
    const auto each = [&](const auto&... op) { (check(Posed(op, type)), ...); };
    each(ops::Gemm{{}, a, a, zero, a}, ops::Symm{{}, a, a, zero, a}, ops::Syrk{{}, a, zero, a},
         ops::Syr2k{{}, a, a, zero, a}, ops::Trmm{{{}, a, a}}, ops::Trsm{{{}, a, a}}, ops::Potrf{a},
         ops::Potrs{a, a}, ops::Posv{a, column}, ops::RefinedPosv{a, column, column},
         ops::Getrf{a, column}, ops::Getrs{a, column, a}, ops::Gesv{a, column, column},
         ops::Geqrf{a, column}, ops::Orgqr{a, column}, ops::Ormqr{a, column, a},
         ops::Syevd{a, column}, ops::Gesvd{a, column, a, a}, ops::Geev{a, column, a});
  }
}

std::string label(const Posed& posed) {
  return std::string(posed.request.caller.name) + ' ' + name_of(posed.call.type) + ' ' +
         std::to_string(posed.call.extent);
}

double staged_seconds(const Posed& posed) {
  return gpu::vendor_seconds(posed.work) +
         detail::transfer_seconds(posed.call, posed.request.slots.data(),
                                  gpu::transfer_bytes_per_second, false);
}

TEST(Costs, GiveLargeHostProblemsToTheGpu) {
  for (const Index side : {3000, 8000, 30000}) {
    for_each_call(side, [](const Posed& posed) {
      for (const int threads : {1, 4, 16}) {
        EXPECT_LT(staged_seconds(posed), cpu::plan_sharing(posed.work, threads).seconds)
            << label(posed) << " on " << threads;
      }
    });
  }
}

TEST(Costs, KeepTinyAndEmptyHostProblemsOnTheCpu) {
  for (const Index side : {0, 1, 8}) {
    for_each_call(side, [](const Posed& posed) {
      EXPECT_LT(cpu::plan_sharing(posed.work, 16).seconds, staged_seconds(posed)) << label(posed);
    });
  }
}

TEST(Costs, OfferOurKernelsForNoMoreThanTheVendor) {
  for (const Index side : {0, 5, 400, 5000}) {
    for_each_call(side, [](const Posed& posed) {
      EXPECT_LE(gpu::own_seconds(posed.work), gpu::vendor_seconds(posed.work)) << label(posed);
    });
  }
}

TEST(Sharing, KeepsItemsThatWouldQueueForOpenBlasOnOneThread) {
  for (const int threads : {4, 16}) {
    const Posed tiny(ops::Potrf{matrix(4, 4)}, DType::f64, 5000);
    EXPECT_LE(cpu::plan_sharing(tiny.work, threads).workers, 1);
    const Posed larger(ops::Potrf{matrix(60, 60)}, DType::f64, 5000);
    EXPECT_EQ(cpu::plan_sharing(larger.work, threads).workers, threads);
  }
}

TEST(Sharing, GivesAllThreadsToAnItemOnlyIfItCanUseThem) {
  const auto sets_apart = [](Index side, Index count) {
    const Posed batch(ops::Potrf{matrix(side, side)}, DType::f32, count);
    return cpu::plan_sharing(batch.work, 16).sets_large_apart;
  };
  EXPECT_FALSE(sets_apart(330, 8));
  EXPECT_TRUE(sets_apart(6000, 2));
}

}  // namespace
}  // namespace plinalg::test
