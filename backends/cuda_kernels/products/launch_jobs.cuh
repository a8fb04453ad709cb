// The kernels' entry points. Each element type instantiates them in a file of its own.
#pragma once

#include <cuda_kernels/launch.cuh>

#include "direct_kernel.cuh"
#include "staged_kernel.cuh"
#include "sum_slices.cuh"

namespace plinalg::kernels::products {

constexpr int jobs_per_block(const TileShape& shape) {
  return shape.stages == 0 ? direct_warps : 1;
}
constexpr int threads_per_block(const TileShape& shape) {
  return jobs_per_block(shape) * shape.warps() * gpu::warp_size;
}

/// The shape that is being compiled. The host learns it from the device's properties instead.
template <class T, TileSize size>
inline constexpr TileShape compiled_shape = tile_shapes(gpu::is_cx<T>
                                                            ? complex_of(dtype_of<gpu::RealOf<T>>)
                                                            : dtype_of<gpu::RealOf<T>>,
                                                        architecture)[size];

template <class T, TileSize size>
__global__ void __launch_bounds__(threads_per_block(compiled_shape<T, size>),
                                  compiled_shape<T, size>.resident /
                                      jobs_per_block(compiled_shape<T, size>))
    multiply_tiles(const __grid_constant__ Task<T> task) {
  if constexpr (size == small_tile) {
    multiply_directly<T, compiled_shape<T, size>>(task);
  } else {
    multiply_staged<T, compiled_shape<T, size>>(task);
  }
}

template <class T>
void launch_tiles(void (*kernel)(Task<T>), const TileShape& shape, const Product& product,
                  const Schedule& schedule, const Piece* list, const gpu::Queue& queue) {
  const std::size_t partial_bytes = sizeof(Doubled<T>) * shape.elements();
  void* workspace = schedule.partials == 0
                        ? nullptr
                        : queue.device.workspace(schedule.partials * partial_bytes, queue.lane);
  const Task<T> task(product, schedule, list, workspace);
  launch(kernel, gpu::ceil_div<Index>(schedule.jobs, jobs_per_block(shape)),
         threads_per_block(shape), shared_bytes<T>(shape), queue.stream, task);

  const int sharers = schedule.partials / 16 > schedule.split_tiles ? 8 : 1;
  const Index threads = Index{schedule.split_tiles} * shape.elements() * sharers;
  launch(sum_slices<T>, threads / summing_threads, summing_threads, 0, queue.stream, task, shape,
         sharers);
}

template <DType type>
void launch_jobs(const Product& product, TileSize size, const Schedule& schedule, const Piece* list,
                 const gpu::Queue& queue) {
  using Real = std::conditional_t<is_single(type), float, double>;
  using T = std::conditional_t<is_complex(type), gpu::Cx<Real>, Real>;
  const std::array kernels{multiply_tiles<T, small_tile>, multiply_tiles<T, medium_tile>,
                           multiply_tiles<T, large_tile>};
  const TileShapes shapes = tile_shapes(type, queue.device.properties().code_architecture);
  launch_tiles(kernels.at(size), shapes.at(size), product, schedule, list, queue);
}

}  // namespace plinalg::kernels::products
