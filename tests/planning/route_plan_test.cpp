#include <gmock/gmock.h>

#include <cuda_device/cost.hpp>
#include <cuda_kernels/route_plan.hpp>
#include <plinalg/detail/submit.hpp>

namespace plinalg::kernels {
namespace {

namespace ops = backend::ops;

backend::Operand matrix(Index rows, Index cols) {
  return {.rows = rows, .cols = cols, .col_stride = rows, .kind = backend::OperandKind::memory};
}

template <class Op>
bool goes_to_vendor(Op op, DType type, Index count = 1, bool measured = true) {
  const detail::Request request(op);
  const Shape lead = ops::lead_shape(op);
  return vendor_is_faster({.operation = Op::id,
                           .type = type,
                           .extent = std::max(lead.rows, lead.cols),
                           .operand_count = request.operand_count,
                           .option_count = request.option_count,
                           .operands = request.operands.data(),
                           .options = request.options.data(),
                           .count = count},
                          {.measured = measured});
}

TEST(RoutePlan, AFewLargeFactorizationsGoToTheVendor) {
  EXPECT_FALSE(goes_to_vendor(ops::Getrf{matrix(100, 100)}, DType::c128));
  EXPECT_FALSE(goes_to_vendor(ops::Getrf{matrix(400, 400)}, DType::f32));
  EXPECT_TRUE(goes_to_vendor(ops::Getrf{matrix(400, 400)}, DType::c128));
  EXPECT_TRUE(goes_to_vendor(ops::Getrf{matrix(400, 400)}, DType::c128, 2));
  EXPECT_FALSE(goes_to_vendor(ops::Getrf{matrix(400, 400)}, DType::c128, 100));
}

TEST(RoutePlan, AProductGoesByItsShape) {
  const auto product = [](Index m, Index n, Index k, DType type) {
    return goes_to_vendor(ops::Gemm{.a = matrix(m, k), .b = matrix(k, n)}, type);
  };
  EXPECT_FALSE(product(4097, 4097, 4097, DType::f64));
  EXPECT_FALSE(product(4, 4, 1000000, DType::f64));
  EXPECT_TRUE(product(60, 30, 2000, DType::f64));
  EXPECT_FALSE(product(300, 1, 300, DType::c64));
  EXPECT_TRUE(product(3000, 1, 3000, DType::c64));
}

TEST(RoutePlan, ATallQrStaysIfItRepaysItsLaunches) {
  EXPECT_TRUE(goes_to_vendor(ops::Geqrf{matrix(4000, 10)}, DType::f32));
  EXPECT_FALSE(goes_to_vendor(ops::Geqrf{matrix(1000000, 10)}, DType::f32));
  EXPECT_FALSE(goes_to_vendor(ops::Geqrf{matrix(1000000, 500)}, DType::f32));
}

TEST(RoutePlan, AGpuThatWasNotMeasuredKeepsToTheVendorButForBatches) {
  const ops::Gemm product{.a = matrix(50, 50), .b = matrix(50, 50)};
  EXPECT_FALSE(goes_to_vendor(product, DType::f64));
  EXPECT_TRUE(goes_to_vendor(product, DType::f64, 1, false));
  EXPECT_FALSE(goes_to_vendor(product, DType::f64, 1000, false));
}

template <class... Ops>
std::vector<std::uint32_t> ids_of(ops::List<Ops...> /*list*/) {
  return {Ops::id...};
}

TEST(RoutePlan, WhatIsNotLeftToTheVendorIsOfferedForNoMore) {
  for (const std::uint32_t id : ids_of(ops::All{})) {
    for (const DType type : {DType::f32, DType::c128}) {
      const backend::Call call{.operation = id, .type = type, .flops = 1e8, .bytes = 1e6};
      const gpu::Cost cost(call, {400, 400});
      EXPECT_LE(cost.own_seconds(), cost.vendor_seconds()) << id;
    }
  }
}

}  // namespace
}  // namespace plinalg::kernels
