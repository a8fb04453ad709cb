// Multiplies by Q. One kernel gives each panel a warp, which finds its triangle. The next gives
// each strip of C a warp, which takes it through all panels. No warp waits for another.
#include "panel.cuh"

namespace plinalg::kernels::reflectors {
namespace {

constexpr int block_warps = 4;

template <class T>
struct Job {
  const Application<T>* list;
  Index count;
  Triangle<T>* triangles;
  /// For each application.
  Index panels, strips;
  bool adjoint, conjugated, forms_q;
};

__device__ Index warp_of_grid() {
  return Index{blockIdx.x} * block_warps + threadIdx.x / warp_size;
}

template <class T>
__global__ void __launch_bounds__(block_warps* warp_size) make_triangles(Job<T> job) {
  const Index warp = warp_of_grid();
  if (warp >= job.count * job.panels) return;
  const Application<T> own = job.list[warp / job.panels];
  const auto first = static_cast<int>(warp % job.panels) * width_of<T>;
  const auto end = static_cast<int>(own.v.cols);
  if (first < end && own.c.cols > 0)
    Panel<T>(own.v, first, end).make_triangle(own.taus, job.triangles[warp]);
}

template <class T>
__global__ void __launch_bounds__(block_warps* warp_size, 3) apply_panels(Job<T> job) {
  const Index index = warp_of_grid() / job.strips;
  if (index >= job.count) return;
  const Application<T> own = job.list[index];
  const auto end = static_cast<int>(own.v.cols);
  for (Index left = warp_of_grid() % job.strips * strip_width; left < own.c.cols;
       left += job.strips * strip_width) {
    const auto needed = static_cast<int>(job.forms_q ? min(Index{end}, left + strip_width) : end);
    const int panels = gpu::ceil_div(needed, width_of<T>);
#pragma unroll 1
    for (int step = 0; step < panels; ++step) {
      const int panel = job.adjoint ? step : panels - 1 - step;
      Panel<T>(own.v, panel * width_of<T>, end)
          .apply(job.triangles[index * job.panels + panel], own.c, left, job.adjoint,
                 job.conjugated);
    }
  }
}

template <class T>
struct ListApplications {
  __device__ void operator()(Index member) const {
    const Index item = members[member];
    Item<const T> v = factors[item];
    v.cols = taus[item].rows;
    list[member] = {v, taus[item].data, targets[item]};
  }

  Members members;
  BatchTable<const T> factors, taus;
  BatchTable<T> targets;
  Application<T>* list;
};

}  // namespace

Index triangle_bytes(DType type, Index most_reflectors) {
  const int width = panel_width(is_complex(type));
  return gpu::round_up<Index>(most_reflectors, width) * width * (is_complex(type) ? 16 : 8);
}

void apply(DType type, const Applications& applications, void* workspace, cudaStream_t stream) {
  gpu::with_device_element(type, [&]<class T>(Type<T>) {
    // More warps than these would mostly find that their item has no such strip.
    constexpr Index enough_warps = 1U << 18U;
    const Index count = applications.count;
    const Job<T> job{static_cast<const Application<T>*>(applications.list),
                     count,
                     static_cast<Triangle<T>*>(workspace),
                     gpu::ceil_div(applications.most_reflectors, width_of<T>),
                     std::min(gpu::ceil_div(applications.most_cols, strip_width),
                              gpu::ceil_div(enough_warps, count)),
                     applications.adjoint,
                     applications.conjugated,
                     applications.forms_q};
    if (job.panels == 0) return;
    const auto start = [&](auto kernel, Index warps_each) {
      kernels::launch(kernel, gpu::ceil_div(count * warps_each, block_warps),
                      block_warps * warp_size, 0, stream, job);
    };
    start(make_triangles<T>, job.panels);
    start(apply_panels<T>, job.strips);
  });
}

void launch(const ops::Ormqr& op, const Members& bucket, const gpu::Queue& queue) {
  if (launch_on_few_columns(op, bucket, queue.stream)) return;
  // C Q is the adjoint of Q^H C^H.
  const bool left = op.side == Side::left;
  const backend::Operand target = left ? op.c : op.c.t();
  const DType type = op.c.type;
  const Index reflectors = std::min(bucket.extent, op.tau.largest().rows);
  gpu::with_device_element(type, [&]<class T>(Type<T>) {
    const Index triangles = triangle_bytes(type, reflectors);
    const Index bytes_each = triangles + sizeof(Application<T>);
    const Index per_round = items_per_round(bucket.count, bytes_each, Index{32} << 20U);
    char* memory = queue.workspace<char>(per_round * bytes_each, 0);
    auto* list = reinterpret_cast<Application<T>*>(memory + per_round * triangles);
    for_each_round(bucket, per_round, [&](const Members& members) {
      launch_per_item(
          members.count, queue.stream,
          ListApplications<T>{members, op.factor.as_table<const T>(0), op.tau.as_table<const T>(0),
                              target.as_table<T>(0), list});
      apply(type,
            {list, members.count, reflectors, target.largest().cols, op.adjoint == left, !left},
            memory, queue.stream);
    });
  });
}

}  // namespace plinalg::kernels::reflectors
