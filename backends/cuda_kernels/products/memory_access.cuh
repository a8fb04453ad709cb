// Conditional accesses as single predicated instructions. Given an `if`, the compiler moves the
// address arithmetic inside it and branches, which costs more than a small product's own work.
#pragma once

#include <cuda_device/kernel_support.cuh>

namespace plinalg::kernels::products {

/// `pointer`, computed here and now, rather than anew from its terms wherever it is used.
template <class T>
__device__ __forceinline__ T* settled(T* pointer) {
  asm volatile("" : "+l"(pointer));
  return pointer;
}

__device__ __forceinline__ int settled(int value) {
  asm volatile("" : "+r"(value));
  return value;
}

template <class T>
__device__ __forceinline__ T* settled_in_shared(T* pointer) {
  const auto address = static_cast<int>(__cvta_generic_to_shared(pointer));
  return static_cast<T*>(__cvta_shared_to_generic(static_cast<unsigned>(settled(address))));
}

/// An element of global memory, or else zero.
template <class T>
__device__ __forceinline__ T load_if(bool wanted, const T* from) {
  from = settled(from);
  __builtin_assume(__isGlobal(from));
  return wanted ? *from : T(0);
}

template <class T>
__device__ __forceinline__ void store_if(bool wanted, T* to, T value) {
  to = settled(to);
  __builtin_assume(__isGlobal(to));
  if (wanted) *to = value;
}

/// If `wanted`, starts to set an element of shared memory to `*from`, or to zero unless `present`.
template <class T>
__device__ __forceinline__ void start_copy(bool wanted, T* to, const T* from, bool present) {
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "{ .reg .pred wanted, absent; setp.ne.s32 wanted, %2, 0; setp.eq.s32 absent, %3, 0;"
      "  @wanted cp.async.ca.shared.global [%0], [%1], %4, absent; }" ::"r"(
          static_cast<unsigned>(__cvta_generic_to_shared(to))),
      "l"(from), "r"(static_cast<int>(wanted)), "r"(static_cast<int>(present)), "n"(sizeof(T)));
#else
  if (wanted) *to = load_if(present, from);
#endif
}

/// Waits for the copies that this thread has started.
__device__ __forceinline__ void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/// Starts to bring a stretch of global memory into the L2 cache, from sm_90 on.
__device__ __forceinline__ void prefetch(const void* first, unsigned bytes) {
#if __CUDA_ARCH__ >= 900
  // The instruction takes multiples of 16 bytes, so the stretch is rounded inwards.
  const auto address = reinterpret_cast<std::uintptr_t>(first);
  if (bytes <= 16) return;
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"((address + 15) / 16 * 16),
               "r"(bytes - 16));
#endif
}

/// The block's dynamic shared memory. The shuffle keeps its address in a register: otherwise it
/// is rebuilt from a slow special register at every use.
template <class T>
__device__ __forceinline__ T* dynamic_shared_memory() {
  extern __shared__ uint4 memory[];
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(memory));
  return static_cast<T*>(__cvta_shared_to_generic(__shfl_sync(gpu::all_lanes, address, 0)));
}

}  // namespace plinalg::kernels::products
