// A counting sort with a thread per item. A block ranks its items within each extent in shared
// memory, and then claims that many places in the list. It takes one launch, where a radix sort
// takes five. The order within an extent varies from run to run, which changes no item's result.
#include <bit>

#include "launch.cuh"

namespace plinalg::kernels {
namespace {

constexpr int extents = extent_bins;
constexpr int sort_threads = 1024;

struct Sort {
  PerItemIndex rows, cols;
  Index count;
  std::int32_t* items;
  /// For each extent, the places that have been claimed, and the first of its places.
  std::int32_t* claimed;
  std::int32_t first[extents];
};

__global__ void __launch_bounds__(sort_threads) sort_by_extent(const __grid_constant__ Sort sort) {
  __shared__ std::int32_t places[extents];
  const unsigned own = threadIdx.x;
  if (own < extents) places[own] = 0;
  __syncthreads();
  const Index item = Index{blockIdx.x} * sort_threads + own;
  const int extent = item < sort.count ? bin_of(max(sort.rows[item], sort.cols[item])) : 0;
  const std::int32_t rank = item < sort.count ? atomicAdd(&places[extent], 1) : 0;
  __syncthreads();
  if (own < extents && places[own] > 0) {
    places[own] = sort.first[own] + atomicAdd(&sort.claimed[own], places[own]);
  }
  __syncthreads();
  if (item < sort.count) sort.items[places[extent] + rank] = static_cast<std::int32_t>(item);
}

std::vector<std::int32_t> counts_of_extents(const backend::ShapeTable& table) {
  // Items in turn take different counters, so that one addition need not wait for the last.
  constexpr Index ways = 4;
  std::vector<std::int32_t> counts(bin_of(std::max(table.sides.rows.most, table.sides.cols.most)) +
                                   1);
  std::vector<std::int32_t> partial(ways * counts.size());
  const auto count = [&](auto extent_of) {
    for (Index i = 0; i < table.count; ++i)
      ++partial[ways * bin_of(extent_of(i)) + (i & (ways - 1))];
  };
  const PerItemIndex rows = table.fixed_rows;
  const PerItemIndex cols = table.fixed_cols;
  if (rows.each != nullptr && table.sides.rows == table.sides.cols) {
    count([&](Index i) { return rows.each[i]; });
  } else {
    count([&](Index i) { return std::max(rows[i], cols[i]); });
  }
  for (std::size_t i = 0; i < partial.size(); ++i) counts[i / ways] += partial[i];
  return counts;
}

std::shared_ptr<const ExtentOrder> sorted(const backend::ShapeTable& table, gpu::Device& device) {
  auto order = std::make_shared<ExtentOrder>();
  order->counts = counts_of_extents(table);
  order->items = device.temporary(sizeof(std::int32_t) * (table.count + extents));
  auto* items = static_cast<std::int32_t*>(order->items.get());
  Sort sort{table.device.rows, table.device.cols, table.count, items, items + table.count, {}};
  for (Index extent = std::ssize(order->counts) - 1; extent > 0; --extent) {
    sort.first[extent - 1] = sort.first[extent] + order->counts[extent];
  }
  gpu::check(cudaMemsetAsync(sort.claimed, 0, sizeof(std::int32_t) * extents, device.stream()),
             "cudaMemsetAsync");
  launch(sort_by_extent, gpu::ceil_div(table.count, sort_threads), sort_threads, 0, device.stream(),
         sort);
  return order;
}

}  // namespace

std::shared_ptr<const ExtentOrder> order_by_extent(const backend::ShapeTable& table,
                                                   gpu::Device& device) {
  const auto& [rows, cols] = table.sides;
  const std::array key{rows.arrays[0], rows.arrays[1], static_cast<std::uint64_t>(rows.cap),
                       cols.arrays[0], cols.arrays[1], static_cast<std::uint64_t>(cols.cap)};
  auto& known = device.shared_plans;
  std::shared_ptr<const ExtentOrder> order;
  if (known.contains(key)) order = std::static_pointer_cast<const ExtentOrder>(known[key].lock());
  if (!order) {
    order = sorted(table, device);
    // Dead entries are dropped whenever the number of entries has reached a power of two.
    if (std::has_single_bit(known.size())) {
      std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });
    }
    if (!device.capturing()) known[key] = order;
  }
  device.keep_for_graph(order->items);
  return order;
}

}  // namespace plinalg::kernels
