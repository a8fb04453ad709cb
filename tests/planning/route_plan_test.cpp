#include <gmock/gmock.h>

#include <cuda_kernels/route_plan.hpp>

#include "planning/sampled_call.hpp"

namespace plinalg::kernels {
namespace {

namespace ops = backend::ops;

using test::matrix;

template <class Op>
bool goes_to_vendor(Op op, DType type, Index count = 1, bool measured = true, double fill = 1) {
  const test::SampledCall sampled(op, type, count, fill);
  return vendor_is_faster(sampled.call, sampled.work, {.measured = measured});
}

TEST(RoutePlan, AFewLargeFactorizationsGoToTheVendor) {
  EXPECT_FALSE(goes_to_vendor(ops::Getrf{matrix(100, 100)}, DType::c128));
  EXPECT_FALSE(goes_to_vendor(ops::Getrf{matrix(400, 400)}, DType::f32));
  EXPECT_TRUE(goes_to_vendor(ops::Getrf{matrix(400, 400)}, DType::c128));
  EXPECT_TRUE(goes_to_vendor(ops::Getrf{matrix(400, 400)}, DType::c128, 2));
  EXPECT_FALSE(goes_to_vendor(ops::Getrf{matrix(400, 400)}, DType::c128, 100));
}

TEST(RoutePlan, SeveralLargeItemsStayWhereOurKernelsSpreadThem) {
  EXPECT_TRUE(goes_to_vendor(ops::Potrf{matrix(2048, 2048)}, DType::f64, 2));
  EXPECT_FALSE(goes_to_vendor(ops::Potrf{matrix(2048, 2048)}, DType::f64, 16));
  EXPECT_TRUE(goes_to_vendor(ops::Syevd{matrix(512, 512)}, DType::f64));
  EXPECT_FALSE(goes_to_vendor(ops::Syevd{matrix(512, 512)}, DType::f64, 4));
  EXPECT_TRUE(goes_to_vendor(ops::Geqrf{matrix(256, 256)}, DType::c128));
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

TEST(RoutePlan, AGpuThatWasNotMeasuredKeepsToTheVendorButForRaggedBatches) {
  const ops::Gemm product{.a = matrix(50, 50), .b = matrix(50, 50)};
  EXPECT_FALSE(goes_to_vendor(product, DType::f64));
  EXPECT_TRUE(goes_to_vendor(product, DType::f64, 1, false));
  EXPECT_TRUE(goes_to_vendor(product, DType::f64, 1000, false));
  EXPECT_FALSE(goes_to_vendor(product, DType::f64, 1000, false, 0.3));
}

TEST(RoutePlan, AnEqualBatchThatTheVendorWouldLoopOverStaysOnAnyGpu) {
  EXPECT_FALSE(goes_to_vendor(ops::Gesvd{matrix(8, 8)}, DType::f64, 1000, false));
  ops::Gemm scaled{.alpha = matrix(1, 1), .a = matrix(50, 50), .b = matrix(50, 50)};
  scaled.alpha.item_stride = 1;
  EXPECT_FALSE(goes_to_vendor(scaled, DType::f64, 1000, false));
}

}  // namespace
}  // namespace plinalg::kernels
