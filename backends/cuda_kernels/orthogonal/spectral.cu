// Symmetric eigenvalues and the SVD, by reduction to a band and QR sweeps. That is a fraction of
// Jacobi's arithmetic, and the vectors, as products of reflectors and rotations alone, are
// orthonormal whatever the rank. The sweeps are serial but need next to no memory, so they have a
// kernel of their own, in which no matrix sits in shared memory waiting for them.
#include "../divide/divide.cuh"
#include "../tiny/tiny.hpp"
#include "chase_kernel.cuh"
#include "orthogonal.hpp"
#include "reduce_kernel.cuh"
#include "small_eigh.cuh"
#include "vectors_kernel.cuh"

namespace plinalg::kernels {
namespace orthogonal {
namespace {

/// Queues `kernel(members, share, arguments...)` with `teams_each` teams for each member.
template <class T, class Kernel, class... Arguments>
void launch_teams(Kernel kernel, int teams_each, const gpu::Queue& queue, const Members& members,
                  TeamLayout share, const Arguments&... arguments) {
  const int teams = share.teams_per_block();
  launch(kernel, gpu::ceil_div(members.count, teams) * teams_each, teams * share.lanes,
         sizeof(T) * teams * share.elements, queue.stream, members, share, arguments...);
}

template <class T>
auto vectors_kernel_for(int row_length) {
  if (row_length == 16) return vectors_kernel<T, 16>;
  if (row_length == 32) return vectors_kernel<T, 32>;
  if (row_length == 48) return vectors_kernel<T, 48>;
  if (row_length == 64) return vectors_kernel<T, 64>;
  return vectors_kernel<T, 0>;
}

/// Queues the kernels for a bucket, in as many rounds as its records need.
template <class T>
void launch_bucket(const SpectralOperands<T>& operands, int vector_sets, int size_class,
                   const Members& bucket, const gpu::Queue& queue) {
  const TeamLayout share = share_of(size_class);
  const Index side = std::min<Index>(share.side, bucket.extent);
  if (operands.symmetric && side <= small_eigh_side<T>) {
    const auto kernel = side <= 8    ? small_eigh_kernel<T, 8>
                        : side <= 10 ? small_eigh_kernel<T, 10>
                        : side <= 12 ? small_eigh_kernel<T, 12>
                                     : small_eigh_kernel<T, small_eigh_side<T>>;
    launch(kernel, gpu::ceil_div(bucket.count, gpu::warp_size), gpu::warp_size, 0, queue.stream,
           bucket, operands, vector_sets > 0);
    return;
  }
  const RecordLayout layout(share.side, vector_sets);
  const Index record_bytes = Index{sizeof(T)} * layout.end;
  const Index allowed = (Index{240} << 20U) + 3 * bucket.least_elements * Index{sizeof(T)};
  const Index per_round = items_per_round(bucket.count, record_bytes, allowed);
  const Record<T> records{
      static_cast<T*>(queue.device.workspace(per_round * record_bytes, queue.lane)), layout};
  const TeamLayout chase =
      chase_share(share.side, per_round, queue.device.properties().multiprocessors);

  for_each_round(bucket, per_round, [&](const Members& members) {
    launch_teams<T>(operands.symmetric ? reduce_kernel<T, true> : reduce_kernel<T, false>, 1, queue,
                    members, share, operands.a, records);
    launch_teams<T>(operands.symmetric ? chase_kernel<T, true> : chase_kernel<T, false>, 1, queue,
                    members, chase, records);
    launch_teams<T>(vectors_kernel_for<T>(vector_sets > 0 ? share.row_length : 0),
                    std::max(vector_sets, 1), queue, members, share, operands, records);
  });
}

/// The vectors that are not wanted are absent. A Hermitian A is read from its lower triangle.
void decompose(const divide::Operands& given, bool symmetric, const backend::Call& call,
               gpu::Device& device) {
  const backend::Operand& a = given.a;
  const int vector_sets = (given.u.present() ? 1 : 0) + (given.v.present() ? 1 : 0);
  const bool may_be_full = given.u.present() && !(given.u.width() == given.v.width());
  // The classes of divide and conquer come after the others.
  constexpr int first_divided = 100;
  const Buckets buckets = buckets_of(a, call, device, [&](const ShapeBounds& shape_of) {
    const Shape shape = shape_of(a);
    const Index extent = std::max(shape.rows, shape.cols);
    return extent <= most_on_chip(call.type) ? spectral_class_of(shape, may_be_full)
                                             : first_divided + divide::class_side(extent);
  });
  const auto divided_end = std::ranges::find_if(
      buckets.list, [](const Bucket& bucket) { return bucket.size_class < first_divided; });
  const divide::Rounds divided(given, symmetric, {buckets.list.begin(), divided_end}, device);
  launch_buckets(
      buckets, device, [&](int size_class, const Members& members, const gpu::Queue& queue) {
        if (size_class >= first_divided) return divided.launch(members, queue);
        with_real(call.type, [&]<class T>(Type<T>) {
          const SpectralOperands<T> operands{(symmetric ? given.a.t() : given.a).as_table<T>(0),
                                             given.values.as_table<T>(0),
                                             given.u.as_table<T>(0),
                                             given.v.as_table<T>(0),
                                             gpu::Scalars<std::int32_t>(given.status),
                                             symmetric};
          launch_bucket(operands, vector_sets, size_class, members, queue);
        });
      });
}

}  // namespace
}  // namespace orthogonal

void run(const ops::Syevd& op, const backend::Call& call, gpu::Device& device) {
  if (tiny::holds(op.a)) return tiny::run(op, call.count, device.stream());
  const backend::Operand lower = op.triangle == Triangle::lower ? op.a : op.a.h();
  const backend::Operand vectors = op.vectors == Vectors::compute ? op.a : backend::Operand{};
  orthogonal::decompose({lower, op.values, {}, vectors, op.status}, true, call, device);
}

void run(const ops::Gesvd& op, const backend::Call& call, gpu::Device& device) {
  if (tiny::holds(op.a)) return tiny::run(op, call.count, device.stream());
  orthogonal::decompose({op.a, op.values, op.u, op.vh.t(), op.status}, false, call, device);
}

}  // namespace plinalg::kernels
