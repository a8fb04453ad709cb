// Products and triangular solves.
#include "kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu_kernels/products.cpp"
#include <hwy/foreach_target.h>

#include "elimination.hpp"

HWY_BEFORE_NAMESPACE();
namespace plinalg::simd::HWY_NAMESPACE {

template <class T>
class GroupKernel<ops::Gemm, T> {
 public:
  explicit GroupKernel(const ops::Gemm& op)
      : alpha_(op.alpha),
        beta_(op.beta),
        a_(op.a),
        b_(op.b),
        c_(op.c),
        is_plain_(op.alpha.is_number(1) && op.beta.is_number(0)) {}

  void operator()(Group<T>& group) const {
    const Members<T> a(a_, group);
    Members<T> b(b_, group);
    Members<T> c(c_, group);
    const int m = a.rows;
    const auto depth = static_cast<int>(a.cols);
    const Tile<T> left = group.tile(m, depth);
    const Tile<T> right = group.tile(depth, block_columns);
    const Tile<T> product = group.tile(m, block_columns);
    const Tile<T> given = group.tile(m, block_columns);
    a.load(left, m, depth);
    for (; c.cols > 0; b.drop_block(), c.drop_block()) {
      const int cols = c.block();
      b.load(right, depth, cols);
      for (int col = 0; col < cols; ++col) {
        for (int k = 0; k < depth; ++k) right(k, col) = -right(k, col);
        for (int row = 0; row < m; ++row) product(row, col) = constant<T>(0);
        subtract_product(product.from(0, col), left, right.from(0, col), m, depth);
      }
      if (!is_plain_) add_given(group, c, product, given, equal(b.sides(), all<R>(0)));
      c.store(product, m, cols);
    }
  }

 private:
  using R = Real<T>;

  /// A zero scalar hides its term, whatever that holds.
  HWY_NOINLINE void add_given(const Group<T>& group, const Members<T>& c, Tile<T> product,
                              Tile<T> given, Flags<R> is_empty) const {
    const Lanes<T> alpha = group.read(alpha_);
    const Lanes<T> beta = group.read(beta_);
    const Flags<R> hides_product = equal(abs1(alpha), all<R>(0)) | is_empty;
    const Flags<R> hides_given = equal(abs1(beta), all<R>(0));
    const bool reads = any(~hides_given);
    if (reads) c.load(given, c.rows, c.block());
    for (int col = 0; col < c.block(); ++col) {
      for (int row = 0; row < c.rows; ++row) {
        const Lanes<T> sum = select(hides_product, constant<T>(0), alpha * product(row, col));
        product(row, col) =
            reads ? select(hides_given, sum, plus_product(sum, beta, given(row, col))) : sum;
      }
    }
  }

  Scalars<T> alpha_, beta_;
  Matrices<T> a_, b_, c_;
  bool is_plain_;
};

/// X A = B is the transpose of a system from the left.
template <class T>
class GroupKernel<ops::Trsm, T> {
 public:
  explicit GroupKernel(const ops::Trsm& op)
      : alpha_(op.alpha),
        lower_(op.triangle == Triangle::lower ? op.a : op.a.t()),
        b_(op.side == Side::left ? op.b : op.b.t()),
        is_forward_((op.side == Side::left) == (op.triangle == Triangle::lower)),
        is_unit_(op.diagonal == Diagonal::unit) {}

  void operator()(Group<T>& group) const {
    const Members<T> a(lower_, group);
    Members<T> b(b_, group);
    const int n = a.rows;
    const Tile<T> l = group.tile(n, n);
    const Tile<T> x = group.tile(n, block_columns);
    const Tile<T> equations = is_forward_ ? l : l.t().reversed(n);
    const Tile<T> unknowns = is_forward_ ? x : x.upside_down(n);
    const Lanes<T> alpha = group.read(alpha_);
    a.load(l, n, n, Part::lower, 1);
    for (; b.cols > 0; b.drop_block()) {
      const int cols = b.block();
      b.load(x, n, cols);
      scale(x, n, cols, alpha);
      is_unit_ ? substitute<Pivots::unit>(equations, unknowns, n, cols)
               : substitute<Pivots::stored>(equations, unknowns, n, cols);
      fill_where(equal(abs1(alpha), all<Real<T>>(0)), x, n, cols, constant<T>(0));
      b.store(x, n, cols);
    }
  }

 private:
  Scalars<T> alpha_;
  Matrices<T> lower_, b_;
  bool is_forward_, is_unit_;
};

void run_products(const Chunk& chunk) { run_one_of<ops::Gemm, ops::Trsm>(chunk); }

}  // namespace plinalg::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plinalg::simd {
HWY_EXPORT(run_products);
Kernel products(const Target& target) { return target.pick(HWY_DISPATCH_TABLE(run_products)); }
}  // namespace plinalg::simd
#endif
