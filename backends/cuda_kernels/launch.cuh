// Runs a call as one launch per size class, side by side, from a plan that is made once.
#pragma once

#include <cuda_device/kernel_support.cuh>

#include "buckets.hpp"

namespace plinalg::kernels {

/// The items of one bucket, as a kernel argument.
struct Members {
  /// Null when the members are `first`, `first + 1` and so on.
  const std::int32_t* order;
  Index first;
  Index count;

  __device__ Index operator[](Index member) const {
    return order != nullptr ? order[first + member] : first + member;
  }
};

/// `place(item)` gives each item's `Placement`, at the first call alone. Equal items need no plan.
/// `launch(size_class, members, queue)` queues one bucket's kernels.
template <class Place, class Launch>
void launch_buckets(const backend::Call& call, gpu::Device& device, Place place, Launch launch) {
  if (call.all(&backend::Operand::is_even)) {
    const int size_class = place(0).size_class;
    if (size_class >= 0) launch(size_class, Members{nullptr, 0, call.count}, gpu::Queue(device));
    return;
  }
  struct Plan {
    std::vector<Bucket> buckets;
    gpu::Buffer order;
  };
  const auto plan = backend::plan_for(call, [&] {
    const Bucketing sorted = sort_into_buckets(call.count, place);
    return Plan{sorted.buckets, sorted.in_given_order() ? nullptr : device.upload(sorted.order)};
  });
  const auto* order = static_cast<const std::int32_t*>(plan->order.get());
  const gpu::Lanes lanes(device, std::ssize(plan->buckets));
  Index job = 0;
  for (const Bucket& bucket : plan->buckets) {
    launch(bucket.size_class, Members{order, bucket.first, bucket.count},
           gpu::Queue(device, lanes, job++));
  }
}

/// Opts into shared memory past 48 KiB.
inline void allow_shared_memory(const void* kernel, std::size_t bytes) {
  // Static shared memory counts towards the limit too, so opt in well before it.
  constexpr std::size_t without_opt_in = std::size_t{32} * 1024;
  if (bytes <= without_opt_in) return;
  cudaFuncAttributes attributes{};
  gpu::check(cudaFuncGetAttributes(&attributes, kernel), "cudaFuncGetAttributes");
  // The limit is the process's, so it is raised to the device's own and never lowered.
  if (static_cast<std::size_t>(attributes.maxDynamicSharedSizeBytes) >= bytes) return;
  int device = 0;
  int most = 0;
  cudaGetDevice(&device);
  cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
  gpu::check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                  most - static_cast<int>(attributes.sharedSizeBytes)),
             "cudaFuncSetAttribute");
}

/// Launches `kernel` and checks the launch.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), Index blocks, int threads, std::size_t shared_bytes,
            cudaStream_t stream, const Arguments&... arguments) {
  if (blocks == 0) return;
  if (blocks > std::numeric_limits<std::int32_t>::max()) {
    throw std::length_error("it needs more than 2^31 blocks; split it into several calls");
  }
  allow_shared_memory(reinterpret_cast<const void*>(kernel), shared_bytes);
  kernel<<<static_cast<unsigned>(blocks), threads, shared_bytes, stream>>>(arguments...);
  gpu::check_launch("launching a kernel");
}

}  // namespace plinalg::kernels
