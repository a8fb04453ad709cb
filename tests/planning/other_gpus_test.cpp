// Whether host data goes to the CPU or the GPU, on GPUs that the estimates were not fitted on.
#include <dlfcn.h>
#include <gmock/gmock.h>

#include <cpu/cost_plan.hpp>
#include <cuda_device/host_link.hpp>
#include <cuda_kernels/route_plan.hpp>

#include "planning/gpus.hpp"
#include "planning/sampled_call.hpp"
#include "routing/transfer_cost.hpp"

namespace plinalg::test {
namespace {

namespace ops = backend::ops;
using testing::ElementsAre;
using testing::IsEmpty;

/// The real `cpu-kernels` plugin's offer; infinite for a call that it leaves to `cpu`.
double cpu_kernels_seconds(const backend::Call& call, int threads) {
  void* library = dlopen(PLINALG_PLUGIN_DIR "/plinalg_backend_cpu-kernels.so", RTLD_NOW);
  if (library == nullptr) throw std::runtime_error(dlerror());
  const auto entry =
      reinterpret_cast<decltype(&plinalg_plugin)>(dlsym(library, backend::entry_point_name));
  const backend::StartOptions options{.threads = threads};
  backend::LinAlgBackend* kernels = nullptr;
  const char* reason = nullptr;
  if (entry()->start(&options, &kernels, &reason) != backend::Code::ok)
    throw std::runtime_error(reason);
  backend::Offer offer;
  kernels->offer(&call, &offer);
  kernels->destroy();
  const bool takes_it = offer.answer == backend::Answer::accepted &&
                        (offer.max_extent == 0 || call.extent <= offer.max_extent);
  return takes_it ? offer.seconds : std::numeric_limits<double>::infinity();
}

double host_seconds(const SampledCall& sampled, int threads) {
  const double kernels = cpu_kernels_seconds(sampled.call, threads);
  return std::isfinite(kernels) ? kernels : cpu::plan_sharing(sampled.work, threads).seconds;
}

double staged_seconds(const SampledCall& sampled, const Card& card) {
  // A sampled batch has no table, so its items cross as one long matrix.
  detail::Request stacked = sampled.request;
  for (backend::Operand& operand : stacked.operands) operand.cols *= sampled.call.count;
  backend::Call call = sampled.call;
  call.operands = stacked.operands.data();
  const gpu::Slowdown slowdown = gpu::slowdown_of(card.gpu);
  return detail::transfer_seconds(call, stacked.slots.data(),
                                  gpu::link_bytes_per_second(card.gigatransfers_per_second, 16),
                                  false) +
         (kernels::vendor_is_faster(sampled.call, sampled.work, card.gpu)
              ? gpu::vendor_seconds(sampled.work, slowdown)
              : gpu::own_seconds(sampled.work, slowdown));
}

/// The cards that would take the call from a CPU with so many threads.
template <class Op>
std::vector<std::string> takers(const Op& op, DType type, int threads, Index count = 1) {
  const SampledCall sampled(op, type, count);
  std::vector<std::string> names;
  for (const Card& card : {t4(), rtx_4090(), a100(), b200()}) {
    if (staged_seconds(sampled, card) < host_seconds(sampled, threads))
      names.push_back(card.gpu.name);
  }
  return names;
}

auto all() { return ElementsAre("T4", "RTX 4090", "A100", "B200"); }

ops::Gemm product(Index side) {
  const backend::Operand a = matrix(side, side);
  return {{}, a, a, backend::Operand::from_number(0, DType::f64), a};
}
ops::Getrf lu(Index side) { return {matrix(side, side), matrix(side, 1)}; }
ops::Potrf cholesky(Index side) { return {matrix(side, side)}; }
ops::Syevd eigh(Index side) { return {matrix(side, side), matrix(side, 1)}; }

TEST(Rates, AreTheDatasheets) {
  const auto expect = [](const Card& card, double fp32, double fp64, double int8) {
    const gpu::Rates rates = gpu::rates_of(card.gpu);
    EXPECT_NEAR(rates.fp32 / 1e12 / fp32, 1, 0.02) << card.gpu.name;
    EXPECT_NEAR(rates.fp64 / 1e12 / fp64, 1, 0.02) << card.gpu.name;
    // Tensor cores may have a lower clock.
    EXPECT_NEAR(rates.int8 / 1e12 / int8, 1, 0.1) << card.gpu.name;
  };
  expect(t4(), 8.1, 0.254, 130);
  expect(rtx_4090(), 82.6, 1.29, 660);
  expect(a100(), 19.5, 19.5, 624);
  expect(h100(), 67, 67, 1979);
  expect(b200(), 75, 37, 4500);
}

TEST(Rates, OfOurPortableCodeHaveNoTensorCores) {
  gpu::Properties portable = a100().gpu;
  portable.code_architecture = 75;
  EXPECT_NEAR(gpu::rates_of(portable).own_fp64, 9.7e12, 1e11);
  EXPECT_NEAR(gpu::rates_of(portable).fp64, 19.5e12, 1e11);
}

TEST(OtherGpus, LeaveAnH100sEstimatesAsFitted) {
  const gpu::Slowdown slowdown = gpu::slowdown_of(h100().gpu);
  for (const DType type : {DType::f32, DType::c128}) {
    const auto compare = [&](const auto& op, Index count) {
      const SampledCall sampled(op, type, count);
      const detail::Work& work = sampled.work;
      const double rate = work.family == ops::Family::product ? 5e13 : 1e13;
      const double fitted =
          work.bytes / 2e12 + work.flops / rate +
          find_fit(gpu::vendor_fits, work)->seconds(gpu::waiting_terms(work, false), type);
      EXPECT_DOUBLE_EQ(gpu::vendor_seconds(work, slowdown), fitted);
      EXPECT_DOUBLE_EQ(gpu::own_seconds(work, slowdown), gpu::own_seconds(work));
      EXPECT_EQ(gpu::extra_block_seconds(work, slowdown), 0);
    };
    compare(product(3000), 1);
    compare(lu(200), 1);
    compare(eigh(30), 1000);
  }
  EXPECT_EQ(gpu::link_bytes_per_second(32, 16), gpu::transfer_bytes_per_second);
}

TEST(OtherGpus, ThatReportNoClocksArePricedAsAnH100) {
  const SampledCall sampled(lu(1000), DType::f64);
  EXPECT_EQ(gpu::own_seconds(sampled.work, gpu::slowdown_of({})), gpu::own_seconds(sampled.work));
}

TEST(OtherGpus, LeaveSmallProblemsToTheCpu) {
  for (const DType type : {DType::f32, DType::f64}) {
    for (const int threads : {1, 16}) {
      EXPECT_THAT(takers(product(64), type, threads), IsEmpty());
      EXPECT_THAT(takers(lu(32), type, threads), IsEmpty());
      EXPECT_THAT(takers(cholesky(48), type, threads), IsEmpty());
      EXPECT_THAT(takers(eigh(12), type, threads), IsEmpty());
    }
  }
}

TEST(OtherGpus, AllTakeLargeProblemsInSinglePrecision) {
  EXPECT_THAT(takers(product(8000), DType::f32, 16), all());
  EXPECT_THAT(takers(lu(8000), DType::f32, 16), all());
  EXPECT_THAT(takers(cholesky(8000), DType::f32, 16), all());
  EXPECT_THAT(takers(eigh(4000), DType::f32, 16), all());
}

TEST(OtherGpus, TakeLargeProblemsInDoublePrecisionIfTheyOutrunTheCpu) {
  const auto all_but_t4 = ElementsAre("RTX 4090", "A100", "B200");
  EXPECT_THAT(takers(product(8000), DType::f64, 16), all_but_t4);
  EXPECT_THAT(takers(lu(8000), DType::f64, 16), all_but_t4);
  EXPECT_THAT(takers(cholesky(8000), DType::f64, 16), all_but_t4);
  EXPECT_THAT(takers(product(8000), DType::f64, 1), all());
  EXPECT_THAT(takers(lu(8000), DType::f64, 1), all());
}

TEST(OtherGpus, LeaveBatchesWithLittleWorkForTheirBytesToTheCpusKernels) {
  for (const DType type : {DType::f32, DType::f64}) {
    EXPECT_THAT(takers(cholesky(8), type, 16, 100000), IsEmpty());
    EXPECT_THAT(takers(lu(8), type, 16, 100000), IsEmpty());
    EXPECT_THAT(takers(product(16), type, 16, 10000), IsEmpty());
  }
}

TEST(OtherGpus, AreSlowInSinglePrecisionWithCodeThatCountsOnFastDoubles) {
  gpu::Properties card = rtx_4090().gpu;
  const double native = gpu::rates_of(card).own(DType::f32);
  card.code_architecture = 80;
  EXPECT_DOUBLE_EQ(gpu::rates_of(card).own(DType::f32), native / 64);
}

TEST(OtherGpus, TakeBatchesWithMuchWorkForTheirBytes) {
  EXPECT_THAT(takers(eigh(64), DType::f32, 16, 2000), all());
  EXPECT_THAT(takers(eigh(64), DType::f64, 4, 2000), all());
  EXPECT_THAT(takers(lu(256), DType::f32, 4, 500), all());
  EXPECT_THAT(takers(product(1024), DType::f64, 16, 50), ElementsAre("A100", "B200"));
}

}  // namespace
}  // namespace plinalg::test
