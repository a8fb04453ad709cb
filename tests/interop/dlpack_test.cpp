#include <plinalg/interop/dlpack.hpp>

#include "views.hpp"

#ifndef DLPACK_MAJOR_VERSION
/// As DLPack 1 lays it out; Debian's header is older.
struct DLManagedTensorVersioned {
  struct {
    std::uint32_t major, minor;
  } version;
  void* manager_ctx;
  void (*deleter)(DLManagedTensorVersioned*);
  std::uint64_t flags;
  DLTensor dl_tensor;
};
#endif

namespace plinalg::test {
namespace {

template <class Managed>
auto received(Managed* tensor) {
  return std::unique_ptr<Managed, void (*)(Managed*)>(tensor, tensor->deleter);
}

/// Starts as the transpose of `a`, in the way that a framework describes a compact tensor.
class DlPack : public testing::Test {
 protected:
  MatrixView<double> view() { return from_dlpack<double>(ctx, tensor); }
  void expect_refused(const std::string& cause) {
    expect_refusal([&] { view(); }, cause);
  }

  Context ctx{"cpu"};
  Host a = numbered(5, 4);
  std::int64_t shape[3] = {4, 5, 1};
  std::int64_t strides[2] = {};
  DLTensor tensor{a.data(), {kDLCPU, 0}, 2, {kDLFloat, 64, 1}, shape, nullptr, 0};
};

TEST_F(DlPack, ViewsTensorsOfEachRank) {
  expect_same_memory(view(), a.t());
  tensor.ndim = 1;
  expect_same_memory(view(), a.block(0, 0, 4, 1));
  tensor.ndim = 0;
  tensor.shape = nullptr;
  expect_same_memory(view(), a.block(0, 0, 1, 1));
  tensor.ndim = 2;
  expect_refused("the shape is null");
  tensor.ndim = 3;
  expect_refused("3 dimensions");
}

TEST_F(DlPack, FollowsStridesAndTheByteOffset) {
  tensor.strides = strides;
  tensor.byte_offset = 6 * sizeof(double);
  shape[0] = 2, shape[1] = 3, strides[0] = 1, strides[1] = 5;
  expect_same_memory(view(), a.block(1, 1, 2, 3));
  strides[0] = -1;
  expect_refused("strides must not be negative");
  shape[0] = 1;
  expect_same_memory(view(), a.block(1, 1, 1, 3));
  tensor.byte_offset = 4;
  expect_refused("not aligned");
  tensor.data = nullptr;
  expect_refused("the pointer is null");
  shape[0] = 0;
  EXPECT_EQ(view().shape(), (Shape{0, 3}));
}

TEST_F(DlPack, NamesAWrongType) {
  tensor.dtype = {kDLComplex, 64, 1};
  expect_refused("holds complex64, not float64");
  EXPECT_EQ(from_dlpack<std::complex<float>>(ctx, tensor).shape(), (Shape{4, 5}));
  tensor.dtype = {kDLFloat, 32, 1};
  expect_refused("holds float32,");
  tensor.dtype = {kDLFloat, 64, 4};
  expect_refused("holds float64x4,");
  tensor.dtype = {10, 8, 1};
  expect_refused("holds 8 bits of type code 10,");
}

TEST_F(DlPack, ReachesHostMemoryAloneWithoutAGpu) {
  for (const DLDeviceType type : {kDLCUDAHost, kDLCUDAManaged}) {
    tensor.device = {type, 0};
    EXPECT_EQ(view().location(), Location::host);
  }
  tensor.device = {kDLCUDA, 0};
  expect_refused("on GPU 0 but the context has no GPU");
  tensor.device = {kDLROCM, 0};
  expect_refused("device type 10");
  expect_refusal([&] { received(to_dlpack(ctx, col_major(a.data(), 5, 4, Location::device))); },
                 "the context has none");
}

TEST_F(DlPack, ExportsEveryLayout) {
  for (const MatrixView<double>& given : views_of(a)) {
    const auto exported = received(to_dlpack(ctx, given));
    expect_same_memory(from_dlpack<double>(ctx, *exported), given);
    EXPECT_EQ(exported->dl_tensor.data == nullptr, given.rows() * given.cols() == 0);
  }
}

TEST_F(DlPack, ExportsEachTypeUnderItsOwnCode) {
  const auto type_of = [&](auto value) {
    const auto exported = received(to_dlpack(ctx, HostMatrix<decltype(value)>(1, 1)));
    const DLDataType type = exported->dl_tensor.dtype;
    return std::vector<int>{type.code, type.bits, type.lanes};
  };
  EXPECT_THAT(type_of(0.0F), ElementsAre(kDLFloat, 32, 1));
  EXPECT_THAT(type_of(std::complex<double>()), ElementsAre(kDLComplex, 128, 1));
  EXPECT_THAT(type_of(std::int32_t{}), ElementsAre(kDLInt, 32, 1));
}

TEST_F(DlPack, VersionedTensorsKeepConstness) {
  const auto exported = received(to_dlpack<DLManagedTensorVersioned>(ctx, std::as_const(a)));
  EXPECT_EQ(exported->flags, 1U);
  expect_same_memory(from_dlpack<const double>(ctx, *exported), a);
  expect_refusal([&] { from_dlpack<double>(ctx, *exported); }, "read-only");
  exported->version.major = 2;
  expect_refusal([&] { from_dlpack<const double>(ctx, *exported); }, "version 2");
  expect_same_memory(
      from_dlpack<double>(ctx, *received(to_dlpack<DLManagedTensorVersioned>(ctx, a))), a);
  const HostMatrix<std::complex<float>> z(2, 2);
  expect_refusal([&] { received(to_dlpack<DLManagedTensorVersioned>(ctx, z.h())); }, "conjugated");
}

PLINALG_ON_EACH_BACKEND(DlPackResident);

TEST_P(DlPackResident, AMovedMatrixLivesInItsTensorAndIsNotCopied) {
  Matrix<double> a = ctx.upload(Host{{1, 2}, {3, 4}});
  const double* elements = a.data();
  const Index transfers = ctx.usage().transfers;
  const auto exported = received(to_dlpack(ctx, std::move(a)));
  const Matrix<double> overwrites_freed_memory = ctx.zeros<double>(2, 2);
  const MatrixView<double> view = from_dlpack<double>(ctx, *exported);
  const Matrix<double> square = matmul(ctx, view, view);
  EXPECT_EQ(view.data(), elements);
  EXPECT_EQ(view.location(), ctx.location());
  EXPECT_EQ(ctx.usage().transfers, transfers);
  expect_near(square.to_host(), {{7, 10}, {15, 22}});

  DLDevice& device = exported->dl_tensor.device;
  EXPECT_EQ(device.device_type, ctx.device() ? kDLCUDA : kDLCPU);
  if (!ctx.device()) return;
  ++device.device_id;
  expect_refusal([&] { from_dlpack<double>(ctx, *exported); }, "but the context uses GPU");
}

}  // namespace
}  // namespace plinalg::test
