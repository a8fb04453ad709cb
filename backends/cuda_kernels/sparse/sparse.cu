// A warp takes one slice of ELL, a few rows of CSR, or one piece of a long row; a second launch
// adds each long row's pieces. Memory is the limit, so a lane keeps several loads in flight, skips
// its padding, and streams the matrix past the caches, which are left to x. The blocks that serve
// different columns of X are neighbours, and so share the matrix through L2.
#include <plinalg/backend/sparse_layout.hpp>

#include "../launch.cuh"
#include "sparse.hpp"

namespace plinalg::kernels {
namespace {

using namespace backend::sparse;
using gpu::all_lanes;

constexpr int threads = 128;
constexpr int in_flight = 4;
static_assert(lanes == gpu::warp_size);

template <class T>
__device__ T stream(const T* address) {
  if constexpr (gpu::is_cx<T>) {
    using Pair = std::conditional_t<sizeof(T) == sizeof(float2), float2, double2>;
    const Pair pair = __ldcs(reinterpret_cast<const Pair*>(address));
    return {pair.x, pair.y};
  } else {
    return __ldcs(address);
  }
}

template <class Record>
__device__ Record load_record(const std::int32_t* records, Index i) {
  const int4 words = __ldg(reinterpret_cast<const int4*>(records) + i);
  Record record;
  memcpy(&record, &words, sizeof record);
  return record;
}

/// The sum over each group of `count` neighbouring lanes.
template <class T>
__device__ T sum_lanes(T term, int count) {
  for (int gap = 1; gap < count; gap *= 2) {
    const auto real = __shfl_xor_sync(all_lanes, gpu::real_part(term), gap);
    if constexpr (gpu::is_cx<T>) {
      term += T(real, __shfl_xor_sync(all_lanes, term.im, gap));
    } else {
      term += real;
    }
  }
  return term;
}

template <class T>
struct Product {
  Pattern pattern;
  const T* values;
  Item<const T> x;
  Item<T> y;
  gpu::Scalars<T> alpha, beta;
  /// conj(A) x is taken as conj(A conj(x)).
  bool conjugate_x, conjugate_sum;
  T* pieces;

  __device__ unsigned col() const { return blockIdx.x % static_cast<unsigned>(y.cols); }
  __device__ Index warp() const {
    return Index{blockIdx.x / static_cast<unsigned>(y.cols)} * (threads / lanes) +
           threadIdx.x / lanes;
  }

  /// Reads this block's column of X.
  __device__ auto factors() const {
    return [column = x.data + col() * x.col_stride, this](Index row) {
      return gpu::conjugate(column[row * x.row_stride], conjugate_x);
    };
  }
  /// Row i of the piece's block.
  __device__ T& piece(Index number, int side, int i) const {
    return pieces[(Index{col()} * side + i) * pattern.form.pieces + number];
  }
  __device__ void finish(Index row, T sum) const {
    const auto scaled = [](T factor, T value) { return factor == T(1) ? value : factor * value; };
    const T a = alpha[0];
    const T b = beta[0];
    const T product = a == T(0) ? T(0) : scaled(a, gpu::conjugate(sum, conjugate_sum));
    T& result = y(row, col());
    result = b == T(0) ? product : product + scaled(b, result);
  }

  /// Adds `values[first + i * step] * x[columns[i]]` for each column that is not -1.
  __device__ void add_scalars(T& sum, const int (&columns)[in_flight], const T* first,
                              int step) const {
    const auto factor = factors();
    T left[in_flight];
    T right[in_flight];
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      left[i] = columns[i] >= 0 ? stream(first + i * step) : T(0);
      right[i] = columns[i] >= 0 ? factor(columns[i]) : T(0);
    }
#pragma unroll
    for (int i = 0; i < in_flight; ++i) sum += left[i] * right[i];
  }
};

/// Decodes a lane's columns, four slots at a time, with the next four's words already loading.
class ColumnReader {
 public:
  __device__ ColumnReader(const Pattern& pattern, const Slice& slice, int lane)
      : width_(slice.width),
        bytes_(static_cast<int>(slice.coding)),
        lane_(lane),
        words_(reinterpret_cast<const unsigned*>(pattern.body) + quad * slice.first_quad) {
    if (slice.coding == Coding::diagonals) {
      column_ = row = slice.target + lane;
    } else {
      row = stream(words_ + (lane >> (__ffs(slice.lanes_per_row) - 1)));
      words_ += slice.row_words() + lane;
      if (width_ > 0) column_ = stream(words_);
      words_ += lanes;
    }
    load(0);
  }

  /// -1 is padding.
  __device__ void read(int slot, int (&columns)[in_flight]) {
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      if (bytes_ == 0) {
        const int offset = __shfl_sync(all_lanes, held_[0], slot + i);
        const unsigned present = __shfl_sync(all_lanes, held_[1], slot + i);
        columns[i] = (present >> lane_ & 1U) != 0 ? column_ + offset : -1;
      } else {
        const unsigned step = bytes_ == 1   ? held_[0] >> 8 * i & 0xffU
                              : bytes_ == 2 ? held_[i / 2] >> 16 * (i % 2) & 0xffffU
                                            : held_[i];
        column_ += step;
        columns[i] = step != 0 ? column_ : -1;
      }
    }
    load(slot + in_flight);
  }

  int row;

 private:
  __device__ void load(int slot) {
    if (bytes_ != 0) {
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        const int word = slot * bytes_ / 4 + i;
        held_[i] = i < bytes_ && 4 * word < width_ * bytes_ ? stream(words_ + word * lanes) : 0;
      }
    } else if (slot % lanes == 0) {
      // Each lane holds one of the next 32 diagonals.
      const auto* diagonals = reinterpret_cast<const uint2*>(words_);
      const uint2 own = slot + lane_ < width_ ? __ldcs(diagonals + slot + lane_) : uint2{};
      held_[0] = own.x;
      held_[1] = own.y;
    }
  }

  int width_, bytes_, lane_;
  const unsigned* words_;
  int column_ = 0;
  unsigned held_[in_flight] = {};
};

template <class T, int Side>
__global__ void __launch_bounds__(threads) ell_kernel(const __grid_constant__ Product<T> product) {
  if (product.warp() >= product.pattern.form.slices) return;
  const int lane = threadIdx.x % lanes;
  const auto slice = load_record<Slice>(product.pattern.table, product.warp());
  ColumnReader reader(product.pattern, slice, lane);
  const T* values = product.values + value_position(Side, slice.first_slot, lane);
  const auto factor = product.factors();
  T sums[Side] = {};
  for (int slot = 0; slot < slice.width; slot += in_flight) {
    int columns[in_flight];
    reader.read(slot, columns);
    if constexpr (Side == 1) {
      product.add_scalars(sums[0], columns, values + slot * lanes, lanes);
    } else {
#pragma unroll
      for (int k = 0; k < in_flight; ++k) {
        if (columns[k] < 0) continue;
        const T* block = values + value_position(Side, slot + k, 0);
#pragma unroll
        for (int j = 0; j < Side; ++j) {
          const T right = factor(columns[k] * Side + j);
#pragma unroll
          for (int i = 0; i < Side; ++i)
            sums[i] += stream(block + value_position(Side, 0, 0, i, j)) * right;
        }
      }
    }
  }
#pragma unroll
  for (int i = 0; i < Side; ++i) {
    const T sum = sum_lanes(sums[i], slice.lanes_per_row);
    if (reader.row < 0 || (lane & (slice.lanes_per_row - 1)) != 0) continue;
    if (slice.is_piece()) {
      product.piece(slice.target, Side, i) = sum;
    } else {
      product.finish(reader.row * Side + i, sum);
    }
  }
}

/// The first warps take the pieces. In the others, `share` lanes take each row that is not long.
template <class T>
__global__ void __launch_bounds__(threads)
    csr_kernel(const __grid_constant__ Product<T> product, int share) {
  const Pattern& pattern = product.pattern;
  const int lane = threadIdx.x % lanes;
  const bool is_piece = product.warp() < pattern.form.pieces;
  const Index row = ((product.warp() - pattern.form.pieces) * lanes + lane) >> (__ffs(share) - 1);
  Piece range{};
  if (is_piece) {
    range = load_record<Piece>(pattern.table, product.warp());
    share = lanes;
  } else if (row < pattern.rows) {
    range = {pattern.body[row], pattern.body[row + 1]};
  }
  const bool active =
      is_piece || (row < pattern.rows && range.end - range.begin <= longest_whole_row);
  const int place = lane & (share - 1);
  T sum = 0;
  for (int at = range.begin + place; active && at < range.end; at += in_flight * share) {
    int columns[in_flight];
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      columns[i] = at + i * share < range.end ? stream(pattern.csr_columns() + at + i * share) : -1;
    }
    product.add_scalars(sum, columns, product.values + at, share);
  }
  sum = sum_lanes(sum, share);
  if (!active || place != 0) return;
  if (is_piece) {
    product.piece(product.warp(), 1, 0) = sum;
  } else {
    product.finish(row, sum);
  }
}

template <class T>
__global__ void __launch_bounds__(threads)
    long_rows_kernel(const __grid_constant__ Product<T> product, int side) {
  if (product.warp() >= product.pattern.form.long_rows) return;
  const int lane = threadIdx.x % lanes;
  const auto row = load_record<LongRow>(product.pattern.long_rows, product.warp());
  for (int i = 0; i < side; ++i) {
    T sum = 0;
    for (int k = lane; k < row.pieces; k += lanes)
      sum += product.piece(row.first_piece + k, side, i);
    sum = sum_lanes(sum, lanes);
    if (lane == 0) product.finish(row.row * side + i, sum);
  }
}

template <class T>
void multiply(const ops::Spmm& op, const gpu::Queue& queue) {
  const ops::SparseForm& form = op.form;
  const int side = std::max<int>(form.block, 1);
  const Product<T> product{
      Pattern(op),
      static_cast<const T*>(op.values.data),
      op.x.as<const T>(),
      op.y.as<T>(),
      gpu::Scalars<T>(op.alpha),
      gpu::Scalars<T>(op.beta),
      op.x.conjugated != op.values.conjugated,
      op.values.conjugated,
      form.pieces == 0 ? nullptr : queue.workspace<T>(form.pieces * side * op.y.cols, 0)};
  const auto start = [&](auto kernel, Index warps, auto... arguments) {
    launch(kernel, gpu::ceil_div(warps, threads / lanes) * op.y.cols, threads, 0, queue.stream,
           product, arguments...);
  };
  if (form.block == 0) {
    int share = 1;
    while (share < lanes && share * in_flight * op.y.rows < op.values.rows) share *= 2;
    start(csr_kernel<T>, form.pieces + gpu::ceil_div(op.y.rows * share, lanes), share);
  } else {
    const std::array kernels{ell_kernel<T, 1>, ell_kernel<T, 2>, ell_kernel<T, 3>,
                             ell_kernel<T, 4>};
    start(kernels.at(side - 1), form.slices);
  }
  start(long_rows_kernel<T>, form.long_rows, side);
}

}  // namespace

void run(const ops::Spmm& op, const backend::Call& call, gpu::Device& device) {
  // Few enough columns at a time for one grid.
  const Index most = std::max<Index>(1, (Index{1} << 30U) / (1 + op.y.rows + op.form.pieces));
  for (Index first = 0; first < op.y.cols && op.y.rows > 0; first += most) {
    ops::Spmm part = op;
    part.x = op.x.block(0, first, op.x.rows, std::min(most, op.y.cols - first));
    part.y = op.y.block(0, first, op.y.rows, part.x.cols);
    gpu::with_device_element(call.type,
                             [&]<class T>(Type<T>) { multiply<T>(part, gpu::Queue(device)); });
  }
}

}  // namespace plinalg::kernels
