// The operations on columns of sizes: a thread per entry, and CUB's scan for the running sums.
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/block/block_scan.cuh>
#include <cub/device/device_scan.cuh>

#include "glue.hpp"
#include "kernel_support.cuh"

namespace plinalg::gpu {
namespace {

constexpr int size_threads = 256;

__device__ Index entry_index() { return Index{blockIdx.x} * size_threads + threadIdx.x; }

template <class T>
__global__ void bound_sizes(Item<const T> given, std::int32_t* sizes, ops::BadSize* bad,
                            Index most) {
  const Index i = entry_index();
  if (i >= given.rows) return;
  const Index size = given(i, 0);
  const bool in_range = size >= 0 && size <= most;
  sizes[i] = in_range ? static_cast<std::int32_t>(size) : 0;
  if (!in_range && atomicCAS(reinterpret_cast<unsigned long long*>(&bad->item), 0, i + 1) == 0) {
    bad->value = size;
    bad->most = most;
  }
}

__global__ void least_sizes(PerItemIndex first, PerItemIndex second, Item<std::int32_t> result) {
  const Index i = entry_index();
  if (i < result.rows) result(i, 0) = static_cast<std::int32_t>(min(first[i], second[i]));
}

struct SizeProduct {
  PerItemIndex first, second;
  __host__ __device__ Index operator()(int i) const { return first[i] * second[i]; }
};

constexpr int scan_threads = 1024;
constexpr Index most_in_one_launch = Index{32} * scan_threads;

/// Each block sums all the entries before its own. That is quicker than a second launch.
__global__ void __launch_bounds__(scan_threads)
    sum_few_sizes(SizeProduct product, Index* sums, int count) {
  using Scan = cub::BlockScan<Index, scan_threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage[2];
  const auto first = static_cast<int>(blockIdx.x) * scan_threads;
  const auto own = static_cast<int>(threadIdx.x);
  Index share = 0;
#pragma unroll 4
  for (int i = own; i < first; i += scan_threads) share += product(i);
  Index before = 0;
  Scan(storage[0]).ExclusiveSum(share, share, before);
  Index sum = first + own < count ? product(first + own) : 0;
  Scan(storage[1]).ExclusiveSum(sum, sum);
  if (first + own < count) sums[first + own] = before + sum;
}

}  // namespace

void run(const ops::BoundSizes& op, Index /*count*/, const Queue& queue) {
  const auto launch = [&]<class T>(Type<T>) {
    bound_sizes<<<ceil_div(op.given.rows, size_threads), size_threads, 0, queue.stream>>>(
        op.given.as<const T>(), static_cast<std::int32_t*>(op.sizes.data),
        static_cast<ops::BadSize*>(op.bad.data), op.most);
  };
  op.given.type == DType::i32 ? launch(Type<std::int32_t>{}) : launch(Type<Index>{});
  check_launch("checking sizes");
}

void run(const ops::LeastSizes& op, Index /*count*/, const Queue& queue) {
  least_sizes<<<ceil_div(op.first.rows, size_threads), size_threads, 0, queue.stream>>>(
      ops::entries_of(op.first), ops::entries_of(op.second), op.result.as<std::int32_t>());
  check_launch("comparing sizes");
}

void run(const ops::SumSizes& op, Index /*count*/, const Queue& queue) {
  const SizeProduct product{ops::entries_of(op.first), ops::entries_of(op.second)};
  if (op.first.rows <= most_in_one_launch) {
    sum_few_sizes<<<ceil_div(op.first.rows, scan_threads), scan_threads, 0, queue.stream>>>(
        product, static_cast<Index*>(op.result.data), static_cast<int>(op.first.rows));
    return check_launch("summing sizes");
  }
  const auto products = thrust::make_transform_iterator(thrust::make_counting_iterator(0), product);
  std::size_t bytes = 0;
  const auto scan = [&](void* workspace) {
    check(cub::DeviceScan::ExclusiveSum(workspace, bytes, products,
                                        static_cast<Index*>(op.result.data),
                                        static_cast<int>(op.first.rows), queue.stream),
          "summing sizes");
  };
  scan(nullptr);
  scan(queue.device.workspace(bytes, queue.lane, Device::glue_slot));
}

}  // namespace plinalg::gpu
