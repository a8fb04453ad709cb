// A conjugate-gradient step as three sweeps over the vectors, with a sum between each two. Every
// block adds up the previous sweep's partial sums for itself, in one order, which saves a launch
// per sum and keeps the bits the same. The first sweep copies the state and the last replaces it.
#include "cg_step.hpp"
#include "kernel_support.cuh"

namespace plinalg::gpu {
namespace {

using backend::ops::CgPart;
using backend::ops::CgState;

constexpr int threads = 512;
constexpr int most_blocks = threads;

struct Sums {
  CgState state;
  double curvature[most_blocks];
  double rho[most_blocks];
  double squared_residual[most_blocks];
};

template <class T>
struct Vectors {
  Index length;
  const T* __restrict__ q;
  const T* __restrict__ weights;
  T* __restrict__ p;
  T* __restrict__ r;
  T* __restrict__ x;

  template <class Visit>
  __device__ void sweep(Visit visit) const {
#pragma unroll 2
    for (Index i = blockIdx.x * threads + threadIdx.x; i < length; i += gridDim.x * threads)
      visit(i);
  }
  __device__ T weighted(Index i, T residual) const {
    return weights != nullptr ? weights[i] * residual : residual;
  }
};

/// The real part of conj(a) b.
template <class T>
__device__ double inner(T a, T b) {
  const double real = double{real_part(a)} * real_part(b);
  return is_cx<T> ? real + double{imaginary_part(a)} * imaginary_part(b) : real;
}

/// Replaces each of a thread's terms with its sum over the block.
template <int Count>
__device__ void sum_over_block(double (&terms)[Count]) {
  constexpr int warps = threads / warp_size;
  __shared__ double totals[Count][warps];
  const auto sum_lanes = [](double term, int count) {
    for (int gap = count / 2; gap > 0; gap /= 2) term += __shfl_xor_sync(all_lanes, term, gap);
    return term;
  };
  for (int i = 0; i < Count; ++i) {
    const double total = sum_lanes(terms[i], warp_size);
    if (threadIdx.x % warp_size == 0) totals[i][threadIdx.x / warp_size] = total;
  }
  __syncthreads();
  for (int i = 0; i < Count; ++i) terms[i] = sum_lanes(totals[i][threadIdx.x % warps], warps);
}

__device__ double own_partial(const double* partials) {
  return threadIdx.x < gridDim.x ? partials[threadIdx.x] : 0;
}

template <class T>
__global__ void __launch_bounds__(threads)
    curvature_kernel(Vectors<T> v, const CgState* state, Sums* sums) {
  double curvature[1] = {};
  v.sweep([&](Index i) { curvature[0] += inner(v.p[i], v.q[i]); });
  sum_over_block(curvature);
  if (threadIdx.x != 0) return;
  sums->curvature[blockIdx.x] = curvature[0];
  if (blockIdx.x == 0) sums->state = *state;
}

template <class T>
__global__ void __launch_bounds__(threads) residual_kernel(Vectors<T> v, Sums* sums) {
  CgState state = sums->state;
  double curvature[1] = {own_partial(sums->curvature)};
  sum_over_block(curvature);
  double totals[2] = {};
  if (state.admits(curvature[0])) {
    const auto length = static_cast<RealOf<T>>(state.rho / curvature[0]);
    v.sweep([&](Index i) {
      const T residual = v.r[i] - length * v.q[i];
      totals[0] += inner(residual, v.weighted(i, residual));
      totals[1] += inner(residual, residual);
      v.r[i] = residual;
    });
  }
  sum_over_block(totals);
  if (threadIdx.x != 0) return;
  sums->rho[blockIdx.x] = totals[0];
  sums->squared_residual[blockIdx.x] = totals[1];
}

template <class T>
__global__ void __launch_bounds__(threads)
    direction_kernel(Vectors<T> v, const Sums* sums, CgState* result, bool is_whole) {
  CgState state = sums->state;
  double totals[3] = {own_partial(sums->curvature), own_partial(sums->rho),
                      own_partial(sums->squared_residual)};
  sum_over_block(totals);
  const auto [curvature, rho, squared_residual] = totals;
  if (state.admits(curvature)) {
    const auto length = static_cast<RealOf<T>>(state.rho / curvature);
    const auto kept = static_cast<RealOf<T>>(rho / state.rho);
    v.sweep([&](Index i) {
      const T direction = v.p[i];
      const T weighted = v.weighted(i, v.r[i]);
      v.x[i] += length * direction;
      if (is_whole) v.p[i] = weighted + kept * direction;
    });
    state.advance(is_whole ? rho : state.rho, squared_residual);
  }
  if (blockIdx.x == 0 && threadIdx.x == 0) *result = state;
}

/// The sums hold r^H z as their curvature.
template <class T>
__global__ void __launch_bounds__(threads)
    preconditioned_direction_kernel(Vectors<T> v, const Sums* sums, CgState* result) {
  const CgState state = sums->state;
  double rho[1] = {own_partial(sums->curvature)};
  sum_over_block(rho);
  if (state.outcome != CgState::running) return;
  const auto kept = static_cast<RealOf<T>>(rho[0] / state.rho);
  v.sweep([&](Index i) { v.p[i] = v.q[i] + kept * v.p[i]; });
  if (blockIdx.x == 0 && threadIdx.x == 0) result->rho = rho[0];
}

}  // namespace

void run(const backend::ops::CgStep& op, Index /*count*/, const Queue& queue) {
  const int blocks = std::clamp<Index>(ceil_div(op.q.rows, 2 * threads), 1, most_blocks);
  Sums* sums = queue.workspace<Sums>(1, Device::glue_slot);
  auto* state = static_cast<CgState*>(op.state.data);
  with_device_element(op.q.type, [&]<class T>(Type<T>) {
    const auto data = [](const Operand& operand) { return static_cast<T*>(operand.data); };
    const Vectors<T> v{op.q.rows, data(op.q), data(op.weights), data(op.p), data(op.r), data(op.x)};
    if (op.part == CgPart::direction) {
      const Vectors<T> factors{v.length, v.q, nullptr, v.r};
      curvature_kernel<<<blocks, threads, 0, queue.stream>>>(factors, state, sums);
      preconditioned_direction_kernel<<<blocks, threads, 0, queue.stream>>>(v, sums, state);
      return;
    }
    curvature_kernel<<<blocks, threads, 0, queue.stream>>>(v, state, sums);
    residual_kernel<<<blocks, threads, 0, queue.stream>>>(v, sums);
    direction_kernel<<<blocks, threads, 0, queue.stream>>>(v, sums, state,
                                                           op.part == CgPart::whole);
  });
  check_launch("launching a conjugate-gradient step");
}

}  // namespace plinalg::gpu
