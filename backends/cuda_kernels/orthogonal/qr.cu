// Left-looking Householder QR. A matrix gets one warp up to 128 rows and a warp per 128 rows above.
// Each strip of 16 columns is read once into registers, meets the earlier reflectors on the tensor
// cores, and is factored in place. Only a strip and 16 reflectors are on chip, so many matrices
// share a multiprocessor, and the products of some fill the waits in the serial steps of others.
#include "../reflectors/reflectors.hpp"
#include "../tall/tall.hpp"
#include "../tiny/tiny.hpp"
#include "../trailing.hpp"
#include "block_reflector.cuh"
#include "orthogonal.hpp"
#include "shared_qr.cuh"
#include "small_qr.cuh"
#include "strip_qr.cuh"

namespace plinalg::kernels {
namespace orthogonal {
namespace {

template <class C, class T = typename C::Element>
__global__ void __launch_bounds__(C::threads, fitting_blocks(C::shape.resident_blocks, C::threads))
    qr_kernel(Members members, BatchTable<T> matrices, BatchTable<T> all_taus,
              gpu::Scalars<std::int32_t> statuses) {
  const Index item = members[blockIdx.x];
  const Columns<T> a(matrices[item]);
  T* const taus = all_taus[item].data;
  const int reflectors = min(a.rows, a.cols);

  bool finite = true;
  for (int begin = 0; begin < a.cols && a.rows > 0; begin += strip_width) {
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

/// Passes over the `first` rows and columns.
void launch_strips(const ops::Geqrf& op, int first, int strip_class, const Members& members,
                   cudaStream_t stream) {
  with_block_group<small_qr_classes - 1>(op.a.type, strip_class, [&]<class C>(Type<C>) {
    using T = typename C::Element;
    launch(qr_kernel<C>, members.count, C::threads, sizeof(T) * C::shape.elements(), stream,
           members, trailing(op.a.as_table<T>(0), first, first),
           trailing(op.tau.as_table<T>(0), first, 0), gpu::Scalars<std::int32_t>(op.status));
  });
}

/// An item goes on chip once few enough of its rows are left.
void launch_tall_real(const ops::Geqrf& op, const Members& bucket, const gpu::Queue& queue) {
  const Index most = most_strip_rows(size_of(op.a.type), queue.device.properties().shared_bytes);
  const int leading = leading_columns(std::min(bucket.extent, op.a.largest().rows), most);
  reflectors::launch(op, bucket, queue, leading, [&](const Members& members) {
    launch_strips({op.a, op.tau}, leading, strip_class_of(most), members, queue.stream);
  });
}

/// The same, once the rest fits in shared memory.
void launch_complex(const ops::Geqrf& op, const Members& bucket, const gpu::Queue& queue) {
  const Shape most{std::min(bucket.extent, op.a.largest().rows),
                   std::min(bucket.extent, op.a.largest().cols)};
  const SharedQrPlan plan(most, size_of(op.a.type), queue.device.properties().shared_bytes);
  if (plan.leading == 0) return launch_shared_qr(op, plan, bucket, queue.stream);
  reflectors::launch(op, bucket, queue, plan.leading, [&](const Members& members) {
    launch_shared_qr({op.a, op.tau}, plan, members, queue.stream);
  });
}

}  // namespace
}  // namespace orthogonal

void run(const ops::Geqrf& op, const backend::Call& call, gpu::Device& device) {
  using namespace orthogonal;
  if (tall::suits(op)) return tall::run(op, device);
  if (tiny::holds(op.a)) return tiny::run(op, call.count, device.stream());
  const auto place = [&](const ShapeBounds& shape_of) {
    const int global = global_class_of(call.type, shape_of(op.a), device.properties().shared_bytes,
                                       small_qr_side(0));
    return global >= first_global_class ? global : geqrf_class_of(shape_of(op.a));
  };
  const Buckets buckets = buckets_of(op.a, call, device, place);
  launch_buckets(buckets, device, [&](int size_class, Members members, gpu::Queue queue) {
    if (is_complex(call.type)) return launch_complex(op, members, queue);
    if (size_class >= first_global_class) return launch_tall_real(op, members, queue);
    if (size_class < small_qr_classes || (size_class == small_qr_classes &&
                                          members.extent <= most_small_qr_side(size_of(call.type))))
      return launch_small_qr(op, call, size_class, members, queue);
    launch_strips(op, 0, size_class - 1, members, queue.stream);
  });
}

}  // namespace plinalg::kernels
