// Runs a call as one launch per size class, side by side, from a plan that is made once.
#pragma once

#include <cuda_device/architecture.hpp>
#include <cuda_device/kernel_support.cuh>

#include "buckets.hpp"
#include "extent_order.hpp"

namespace plinalg::kernels {

/// The items of one bucket, as a kernel argument.
struct Members {
  /// Null when the members are `first`, `first + 1` and so on.
  const std::int32_t* order;
  Index first;
  Index count;
  /// As `Bucket` has them.
  Index extent = 0;
  Index least_elements = 0;

  __device__ Index operator[](Index member) const {
    return order != nullptr ? order[first + member] : first + member;
  }
};

/// The buckets of a call, and the resident list of items that they are runs of.
struct Buckets {
  std::vector<Bucket> list;
  /// Null if there is one bucket, with all items.
  std::shared_ptr<const ExtentOrder> order;
};

/// Sorts the items by the extent of their matrix in `lead`. `place(shape_of)` gives the size class
/// for those of one extent, where `shape_of(operand)` bounds their shapes. It must not fall as they
/// grow.
template <class Place>
Buckets buckets_of(const backend::Operand& lead, const backend::Call& call, gpu::Device& device,
                   Place place) {
  const auto class_of = [&](Index most) { return place(ShapeBounds{lead.sides(), most}); };
  const Index extent = std::max(lead.largest().rows, lead.largest().cols);
  const int largest = class_of(extent);
  // Sizes that only the device knows all take the class of their bound.
  if (lead.can_change() || class_of(std::max(lead.height().least, lead.width().least)) == largest) {
    return {
        {{largest, 0, call.count, extent, call.count * lead.height().least * lead.width().least}}};
  }
  const auto sort = [&] {
    const std::shared_ptr<const ExtentOrder> order = order_by_extent(*lead.table, device);
    return Buckets{runs_of_classes(order->counts, lead.sides(), class_of), order};
  };
  // What a graph sorts is not there until it runs, so it cannot serve other calls.
  if (device.capturing() && *call.plan == nullptr) return sort();
  return *backend::plan_for(call, sort);
}

/// `launch(size_class, members, queue)` queues one bucket's kernels.
template <class Launch>
void launch_buckets(const Buckets& buckets, gpu::Device& device, Launch launch) {
  const std::int32_t* order = buckets.order ? buckets.order->resident_items() : nullptr;
  const gpu::Lanes lanes(device, std::ssize(buckets.list));
  Index job = 0;
  for (const Bucket& bucket : buckets.list) {
    if (bucket.size_class < 0) continue;
    launch(bucket.size_class,
           Members{order, bucket.first, bucket.count, bucket.extent, bucket.least_elements},
           gpu::Queue(device, lanes, job++));
  }
}

/// Calls `launch(members)` for runs of up to `per_round` of a bucket's members.
template <class Launch>
void for_each_round(const Members& bucket, Index per_round, Launch launch) {
  for (Index done = 0; done < bucket.count; done += per_round) {
    launch(Members{bucket.order, bucket.first + done, std::min(per_round, bucket.count - done),
                   bucket.extent});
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
  gpu::check(
      cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                           gpu::shared_limit() - static_cast<int>(attributes.sharedSizeBytes)),
      "cudaFuncSetAttribute");
}

/// Launches `kernel` and checks the launch. `threads` is a number or a `dim3`.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), Index blocks, dim3 threads, std::size_t shared_bytes,
            cudaStream_t stream, const Arguments&... arguments) {
  if (blocks == 0) return;
  if (blocks > std::numeric_limits<std::int32_t>::max()) {
    throw std::length_error("it needs more than 2^31 blocks; split it into several calls");
  }
  allow_shared_memory(reinterpret_cast<const void*>(kernel), shared_bytes);
  kernel<<<static_cast<unsigned>(blocks), threads, shared_bytes, stream>>>(arguments...);
  gpu::check_launch("launching a kernel");
}

inline constexpr int item_threads = 128;

template <class Work>
__global__ void __launch_bounds__(item_threads)
    thread_per_item(Index count, const __grid_constant__ Work work) {
  const Index item = Index{blockIdx.x} * item_threads + threadIdx.x;
  if (item < count) work(item);
}

/// Queues `work(item)` with a thread for each of `count` items.
template <class Work>
void launch_per_item(Index count, cudaStream_t stream, const Work& work) {
  launch(thread_per_item<Work>, gpu::ceil_div(count, item_threads), item_threads, 0, stream, count,
         work);
}

}  // namespace plinalg::kernels
