// The few items that a screen leaves undecided get a block each, with a thread per row, and stay in
// global memory. A thread holds its entry of a few vectors in registers. Every function here is for
// the whole block to call.
#pragma once

#include "systems.cuh"

namespace plinalg::kernels::drivers {

inline constexpr int row_vectors = 4;

/// This thread's entry of each vector.
template <class T>
struct Entries {
  template <class Visit>
  __device__ __forceinline__ void each(Visit visit) {
#pragma unroll
    for (int k = 0; k < row_vectors; ++k) visit(at[k], k);
  }

  T at[row_vectors];
};

__device__ inline int own_row() { return static_cast<int>(threadIdx.x); }

/// Gives every thread the combination of all threads' values.
template <class Value, class Combine>
__device__ Value across_block(Value value, Combine combine) {
  __shared__ Value of_warps[solvers::most_rows / gpu::warp_size];
#pragma unroll
  for (int step = gpu::warp_size / 2; step > 0; step /= 2) {
    value = combine(value, shuffle_xor(value, step));
  }
  // With a NaN among them, the lanes may not agree.
  if (blockDim.x == gpu::warp_size) return shuffle(value, 0);
  __syncthreads();
  if (solvers::lane_index() == 0) of_warps[threadIdx.x / gpu::warp_size] = value;
  __syncthreads();
  value = of_warps[0];
#pragma unroll 1
  for (unsigned warp = 1; warp < blockDim.x / gpu::warp_size; ++warp) {
    value = combine(value, of_warps[warp]);
  }
  return value;
}

template <class Value>
__device__ Value block_sum(Value value) {
  return across_block(value, [](Value x, Value y) { return x + y; });
}
template <class Value>
__device__ Value block_max(Value value) {
  return across_block(value, [](Value x, Value y) { return x > y ? x : y; });
}

/// The first of the threads that `compete` with the largest size, or with a NaN.
template <class Real>
__device__ int row_of_largest(Real size, bool competes) {
  const double rank = !competes ? -1 : isnan(size) ? HUGE_VAL : size;
  const bool is_best = block_max(rank) == rank;
  return -block_max(is_best ? -own_row() : -solvers::most_rows);
}

/// Solves with the lower triangle of `a`, or with the upper one going `backward`. It divides, so a
/// tiny pivot overflows only if the solution does.
template <class T>
__device__ __noinline__ void substitute(Item<const T> a, solvers::Sweep sweep, Entries<T>& held) {
  // A value is read before the next but one is posted.
  __shared__ Entries<T> posts[2];
  const auto n = static_cast<int>(a.rows);
  const int row = own_row();
  const auto element = [&](int step) {
    const int col = sweep.backward ? n - 1 - step : step;
    if (step >= n || row >= n || (sweep.backward ? row > col : row < col)) return T(0);
    return conjugate(sweep.transposed ? a(col, row) : a(row, col), sweep.conjugated);
  };
  Entries<T> x = held;
  const int own_step = sweep.backward ? n - 1 - row : row;
  const solvers::Divisor<T> diagonal(row < n && !sweep.unit ? element(own_step) : T(1));
  // An even number of steps, so that the next call's first post is not the last one here.
  constexpr int ahead = 4;
#pragma unroll 1
  for (int first = 0; first < n; first += ahead) {
    T elements[ahead];
#pragma unroll
    for (int i = 0; i < ahead; ++i) elements[i] = element(first + i);
#pragma unroll
    for (int i = 0; i < ahead; ++i) {
      if (first + i == own_step) {
        x.each([&](T& entry, int) { entry = diagonal.divide(entry); });
        posts[i % 2] = x;
      }
      __syncthreads();
      if (row < n && first + i < own_step) {
        x.each([&](T& entry, int k) {
          entry = minus_product(entry, elements[i], posts[i % 2].at[k]);
        });
      }
    }
  }
  held = x;
}

/// Calls `visit(k, element(col), unknown)` for each term of this thread's row times vector k of
/// `x`.
template <class T, class Element, class Visit>
__device__ void for_each_term(int n, Element element, const Entries<T>& x, Visit visit) {
  __shared__ Entries<T> post;
#pragma unroll 1
  for (int col = 0; col < n; ++col) {
    __syncthreads();
    if (own_row() == col) post = x;
    __syncthreads();
    const T own = own_row() < n ? element(col) : T(0);
#pragma unroll
    for (int k = 0; k < row_vectors; ++k) visit(k, own, post.at[k]);
  }
}

/// Hager's estimate, from below, of the 1-norm of what `apply(x, adjoint)` does to n entries. It
/// takes one step from each of a few starts, and is infinite after an overflow.
template <class T, class Apply>
__device__ RealOf<T> estimate_norm(int n, Apply apply) {
  using Real = RealOf<T>;
  const int row = own_row();
  const Real share = row < n ? 1 / static_cast<Real>(n) : 0;
  const Real rising = (1 + static_cast<Real>(row) / static_cast<Real>(max(n - 1, 1))) * 2 / 3;
  // The uniform vector alone is blind to the null vector of two equal columns.
  Entries<T> x{{T(share), T(share * (row % 2 == 0 ? rising : -rising)), probe<T>(row, 0) * share,
                probe<T>(row, 1) * share}};
  Real estimate = 0;
#pragma unroll 1
  for (int step = 0; step < 3; ++step) {
    apply(x, step == 1);
#pragma unroll 1
    for (T& entry : x.at) {
      const Real size = row < n ? gpu::magnitude(entry) : 0;
      if (step == 1) {
        entry = row_of_largest(size, row < n) == row ? 1 : 0;
        continue;
      }
      const Real norm = block_sum(size);
      estimate = isnan(norm) ? HUGE_VAL : fmax(estimate, norm);
      entry = size > 0 && isfinite(size) ? entry / size : T(row < n ? 1 : 0);
    }
  }
  return estimate;
}

struct ItemRange {
  Index first, end;
};

__device__ inline ItemRange own_items(Index count) {
  const Index share = gpu::ceil_div(count, Index{gridDim.x});
  return {blockIdx.x * share, min(count, (blockIdx.x + 1) * share)};
}

/// Calls `settle(item)` for the undecided ones among the block's own items.
template <class Settle>
__device__ void for_each_undecided(const Scalars<std::int32_t>& codes, Index count, Settle settle) {
  __shared__ unsigned votes[solvers::most_rows / gpu::warp_size];
  const auto [begin, end] = own_items(count);
  // Mostly there are none, which loads that do not wait for each other find sooner.
  bool has_any = false;
#pragma unroll 8
  for (Index own = begin + own_row(); own < end; own += blockDim.x) {
    has_any |= *codes.memory[own].data == status::undecided;
  }
  if (__syncthreads_or(has_any) == 0) return;
#pragma unroll 1
  for (Index first = begin; first < end; first += blockDim.x) {
    const Index own = first + own_row();
    const bool is_undecided = own < end && codes[own] == status::undecided;
    const unsigned vote = __ballot_sync(gpu::all_lanes, is_undecided);
    if (__syncthreads_or(is_undecided) == 0) continue;
    votes[threadIdx.x / gpu::warp_size] = vote;
    __syncthreads();
#pragma unroll 1
    for (unsigned place = 0; place < blockDim.x; ++place) {
      if ((votes[place / gpu::warp_size] >> place % gpu::warp_size & 1U) == 0) continue;
      settle(first + place);
      __syncthreads();
    }
  }
}

/// Whole warps, with a thread per row.
inline int threads_for(Index rows) {
  return static_cast<int>(gpu::round_up<Index>(std::max<Index>(rows, 1), gpu::warp_size));
}

/// The blocks for `for_each_undecided`: as many as the GPU holds at once.
inline Index resident_blocks(Index count, int threads, const gpu::Properties& gpu) {
  return std::min(count, Index{gpu.multiprocessors} * (solvers::most_rows / threads));
}

template <class Job>
__global__ void __launch_bounds__(solvers::most_rows)
    settle_items(const __grid_constant__ Job job, Index count, char* scratch, Index bytes_each) {
  for_each_undecided(job.status, count, [&](Index item) {
    const std::int32_t code = job.settle(item, scratch + blockIdx.x * bytes_each);
    if (own_row() == 0) job.status.store(item, code);
  });
  if constexpr (requires { job.finish(ItemRange{}); }) job.finish(own_items(count));
}

/// Each item that is undecided in `job.status` gets a block with `bytes_each` of scratch memory,
/// and the status that `job.settle(item, memory)` gives. A job may then `finish` all of the block's
/// items.
template <class Job>
void launch_settling(const Job& job, Index count, int threads, Index bytes_each,
                     gpu::Device& device) {
  constexpr Index most_bytes = Index{128} << 20U;
  bytes_each = gpu::round_up<Index>(bytes_each, 128);
  const Index blocks = std::min(resident_blocks(count, threads, device.properties()),
                                most_bytes / std::max<Index>(bytes_each, 1));
  const gpu::Buffer scratch = bytes_each > 0 ? device.temporary(blocks * bytes_each) : nullptr;
  launch(settle_items<Job>, blocks, threads, 0, device.stream(), job, count,
         static_cast<char*>(scratch.get()), bytes_each);
}

}  // namespace plinalg::kernels::drivers
