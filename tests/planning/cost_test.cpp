// The estimates must give sound choices far from the sizes that they were fitted to.
#include <gtest/gtest.h>

#include <cpu/cost_plan.hpp>
#include <cuda_device/cost.hpp>
#include <cuda_device/host_link.hpp>

#include "planning/sampled_call.hpp"
#include "routing/transfer_cost.hpp"

namespace plinalg::test {
namespace {

namespace ops = backend::ops;

/// Every fitted operation on square matrices of this side, in every type.
void for_each_call(Index side, const std::function<void(const SampledCall&)>& check) {
  const backend::Operand a = matrix(side, side);
  const backend::Operand column = matrix(side, 1);
  const backend::Operand zero = backend::Operand::from_number(0, DType::f64);
  for (const DType type : {DType::f32, DType::f64, DType::c64, DType::c128}) {
    const auto each = [&](const auto&... op) { (check(SampledCall(op, type)), ...); };
    each(ops::Gemm{{}, a, a, zero, a}, ops::Symm{{}, a, a, zero, a}, ops::Syrk{{}, a, zero, a},
         ops::Syr2k{{}, a, a, zero, a}, ops::Trmm{{{}, a, a}}, ops::Trsm{{{}, a, a}}, ops::Potrf{a},
         ops::Potrs{a, a}, ops::Posv{a, column}, ops::RefinedPosv{a, column, column},
         ops::Getrf{a, column}, ops::Getrs{a, column, a}, ops::Gesv{a, column, column},
         ops::Geqrf{a, column}, ops::Orgqr{a, column}, ops::Ormqr{a, column, a},
         ops::Syevd{a, column}, ops::Gesvd{a, column, a, a}, ops::Geev{a, column, a});
  }
}

std::string label(const SampledCall& sampled) {
  return std::string(sampled.request.caller.name) + ' ' + name_of(sampled.call.type) + ' ' +
         std::to_string(sampled.call.extent);
}

double staged_seconds(const SampledCall& sampled) {
  return gpu::vendor_seconds(sampled.work) +
         detail::transfer_seconds(sampled.call, sampled.request.slots.data(),
                                  gpu::transfer_bytes_per_second, false);
}

TEST(Costs, GiveLargeHostProblemsToTheGpu) {
  for (const Index side : {3000, 8000, 30000}) {
    for_each_call(side, [](const SampledCall& sampled) {
      for (const int threads : {1, 4, 16}) {
        EXPECT_LT(staged_seconds(sampled), cpu::plan_sharing(sampled.work, threads).seconds)
            << label(sampled) << " on " << threads;
      }
    });
  }
}

TEST(Costs, KeepTinyAndEmptyHostProblemsOnTheCpu) {
  for (const Index side : {0, 1, 8}) {
    for_each_call(side, [](const SampledCall& sampled) {
      EXPECT_LT(cpu::plan_sharing(sampled.work, 16).seconds, staged_seconds(sampled))
          << label(sampled);
    });
  }
}

TEST(Costs, ExpectOurKernelsToBeatTheVendorAndTheCpuOnManySmallMatrices) {
  for (const Index side : {8, 32}) {
    const backend::Operand a = matrix(side, side);
    const backend::Operand column = matrix(side, 1);
    const auto compare = [](const auto& op) {
      // The sizes vary, so the vendor has to take the batch apart.
      const SampledCall batch(op, DType::f64, 10000, 0.5);
      const double own = gpu::own_seconds(batch.work);
      EXPECT_LT(2 * own, gpu::vendor_seconds(batch.work)) << label(batch);
      EXPECT_LT(own, cpu::plan_sharing(batch.work, 16).seconds) << label(batch);
    };
    compare(ops::Potrf{a});
    compare(ops::Gesv{a, column, column});
    compare(ops::Geqrf{a, column});
    compare(ops::Syevd{a, column});
    compare(ops::Gesvd{a, column, a, a});
  }
}

TEST(Costs, GiveEigOfAFewLargeMatricesToTheCoresAndOfManyToOurKernel) {
  const ops::Geev eig{matrix(512, 512), matrix(512, 1), matrix(512, 512)};
  const SampledCall one(eig, DType::c128);
  const SampledCall few(eig, DType::c64, 8);
  EXPECT_NEAR(gpu::vendor_seconds(few.work) / gpu::vendor_seconds(one.work), 8, 0.1);
  const auto cores_over_kernel = [](DType type, Index count, Index side = 512) {
    const SampledCall batch(ops::Geev{matrix(side, side), matrix(side, 1), matrix(side, side)},
                            type, count);
    return cpu::plan_sharing(batch.work, 16).seconds / gpu::own_seconds(batch.work);
  };
  EXPECT_LT(cores_over_kernel(DType::c64, 8), 1);
  EXPECT_LT(cores_over_kernel(DType::c128, 8), 1);
  // Only the cores gain from single precision.
  EXPECT_GT(cores_over_kernel(DType::c64, 100), 1.2);
  EXPECT_GT(cores_over_kernel(DType::c128, 100), 2);
  EXPECT_LT(cores_over_kernel(DType::f32, 32, 256), 0.8);
  EXPECT_GT(cores_over_kernel(DType::f64, 32, 256), 1.1);
}

TEST(Costs, AreTheSameBeforeAFunctionHasMadeItsResults) {
  for (const Index side : {100, 400, 2000}) {
    const backend::Operand a = matrix(side, side);
    const backend::Operand column = matrix(side, 1);
    const auto compare = [&](const auto& probe, const auto& call) {
      const SampledCall early(probe, DType::f64);
      const SampledCall late(call, DType::f64);
      EXPECT_NEAR(
          cpu::plan_sharing(early.work, 16).seconds / cpu::plan_sharing(late.work, 16).seconds, 1,
          0.3)
          << label(late);
      EXPECT_NEAR(gpu::vendor_seconds(early.work) / gpu::vendor_seconds(late.work), 1, 0.3)
          << label(late);
    };
    compare(ops::Gemm{.a = a, .b = a}, ops::Gemm{.a = a, .b = a, .c = a});
    compare(ops::Getrf{a}, ops::Getrf{a, column});
    compare(ops::Geqrf{a}, ops::Geqrf{a, column});
    compare(ops::Syevd{a}, ops::Syevd{a, column});
    compare(ops::Gesvd{a}, ops::Gesvd{a, column, a, a});
    compare(ops::Geev{a}, ops::Geev{a, column, a});
  }
}

TEST(Costs, OfAnOperationWithoutWeightsAreItsFamilys) {
  const backend::Operand a = matrix(200, 200);
  const backend::Operand column = matrix(200, 1);
  const auto compare = [](const auto& op) {
    const SampledCall fitted(op, DType::f64);
    detail::Work unfitted = fitted.work;
    unfitted.operation = 1000;
    const auto expect_near = [&](double family, double own) {
      EXPECT_LT(std::max(family / own, own / family), 3) << label(fitted);
    };
    expect_near(cpu::plan_sharing(unfitted, 1).seconds, cpu::plan_sharing(fitted.work, 1).seconds);
    expect_near(gpu::vendor_seconds(unfitted), gpu::vendor_seconds(fitted.work));
  };
  compare(ops::Posv{a, column});
  compare(ops::Gesv{a, column, column});
  compare(ops::Getrs{a, column, column});
  compare(ops::Geqrf{a, column});
}

TEST(Sharing, GivesAllThreadsToOneLargeItemAmongTinyOnes) {
  for_each_call(2000, [](const SampledCall& sampled) {
    detail::Work batch = sampled.work;
    batch.items = 20;
    batch.fill = 1 / batch.items;
    for (const int threads : {2, 4, 16, 64}) {
      EXPECT_TRUE(cpu::plan_sharing(batch, threads).sets_large_apart)
          << label(sampled) << " on " << threads;
    }
  });
}

TEST(Sharing, TakesTallAndWideItemsSideBySide) {
  const ops::Gesvd envelope{matrix(2000, 2000)};
  const SampledCall tall(ops::Gesvd{matrix(2000, 8)}, DType::f64, 200);
  backend::Call call = tall.call;
  call.largest_flops = call.flops / 200;
  call.largest_bytes = call.bytes / 200;
  const detail::Work work = detail::work_of(envelope, call);
  EXPECT_NEAR(work.side(), 8, 1e-9);
  for (const int threads : {2, 16}) {
    const cpu::Sharing sharing = cpu::plan_sharing(work, threads);
    EXPECT_EQ(sharing.workers, threads);
    EXPECT_FALSE(sharing.sets_large_apart);
  }
}

TEST(Sharing, KeepsItemsThatWouldQueueForOpenBlasOnOneThread) {
  for (const int threads : {4, 16}) {
    const SampledCall tiny(ops::Potrf{matrix(4, 4)}, DType::f64, 5000);
    EXPECT_LE(cpu::plan_sharing(tiny.work, threads).workers, 1);
    const SampledCall larger(ops::Potrf{matrix(60, 60)}, DType::f64, 5000);
    EXPECT_EQ(cpu::plan_sharing(larger.work, threads).workers, threads);
  }
}

TEST(Sharing, GivesAllThreadsToAnItemOnlyIfItCanUseThem) {
  const auto sets_apart = [](Index side, Index count, int threads = 16) {
    const SampledCall batch(ops::Potrf{matrix(side, side)}, DType::f32, count);
    return cpu::plan_sharing(batch.work, threads).sets_large_apart;
  };
  EXPECT_FALSE(sets_apart(330, 8));
  EXPECT_TRUE(sets_apart(6000, 2));
  EXPECT_TRUE(sets_apart(4000, 8, 64));
  EXPECT_FALSE(sets_apart(4000, 64));
}

}  // namespace
}  // namespace plinalg::test
