// Turns a job into the pieces of A, B and C that it touches.
#pragma once

#include <climits>
#include <cuda_device/kernel_support.cuh>

#include "memory_access.cuh"
#include "product.hpp"

namespace plinalg::kernels::products {

using gpu::convert;
using gpu::Doubled;

/// What products are summed in. The FP64 tensor cores outrun the FP32 units, and a product of two
/// floats is exact in a double, so single precision gains both speed and accuracy there.
template <class T>
using Sum = std::conditional_t<on_tensor_cores, Doubled<T>, T>;

/// The warp's place in its block, in a form that the compiler knows to be the same in every lane.
__device__ inline int warp_in_block() {
  return __shfl_sync(gpu::all_lanes, static_cast<int>(threadIdx.x) / gpu::warp_size, 0);
}
__device__ inline int lane_in_warp() { return static_cast<int>(threadIdx.x) % gpu::warp_size; }

/// The rows of A, or the columns of B, that meet in one tile. Both are indexed (row, k).
template <class T>
struct Panel {
  const T* data;
  Index row_stride;
  Index k_stride;
  int rows;
};

/// The tile of C that a job finishes.
template <class T>
struct Target {
  T* data;
  Index row_stride;
  Index col_stride;
  int rows;
  int cols;
  /// `all`, unless the tile lies on the diagonal of a triangle.
  Part part;
  bool real_diagonal;
  Sum<T> alpha, beta;
  /// If k is split, the column-major tile in which the job leaves its sums instead.
  Sum<T>* partial;

  [[nodiscard]] __device__ T& operator()(int row, int col) const {
    return data[row * row_stride + col * col_stride];
  }
  [[nodiscard]] __device__ bool scales() const { return !(alpha == Sum<T>(1)); }
  [[nodiscard]] __device__ bool reads_old() const { return !(beta == Sum<T>(0)); }
  /// The rows of a column that are written.
  [[nodiscard]] __device__ int first_row(int col) const { return part == Part::lower ? col : 0; }
  [[nodiscard]] __device__ int end_row(int col) const {
    return col >= cols ? 0 : part == Part::upper ? min(col + 1, rows) : rows;
  }
  [[nodiscard]] __device__ bool holds(int row, int col) const {
    return row >= first_row(col) && row < end_row(col);
  }

  /// An element becomes `rounded(scaled(sum) + kept(old))`.
  [[nodiscard]] __device__ Sum<T> scaled(Sum<T> sum) const { return times(alpha, sum); }
  [[nodiscard]] __device__ Sum<T> kept(T old) const { return times(beta, convert<Sum<T>>(old)); }
  [[nodiscard]] __device__ T rounded(Sum<T> x, bool row_is_col) const {
    return convert<T>(gpu::is_cx<T> && real_diagonal && row_is_col ? Sum<T>(gpu::real_part(x)) : x);
  }
  __device__ void finish(int row, int col, Sum<T> sum) const {
    sum = scaled(sum);
    if (reads_old()) sum += kept((*this)(row, col));
    (*this)(row, col) = rounded(sum, row == col);
  }

 private:
  /// A real factor keeps the parts apart, so that one which is not finite spoils only itself.
  __device__ static Sum<T> times(Sum<T> factor, Sum<T> x) {
    return gpu::imaginary_part(factor) == 0 ? gpu::real_part(factor) * x : factor * x;
  }
};

/// Where a piece's offsets count from.
template <class T>
struct Origin {
  explicit Origin(const backend::Operand& operand)
      : base(static_cast<char*>(operand.data)),
        item_bytes(operand.table == nullptr ? operand.item_stride * size_of(operand.type) : 0) {}

  [[nodiscard]] __device__ T* at(int item, Index offset) const {
    return reinterpret_cast<T*>(base + item * item_bytes + offset);
  }

  char* base;
  Index item_bytes;
};

template <class T>
class ProductScalars {
 public:
  explicit ProductScalars(const Product& product)
      : hermitian(gpu::is_cx<T> && product.hermitian), alpha_(product.alpha), beta_(product.beta) {}

  [[nodiscard]] __device__ T alpha(Index item) const { return read(alpha_, item); }
  [[nodiscard]] __device__ T beta(Index item) const { return read(beta_, item); }

  bool hermitian;

 private:
  [[nodiscard]] __device__ T read(const gpu::Scalars<T>& scalars, Index item) const {
    if (gpu::is_cx<T> && hermitian && scalars.memory.base != nullptr) {
      return *reinterpret_cast<const gpu::RealOf<T>*>(scalars.memory[item].data);
    }
    return scalars[item];
  }

  gpu::Scalars<T> alpha_, beta_;
};

/// A product as a kernel argument.
template <class T>
struct Task {
  Task(const Product& product, const Schedule& jobs, const Piece* pieces, unsigned* counter,
       void* workspace)
      : a(product.a),
        b(product.b),
        c(product.c),
        scalars(product),
        part(product.part),
        conjugate_a(product.a.conjugated),
        conjugate_b(product.b.conjugated),
        schedule(jobs),
        layouts(product.has_tables() ? Layouts{.element_bytes = sizeof(T)}
                                     : layouts_of(product, 0)),
        looks_up(product.has_tables() && pieces == nullptr),
        tables{resident_layouts(product.a), resident_layouts(product.b),
               resident_layouts(product.c)},
        list(pieces),
        claimed(counter),
        partials(workspace) {}

  [[nodiscard]] __device__ Piece job(unsigned index) const {
    return list != nullptr ? list[index] : piece_of(schedule.job(index), layouts);
  }
  /// For a bounded plan. False if the item does not reach the job's tile.
  __device__ bool look_up(unsigned index, Piece& piece) const {
    const Job job = schedule.job(index);
    const Layouts item{tables[0][job.item], tables[1][job.item], tables[2][job.item], sizeof(T)};
    piece = piece_of(job, item);
    return job.row * job.height < item.c.rows && job.col * job.width < item.c.cols;
  }
  /// Fetches a later job's factors into the cache, and the piece of a job as far beyond that one.
  /// Small items would otherwise wait for memory at every step. For one thread of a job to call.
  __device__ void look_ahead(unsigned index) const {
    const unsigned later = index + schedule.lookahead;
    if (schedule.lookahead == 0 || later >= schedule.jobs) return;
    const Piece* piece = list + min(later + schedule.lookahead, schedule.jobs - 1);
    asm volatile("prefetch.global.L2 [%0];" ::"l"(&piece->a));
    asm volatile("prefetch.global.L2 [%0];" ::"l"(&piece->item));
    const Piece ahead = list[later];
    prefetch(left(ahead).data, ahead.a_sectors * sector_bytes);
    prefetch(right(ahead).data, ahead.b_sectors * sector_bytes);
  }
  [[nodiscard]] __device__ Piece split_tile(unsigned index) const {
    return list != nullptr ? list[schedule.jobs + index]
                           : piece_of(schedule.split_tile(index), layouts);
  }

  [[nodiscard]] __device__ Panel<T> left(const Piece& piece) const {
    return {a.at(piece.item, piece.a.offset), piece.a.down, piece.a.across, piece.rows};
  }
  [[nodiscard]] __device__ Panel<T> right(const Piece& piece) const {
    return {b.at(piece.item, piece.b.offset), piece.b.across, piece.b.down, piece.cols};
  }
  /// How much of the panels is to be read.
  [[nodiscard]] __device__ int depth(const Piece& piece) const {
    return scalars.alpha(piece.item) == T(0) ? 0 : piece.depth;
  }

  [[nodiscard]] __device__ Target<T> target(const Piece& piece, const TileShape& shape) const {
    // An empty sum adds nothing, even if alpha is not finite.
    const T factor = piece.depth == 0 ? T(0) : scalars.alpha(piece.item);
    Sum<T>* partial = static_cast<Sum<T>*>(partials) + Index{piece.partial} * shape.elements();
    return {c.at(piece.item, piece.c.offset),
            piece.c.down,
            piece.c.across,
            piece.rows,
            piece.cols,
            piece.on_diagonal ? part : Part::all,
            gpu::is_cx<T> && scalars.hermitian && piece.on_diagonal,
            convert<Sum<T>>(factor),
            convert<Sum<T>>(scalars.beta(piece.item)),
            piece.slices > 1 ? partial : nullptr};
  }

  /// For a single product: some rows of C, in all its columns.
  [[nodiscard]] __device__ Target<T> rows_of_c(Index first, int count) const {
    const ItemLayout& whole = layouts.c;
    return {c.at(0, 0) + first * whole.row_stride,
            whole.row_stride,
            whole.col_stride,
            count,
            static_cast<int>(whole.cols),
            part,
            gpu::is_cx<T> && scalars.hermitian,
            convert<Sum<T>>(scalars.alpha(0)),
            convert<Sum<T>>(scalars.beta(0))};
  }

  Origin<const T> a, b;
  Origin<T> c;
  ProductScalars<T> scalars;
  Part part;
  bool conjugate_a;
  bool conjugate_b;
  /// Without a list, the pieces follow from these two.
  Schedule schedule;
  Layouts layouts;
  /// Or, for a bounded plan, from the schedule and the layouts of A, B and C.
  bool looks_up;
  ItemLayouts tables[3];
  const Piece* list;
  /// Counts the jobs that blocks have taken after their first.
  unsigned* claimed;
  void* partials;
};

/// A stored element as it enters a product.
template <class T>
__device__ Sum<T> factor_of(T stored, bool conjugated) {
  if constexpr (std::is_same_v<T, gpu::Cx<double>>) {
    // Negating would take a turn of the pipe that the tensor cores use.
    const int high = __double2hiint(stored.im) ^ (conjugated ? INT_MIN : 0);
    return {stored.re, __hiloint2double(high, __double2loint(stored.im))};
  } else {
    return convert<Sum<T>>(gpu::conjugate(stored, conjugated));
  }
}

}  // namespace plinalg::kernels::products
