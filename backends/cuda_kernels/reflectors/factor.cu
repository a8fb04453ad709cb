// Right-looking Householder QR, with a block per item. Within a panel each thread keeps to its own
// rows, and one sum over the block gives the pivot column's norm and its effect on the others. The
// warps then share the strips to the panel's right.
#include "../block_sums.cuh"
#include "panel.cuh"
#include "reflector.cuh"

namespace plinalg::kernels::reflectors {
namespace {

template <class T>
class BlockQr {
 public:
  using Wide = gpu::Doubled<T>;
  static constexpr int width = width_of<T>;
  /// Steps alternate between two of these, so that one barrier each is enough.
  struct Posts {
    Wide pivot_row[width];
    Wide dots[most_threads / warp_size][width];
  };

  __device__ BlockQr(const Item<T>& a, T* taus, int* shifts)
      : a_{a.data, a.rows, a.cols, 1, a.col_stride},
        rows_(static_cast<int>(a.rows)),
        cols_(static_cast<int>(a.cols)),
        taus_(taus),
        shifts_(shifts) {}

  /// Makes each column as large as its squares allow, so that those of far lighter rows stay in
  /// range. That changes nothing but its part of R. Gives whether A is finite.
  __device__ bool scale_columns() const {
    constexpr int wanted = sizeof(gpu::RealOf<T>) == sizeof(float) ? 100 : 470;
    bool finite = true;
    for (int col = solvers::warp_index(); col < cols_; col += solvers::warp_count()) {
      unsigned bits = 0;
      for_rows_of_warp(rows_, [&](int row) { bits = max(bits, size_bits(a_(row, col))); });
      bits = solvers::group_max<warp_size>(bits);
      finite &= ExponentsOf<T>::is_finite(bits);
      const int shift = wanted - exponent_of<T>(bits);
      if (solvers::lane_index() == 0) shifts_[col] = shift;
      scale(col, rows_, shift);
    }
    return __syncthreads_and(finite) != 0;
  }

  __device__ void unscale_r() const {
    for (int col = solvers::warp_index(); col < cols_; col += solvers::warp_count()) {
      scale(col, min(col + 1, rows_), -shifts_[col]);
    }
  }

  /// Ends with a barrier.
  __device__ void factor(int most_steps, Posts (&posts)[2], Triangle<T>& triangle) const {
    const int steps = min(min(rows_, cols_), most_steps);
#pragma unroll 1
    for (int first = 0; first < steps; first += width) {
#pragma unroll 1
      for (int j = first; j < min(first + width, steps); ++j) {
        reflect(j, min(first + width, cols_) - j, posts[j % 2]);
      }
      __syncthreads();
      if (first + width >= cols_) break;
      const Panel<T> panel(a_, first, steps);
      if (solvers::warp_index() == 0) panel.make_triangle(taus_, triangle);
      __syncthreads();
#pragma unroll 1
      for (int left = first + width + solvers::warp_index() * strip_width; left < cols_;
           left += solvers::warp_count() * strip_width) {
        panel.apply(triangle, a_, left, true, false);
      }
      __syncthreads();
    }
  }

 private:
  template <class Visit>
  __device__ static void for_rows_of_warp(int end, Visit visit) {
#pragma unroll 4
    for (int row = solvers::lane_index(); row < end; row += warp_size) visit(row);
  }

  __device__ void scale(int col, int end, int shift) const {
    const PowerOfTwo<gpu::RealOf<T>> times(shift);
    for_rows_of_warp(end, [&](int row) { a_(row, col) = times(a_(row, col)); });
  }

  /// Calls `visit(k)` for each k below `count`, in groups whose loads go together.
  template <class Visit>
  __device__ __forceinline__ static void in_groups(int count, Visit visit) {
#pragma unroll
    for (int first = 0; first < width; first += group) {
      if (first >= count) break;
      visit(first);
    }
  }
  static constexpr int group = width / 4;

  /// Clears column j, and reflects the next columns, `count` with itself.
  __device__ __forceinline__ void reflect(int j, int count, Posts& posts) const {
    const int threads = solvers::thread_count();
    const int top = j + (solvers::thread_index() + threads - j % threads) % threads;
    const auto read = [&](int row, int k) {
      return k < count ? gpu::convert<Wide>(a_(row, j + k)) : Wide(0);
    };
    Wide sums[width] = {};
    if (top == j) {
      for (int k = 0; k < count; ++k) posts.pivot_row[k] = read(j, k);
    }
#pragma unroll 1
    for (int row = top == j ? j + threads : top; row < rows_; row += threads) {
      const Wide x = -conjugate(read(row, 0));
      in_groups(count, [&](int first) {
#pragma unroll
        for (int k = first; k < first + group; ++k)
          sums[k] = solvers::minus_product(sums[k], x, read(row, k));
      });
    }
    const int own = solvers::lane_index() / (warp_size / width);
    const Wide own_sum = sum_each(sums);
    if (solvers::lane_index() % (warp_size / width) == 0)
      posts.dots[threadIdx.x / warp_size][own] = own_sum;
    __syncthreads();

    Wide dot = 0;
    for (int warp = 0; warp < solvers::warp_count(); ++warp) dot += posts.dots[warp][own];
    const Reflector<Wide> reflector(posts.pivot_row[0], gpu::real_part(shuffle(dot, 0)));
    const Wide weight =
        conjugate(reflector.tau) * (posts.pivot_row[own] + conjugate(reflector.scale) * dot);
    in_groups(count, [&](int first) {
#pragma unroll
      for (int k = first; k < first + group; ++k)
        sums[k] = shuffle(weight, k * (warp_size / width));
    });
    if (top == j) taus_[j] = gpu::convert<T>(reflector.tau);
#pragma unroll 1
    for (int row = top; row < rows_; row += threads) {
      const Wide v = row == j ? Wide(1) : read(row, 0) * reflector.scale;
      in_groups(count, [&](int first) {
        Wide updated[group];
#pragma unroll
        for (int k = 0; k < group; ++k)
          updated[k] = solvers::minus_product(read(row, first + k), v, sums[first + k]);
        if (first == 0) updated[0] = row == j ? Wide(reflector.beta) : v;
#pragma unroll
        for (int k = 0; k < group; ++k) {
          if (first + k < count) a_(row, j + first + k) = gpu::convert<T>(updated[k]);
        }
      });
    }
  }

  Item<T> a_;
  int rows_;
  int cols_;
  T* taus_;
  int* shifts_;
};

template <class T>
__global__ void __launch_bounds__(most_threads)
    factor_items(Members members, BatchTable<T> matrices, BatchTable<T> taus,
                 gpu::Scalars<std::int32_t> statuses, int* shifts, Index most_cols,
                 int most_steps) {
  // Their lives do not overlap.
  __shared__ union {
    typename BlockQr<T>::Posts posts[2];
    Triangle<T> triangle;
  } shared;
  const Index item = members[blockIdx.x];
  const BlockQr<T> qr(matrices[item], taus[item].data, shifts + blockIdx.x * most_cols);
  const bool finite = qr.scale_columns();
  if (threadIdx.x == 0)
    statuses.store(item, finite ? backend::status::ok : backend::status::not_finite);
  qr.factor(most_steps, shared.posts, shared.triangle);
  if (most_steps >= most_cols) qr.unscale_r();
}

template <class T>
__global__ void __launch_bounds__(most_threads)
    unscale_items(Members members, BatchTable<T> matrices, int* shifts, Index most_cols) {
  BlockQr<T>(matrices[members[blockIdx.x]], nullptr, shifts + blockIdx.x * most_cols).unscale_r();
}

}  // namespace

void launch(const ops::Geqrf& op, const Members& bucket, const gpu::Queue& queue, int leading,
            const std::function<void(const Members&)>& factor_rest) {
  const Index cols = std::max<Index>(std::min(bucket.extent, op.a.largest().cols), 1);
  const Index per_round = items_per_round(bucket.count, sizeof(int) * cols, Index{32} << 20U);
  int* shifts = queue.workspace<int>(per_round * cols, 0);
  gpu::with_device_element(op.a.type, [&]<class T>(Type<T>) {
    for_each_round(bucket, per_round, [&](const Members& members) {
      // With a multiprocessor to itself, an item gets a thread for every row.
      const bool are_few = members.count <= queue.device.properties().multiprocessors;
      const int threads =
          threads_for(std::min(bucket.extent, op.a.largest().rows) * (are_few ? 2 : 1));
      kernels::launch(factor_items<T>, members.count, threads, 0, queue.stream, members,
                      op.a.as_table<T>(0), op.tau.as_table<T>(0),
                      gpu::Scalars<std::int32_t>(op.status), shifts, cols, leading);
      if (leading >= cols) return;
      factor_rest(members);
      kernels::launch(unscale_items<T>, members.count, threads, 0, queue.stream, members,
                      op.a.as_table<T>(0), shifts, cols);
    });
  });
}

}  // namespace plinalg::kernels::reflectors
