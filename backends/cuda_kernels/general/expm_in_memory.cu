// The exponential of items too large for shared memory. A block takes one item after another, and
// keeps its powers in a workspace of its own, which the caches mostly hold. There a matrix is
// padded with zeros to whole 8x8 blocks, each laid out as a warp holds it. A right factor is kept
// transposed, so both factors of a product are read a block at a time.
#include "../block_sums.cuh"
#include "expm.cuh"

namespace plinalg::kernels::general {
namespace {

using solvers::Pair;

constexpr int threads = 512;
constexpr int warps = threads / gpu::warp_size;
constexpr int matrices_per_item = 7;

/// Those of I, A, A^2 and A^3.
struct Weights {
  double powers[4] = {};
};

/// For the four terms from this degree on, of A times `scale`.
template <int First>
__device__ Weights horner_weights(double scale) {
  using ops::Taylor;
  const double square = scale * scale;
  return {{Taylor::coefficient<First>, Taylor::coefficient<First + 1> * scale,
           Taylor::coefficient<First + 2> * square,
           Taylor::coefficient<First + 3> * (square * scale)}};
}

/// Every function is for the whole block to call.
template <class W>
class Exponential {
 public:
  using Matrix = typename WideTable<W>::Matrix;

  __device__ Exponential(int side, Pair<W>* workspace)
      : side_(side), blocks_(gpu::ceil_div(side, 8)), workspace_(workspace) {}

  __device__ std::int32_t run(const Matrix& a, const Matrix& result) const {
    unsigned bits = 0;
    for_each_block([&](int i, int j) {
      Pair<W> pair{};
      for_each_element(i, j, [&](int e, int row, int col) { pair[e] = a(row, col); });
      bits = max(bits, max(size_bits(pair.even), size_bits(pair.odd)));
      store(pair, i, j, first, first_transposed);
    });
    std::int32_t status = status_of_input(bits);
    int sum = first;
    if (status == backend::status::ok) status = evaluate(sum);
    if (status == backend::status::ok) {
      bool finite = true;
      for_each_block([&](int i, int j) {
        finite &= result.holds(at(sum, i, j).even) && result.holds(at(sum, i, j).odd);
      });
      if (__syncthreads_and(finite) == 0) status = backend::status::not_finite;
    }
    for_each_block([&](int i, int j) {
      for_each_element(i, j, [&](int e, int row, int col) {
        result.store(row, col,
                     status == backend::status::ok ? at(sum, i, j)[e] : gpu::not_a_number<W>());
      });
    });
    __syncthreads();
    return status;
  }

 private:
  /// The matrices of the workspace, by what they hold first.
  enum : int {
    none = -1,
    first,
    second,
    third,
    fourth,
    first_transposed,
    fourth_transposed,
    spare
  };

  /// A warp's tile of a product has two blocks down, and up to this many across.
  static constexpr int across = gpu::is_cx<W> ? 2 : 4;

  /// Sets `sum` to the matrix that holds the exponential.
  __device__ std::int32_t evaluate(int& sum) const {
    __shared__ gpu::Cx<double> posts[warps];
    multiply(first, first_transposed, {}, second, none);
    gpu::Cx<double> squares;
    squares.re = multiply(second, first_transposed, {}, third, none);
    squares.im = multiply(third, first_transposed, {}, fourth, none);
    squares = sum_over_block(squares, posts);
    const int squarings = ops::Taylor::squarings(squares.re, squares.im);
    if (squarings > ops::Taylor::most_squarings) return backend::status::ill_conditioned;

    const double scale = Exponents<double>::power(-squarings);
    const Weights highest = horner_weights<12>(scale);
    for_each_block([&](int i, int j) {
      Pair<W> power = at(fourth, i, j);
      Pair<W> terms = terms_at(highest, i, j);
#pragma unroll
      for (int e = 0; e < 2; ++e) {
        power[e] = power[e] * (scale * scale * (scale * scale));
        terms[e] += power[e] * ops::Taylor::coefficient<ops::Taylor::degree>;
      }
      store(power, i, j, none, fourth_transposed);
      at(fourth, i, j) = terms;
    });
    __syncthreads();
    sum = first_transposed;
    multiply(fourth, fourth_transposed, horner_weights<8>(scale), sum, none);
    multiply(sum, fourth_transposed, horner_weights<4>(scale), fourth, none);
    multiply(fourth, fourth_transposed, horner_weights<0>(scale), sum, spare);
    int transposed = spare;
#pragma unroll 1
    for (int done = 0; done < squarings; ++done) {
      const int next = sum == first ? third : first;
      multiply(sum, transposed, {}, next, next + 1);
      sum = next;
      transposed = next + 1;
    }
    return backend::status::ok;
  }

  /// Stores the product plus the weighted powers, and ends with a barrier. Gives the sum of the
  /// squares of this thread's elements.
  __device__ __noinline__ double multiply(int left, int right_transposed, Weights weights,
                                          int result, int result_transposed) const {
    // A copy stays in registers.
    const Exponential own = *this;
    const int blocks = own.blocks_;
    const int tiles_across = gpu::ceil_div(blocks, across);
    double squares = 0;
#pragma unroll 1
    for (int tile = solvers::warp_index(); tile < (blocks + 1) / 2 * tiles_across; tile += warps) {
      // A block past the edge stands in for the last one.
      const int top = tile / tiles_across * 2;
      const int bottom = min(top + 1, blocks - 1);
      const int start = blocks * (tile % tiles_across) / tiles_across;
      const int last = blocks * (tile % tiles_across + 1) / tiles_across - 1;
      solvers::Tile<W> sums[across] = {};
      if (weights.powers[0] != 0) {
#pragma unroll
        for (int j = 0; j < across; ++j) {
          sums[j] = {own.terms_at(weights, top, min(start + j, last)),
                     own.terms_at(weights, bottom, min(start + j, last))};
        }
      }
#pragma unroll 3
      for (int k = 0; k < blocks; ++k) {
        const solvers::Tile<W> rows{own.at(left, top, k), own.at(left, bottom, k)};
#pragma unroll
        for (int j = 0; j < across; ++j)
          sums[j] = plus_product(sums[j], rows, own.at(right_transposed, min(start + j, last), k));
      }
#pragma unroll
      for (int place = 0; place < 2 * across; ++place) {
        const int i = top + place % 2;
        const int j = start + place / 2;
        if (i > bottom || j > last) continue;
        const Pair<W>& pair = place % 2 == 0 ? sums[place / 2].top : sums[place / 2].bottom;
        squares += squared_size(pair.even) + squared_size(pair.odd);
        own.store(pair, i, j, result, result_transposed);
      }
    }
    __syncthreads();
    return squares;
  }

  __device__ __forceinline__ Pair<W> terms_at(const Weights& weights, int i, int j) const {
    const Pair<W> powers[3] = {at(first, i, j), at(second, i, j), at(third, i, j)};
    Pair<W> pair{};
#pragma unroll
    for (int e = 0; e < 2; ++e) {
#pragma unroll
      for (int k = 2; k >= 0; --k) pair[e] += powers[k][e] * weights.powers[k + 1];
      if (i == j && solvers::fragment_row() == solvers::fragment_col() + e)
        pair[e] += W(weights.powers[0]);
    }
    return pair;
  }

  /// This lane's share of block (i, j).
  __device__ Pair<W>& at(int matrix, int i, int j) const {
    Pair<W>* own = workspace_ + ((matrix * blocks_ + i) * blocks_ + j) * gpu::warp_size +
                   solvers::lane_index();
    __builtin_assume(__isGlobal(own));
    return *own;
  }

  __device__ void store(const Pair<W>& pair, int i, int j, int matrix, int transposed) const {
    if (matrix != none) at(matrix, i, j) = pair;
    if (transposed == none) return;
    W* mirror = reinterpret_cast<W*>(&at(transposed, j, i) - solvers::lane_index()) +
                8 * solvers::fragment_col() + solvers::fragment_row();
    mirror[0] = pair.even;
    mirror[8] = pair.odd;
  }

  template <class Visit>
  __device__ void for_each_block(Visit visit) const {
#pragma unroll 4
    for (int block = solvers::warp_index(); block < blocks_ * blocks_; block += warps)
      visit(block % blocks_, block / blocks_);
  }

  /// Calls `visit(place in the pair, row, col)` for this lane's elements that are no padding.
  template <class Visit>
  __device__ void for_each_element(int i, int j, Visit visit) const {
    const int row = 8 * i + solvers::fragment_row();
#pragma unroll
    for (int e = 0; e < 2; ++e) {
      const int col = 8 * j + solvers::fragment_col() + e;
      if (row < side_ && col < side_) visit(e, row, col);
    }
  }

  int side_;
  int blocks_;
  Pair<W>* workspace_;
};

template <class W>
__global__ void __launch_bounds__(threads)
    exponentials(Members members, const __grid_constant__ ExpmJob<W> job, Pair<W>* workspace,
                 Index pairs_each) {
  for (Index member = blockIdx.x; member < members.count; member += gridDim.x) {
    const Index item = members[member];
    const Exponential<W> exponential(job.a[item].rows(), workspace + blockIdx.x * pairs_each);
    const std::int32_t status = exponential.run(job.a[item], job.result[item]);
    if (threadIdx.x == 0) job.status.store(item, status);
  }
}

}  // namespace

void launch_expm_in_memory(const ops::Expm& op, const Members& members, const gpu::Queue& queue) {
  with_wide(op.a.type, [&]<class W>(Type<W>) {
    const Index side = gpu::round_up<Index>(members.extent, 8);
    const Index pairs_each = matrices_per_item * side * side / 2;
    const Index blocks = std::min<Index>(members.count, queue.device.properties().multiprocessors);
    launch(exponentials<W>, blocks, threads, 0, queue.stream, members, ExpmJob<W>(op),
           queue.workspace<Pair<W>>(blocks * pairs_each, 0), pairs_each);
  });
}

}  // namespace plinalg::kernels::general
