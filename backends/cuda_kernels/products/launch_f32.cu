#include "launch_jobs.cuh"

namespace plinalg::kernels::products {

template void launch_jobs<DType::f32>(const Product&, TileSize, const Schedule&, JobTable,
                                      const gpu::Queue&);

}  // namespace plinalg::kernels::products
