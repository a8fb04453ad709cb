// The kernels' entry points. Each element type instantiates them in a file of its own.
#pragma once

#include <cuda_kernels/launch.cuh>

#include "direct_kernel.cuh"
#include "pipelined_kernel.cuh"
#include "portable_kernel.cuh"
#include "sum_slices.cuh"

namespace plinalg::kernels::products {

constexpr int jobs_per_block(const TileShape& shape) {
  return shape.stages == 0 ? direct_warps : 1;
}
constexpr int threads_per_block(const TileShape& shape) {
  return jobs_per_block(shape) * (shape.summing_warps() + shape.copying_warps) * gpu::warp_size;
}

/// The shape that is being compiled. The host learns it from the device's properties instead.
template <class T, TileSize size>
inline constexpr TileShape compiled_shape = tile_shapes(gpu::device_dtype<T>, architecture)[size];

template <class T, TileSize size>
__global__ void __launch_bounds__(threads_per_block(compiled_shape<T, size>),
                                  compiled_shape<T, size>.resident /
                                      jobs_per_block(compiled_shape<T, size>))
    multiply_tiles(const __grid_constant__ Task<T> task) {
  if constexpr (size != large_tile) {
    multiply_directly<T, size, compiled_shape<T, size>>(task);
  } else if constexpr (on_tensor_cores) {
    multiply_pipelined<T, compiled_shape<T, size>>(task);
  } else {
    multiply_portably<T, compiled_shape<T, size>>(task);
  }
}

template <DType type>
void launch_jobs(const Product& product, TileSize size, const Schedule& schedule, JobTable table,
                 const gpu::Queue& queue) {
  using Real = std::conditional_t<is_single(type), float, double>;
  using T = std::conditional_t<is_complex(type), gpu::Cx<Real>, Real>;
  const gpu::Properties& gpu = queue.device.properties();
  const TileShape shape = fitting_tile_shapes(type, gpu).at(size);
  if (shape.stages == 0) size = std::min(size, medium_tile);
  const Index blocks = size != large_tile
                           ? gpu::ceil_div<Index>(schedule.jobs, direct_warps)
                           : std::min<Index>(schedule.jobs, gpu.multiprocessors * shape.resident);

  const bool needs_counter =
      shape.copying_warps > 0 && blocks < schedule.jobs && table.claimed == nullptr;
  const std::size_t partial_bytes = sizeof(Doubled<T>) * shape.elements() * schedule.partials;
  const std::size_t bytes = partial_bytes + (needs_counter ? sizeof(unsigned) : 0);
  char* workspace =
      bytes == 0 ? nullptr : static_cast<char*>(queue.device.workspace(bytes, queue.lane));
  if (needs_counter) {
    table.claimed = reinterpret_cast<unsigned*>(workspace + partial_bytes);
    gpu::check(cudaMemsetAsync(table.claimed, 0, sizeof(unsigned), queue.stream),
               "cudaMemsetAsync");
  }

  const std::array kernels{multiply_tiles<T, small_tile>, multiply_tiles<T, medium_tile>,
                           multiply_tiles<T, large_tile>};
  const Task<T> task(product, schedule, table.pieces, table.claimed, workspace);
  launch(kernels.at(size), blocks, threads_per_block(shape), ring_bytes(shape, type), queue.stream,
         task);

  const int sharers = schedule.partials / 16 > schedule.split_tiles ? 8 : 1;
  const Index threads = Index{schedule.split_tiles} * shape.elements() * sharers;
  launch(sum_slices<T>, threads / summing_threads, summing_threads, 0, queue.stream, task, shape,
         sharers);
}

}  // namespace plinalg::kernels::products
