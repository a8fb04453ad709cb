#include <gmock/gmock.h>

#include <cuda_kernels/route_plan.hpp>

#include "planning/gpus.hpp"
#include "planning/sampled_call.hpp"

namespace plinalg::kernels {
namespace {

namespace ops = backend::ops;

using test::matrix;

template <class Op>
bool goes_to_vendor(Op op, DType type, Index count = 1, const test::Card& card = test::h100(),
                    double fill = 1) {
  const test::SampledCall sampled(op, type, count, fill);
  return vendor_is_faster(sampled.call, sampled.work, card.gpu);
}

TEST(RoutePlan, AFewLargeFactorizationsGoToTheVendor) {
  EXPECT_FALSE(goes_to_vendor(ops::Getrf{matrix(100, 100)}, DType::c128));
  EXPECT_FALSE(goes_to_vendor(ops::Getrf{matrix(400, 400)}, DType::f32));
  EXPECT_TRUE(goes_to_vendor(ops::Getrf{matrix(400, 400)}, DType::c128));
  EXPECT_TRUE(goes_to_vendor(ops::Getrf{matrix(400, 400)}, DType::c128, 2));
  EXPECT_FALSE(goes_to_vendor(ops::Getrf{matrix(400, 400)}, DType::c128, 100));
  EXPECT_TRUE(goes_to_vendor(ops::ScreenedGetrf{matrix(400, 400)}, DType::c128, 2));
  EXPECT_FALSE(goes_to_vendor(ops::ScreenedGetrf{matrix(400, 400)}, DType::c128, 100));
}

TEST(RoutePlan, SeveralLargeItemsStayWhereOurKernelsSpreadThem) {
  EXPECT_TRUE(goes_to_vendor(ops::Potrf{matrix(2048, 2048)}, DType::f64, 2));
  EXPECT_FALSE(goes_to_vendor(ops::Potrf{matrix(2048, 2048)}, DType::f64, 16));
  // The fused Cholesky has one block per item, so it gives way to the spread one.
  EXPECT_TRUE(goes_to_vendor(ops::Cholesky{matrix(512, 512)}, DType::c64, 8));
  EXPECT_FALSE(goes_to_vendor(ops::Cholesky{matrix(512, 512)}, DType::c64, 32));
  EXPECT_FALSE(goes_to_vendor(ops::Potrf{matrix(512, 512)}, DType::c128, 8));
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

std::array<test::Card, 4> unmeasured() {
  return {test::t4(), test::rtx_4090(), test::a100(), test::b200()};
}

TEST(RoutePlan, OtherGpusLeaveTheVendorTheProductsThatItTakesInOneCall) {
  const ops::Gemm product{.a = matrix(50, 50), .b = matrix(50, 50)};
  ops::Gemm scaled = product;
  scaled.alpha = matrix(1, 1);
  scaled.alpha.item_stride = 1;
  const ops::Gemm tiny{.a = matrix(6, 6), .b = matrix(6, 6)};
  EXPECT_FALSE(goes_to_vendor(product, DType::f64));
  for (const test::Card& card : unmeasured()) {
    SCOPED_TRACE(card.gpu.name);
    EXPECT_TRUE(goes_to_vendor(product, DType::f64, 1, card));
    EXPECT_TRUE(goes_to_vendor(product, DType::f64, 1000, card));
    EXPECT_FALSE(goes_to_vendor(product, DType::f64, 1000, card, 0.3));
    EXPECT_FALSE(goes_to_vendor(scaled, DType::f64, 1000, card));
    EXPECT_FALSE(goes_to_vendor(tiny, DType::f64, 1000, card));
  }
}

TEST(RoutePlan, OtherGpusKeepSmallFactorizationsAndBatches) {
  for (const test::Card& card : unmeasured()) {
    SCOPED_TRACE(card.gpu.name);
    EXPECT_FALSE(goes_to_vendor(ops::Getrf{matrix(50, 50)}, DType::f64, 1, card));
    EXPECT_FALSE(goes_to_vendor(ops::Potrf{matrix(32, 32)}, DType::f64, 1000, card));
    EXPECT_FALSE(goes_to_vendor(ops::Getrf{matrix(400, 400)}, DType::f64, 1000, card));
    EXPECT_FALSE(goes_to_vendor(ops::Gesvd{matrix(8, 8)}, DType::f64, 1000, card));
    EXPECT_FALSE(goes_to_vendor(ops::Geqrf{matrix(1000000, 10)}, DType::f64, 1, card));
    EXPECT_TRUE(goes_to_vendor(ops::Getrf{matrix(400, 400)}, DType::c128, 1, card));
  }
}

TEST(RoutePlan, FewFp64UnitsSendOneMatrixToTheVendorSooner) {
  const ops::Getrf lu{matrix(300, 300)};
  for (const test::Card& card : unmeasured()) {
    SCOPED_TRACE(card.gpu.name);
    EXPECT_EQ(goes_to_vendor(lu, DType::f64, 1, card), card.gpu.single_to_double > 2);
    EXPECT_FALSE(goes_to_vendor(lu, DType::f32, 1, card));
  }
}

}  // namespace
}  // namespace plinalg::kernels
