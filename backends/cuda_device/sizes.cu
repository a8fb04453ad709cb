// The operations on columns of sizes: a thread per entry, and CUB's scan for the running sums.
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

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

PerItemIndex entries_of(const Operand& column) {
  return {static_cast<const std::int32_t*>(column.data), static_cast<Index>(column.number[0])};
}

__global__ void least_sizes(PerItemIndex first, PerItemIndex second, Item<std::int32_t> result) {
  const Index i = entry_index();
  if (i < result.rows) result(i, 0) = static_cast<std::int32_t>(min(first[i], second[i]));
}

struct Product {
  PerItemIndex first, second;
  __host__ __device__ Index operator()(int i) const { return first[i] * second[i]; }
};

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
      entries_of(op.first), entries_of(op.second), op.result.as<std::int32_t>());
  check_launch("comparing sizes");
}

void run(const ops::SumSizes& op, Index /*count*/, const Queue& queue) {
  const auto products = thrust::make_transform_iterator(
      thrust::make_counting_iterator(0), Product{entries_of(op.first), entries_of(op.second)});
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
