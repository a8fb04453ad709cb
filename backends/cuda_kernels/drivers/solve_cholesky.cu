// `Potrs` between two passes over the right-hand sides, each with a group of lanes per item. The
// first copies and scales them. The second takes that scaling back, and checks the result.
#include "../exponents.cuh"
#include "../solvers/solve.cuh"
#include "../solvers/solvers.hpp"
#include "drivers.hpp"

namespace plinalg::kernels {
namespace drivers {
namespace {

namespace status = backend::status;

/// Of a column of B, with each row over the root of A's diagonal.
constexpr int least_exponent = -24;

template <class T>
struct SidesJob {
  BatchTable<const T> b, diagonal;
  BatchTable<T> x;
  /// Between the passes, the status says whether any column was scaled.
  gpu::Scalars<std::int32_t> verdict, status;
  Index count;
  int lanes;
};

/// Every function is for the whole warp to call.
template <class T>
class ItemSides {
 public:
  using Powers = ExponentsOf<T>;

  __device__ explicit ItemSides(const SidesJob<T>& job)
      : job_(job),
        thread_(Index{blockIdx.x} * item_threads + threadIdx.x),
        item(min(thread_ >> (__ffs(job.lanes) - 1), job.count - 1)),
        x(job.x[item]) {
    if (thread_ >= job.count * job.lanes) x.rows = x.cols = 0;
  }

  /// Calls `visit(element of X, element of B, shift)`, and gives whether any shift was not 0.
  template <class Visit>
  __device__ bool for_each_shifted(Visit visit) const {
    const Item<const T> diagonal = job_.diagonal[item];
    const Item<const T> b = job_.b[item];
    bool is_shifted = false;
    for (int col = 0; __any_sync(gpu::all_lanes, col < x.cols); ++col) {
      const Index rows = col < x.cols ? x.rows : 0;
      // Lanes compare unsigned numbers, so they count from the least exponent that is needed.
      constexpr int least = least_exponent + 1 - Powers::most;
      int above_least = 0;
      for (int row = lane(); row < rows; row += job_.lanes) {
        const int unit = Powers::of(size_bits(gpu::real_part(diagonal(row, 0)))) / 2;
        above_least = max(above_least, Powers::of(size_bits(b(row, col))) - unit - least);
      }
      const int shift = max(Powers::most - 1 - static_cast<int>(group_max(above_least)), 0);
      if (rows == 0) continue;
      is_shifted |= shift > 0;
      for (int row = lane(); row < rows; row += job_.lanes) visit(x(row, col), b(row, col), shift);
    }
    return is_shifted;
  }

  template <class Visit>
  __device__ void for_each(Visit visit) const {
    for (int col = 0; col < x.cols; ++col) {
      for (int row = lane(); row < x.rows; row += job_.lanes) visit(x(row, col));
    }
  }

  __device__ unsigned group_max(unsigned value) const {
    for (int step = job_.lanes / 2; step > 0; step /= 2)
      value = max(value, shuffle_xor(value, step));
    return value;
  }

  __device__ void report(std::int32_t code) const {
    if (lane() == 0 && thread_ < job_.count * job_.lanes) job_.status.store(item, code);
  }

 private:
  __device__ int lane() const { return static_cast<int>(threadIdx.x) & (job_.lanes - 1); }

  const SidesJob<T>& job_;
  Index thread_;

 public:
  Index item;
  Item<T> x;
};

template <class T>
__global__ void __launch_bounds__(item_threads)
    copy_sides(const __grid_constant__ SidesJob<T> job) {
  const ItemSides<T> sides(job);
  sides.report(sides.for_each_shifted([&](T& x, T b, int shift) {
    x = gpu::conjugate(b, job.b.conjugated) * ExponentsOf<T>::power(shift);
  }));
}

template <class T>
__global__ void __launch_bounds__(item_threads)
    check_solutions(const __grid_constant__ SidesJob<T> job) {
  const ItemSides<T> sides(job);
  if (__any_sync(gpu::all_lanes, sides.x.cols > 0 && job.status[sides.item] != 0)) {
    sides.for_each_shifted([](T& x, T /*b*/, int shift) { x = x * ExponentsOf<T>::power(-shift); });
  }
  unsigned bits = 0;
  sides.for_each([&](T x) { bits = max(bits, size_bits(x)); });
  const bool finite = ExponentsOf<T>::is_finite(sides.group_max(bits));
  if (!finite) sides.for_each([](T& x) { x = gpu::not_a_number<T>(); });
  const std::int32_t verdict = job.verdict[sides.item];
  __syncwarp();
  sides.report(verdict != status::ok || finite ? verdict : status::not_finite);
}

}  // namespace
}  // namespace drivers

void run(const ops::SolveCholesky& op, const backend::Call& call, gpu::Device& device) {
  using namespace drivers;
  gpu::with_device_element(call.type, [&]<class T>(Type<T>) {
    // A lane takes up to four rows, whose loads go together.
    int lanes = 1;
    while (lanes < gpu::warp_size && 4 * lanes < op.b.largest().rows) lanes *= 2;
    const SidesJob<T> job{op.b.as_table<const T>(0),
                          op.diagonal.as_table<const T>(0),
                          op.x.as_table<T>(0),
                          gpu::Scalars<std::int32_t>(op.verdict),
                          gpu::Scalars<std::int32_t>(op.status),
                          call.count,
                          lanes};
    const Index blocks = gpu::ceil_div(call.count * lanes, item_threads);
    launch(copy_sides<T>, blocks, item_threads, 0, device.stream(), job);
    run(ops::Potrs{op.factor, op.x, op.verdict}, call, device);
    launch(check_solutions<T>, blocks, item_threads, 0, device.stream(), job);
  });
}

}  // namespace plinalg::kernels
