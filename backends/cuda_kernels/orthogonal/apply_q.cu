// Multiplies by the Q of a QR factorization, or forms it. A block takes a strip of 16 columns into
// registers and streams the reflectors past it, so the strip is read and written once. The strips
// of a product are independent and may go to several blocks. Q is formed in place by one block,
// from the last strip to the first, since no strip needs the reflectors to its right.
#include "orthogonal.hpp"
#include "strip.cuh"

namespace plinalg::kernels {
namespace orthogonal {
namespace {

enum class Task { form, multiply, multiply_adjoint };

/// Applies the first `count` reflectors of `factor`, as Q or as its transpose.
template <class C, class T>
__device__ __forceinline__ void apply_reflectors(Strip<C>& strip, Columns<T> factor, const T* taus,
                                                 int count, bool adjoint) {
  const int panels = gpu::ceil_div(count, panel_width);
  for (int step = 0; step < panels; ++step) {
    const int first = (adjoint ? step : panels - 1 - step) * panel_width;
    const int own = first + 2 * C::t();
    const Pair<T> own_taus{own < count ? taus[own] : 0, own + 1 < count ? taus[own + 1] : 0};
    stage_reflectors<C>(factor, first, count);
    strip.reflect(first, factor.rows, triangular_factor<C>(first, factor.rows, own_taus, adjoint));
  }
}

template <class C, class T = typename C::Element>
__global__ void __launch_bounds__(C::threads)
    apply_q_kernel(Members members, BatchTable<T> factors, BatchTable<T> all_taus,
                   BatchTable<T> targets, Task task, unsigned blocks_per_item) {
  const Index item = members[blockIdx.x / blocks_per_item];
  const Columns<T> factor(factors[item]);
  const Item<T> taus = all_taus[item];
  const Item<T> target = targets[item];

  const Index strips = gpu::ceil_div(target.cols, strip_width);
  for (Index at = strips - 1 - blockIdx.x % blocks_per_item; at >= 0; at -= blocks_per_item) {
    const Index begin = at * strip_width;
    const Item<T> part{&target(0, begin), target.rows, target.cols - begin, target.row_stride,
                       target.col_stride};
    auto count = static_cast<int>(taus.rows);

    Strip<C> strip;
    if (task == Task::form) {
      const auto diagonal = static_cast<int>(begin);
      strip.for_each([&](T& entry, int row, int col) { entry = row == diagonal + col ? 1 : 0; });
      count = min(count, diagonal + strip_width);
    } else {
      strip.load(part);
    }
    apply_reflectors(strip, factor, taus.data, count, task == Task::multiply_adjoint);
    strip.for_each_in(part, [](T& entry, T* address) { *address = entry; });
  }
}

/// `target` meets Q from the left. Items with many strips get buckets of their own, so that a few
/// of them among many narrow ones are still shared among blocks.
void apply_q(const backend::Operand& factor, const backend::Operand& tau,
             const backend::Operand& target, Task task, const backend::Call& call,
             gpu::Device& device) {
  constexpr Index narrow_cols = 8 * strip_width;
  const auto place = [&](Index i) {
    const Shape shape = target.item(i).shape();
    if (shape.rows == 0 || shape.cols == 0) return Placement{-1};
    Placement placement = place_strips(shape.rows, shape.cols, tau.item(i).rows);
    const bool wide = task != Task::form && shape.cols > narrow_cols;
    placement.size_class = 2 * placement.size_class + (wide ? 1 : 0);
    return placement;
  };
  launch_buckets(call, device, place, [&](int bucket, Members members, gpu::Queue queue) {
    const Index widest = target.largest().cols;
    const Index cols = bucket % 2 == 1 ? widest : std::min(widest, narrow_cols);
    const Index blocks = task == Task::form ? 1
                                            : blocks_per_item(members.count, cols,
                                                              device.properties().multiprocessors);
    with_crew(call.type, bucket / 2, [&]<class C>(Type<C>) {
      using T = typename C::Element;
      launch(apply_q_kernel<C>, members.count * blocks, C::threads, sizeof(T) * C::common_elements,
             queue.stream, members, factor.as_table<T>(call.count), tau.as_table<T>(call.count),
             target.as_table<T>(call.count), task, static_cast<unsigned>(blocks));
    });
  });
}

Terms apply_q_terms(const backend::Call& call, const gpu::Properties& gpu) {
  return {.covers_type = !is_complex(call.type),
          .max_extent = most_strip_rows(false, size_of(call.type), gpu.shared_bytes),
          .any_layout = false};
}

}  // namespace
}  // namespace orthogonal

Terms terms(const ops::Orgqr&, const backend::Call& call, const gpu::Properties& gpu) {
  return orthogonal::apply_q_terms(call, gpu);
}

void run(const ops::Orgqr& op, const backend::Call& call, gpu::Device& device) {
  orthogonal::apply_q(op.a, op.tau, op.a, orthogonal::Task::form, call, device);
}

Terms terms(const ops::Ormqr&, const backend::Call& call, const gpu::Properties& gpu) {
  return orthogonal::apply_q_terms(call, gpu);
}

void run(const ops::Ormqr& op, const backend::Call& call, gpu::Device& device) {
  using orthogonal::Task;
  // C Q is the transpose of Q^T C^T.
  const bool left = op.side == Side::left;
  const Task task = op.adjoint == left ? Task::multiply_adjoint : Task::multiply;
  orthogonal::apply_q(op.factor, op.tau, left ? op.c : op.c.t(), task, call, device);
}

}  // namespace plinalg::kernels
