// The exponential by scaling and squaring, as `ops::Expm` describes it, with a block per item. Each
// warp keeps its square of A's powers in registers, so shared memory holds only the two factors of
// the product at hand. An item is padded with zeros to its class.
#include "../block_sums.cuh"
#include "expm.cuh"
#include "general_plan.hpp"

namespace plinalg::kernels {
namespace general {
namespace {

using solvers::Pair;

/// A warp's blocks of 8x8 down and across, and the items that a multiprocessor's registers are
/// divided among.
struct Share {
  int down, across, resident;
};

constexpr Share share_of(bool complex, int side) {
  switch (side) {
    case 8:
      return {1, 1, 16};
    case 16:
      return {2, 2, complex ? 8 : 16};
    case 24:
      return complex ? Share{3, 1, 4} : Share{3, 3, 8};
    case 32:
      return {2, 2, complex ? 3 : 4};
    case 40:
      return {5, 1, complex ? 2 : 3};
    case 48:
      return {2, 2, complex ? 1 : 2};
    case 96:
      return {2, 6, 1};
    case 112:
      return {2, 7, 1};
    default:
      return {2, 2, 1};
  }
}

template <class W, int N>
class Exponential {
 public:
  static constexpr Share share = share_of(gpu::is_cx<W>, N);
  static constexpr int down = share.down;
  static constexpr int across = share.across;
  static constexpr int warps_down = N / 8 / down;
  static constexpr int threads = warps_down * (N / 8 / across) * gpu::warp_size;

  __device__ explicit Exponential(int side)
      : side_(side),
        left_(solvers::dynamic_memory<W>()),
        right_(left_ + N * pitch),
        top_(static_cast<int>(threadIdx.x) / gpu::warp_size % warps_down * 8 * down),
        first_(static_cast<int>(threadIdx.x) / gpu::warp_size / warps_down * 8 * across) {}

  __device__ __forceinline__ std::int32_t run(const typename WideTable<W>::Matrix& a,
                                              const typename WideTable<W>::Matrix& result) const {
    const int n = a.rows();
    Square powers[3];
    unsigned bits = 0;
    for_each(powers[0], [&](W& element, int row, int col) {
      element = row < n && col < n ? a(row, col) : W(0);
      bits = max(bits, size_bits(element));
    });
    std::int32_t status = status_of_input(bits);
    Square sum;
    const int squarings = status == backend::status::ok ? evaluate(powers, sum) : 0;
    if (squarings > ops::Taylor::most_squarings) status = backend::status::ill_conditioned;
    if (status == backend::status::ok) {
#pragma unroll 1
      for (int i = 0; i < squarings; ++i) sum = multiply<true>(sum);
      bool finite = true;
      for_each(sum, [&](W element, int, int) { finite &= result.holds(element); });
      if (__syncthreads_and(finite) == 0) status = backend::status::not_finite;
    }
    for_each(sum, [&](W& element, int row, int col) {
      if (row < n && col < n)
        result.store(row, col, status == backend::status::ok ? element : gpu::not_a_number<W>());
    });
    return status;
  }

 private:
  static constexpr int pitch = expm_pitch(N);
  struct Square {
    Pair<W> pairs[down][across] = {};
  };

  template <class Visit>
  __device__ __forceinline__ void for_each(Square& square, Visit visit) const {
#pragma unroll
    for (int i = 0; i < down; ++i) {
#pragma unroll
      for (int j = 0; j < 2 * across; ++j) {
        visit(square.pairs[i][j / 2][j % 2], top_ + 8 * i + solvers::fragment_row(),
              first_ + j / 2 * 8 + solvers::fragment_col() + j % 2);
      }
    }
  }

  /// The factors lie by rows and by columns, so that the terms of a sum are neighbours in both.
  __device__ __forceinline__ void post_right(Square& square) const {
    for_each(square, [&](W element, int row, int col) { right_[col * pitch + row] = element; });
  }

  /// X times the right factor, which with `Squares` is X too, plus `sum`.
  template <bool Squares>
  __device__ __forceinline__ Square multiply(Square x, Square sum = {}) const {
    const auto pair = [](W* factor, int line, int k) -> Pair<W>& {
      return *reinterpret_cast<Pair<W>*>(factor + (line + solvers::fragment_row()) * pitch + k +
                                         solvers::fragment_col());
    };
    __syncthreads();
#pragma unroll
    for (int i = 0; i < down * across; ++i) {
      pair(left_, top_ + i / across * 8, first_ + i % across * 8) = x.pairs[i / across][i % across];
    }
    if (Squares) post_right(x);
    __syncthreads();
    // The padding adds nothing to the item's own elements.
#pragma unroll 2
    for (int k = 0; k < side_; k += 8) {
#pragma unroll
      for (int i = 0; i < down; i += 2) {
        const int below = i + 1 < down ? i + 1 : i;
        const solvers::Tile<W> rows{pair(left_, top_ + 8 * i, k),
                                    below > i ? pair(left_, top_ + 8 * below, k) : Pair<W>{}};
#pragma unroll
        for (int j = 0; j < across; ++j) {
          const solvers::Tile<W> tile = plus_product({sum.pairs[i][j], sum.pairs[below][j]}, rows,
                                                     pair(right_, first_ + 8 * j, k));
          sum.pairs[below][j] = tile.bottom;
          sum.pairs[i][j] = tile.top;
        }
      }
    }
    return sum;
  }

  /// Gives the squarings that `sum` still needs. `powers` start with A.
  __device__ __forceinline__ int evaluate(Square (&powers)[3], Square& sum) const {
    __shared__ gpu::Cx<double> posts[threads / gpu::warp_size];
    powers[1] = multiply<true>(powers[0]);
    powers[2] = multiply<false>(powers[1]);
    sum = multiply<false>(powers[2]);
    gpu::Cx<double> squares = 0;
    for_each(powers[2], [&](W element, int, int) { squares.re += squared_size(element); });
    for_each(sum, [&](W element, int, int) { squares.im += squared_size(element); });
    squares = sum_over_block(squares, posts);
    const int squarings = ops::Taylor::squarings(squares.re, squares.im);

    const double scale = Exponents<double>::power(-squarings);
    const double scales[4] = {scale, scale * scale, scale * scale * scale,
                              scale * scale * (scale * scale)};
#pragma unroll
    for (int k = 0; k < 3; ++k)
      for_each(powers[k], [&](W& element, int, int) { element = element * scales[k]; });
    for_each(sum, [&](W& element, int, int) { element = element * scales[3]; });
    post_right(sum);
    for_each(sum, [&](W& element, int, int) {
      element = element * ops::Taylor::coefficient<ops::Taylor::degree>;
    });
    add_terms<12>(powers, sum);
    sum = multiply<false>(sum, terms<8>(powers));
    sum = multiply<false>(sum, terms<4>(powers));
    sum = multiply<false>(sum, terms<0>(powers));
    return squarings;
  }

  /// The four terms from this degree on, over its power of A.
  template <int First>
  __device__ __forceinline__ void add_terms(const Square (&powers)[3], Square& sum) const {
#pragma unroll
    for (int i = 0; i < 2 * down * across; ++i) {
      const auto of = [&](const Square& square) {
        return square.pairs[i / (2 * across)][i / 2 % across][i % 2];
      };
      W& element = sum.pairs[i / (2 * across)][i / 2 % across][i % 2];
      element += of(powers[2]) * ops::Taylor::coefficient<First + 3>;
      element += of(powers[1]) * ops::Taylor::coefficient<First + 2>;
      element += of(powers[0]) * ops::Taylor::coefficient<First + 1>;
    }
    for_each(sum, [&](W& element, int row, int col) {
      if (row == col) element += W(ops::Taylor::coefficient<First>);
    });
  }
  template <int First>
  __device__ __forceinline__ Square terms(const Square (&powers)[3]) const {
    Square sum;
    add_terms<First>(powers, sum);
    return sum;
  }

  int side_;
  W* left_;
  W* right_;
  /// The warp's first row and column.
  int top_;
  int first_;
};

template <class W, int N>
__global__ void __launch_bounds__(Exponential<W, N>::threads,
                                  fitting_blocks(Exponential<W, N>::share.resident,
                                                 Exponential<W, N>::threads))
    exponentials(Members members, const __grid_constant__ ExpmJob<W> job) {
  const Index item = members[blockIdx.x];
  const std::int32_t status =
      Exponential<W, N>(job.a[item].rows()).run(job.a[item], job.result[item]);
  if (threadIdx.x == 0) job.status.store(item, status);
}

template <class W, std::size_t Class = 0>
void launch_class(const ops::Expm& op, int side, const Members& members, cudaStream_t stream) {
  constexpr int n = expm_sides[Class];
  if constexpr (n < most_expm_on_chip(gpu::is_cx<W>)) {
    if (side > n) return launch_class<W, Class + 1>(op, side, members, stream);
  }
  launch(exponentials<W, n>, members.count, Exponential<W, n>::threads,
         expm_bytes(gpu::is_cx<W>, n), stream, members, ExpmJob<W>(op));
}

}  // namespace
}  // namespace general

void run(const ops::Expm& op, const backend::Call& call, gpu::Device& device) {
  using namespace general;
  const Index most_on_chip =
      largest_expm_on_chip(is_complex(call.type), device.properties().shared_bytes);
  const auto place = [&](const ShapeBounds& shape_of) {
    const Index side = shape_of(op.a).rows;
    if (side <= tiny::side) return tiny::side;
    return side <= most_on_chip ? class_side(expm_sides, side) : most_expm_side;
  };
  launch_buckets(buckets_of(op.a, call, device, place), device,
                 [&](int side, const Members& members, const gpu::Queue& queue) {
                   if (side == tiny::side) return launch_tiny_expm(op, members, queue.stream);
                   if (side > most_on_chip) return launch_expm_in_memory(op, members, queue);
                   with_wide(call.type, [&]<class W>(Type<W>) {
                     launch_class<W>(op, side, members, queue.stream);
                   });
                 });
}

}  // namespace plinalg::kernels
