// The fused drivers that rest on LU, with an item in each lane.
#include "determinant_outputs.hpp"
#include "lu_screen.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu_kernels/screened_lu.cpp"
#include <hwy/foreach_target.h>

#include "lu_tile.hpp"

HWY_BEFORE_NAMESPACE();
namespace plinalg::simd::HWY_NAMESPACE {

template <class T>
HWY_INLINE void fill_probes(Tile<T> x, int n) {
  ProbeEntries entries;
  for (int i = 0; i < n; ++i) {
    for (int k = 0; k < probe_count<Real<T>>; ++k) x(i, k) = constant<T>(entries.next());
  }
}

/// Whether no probe's solution has a 1-norm above `most`. Their rows are taken as already swapped.
template <class T>
HWY_INLINE Flags<Real<T>> solves_to_short_probes(const LuTile<T>& lu, Tile<T> x, int n,
                                                 Reals<Real<T>> most) {
  using R = Real<T>;
  lu.template substitute_both<Pivots::stored>(x, probe_count<R>);
  Flags<R> is_short = most <= most;
  for (int k = 0; k < probe_count<R>; ++k) {
    Reals<R> length = all<R>(0);
    for (int i = 0; i < n; ++i) length = length + abs1(x(i, k));
    is_short = is_short & (length <= most);
  }
  return is_short;
}

/// The factors of A with its rows scaled, and whether they leave no doubt.
template <class T>
class ScreenedLu : public LuTile<T> {
 public:
  using R = Real<T>;
  using LuTile<T>::a;

  HWY_INLINE ScreenedLu(Group<T>& group, const Matrices<T>& matrices, const Members<T>& given,
                        int n, bool allows_near_singular)
      : LuTile<T>(group, n, n), scales(group.template tile<R>(n, 1)), n_(n) {
    given.load(a, n, n, Part::all, 1);
    scale_rows();
    is_plain = is_plain & equal(this->factor({matrices, group, n}), all<R>(0));
    // A few steps cannot make an element grow much.
    if (n > tiny_side) is_plain = is_plain & (largest_in(a, n, n) <= all<R>(most_growth<R>(n)));
    const Reals<R> most = all<R>(most_stretch<R>(n, allows_near_singular));
    Flags<R> is_far = n <= tiny_side ? bound_by_determinant(most) : most < most;
    if (any(~is_far)) is_far = is_far | probe(group.tile(n, probe_count<R>), most);
    is_plain = is_plain & is_far;
  }

  Tile<R> scales;
  Flags<R> is_plain;

 private:
  static constexpr int tiny_side = 4;

  HWY_INLINE void scale_rows() {
    constexpr R least = std::numeric_limits<R>::min();
    is_plain = all<R>(0) < all<R>(1);
    for (int i = 0; i < n_; ++i) {
      const Reals<R> largest = largest_in(a.from(i, 0), 1, n_);
      is_plain = is_plain & (largest > all<R>(least)) & (largest < all<R>(1 / least));
      scales(i, 0) = reciprocal_of_power(power_below(largest));
      scale(a.from(i, 0), 1, n_, scales(i, 0));
    }
  }

  /// No element is as large as 3, so by Cramer's rule no column of the inverse has a 1-norm above
  /// n! 3^(n - 1) over the determinant.
  [[nodiscard]] HWY_INLINE Flags<R> bound_by_determinant(Reals<R> most) const {
    constexpr std::array<R, tiny_side + 1> numerators{1, 1, 6, 54, 648};
    for (int j = 0; j < n_; ++j) most = most * largest_part(a(j, j));
    return all<R>(numerators[n_]) <= most;
  }

  [[nodiscard]] HWY_NOINLINE Flags<R> probe(Tile<T> x, Reals<R> most) const {
    fill_probes(x, n_);
    return solves_to_short_probes(*this, x, n_, most);
  }

  int n_;
};

template <class T>
class GroupKernel<ops::Solve, T> {
 public:
  explicit GroupKernel(const ops::Solve& op)
      : a_(op.a),
        b_(op.b),
        x_(op.x),
        status_(op.status),
        inverts_(!op.b.present()),
        allows_near_singular_(op.allows_near_singular) {}

  void operator()(Group<T>& group) const {
    const Members<T> a(a_, group);
    const int n = a.rows;
    const ScreenedLu<T> lu(group, a_, a, n, allows_near_singular_);
    Members<T> b(b_, group);
    Members<T> solutions(x_, group);
    const Tile<T> x = group.tile(n, block_columns);
    Flags<R> is_plain = lu.is_plain;
    for (int first = 0; solutions.cols > 0;
         first += block_columns, b.drop_block(), solutions.drop_block()) {
      const int cols = solutions.block();
      if (!inverts_) b.load(x, n, cols);
      for (int col = 0; col < cols; ++col) {
        for (int i = 0; i < n; ++i)
          x(i, col) =
              (inverts_ ? constant<T>(i == first + col ? 1 : 0) : x(i, col)) * lu.scales(i, 0);
      }
      for (int j = 0; j < n; ++j) lu.swap_rows(x, j, cols, j + 1);
      lu.template substitute_both<Pivots::stored>(x, cols);
      is_plain = is_plain & is_finite(x, n, cols);
      solutions.store(x, n, cols);
    }
    group.write(status_, code_unless(is_plain, status::undecided, all<R>(0)));
  }

 private:
  using R = Real<T>;

  Matrices<T> a_, b_, x_;
  Scalars<std::int32_t> status_;
  bool inverts_, allows_near_singular_;
};

template <class T>
class GroupKernel<ops::Det, T> {
 public:
  explicit GroupKernel(const ops::Det& op) : a_(op.a), outputs_(op) {}

  void operator()(Group<T>& group) const {
    const Members<T> a(a_, group);
    const ScreenedLu<T> lu(group, a_, a, a.rows, false);
    const Reals<R> codes = code_unless(lu.is_plain, status::undecided, all<R>(0));
    for (int i = 0; i < width<T>; ++i) {
      if (lane(codes, i) != 0) {
        outputs_.leave_undecided(group[i]);
        continue;
      }
      Determinant<T> found;
      for (int j = 0; j < a.rows; ++j) {
        found.multiply(lane(lu.a(j, j), i), lane(lu.partners(j, 0), i) != static_cast<R>(j),
                       lane(lu.scales(j, 0), i));
      }
      outputs_.store(group[i], found);
    }
  }

 private:
  using R = Real<T>;

  Matrices<T> a_;
  DeterminantOutputs<T> outputs_;
};

/// The rows are not scaled, so that the pivots are LAPACK's. The probes are scaled instead.
template <class T>
class GroupKernel<ops::ScreenedGetrf, T> {
 public:
  explicit GroupKernel(const ops::ScreenedGetrf& op)
      : a_(op.a), factor_(op.factor), pivots_(op.pivots), screen_(op.screen), norm_(op.norm) {}

  void operator()(Group<T>& group) const {
    const Members<T> given(a_, group);
    const int n = given.rows;
    const Reals<R> sides = given.sides();
    const LuTile<T> lu(group, n, n);
    const Tile<T> probes = group.tile(n, probe_count<R>);
    given.load(lu.a, n, n, Part::all, 1);
    group.write(norm_, one_norm(lu.a, n, sides));

    constexpr R moderate = most_unscaled_row<R>;
    Reals<R> least_scale = all<R>(moderate);
    Flags<R> is_plain = sides <= sides;
    fill_probes(probes, n);
    for (int i = 0; i < n; ++i) {
      const Reals<R> unit = power_below(largest_in(lu.a.from(i, 0), 1, n));
      is_plain = is_plain & (all<R>(1 / moderate) <= unit) & (unit <= all<R>(moderate));
      least_scale = select(has_line(sides, i), smaller(least_scale, unit), least_scale);
      scale(probes.from(i, 0), 1, probe_count<R>, unit);
    }

    const Reals<R> column = lu.factor({a_, group, n});
    Members<T>(factor_, group).store(lu.a, n, n);
    lu.store_pivots(Members<T, std::int32_t>(pivots_, group));

    Reals<R> growth;
    for (int i = 0; i < width<T>; ++i)
      set_lane(growth, i, most_growth<R>(static_cast<int>(given[i].rows)));
    for (int j = 0; j < n; ++j) lu.swap_rows(probes, j, probe_count<R>, j + 1);
    // A NaN in A spreads to the probes.
    is_plain = is_plain & equal(column, all<R>(0)) &
               (largest_in_upper(lu.a, n, sides) <= growth * least_scale) &
               solves_to_short_probes(lu, probes, n, all<R>(most_stretch<R>(n, false)));
    group.write(screen_, code_unless(is_plain, status::undecided, all<R>(0)));
  }

 private:
  using R = Real<T>;

  /// Squares stay in range for the items that pass the screen.
  static HWY_INLINE Reals<R> one_norm(Tile<T> a, int n, Reals<R> sides) {
    Reals<R> norm = all<R>(0);
    for (int j = 0; j < n; ++j) {
      Reals<R> sum = all<R>(0);
      for (int i = 0; i < n; ++i) sum = sum + modulus(a(i, j));
      norm = select(has_line(sides, j), larger(norm, sum), norm);
    }
    return norm;
  }

  static HWY_INLINE Reals<R> largest_in_upper(Tile<T> a, int n, Reals<R> sides) {
    Reals<R> largest = all<R>(0);
    for (int j = 0; j < n; ++j) {
      largest =
          select(has_line(sides, j), larger(largest, largest_in(a.from(0, j), j + 1, 1)), largest);
    }
    return largest;
  }

  Matrices<T> a_, factor_;
  Matrices<std::int32_t> pivots_;
  Scalars<std::int32_t> screen_;
  Scalars<R> norm_;
};

void run_screened_lu(const Chunk& chunk) {
  run_one_of<ops::Solve, ops::Det, ops::ScreenedGetrf>(chunk);
}

}  // namespace plinalg::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plinalg::simd {
HWY_EXPORT(run_screened_lu);
Kernel screened_lu(const Target& target) {
  return target.pick(HWY_DISPATCH_TABLE(run_screened_lu));
}
}  // namespace plinalg::simd
#endif
