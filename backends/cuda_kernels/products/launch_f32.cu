#include "launch_jobs.cuh"

namespace plinalg::kernels::products {

template void launch_jobs<DType::f32>(const Product&, TileSize, const Schedule&, const Piece*,
                                      const gpu::Queue&);

}  // namespace plinalg::kernels::products
