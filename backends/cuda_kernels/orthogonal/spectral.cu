// Symmetric eigenvalues and the SVD, by reduction to a band and QR sweeps. That is a fraction of
// Jacobi's arithmetic, and the vectors, as products of reflectors and rotations alone, are
// orthonormal whatever the rank. The sweeps are serial but need next to no memory, so they have a
// kernel of their own, in which no matrix sits in shared memory waiting for them.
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
  if (row_length == 64) return vectors_kernel<T, 64>;
  return vectors_kernel<T, 0>;
}

/// Queues the kernels for a bucket, in as many rounds as its records need.
template <class T>
void launch_bucket(const SpectralOperands<T>& operands, int vector_sets, int size_class,
                   const Members& bucket, const gpu::Queue& queue) {
  const TeamLayout share = share_of(size_class);
  if (operands.symmetric && share.side <= small_eigh_side) {
    launch(small_eigh_kernel<T>, gpu::ceil_div(bucket.count, gpu::warp_size), gpu::warp_size, 0,
           queue.stream, bucket, operands, vector_sets > 0);
    return;
  }
  const RecordLayout layout(share.side, vector_sets);
  const Index record_bytes = Index{sizeof(T)} * layout.end;
  const Index per_round = items_per_round(bucket.count, record_bytes);
  const Record<T> records{
      static_cast<T*>(queue.device.workspace(per_round * record_bytes, queue.lane)), layout};
  const TeamLayout chase =
      chase_share(share.side, per_round, queue.device.properties().multiprocessors);

  for (Index done = 0; done < bucket.count; done += per_round) {
    const Members members{bucket.order, bucket.first + done,
                          std::min(per_round, bucket.count - done)};
    launch_teams<T>(operands.symmetric ? reduce_kernel<T, true> : reduce_kernel<T, false>, 1, queue,
                    members, share, operands.a, records);
    launch_teams<T>(operands.symmetric ? chase_kernel<T, true> : chase_kernel<T, false>, 1, queue,
                    members, chase, records);
    launch_teams<T>(vectors_kernel_for<T>(vector_sets > 0 ? share.row_length : 0),
                    std::max(vector_sets, 1), queue, members, share, operands, records);
  }
}

/// The vectors that are not wanted are absent.
void decompose(const backend::Operand& a, const backend::Operand& values, const backend::Operand& u,
               const backend::Operand& v, const backend::Operand& status, bool symmetric,
               const backend::Call& call, gpu::Device& device) {
  const int vector_sets = (u.present() ? 1 : 0) + (v.present() ? 1 : 0);
  const bool may_be_full = u.present() && !(u.width() == v.width());
  const auto place = [&](const ShapeBounds& shape_of) {
    return spectral_class_of(shape_of(a), may_be_full);
  };
  with_real(call.type, [&]<class T>(Type<T>) {
    const SpectralOperands<T> operands{
        a.as_table<T>(call.count), values.as_table<T>(call.count),     u.as_table<T>(call.count),
        v.as_table<T>(call.count), gpu::Scalars<std::int32_t>(status), symmetric};
    launch_buckets(buckets_of(a, call, device, place), device,
                   [&](int size_class, const Members& members, const gpu::Queue& queue) {
                     launch_bucket(operands, vector_sets, size_class, members, queue);
                   });
  });
}

}  // namespace
}  // namespace orthogonal

void run(const ops::Syevd& op, const backend::Call& call, gpu::Device& device) {
  if (tiny::holds(op.a)) return tiny::run(op, call.count, device.stream());
  const backend::Operand upper = op.triangle == Triangle::upper ? op.a : op.a.t();
  const backend::Operand vectors = op.vectors == Vectors::compute ? op.a : backend::Operand{};
  orthogonal::decompose(upper, op.values, {}, vectors, op.status, true, call, device);
}

void run(const ops::Gesvd& op, const backend::Call& call, gpu::Device& device) {
  if (tiny::holds(op.a)) return tiny::run(op, call.count, device.stream());
  orthogonal::decompose(op.a, op.values, op.u, op.vh.t(), op.status, false, call, device);
}

}  // namespace plinalg::kernels
