// Multiplies by the Q of a QR factorization, or forms it. A block takes a strip of 16 columns into
// registers and streams the reflectors past it, so the strip is read and written once. The strips
// of a product are independent and may go to several blocks. Q is formed in place by one block,
// from the last strip to the first, since no strip needs the reflectors to its right.
#include <cuda_device/glue.hpp>

#include "../reflectors/reflectors.hpp"
#include "../tall/tall.hpp"
#include "../tiny/tiny.hpp"
#include "block_reflector.cuh"
#include "orthogonal.hpp"

namespace plinalg::kernels {
namespace orthogonal {
namespace {

enum class Task { form, multiply, multiply_adjoint };

template <class C, class T = typename C::Element>
__global__ void __launch_bounds__(C::threads, fitting_blocks(C::shape.resident_blocks, C::threads))
    apply_q_kernel(Members members, BatchTable<T> factors, BatchTable<T> all_taus,
                   BatchTable<T> targets, Task task, unsigned blocks_per_item) {
  const Index item = members[blockIdx.x / blocks_per_item];
  const Columns<T> factor(factors[item]);
  const Item<T> taus = all_taus[item];
  const Item<T> target = targets[item];
  if (target.rows == 0) return;

  const Index strips = gpu::ceil_div(target.cols, strip_width);
  const bool adjoint = task == Task::multiply_adjoint;
  // A reflection passes through twice a column's length, which may overflow.
  const T margin = task == Task::form ? 1 : 8;
  const Index last = strips - 1 - blockIdx.x % blocks_per_item;
  for (Index at = last; at >= 0; at -= blocks_per_item) {
    const Index begin = at * strip_width;
    const Item<T> part{&target(0, begin), target.rows, target.cols - begin, target.row_stride,
                       target.col_stride};
    auto count = static_cast<int>(taus.rows);

    Strip<C> strip;
    if (task == Task::form) {
      const int diagonal = static_cast<int>(begin) + C::g() - C::top();
      strip.for_each([&](T& entry, int row, int half) {
        entry = row == diagonal + half * half_width ? 1 : 0;
      });
      count = min(count, static_cast<int>(begin) + strip_width);
    } else {
      strip.load(part);
      strip.for_each([&](T& entry, int, int) { entry *= T{0.125}; });
    }
    const int steps = gpu::ceil_div(count, strip_width);
#pragma unroll 1
    for (int step = 0; step < steps; ++step) {
      const int first = (adjoint ? step : steps - 1 - step) * strip_width;
      const BlockReflector<C> reflector(factor, first, count);
      if (at == last) reflector.make_triangle(taus.data);
      reflector.apply(strip, adjoint);
    }
    strip.for_each_in(part, C::top(),
                      [&](T entry, T& element, int, int) { element = entry * margin; });
  }
}

/// `target` meets Q from the left. Items with many strips get buckets of their own, so that a few
/// of them among many narrow ones are still shared among blocks.
void apply_q(const auto& op, const backend::Operand& factor, const backend::Operand& tau,
             const backend::Operand& target, Task task, const backend::Call& call,
             gpu::Device& device) {
  constexpr Index narrow_cols = 8 * strip_width;
  const bool in_place = task == Task::form && factor.data == target.data;
  const auto place = [&](const ShapeBounds& shape_of) {
    const Shape shape = shape_of(target);
    if (shape.rows == 0 || shape.cols == 0) return -1;
    const int global =
        global_class_of(call.type, shape_of(factor), device.properties().shared_bytes);
    if (global >= first_global_class) return global;
    const bool wide = !in_place && shape.cols > narrow_cols;
    return 2 * strip_class_of(shape.rows) + (wide ? 1 : 0);
  };
  const Buckets buckets = buckets_of(factor, call, device, place);
  launch_buckets(buckets, device, [&](int bucket, Members members, gpu::Queue queue) {
    if (bucket >= first_global_class) return reflectors::launch(op, members, queue);
    const Index widest = target.largest().cols;
    const Index cols = bucket % 2 == 1 ? widest : std::min(widest, narrow_cols);
    const Index blocks =
        in_place ? 1 : blocks_per_item(members.count, cols, device.properties().multiprocessors);
    with_block_group(call.type, bucket / 2, [&]<class C>(Type<C>) {
      using T = typename C::Element;
      launch(apply_q_kernel<C>, members.count * blocks, C::threads, sizeof(T) * C::shape.elements(),
             queue.stream, members, factor.as_table<T>(call.count), tau.as_table<T>(call.count),
             target.as_table<T>(call.count), task, static_cast<unsigned>(blocks));
    });
  });
}

}  // namespace
}  // namespace orthogonal

void run(const ops::Orgqr& op, const backend::Call& call, gpu::Device& device) {
  if (tall::suits(op)) return tall::run(op, device);
  if (tiny::holds(op.a)) return tiny::run(op, call.count, device.stream());
  // A lone matrix leaves the GPU idle. With its reflectors set aside, its strips are independent.
  backend::Operand factor = op.a;
  if (call.plan == nullptr && op.a.cols > 3 * orthogonal::strip_width &&
      orthogonal::global_class_of(call.type, op.a.shape(), device.properties().shared_bytes) <
          orthogonal::first_global_class) {
    const gpu::Queue queue(device);
    factor = gpu::scratch_matrices(queue, 0, op.a.type, op.a.shape());
    gpu::run(ops::Copy{op.a, factor}, 1, queue);
  }
  orthogonal::apply_q(op, factor, op.tau, op.a, orthogonal::Task::form, call, device);
}

void run(const ops::Ormqr& op, const backend::Call& call, gpu::Device& device) {
  using orthogonal::Task;
  if (tall::suits(op)) return tall::run(op, device);
  if (tiny::holds(op)) return tiny::run(op, call.count, device.stream());
  // C Q is the transpose of Q^T C^T.
  const bool left = op.side == Side::left;
  const Task task = op.adjoint == left ? Task::multiply_adjoint : Task::multiply;
  orthogonal::apply_q(op, op.factor, op.tau, left ? op.c : op.c.t(), task, call, device);
}

}  // namespace plinalg::kernels
