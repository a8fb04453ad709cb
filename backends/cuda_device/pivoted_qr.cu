// QR with column pivoting, which the vendor lacks, with a block per item and a warp per column.
// Each step finds the lengths of the remaining columns anew as it updates them, so none is ever
// downdated.
#include "sweep.cuh"

namespace plinalg::gpu {
namespace {

constexpr int most_threads = 1024;

template <class T>
__device__ T sum_of_warp(T value) {
  for (int step = warp_size / 2; step > 0; step /= 2) {
    value += from_parts<T>(__shfl_xor_sync(all_lanes, real_part(value), step),
                           is_cx<T> ? __shfl_xor_sync(all_lanes, imaginary_part(value), step) : 0);
  }
  return value;
}

/// The first of the largest.
struct Longest {
  double size = -1;
  int col = 0;

  __device__ void merge(Longest other) {
    if (other.size > size || (other.size == size && other.col < col)) *this = other;
  }
};

template <class T>
class PivotedQr {
 public:
  using Wide = Doubled<T>;

  __device__ PivotedQr(const Item<T>& a, const Item<std::int32_t>& columns, const Item<T>& taus)
      : a_(a),
        columns_(columns),
        taus_(taus),
        rows_(static_cast<int>(a.rows)),
        lane_(static_cast<int>(threadIdx.x) % warp_size) {}

  /// Gives whether A is finite.
  __device__ bool factor() const {
    Longest largest;
    bool finite = true;
    for_each_column(0, [&](int col) {
      if (lane_ == 0) columns_(col, 0) = col + 1;
      for_each_row(0, rows_, [&](int row) {
        finite &= is_finite(a_(row, col));
        largest.merge({fmax(fabs(real_part(a_(row, col))), fabs(imaginary_part(a_(row, col))))});
      });
    });
    finite = __syncthreads_and(finite) != 0;
    largest = merge_block(merge_lanes(largest, warp_size));
    // As large as the squares allow, so that those of far lighter columns stay in range.
    constexpr int wanted = sizeof(RealOf<T>) == sizeof(float) ? 100 : 470;
    const int shift = finite && largest.size > 0 ? wanted - ilogb(largest.size) : 0;
    Longest longest;
    for_each_column(0, [&](int col) {
      longest.merge(
          {update(col, 0, 0, [&](Wide element, int /*row*/) { return shifted(element, shift); }),
           col});
    });
    for (int j = 0; j < min(a_.rows, a_.cols); ++j) {
      swap(j, max(j, merge_block(longest).col));
      longest = reflect(j);
    }
    __syncthreads();
    for_each_column(0, [&](int col) {
      for_each_row(0, min(col + 1, rows_),
                   [&](int row) { a_(row, col) = shifted(a_(row, col), -shift); });
    });
    return finite;
  }

 private:
  template <class Visit>
  __device__ void for_each_column(int first, Visit visit) const {
    for (int col = first + static_cast<int>(threadIdx.x / warp_size); col < a_.cols;
         col += static_cast<int>(blockDim.x / warp_size)) {
      visit(col);
    }
  }
  template <class Visit>
  __device__ void for_each_row(int first, int end, Visit visit) const {
#pragma unroll 2
    for (int row = first + lane_; row < end; row += warp_size) visit(row);
  }
  __device__ Wide at(int row, int col) const { return convert<Wide>(a_(row, col)); }
  __device__ static double square(Wide x) { return real_part(conjugate(x) * x); }

  /// Of the warps' first lanes.
  __device__ Longest merge_block(Longest own) const {
    __shared__ double sizes[most_threads / warp_size];
    __shared__ int cols[most_threads / warp_size];
    __syncthreads();
    if (lane_ == 0) {
      sizes[threadIdx.x / warp_size] = own.size;
      cols[threadIdx.x / warp_size] = own.col;
    }
    __syncthreads();
    Longest all;
    for (unsigned warp = 0; warp < blockDim.x / warp_size; ++warp)
      all.merge({sizes[warp], cols[warp]});
    return all;
  }

  /// Changes a column from row `first` on, and gives the sum of its squares from row `counted` on.
  template <class Change>
  __device__ double update(int col, int first, int counted, Change change) const {
    double squares = 0;
    for_each_row(first, rows_, [&](int row) {
      const Wide element = change(at(row, col), row);
      a_(row, col) = convert<T>(element);
      if (row >= counted) squares += square(element);
    });
    return sum_of_warp(squares);
  }

  __device__ void swap(int first, int second) const {
    for (auto row = static_cast<int>(threadIdx.x); row < rows_;
         row += static_cast<int>(blockDim.x)) {
      a_(row, first) = std::exchange(a_(row, second), T(a_(row, first)));
    }
    if (threadIdx.x == 0)
      columns_(first, 0) = std::exchange(columns_(second, 0), int{columns_(first, 0)});
    __syncthreads();
  }

  /// Gives the longest of this warp's remaining columns.
  __device__ Longest reflect(int j) const {
    double tail = 0;
    for_each_row(j + 1, rows_, [&](int row) { tail += square(at(row, j)); });
    tail = sum_of_warp(tail);
    const Wide alpha = at(j, j);
    constexpr double least_square = 0x1p-960;
    const bool reflects = tail + imaginary_part(alpha) * imaginary_part(alpha) >= least_square;
    const double beta =
        reflects ? -copysign(sqrt(square(alpha) + tail), real_part(alpha)) : real_part(alpha);
    const Wide tau = reflects ? (Wide(beta) - alpha) / beta : Wide(0);
    const Wide scale = reflects ? Wide(1) / (alpha - Wide(beta)) : Wide(0);
    __syncthreads();
    for (int row = j + static_cast<int>(threadIdx.x); row < rows_;
         row += static_cast<int>(blockDim.x)) {
      a_(row, j) = convert<T>(row == j ? Wide(beta) : at(row, j) * scale);
    }
    if (threadIdx.x == 0) taus_(j, 0) = convert<T>(tau);
    __syncthreads();
    const auto v = [&](int row) { return row == j ? Wide(1) : at(row, j); };
    Longest longest;
    for_each_column(j + 1, [&](int col) {
      Wide dot = 0;
      for_each_row(j, rows_, [&](int row) { dot += conjugate(v(row)) * at(row, col); });
      dot = conjugate(tau) * sum_of_warp(dot);
      longest.merge(
          {update(col, j, j + 1, [&](Wide element, int row) { return element - dot * v(row); }),
           col});
    });
    return longest;
  }

  Item<T> a_;
  Item<std::int32_t> columns_;
  Item<T> taus_;
  int rows_;
  int lane_;
};

template <class T>
__global__ void __launch_bounds__(most_threads)
    factor_with_pivots(BatchTable<T> matrices, BatchTable<std::int32_t> columns, BatchTable<T> taus,
                       Scalars<std::int32_t> statuses) {
  const bool finite =
      PivotedQr<T>(matrices[blockIdx.x], columns[blockIdx.x], taus[blockIdx.x]).factor();
  if (threadIdx.x == 0)
    statuses.store(blockIdx.x, finite ? backend::status::ok : backend::status::not_finite);
}

}  // namespace

void run(const ops::Geqp3& op, Index count, const Queue& queue) {
  if (op.a.largest().rows > std::numeric_limits<int>::max() - most_threads) {
    throw backend::Fault(backend::Code::unsupported, "it takes fewer than 2^31 rows");
  }
  // A crowd of items fills the GPU with fewer warps each, which then wait less for each other.
  const Index cols_per_warp = count > 4 * Index{queue.device.properties().multiprocessors} ? 8 : 1;
  const Index warps =
      std::clamp<Index>(op.a.largest().cols / cols_per_warp, 1, most_threads / warp_size);
  with_device_element(op.a.type, [&]<class T>(Type<T>) {
    factor_with_pivots<<<count, warps * warp_size, 0, queue.stream>>>(
        op.a.as_table<T>(count), op.columns.as_table<std::int32_t>(count),
        op.tau.as_table<T>(count), Scalars<std::int32_t>(op.status));
  });
  check_launch("launching a pivoted QR");
}

}  // namespace plinalg::gpu
