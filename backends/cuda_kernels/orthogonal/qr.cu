// Left-looking Householder QR. A matrix gets one warp up to 128 rows and a warp per 128 rows above.
// Each strip of 16 columns is read once into registers, meets the earlier reflectors on the tensor
// cores, and is factored in place. Only a strip and 16 reflectors are on chip, so many matrices
// share a multiprocessor, and the products of some fill the waits in the serial steps of others.
#include "../reflectors/reflectors.hpp"
#include "../tall/tall.hpp"
#include "../tiny/tiny.hpp"
#include "block_reflector.cuh"
#include "orthogonal.hpp"
#include "small_qr.cuh"
#include "strip_qr.cuh"

namespace plinalg::kernels {
namespace orthogonal {
namespace {

template <class C, class T = typename C::Element>
__global__ void __launch_bounds__(C::threads, C::shape.resident_blocks)
    qr_kernel(Members members, BatchTable<T> matrices, BatchTable<T> all_taus,
              gpu::Scalars<std::int32_t> statuses) {
  const Index item = members[blockIdx.x];
  const Columns<T> a(matrices[item]);
  T* const taus = all_taus[item].data;
  const int reflectors = min(a.rows, a.cols);

  bool finite = true;
  for (int begin = 0; begin < a.cols; begin += strip_width) {
    StripQr<C> qr({&a(0, begin), a.rows, a.cols - begin, 1, a.ld});
    finite &= qr.finite;
#pragma unroll 1
    for (int first = 0; first < min(begin, reflectors); first += strip_width) {
      const BlockReflector<C> reflector(a, first, reflectors);
      if (first + strip_width == begin) reflector.make_triangle(taus);
      reflector.apply(qr.strip, true);
    }
    qr.finish(begin, min(reflectors - begin, strip_width), taus + begin);
  }
  finite = __syncthreads_and(finite) != 0;
  if (C::thread() == 0) {
    statuses.store(item, finite ? backend::status::ok : backend::status::not_finite);
  }
}

}  // namespace
}  // namespace orthogonal

void run(const ops::Geqrf& op, const backend::Call& call, gpu::Device& device) {
  using namespace orthogonal;
  if (tall::suits(op)) return tall::run(op, device);
  if (tiny::holds(op.a)) return tiny::run(op, call.count, device.stream());
  const auto place = [&](const ShapeBounds& shape_of) {
    const int global = global_class_of(call.type, shape_of(op.a), device.properties().shared_bytes);
    return global >= first_global_class ? global : geqrf_class_of(shape_of(op.a));
  };
  const Buckets buckets = buckets_of(op.a, call, device, place);
  launch_buckets(buckets, device, [&](int size_class, Members members, gpu::Queue queue) {
    if (size_class >= first_global_class) return reflectors::launch(op, members, queue);
    if (size_class < small_qr_classes) {
      launch_small_qr(op, call, size_class, members, queue);
      return;
    }
    with_block_group<small_qr_classes - 1>(call.type, size_class - 1, [&]<class C>(Type<C>) {
      using T = typename C::Element;
      launch(qr_kernel<C>, members.count, C::threads, sizeof(T) * C::shape.elements(), queue.stream,
             members, op.a.as_table<T>(call.count), op.tau.as_table<T>(call.count),
             gpu::Scalars<std::int32_t>(op.status));
    });
  });
}

}  // namespace plinalg::kernels
