// A thread per item claims places in the list for its size of tile, and writes the item's pieces.
// The list is thus nearly in the items' order, which is usually that of memory.
#include <bit>
#include <cuda_kernels/launch.cuh>

#include "resident_lists.hpp"

namespace plinalg::kernels::products {
namespace {

constexpr std::array listed_sizes{large_tile, medium_tile};

struct Cutter {
  /// The place in `listed_sizes`. Below this side a block's shared memory does not repay itself.
  __host__ __device__ static int list_of(Index m, Index n) { return m > 44 || n > 44 ? 0 : 1; }

  /// Only as far as `Tiling::count` needs.
  [[nodiscard]] __host__ __device__ Tiling grid(Index m, Index n) const {
    const int shift = list_of(m, n) == 0 ? large_shift : medium_shift;
    const auto tiles = [&](Index side) {
      return static_cast<std::uint32_t>((side + (1 << shift) - 1) >> shift);
    };
    return {0, 0, tiles(m), tiles(n), tiles(m), tiles(n), part};
  }

  /// The logarithms of the tiles' sides.
  int large_shift;
  int medium_shift;
  Part part;
};

struct Lister {
  __device__ void operator()(Index item) const {
    const Layouts layouts{a[item], b[item], c[item], element_bytes};
    const Index m = layouts.c.rows;
    const Index n = layouts.c.cols;
    Tiling tiling = cutter.grid(m, n);
    const auto tiles = static_cast<unsigned>(tiling.count());
    if (tiles == 0) return;
    tiling.height = static_cast<std::int16_t>(16 * gpu::ceil_div(m, 16 * Index{tiling.rows}));
    tiling.width = static_cast<std::int16_t>(16 * gpu::ceil_div(n, 16 * Index{tiling.cols}));
    const int list = Cutter::list_of(m, n);
    Piece* places = pieces[list] + atomicAdd(claimed + list, tiles);
    for (unsigned tile = 0; tile < tiles; ++tile) {
      Job job = tiling[tile];
      job.item = static_cast<std::int32_t>(item);
      places[tile] = listed_piece_of(job, layouts);
    }
  }

  ItemLayouts a, b, c;
  Index element_bytes;
  Cutter cutter;
  Piece* pieces[2];
  unsigned* claimed;
};

PerItemIndex rows_on_host(const backend::Operand& x) {
  return x.transposed ? x.table->fixed_cols : x.table->fixed_rows;
}

}  // namespace

ResidentLists list_on_device(const Product& product, const backend::Call& call,
                             const Machine& machine, gpu::Device& device) {
  const auto shift_of = [&](TileSize size) {
    return std::countr_zero(static_cast<unsigned>(machine.shapes.at(size).rows));
  };
  const Cutter cutter{shift_of(large_tile), shift_of(medium_tile), product.part};
  const PerItemIndex rows = rows_on_host(product.c);
  const PerItemIndex cols = rows_on_host(product.c.t());
  Index all = 0;
  Index medium = 0;
  for (Index i = 0; i < call.count; ++i) {
    const Index tiles = cutter.grid(rows[i], cols[i]).count();
    all += tiles;
    medium += tiles * Cutter::list_of(rows[i], cols[i]);
  }
  const std::array jobs{checked_count(all - medium), checked_count(medium)};

  ResidentLists lists{.memory = device.temporary(sizeof(Piece) * (all + 1))};
  auto* first = static_cast<Piece*>(lists.memory.get());
  const Lister lister{resident_layouts(product.a),
                      resident_layouts(product.b),
                      resident_layouts(product.c),
                      size_of(product.c.type),
                      cutter,
                      {first, first + jobs[0]},
                      reinterpret_cast<unsigned*>(first + all)};
  gpu::check(cudaMemsetAsync(lister.claimed, 0, sizeof(Piece), device.stream()), "cudaMemsetAsync");
  launch_per_item(call.count, device.stream(), lister);
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (jobs.at(i) == 0) continue;
    // The factors are about two thirds of all bytes, and the small items have few of those.
    const double factor_bytes =
        listed_sizes.at(i) == large_tile || jobs[0] == 0 ? call.bytes * 2 / 3 : 0;
    lists.launches.push_back(
        {listed_sizes.at(i),
         {.jobs = jobs.at(i), .lookahead = lookahead_for(jobs.at(i), factor_bytes)}});
    lists.pieces.push_back(lister.pieces[i]);
  }
  return lists;
}

}  // namespace plinalg::kernels::products
