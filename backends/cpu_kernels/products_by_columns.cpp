// Real products of column-major items, one at a time. A product does too little work to repay the
// copy into lanes, so here a vector holds neighbouring elements of a column.
#include <utility>

#include "kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu_kernels/products_by_columns.cpp"
#include <hwy/foreach_target.h>

#include "members.hpp"

HWY_BEFORE_NAMESPACE();
namespace plinalg::simd::HWY_NAMESPACE {

/// Of `count` items of one layout, which lie a step apart.
template <class R>
struct Products {
  /// Takes the rows from `first` on, with two vectors of the most lanes that they fill. The two may
  /// overlap, so no memory beyond the item is touched.
  template <int Lanes>
  HWY_INLINE void multiply_rows(Index first) const {
    for (; c.rows - first >= Lanes; first += Index{2} * Lanes) {
      const Index second = std::min(first + Lanes, c.rows - Lanes);
      Index col = 0;
      for (; col + 6 <= c.cols; col += 6) multiply_block<Lanes, 6>(first, second, col);
      if (col + 4 <= c.cols) multiply_block<Lanes, 4>(first, second, std::exchange(col, col + 4));
      if (col + 2 <= c.cols) multiply_block<Lanes, 2>(first, second, col);
      if (c.cols % 2 == 1) multiply_block<Lanes, 1>(first, second, c.cols - 1);
    }
    if constexpr (Lanes > 1) multiply_rows<Lanes / 2>(first);
  }

  /// A zero scalar hides its term, whatever that holds.
  template <int Lanes, int Cols>
  HWY_NOINLINE void multiply_block(Index first, Index second, Index col) const {
    const hn::CappedTag<R, Lanes> tag;
    const Products own = *this;
    for (Index item = 0; item < own.count; ++item) {
      const R* left = own.a.data + item * own.a_step;
      const R* right = own.b.data + item * own.b_step + col * own.b.col_stride;
      R* column = own.c.data + item * own.c_step + col * own.c.col_stride;
      hn::Vec<decltype(tag)> sums[Cols][2];
      for (auto& sum : sums) sum[0] = sum[1] = hn::Zero(tag);
      for (Index k = 0; k < own.depth; ++k, left += own.a.col_stride, right += own.b.row_stride) {
        const auto upper = hn::LoadU(tag, left + first);
        const auto lower = hn::LoadU(tag, left + second);
        for (int j = 0; j < Cols; ++j) {
          const auto factor = hn::Set(tag, right[j * own.b.col_stride]);
          sums[j][0] = hn::MulAdd(upper, factor, sums[j][0]);
          sums[j][1] = hn::MulAdd(lower, factor, sums[j][1]);
        }
      }
      for (int j = 0; j < Cols; ++j, column += own.c.col_stride) {
        auto upper = sums[j][0] * hn::Set(tag, own.alpha);
        auto lower = sums[j][1] * hn::Set(tag, own.alpha);
        if (own.beta != 0) {
          upper = hn::MulAdd(hn::Set(tag, own.beta), hn::LoadU(tag, column + first), upper);
          lower = hn::MulAdd(hn::Set(tag, own.beta), hn::LoadU(tag, column + second), lower);
        }
        hn::StoreU(upper, tag, column + first);
        hn::StoreU(lower, tag, column + second);
      }
    }
  }

  Item<R> a, b, c;
  Index depth;
  R alpha, beta;
  Index count;
  /// In elements.
  Index a_step, b_step, c_step;
};

template <class R>
HWY_NOINLINE void multiply_items(const ops::Gemm& op, const Chunk& chunk) {
  const Matrices<R> a(op.a);
  const Matrices<R> b(op.b);
  const Matrices<R> c(op.c);
  const Scalars<R> alphas(op.alpha);
  const Scalars<R> betas(op.beta);
  const bool are_alike =
      a.is_uniform && b.is_uniform && c.is_uniform && !alphas.in_memory() && !betas.in_memory();
  // So many stay in the first cache from one block to the next.
  constexpr Index elements_at_once = 256;
  const Index at_once =
      are_alike ? 1 + elements_at_once / (1 + op.a.largest().rows * op.a.largest().cols) : 1;
  const auto step_of = [](const Matrices<R>& matrices) {
    return matrices.table.layouts.step / Index{sizeof(R)};
  };
  for (Index done = 0; done < chunk.end - chunk.begin; done += at_once) {
    const Index i = chunk.begin[done];
    const Item<R> left = a[i];
    const R alpha = left.cols > 0 ? alphas[i] : 0;
    Products<R>{left,
                b[i],
                c[i],
                alpha != 0 ? left.cols : 0,
                alpha,
                betas[i],
                std::min(at_once, chunk.end - chunk.begin - done),
                step_of(a),
                step_of(b),
                step_of(c)}
        .template multiply_rows<width<R>>(0);
  }
}

void run_products_by_columns(const Chunk& chunk) {
  const auto op = ops::decode<ops::Gemm>(chunk.call);
  is_single(chunk.call.type) ? multiply_items<float>(op, chunk) : multiply_items<double>(op, chunk);
}

}  // namespace plinalg::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plinalg::simd {
HWY_EXPORT(run_products_by_columns);
Kernel products_by_columns(const Target& target) {
  return target.pick(HWY_DISPATCH_TABLE(run_products_by_columns));
}
}  // namespace plinalg::simd
#endif
