// Householder reduction to a real tridiagonal or bidiagonal matrix. A step reads and writes the
// rest of A once: it applies the update of the step before, and multiplies by its own reflector on
// the way. A warp takes four columns at a time, with a lane per row, and gathers its part of the
// product in shared memory. The step's vectors follow from the sum of those parts.
//
// If there are too few items to fill the GPU, several blocks share one. A launch is then a step,
// each block works out the vectors for itself, and the parts pass through the slot.
#include "../reflectors/reflector.cuh"
#include "slots.cuh"

namespace plinalg::kernels::divide {
namespace {

using reflectors::Reflector;

struct Steps {
  int first, end;
  /// For each item, in this launch and in the one before.
  int blocks, blocks_before;
};

/// What both reductions have: A, the reflector whose update is due, and its product with A.
template <class T>
class Reduction {
 public:
  __device__ Reduction(const Slot& slot, int ld, Steps steps)
      : slot_(slot),
        a_(slot.matrix<T>()),
        ld_(ld),
        m_(slot.header().rows),
        n_(slot.header().cols),
        block_(static_cast<int>(blockIdx.x) % steps.blocks),
        blocks_(steps.blocks),
        warp_(solvers::warp_index()),
        parts_(solvers::dynamic_memory<T>()),
        due_(parts_ + solvers::warp_count() * ld),
        next_(due_ + ld),
        update_(next_ + ld) {}

  __device__ int cols() const { return n_; }

 protected:
  /// The rows of a group that each lane has in flight.
  static constexpr int in_flight = 2;

  __device__ T& at(int row, int col) const { return (a_ + col * ld_)[row]; }
  __device__ bool leads() const { return block_ == 0 && threadIdx.x == 0; }

  __device__ void resume(Steps steps) {
    const T* state = slot_.state<T>(steps.first);
    tau_ = steps.first > 0 ? state[0] : T(0);
    for_each_of_block(steps.first, m_, [&](int i) {
      T sum = 0;
#pragma unroll 4
      for (int block = 0; steps.first > 0 && block < steps.blocks_before; ++block) {
        sum += state[1 + (3 + block) * ld_ + i];
      }
      for (int warp = 0; warp < solvers::warp_count(); ++warp)
        parts_[warp * ld_ + i] = warp == 0 ? sum : T(0);
      due_[i] = steps.first > 0 ? state[1 + i] : T(0);
    });
  }

  /// Before step k.
  __device__ void suspend(int k) const {
    T* state = slot_.state<T>(k);
    if (leads()) state[0] = tau_;
    for_each_of_block(k, m_, [&](int i) {
      state[1 + (3 + block_) * ld_ + i] = take_product(i);
      if (block_ == 0) state[1 + i] = due_[i];
    });
  }

  /// Entry i of the product. Its parts start again from zero.
  __device__ T take_product(int i) const {
    T sum = 0;
#pragma unroll 4
    for (int warp = 0; warp < solvers::warp_count(); ++warp)
      sum += std::exchange(parts_[warp * ld_ + i], T(0));
    return sum;
  }

  /// Turns the entries of `next_` from `top` on into the vector of their reflector, given this
  /// thread's share of the tail.
  __device__ Reflector<T> reflect_next(int top, RealOf<T> tail) const {
    __shared__ RealOf<T> posts[most_reduction_warps];
    __shared__ T alpha;
    if (top % solvers::thread_count() == solvers::thread_index()) alpha = next_[top];
    tail = sum_over_block(tail, posts);
    const Reflector<T> reflector(alpha, tail);
    for_own(top, m_, [&](int i) { next_[i] = i == top ? T(1) : next_[i] * reflector.scale; });
    __syncthreads();
    return reflector;
  }

  /// A thread keeps to the same indices from step to step.
  template <class Visit>
  __device__ __forceinline__ static void for_own(int first, int end, Visit visit) {
#pragma unroll 1
    for (int i = solvers::thread_index(); i < end; i += solvers::thread_count()) {
      if (i >= first) visit(i);
    }
  }

  /// Calls `visit(left)` for this warp's groups that have a column beyond k.
  template <class Visit>
  __device__ __forceinline__ void for_each_group(int k, Visit visit) const {
    const int stride = blocks_ * solvers::warp_count() * group_width;
#pragma unroll 1
    for (int left = (warp_ * blocks_ + block_) * group_width; left < n_; left += stride) {
      if (left + group_width > k + 1) visit(left);
    }
  }

  /// Calls `visit(row, elements)` for this lane's rows of a group, from `top` on. An element is
  /// zero unless it `counts(row, col)`.
  template <class Counts, class Visit>
  __device__ __forceinline__ void for_each_row(int left, int top, Counts counts,
                                               Visit visit) const {
#pragma unroll 1
    for (int first = top / group_width * group_width + lane_index(); first < m_;
         first += in_flight * warp_size) {
      T elements[in_flight][group_width];
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        const int row = first + i * warp_size;
#pragma unroll
        for (int c = 0; c < group_width; ++c) {
          elements[i][c] =
              row >= top && row < m_ && counts(row, left + c) ? at(row, left + c) : T(0);
        }
      }
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        const int row = first + i * warp_size;
        if (row >= top && row < m_) visit(row, elements[i]);
      }
    }
  }

  const Slot& slot_;
  T* a_;
  int ld_;
  int m_;
  int n_;
  int block_;
  int blocks_;
  int warp_;
  T* parts_;
  T* due_;
  T* next_;
  /// The other vector of the update that is due.
  T* update_;
  T tau_ = 0;
};

/// With v due, A is its stored lower triangle less v w^H + w v^H.
template <class T>
class Tridiagonalization : public Reduction<T> {
  using Base = Reduction<T>;
  using Base::at, Base::for_own, Base::due_, Base::next_, Base::update_, Base::n_, Base::tau_,
      Base::slot_;

 public:
  using Base::Base;
  using Base::resume, Base::suspend;

  __device__ __forceinline__ void step(int k) {
    __shared__ T posts[most_reduction_warps];
    __shared__ T first_product;
    T dot = 0;
    for_own(k, n_, [&](int i) {
      update_[i] = tau_ * Base::take_product(i);
      dot += conjugate(update_[i]) * due_[i];
      next_[i] = at(i, k);
      if (i == k) first_product = update_[i];
      if (Base::block_ == 0 && k > 0) at(i, k - 1) = due_[i];
    });
    const T correction = tau_ * sum_over_block(dot, posts) * RealOf<T>(0.5);
    const T first_update = minus_product(first_product, correction, due_[k]);
    RealOf<T> tail = 0;
    for_own(k, n_, [&](int i) {
      update_[i] = minus_product(update_[i], correction, due_[i]);
      next_[i] = minus_product(minus_product(next_[i], due_[i], conjugate(first_update)),
                               update_[i], conjugate(due_[k]));
      if (i > k + 1) tail += squared_size(next_[i]);
      if (i == k && Base::block_ == 0) slot_.diagonal()[k] = gpu::real_part(next_[i]);
    });
    if (k + 1 == n_) return;
    const Reflector<T> reflector = Base::reflect_next(k + 1, tail);
    tau_ = reflector.tau;
    if (Base::leads()) {
      slot_.couplings(n_)[k] = reflector.beta;
      slot_.template taus<T>(right_set, n_)[k] = tau_;
    }
    Base::for_each_group(k, [&](int left) { pass(k, left); });
    next_ = std::exchange(due_, next_);
    __syncthreads();
  }

 private:
  __device__ __forceinline__ void pass(int k, int left) const {
    T* const part = Base::parts_ + Base::warp_ * Base::ld_;
    const auto counts = [&](int row, int col) { return col > k && col <= row; };
    T v[group_width];
    T w[group_width];
    T next[group_width];
    T sums[group_width] = {};
#pragma unroll
    for (int c = 0; c < group_width; ++c) {
      v[c] = conjugate(due_[left + c]);
      w[c] = conjugate(update_[left + c]);
      next[c] = counts(n_ - 1, left + c) ? -next_[left + c] : T(0);
    }
    Base::for_each_row(left, max(left, k + 1), counts, [&](int row, T(&elements)[group_width]) {
      const T own_v = due_[row];
      const T own_w = update_[row];
      const T own_next = -next_[row];
      T sum = part[row];
#pragma unroll
      for (int c = 0; c < group_width; ++c) {
        // Selections, since branches would keep the four chains from overlapping.
        T element = minus_product(minus_product(elements[c], own_v, w[c]), own_w, v[c]);
        if (row == left + c) element = gpu::real_part(element);
        if (counts(row, left + c)) at(row, left + c) = element;
        element = counts(row, left + c) ? element : T(0);
        sum = minus_product(sum, element, next[c]);
        sums[c] = minus_product(sums[c], conjugate(element), row > left + c ? own_next : T(0));
      }
      part[row] = sum;
    });
    const T sum = sum_each(sums);
    const int col = left + lane_index() / (warp_size / group_width);
    __syncwarp();
    if (lane_index() % (warp_size / group_width) == 0 && col > k && col < n_) part[col] += sum;
    __syncwarp();
  }
};

/// With u due, A is what is stored less u y^T + x w^T. A pass finds y and the row that w is a
/// multiple of, and multiplies by that row's conjugate, from which the next step gets x.
template <class T>
class Bidiagonalization : public Reduction<T> {
  using Base = Reduction<T>;
  using Base::at, Base::for_own, Base::due_, Base::next_, Base::update_, Base::m_, Base::n_,
      Base::ld_, Base::slot_;

 public:
  using Base::Base;

  __device__ void resume(Steps steps) {
    Base::resume(steps);
    const T* state = slot_.template state<T>(steps.first);
    for_each_of_block(steps.first, n_, [&](int j) {
      y()[j] = steps.first > 0 ? state[1 + ld_ + j] : T(0);
      w()[j] = steps.first > 0 ? state[1 + 2 * ld_ + j] : T(0);
    });
  }

  __device__ void suspend(int k) const {
    Base::suspend(k);
    T* state = slot_.template state<T>(k);
    for_each_of_block(k, n_, [&](int j) {
      if (j / group_width % Base::blocks_ != Base::block_) return;
      state[1 + ld_ + j] = y()[j];
      state[1 + 2 * ld_ + j] = w()[j];
    });
  }

  __device__ __forceinline__ void step(int k) {
    __shared__ T dot_posts[most_reduction_warps];
    __shared__ RealOf<T> tail_posts[most_reduction_warps];
    T dot = 0;
    RealOf<T> tail = 0;
    for_own(k, m_, [&](int i) { next_[i] = at(i, k); });
    for_own(k + 1, n_, [&](int j) {
      dot += y()[j] * conjugate(w()[j]);
      tail += squared_size(w()[j]);
    });
    dot = group_sum(dot);
    if (lane_index() == 0) dot_posts[Base::warp_] = dot;
    const Reflector<T> right(w()[k], sum_over_block(tail, tail_posts));
    dot = 0;
    for (int warp = 0; warp < solvers::warp_count(); ++warp) dot += dot_posts[warp];
    const bool records = Base::block_ == 0 && k > 0;
    if (records && threadIdx.x == 0) {
      slot_.couplings(n_)[k - 1] = right.beta;
      slot_.template taus<T>(right_set, n_)[k - 1] = right.tau;
    }
    for_own(k + 1, n_, [&](int j) {
      w()[j] *= right.scale;
      if (records) at(k - 1, j) = w()[j];
    });
    tail = 0;
    for_own(k, m_, [&](int i) {
      const T first = minus_product(next_[i], due_[i], y()[k]);
      const T rest = minus_product(Base::take_product(i), due_[i], dot);
      update_[i] = conjugate(right.tau) * (first + conjugate(right.scale) * rest);
      next_[i] = first - update_[i];
      if (i > k) tail += squared_size(next_[i]);
      if (records) at(i, k - 1) = due_[i];
    });
    const Reflector<T> left = Base::reflect_next(k, tail);
    if (Base::leads()) {
      slot_.diagonal()[k] = left.beta;
      slot_.template taus<T>(left_set, n_)[k] = left.tau;
    }
    if (k + 1 == n_) return for_own(k, m_, [&](int i) { at(i, k) = next_[i]; });
    Base::for_each_group(k, [&](int first) { pass(k, first, conjugate(left.tau)); });
    next_ = std::exchange(due_, next_);
    __syncthreads();
  }

 private:
  __device__ T* y() const { return update_ + ld_; }
  __device__ T* w() const { return update_ + 2 * ld_; }

  __device__ __forceinline__ void pass(int k, int left, T tau) const {
    const auto counts = [&](int /*row*/, int col) { return col > k && col < n_; };
    T old_y[group_width];
    T old_w[group_width];
    T sums[group_width] = {};
#pragma unroll
    for (int c = 0; c < group_width; ++c) {
      old_y[c] = y()[left + c];
      old_w[c] = w()[left + c];
    }
    __syncwarp();
    Base::for_each_row(left, k, counts, [&](int row, T(&elements)[group_width]) {
      const T u = due_[row];
      const T x = update_[row];
      const T next = -conjugate(next_[row]);
#pragma unroll
      for (int c = 0; c < group_width; ++c) {
        elements[c] = minus_product(minus_product(elements[c], u, old_y[c]), x, old_w[c]);
        if (counts(row, left + c) && row != k) at(row, left + c) = elements[c];
        sums[c] = minus_product(sums[c], next, elements[c]);
      }
      if (row != k) return;
#pragma unroll
      for (int c = 0; c < group_width; ++c) {
        if (counts(row, left + c)) w()[left + c] = elements[c];
      }
    });
    const T own_y = tau * sum_each(sums);
    const int own = left + lane_index() / (warp_size / group_width);
    __syncwarp();
    if (lane_index() % (warp_size / group_width) == 0 && counts(k, own)) {
      y()[own] = own_y;
      w()[own] -= own_y;
    }
    __syncwarp();

    const auto is_in_tail = [&](int /*row*/, int col) { return col > k + 1 && col < n_; };
    T factors[group_width];
#pragma unroll
    for (int c = 0; c < group_width; ++c)
      factors[c] = is_in_tail(k, left + c) ? -conjugate(w()[left + c]) : T(0);
    T* const part = Base::parts_ + Base::warp_ * ld_;
    Base::for_each_row(left, k + 1, is_in_tail, [&](int row, T(&elements)[group_width]) {
      T sum = part[row];
#pragma unroll
      for (int c = 0; c < group_width; ++c) sum = minus_product(sum, elements[c], factors[c]);
      part[row] = sum;
    });
  }
};

template <class Method>
__global__ void __launch_bounds__(most_reduction_warps* warp_size)
    reduce_items(const __grid_constant__ Slots slots, Steps steps) {
  const Slot slot = slots[blockIdx.x / steps.blocks];
  // The last step has no pass, and writes what the other blocks would read.
  const int last = slot.header().cols - 1;
  if (steps.first > last || (steps.first == last && blockIdx.x % steps.blocks != 0)) return;
  Method reduction(slot, slots.at.ld, steps);
  reduction.resume(steps);
  __syncthreads();
#pragma unroll 1
  for (int k = steps.first; k < min(steps.end, last + 1); ++k) reduction.step(k);
  if (steps.end <= last) reduction.suspend(steps.end);
}

}  // namespace

void reduce(const Slots& slots, int blocks, const gpu::Queue& queue) {
  const Problem& problem = slots.problem;
  const int warps = reduction_warps(problem, queue.device.properties().shared_bytes);
  gpu::with_device_element(problem.type, [&]<class T>(Type<T>) {
    const auto kernel = problem.is_hermitian ? reduce_items<Tridiagonalization<T>>
                                             : reduce_items<Bidiagonalization<T>>;
    const Index bytes = reduction_bytes(problem, warps);
    allow_shared_memory(reinterpret_cast<const void*>(kernel), bytes);
    const auto start = [&](Steps steps) {
      kernel<<<slots.count * steps.blocks, warps * warp_size, bytes, queue.stream>>>(slots, steps);
    };
    const int shared = blocks > 1 ? shared_steps(problem) : 0;
    for (int k = 0; k < shared; ++k) start({k, k + 1, blocks, blocks});
    start({shared, problem.cols, 1, blocks});
    gpu::check_launch("launching a reduction");
  });
}

}  // namespace plinalg::kernels::divide
