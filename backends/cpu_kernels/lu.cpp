// LU in place, and the solves that use it.
#include "kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu_kernels/lu.cpp"
#include <hwy/foreach_target.h>

#include "lu_tile.hpp"

HWY_BEFORE_NAMESPACE();
namespace plinalg::simd::HWY_NAMESPACE {

/// Without B it takes any shape, which must be padded with zeros alone.
template <class T>
class GroupKernel<ops::Gesv, T> {
 public:
  explicit GroupKernel(const ops::Gesv& op)
      : a_(op.a), b_(op.b), pivots_(op.pivots), status_(op.status), solves_(op.b.present()) {}

  void operator()(Group<T>& group) const {
    const Members<T> a(a_, group);
    const auto cols = static_cast<int>(a.cols);
    const LuTile<T> lu(group, a.rows, cols);
    a.load(lu.a, a.rows, cols, Part::all, solves_ ? 1 : 0);
    const Flags<R> finite = is_finite(lu.a, a.rows, cols);
    const Reals<R> column = lu.factor({a_, group, a.rows == cols ? cols : 0});
    a.store(lu.a, a.rows, cols);

    const Members<T, std::int32_t> pivots(pivots_, group);
    lu.store_pivots(pivots);
    const Reals<R> codes =
        code_unless(finite, status::not_finite, select(column > pivots.sides(), all<R>(0), column));
    group.write(status_, codes);
    if (!solves_) return;
    Members<T> b(b_, group);
    lu.solve(b, group.tile(a.rows, block_columns), Apply::plain, ~equal(codes, all<R>(0)));
  }

 private:
  using R = Real<T>;

  Matrices<T> a_, b_;
  Matrices<std::int32_t> pivots_;
  Scalars<std::int32_t> status_;
  bool solves_;
};

template <class T>
class GroupKernel<ops::Getrs, T> {
 public:
  explicit GroupKernel(const ops::Getrs& op)
      : factor_(op.factor), b_(op.b), pivots_(op.pivots), status_(op.status), apply_(op.apply) {}

  void operator()(Group<T>& group) const {
    const Members<T> factor(factor_, group);
    const int n = factor.rows;
    const LuTile<T> lu(group, n, n);
    factor.load(lu.a, n, n, Part::all, 1);
    const Members<T, std::int32_t> pivots(pivots_, group);
    for (int i = 0; i < width<T>; ++i) {
      for (int j = 0; j < n; ++j) {
        const Index pivot = j < pivots[i].rows ? pivots[i](j, 0) : 0;
        const Index partner = pivot >= 1 && pivot <= pivots[i].rows ? pivot - 1 : j;
        set_lane(lu.partners(j, 0), i, static_cast<Real<T>>(partner));
      }
    }
    Members<T> b(b_, group);
    lu.solve(b, group.tile(n, block_columns), apply_, group.failures(status_));
  }

 private:
  Matrices<T> factor_, b_;
  Matrices<std::int32_t> pivots_;
  Scalars<std::int32_t> status_;
  Apply apply_;
};

void run_lu(const Chunk& chunk) { run_one_of<ops::Getrf, ops::Gesv, ops::Getrs>(chunk); }

}  // namespace plinalg::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plinalg::simd {
HWY_EXPORT(run_lu);
Kernel lu(const Target& target) { return target.pick(HWY_DISPATCH_TABLE(run_lu)); }
}  // namespace plinalg::simd
#endif
