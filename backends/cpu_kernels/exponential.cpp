// The exponential by scaling and squaring, as `ops::Expm` describes it. The lanes have double
// precision, whatever the items have. Every tile holds its matrix negated, because the product
// subtracts: -X Y is minus the product of -X and -Y.
#include "kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu_kernels/exponential.cpp"
#include <hwy/foreach_target.h>

#include "elimination.hpp"

HWY_BEFORE_NAMESPACE();
namespace plinalg::simd::HWY_NAMESPACE {

/// W is double or its complex counterpart. Items are padded with zeros.
template <class W>
class ExponentialTile {
 public:
  HWY_INLINE ExponentialTile(Group<W>& group, int n)
      : powers_{group.tile(n, n), group.tile(n, n), group.tile(n, n), group.tile(n, n)},
        sum_(group.tile(n, n)),
        next_(group.tile(n, n)),
        n_(n) {}

  [[nodiscard]] Tile<W> input() const { return powers_[0]; }
  [[nodiscard]] Tile<W> result() const { return sum_; }

  /// Gives each lane's status, as far as the input decides it.
  HWY_NOINLINE Reals<double> evaluate() {
    const Flags<double> finite = is_finite(input(), n_, n_);
    Flags<double> is_in_range =
        finite & (largest_in(input(), n_, n_) < all<double>(std::ldexp(1, Taylor::most_exponent)));
    fill_where(~is_in_range, input(), n_, n_, constant<W>(0));
    for (std::size_t k = 1; k < powers_.size(); ++k) multiply(powers_[k - 1], input(), powers_[k]);

    const Reals<double> of_cube = squares_of(powers_[2]);
    const Reals<double> of_fourth = squares_of(powers_[3]);
    Reals<double> squarings;
    Reals<double> halving;
    for (int i = 0; i < width<W>; ++i) {
      const int count = Taylor::squarings(lane(of_cube, i), lane(of_fourth, i));
      set_lane(squarings, i, static_cast<double>(count));
      set_lane(halving, i, std::ldexp(1, -count));
    }
    is_in_range = is_in_range & (squarings <= all<double>(Taylor::most_squarings));
    sum_polynomial(halving);
    square(select(is_in_range, squarings, all<double>(0)));
    return code_unless(finite, status::not_finite,
                       code_unless(is_in_range, status::ill_conditioned, all<double>(0)));
  }

 private:
  using Taylor = ops::Taylor;

  template <class Visit>
  HWY_INLINE void for_each_element(Visit visit) const {
    for (int col = 0; col < n_; ++col) {
      for (int row = 0; row < n_; ++row) visit(row, col);
    }
  }

  HWY_NOINLINE void add_product(Tile<W> x, Tile<W> y, Tile<W> sum) const {
    for (int col = 0; col < n_; ++col)
      subtract_product(sum.from(0, col), x, y.from(0, col), n_, n_);
  }
  HWY_INLINE void multiply(Tile<W> x, Tile<W> y, Tile<W> product) const {
    for_each_element([&](int row, int col) HWY_ATTR { product(row, col) = constant<W>(0); });
    add_product(x, y, product);
  }

  [[nodiscard]] HWY_INLINE Reals<double> squares_of(Tile<W> x) const {
    Reals<double> sum = all<double>(0);
    for_each_element([&](int row, int col) HWY_ATTR { sum = plus_square(sum, x(row, col)); });
    return sum;
  }

  /// The four terms from degree `First` on, over its power of A.
  template <int First>
  HWY_INLINE void write_terms(Tile<W> terms) const {
    for_each_element([&](int row, int col) HWY_ATTR {
      terms(row, col) = powers_[2](row, col) * all<double>(Taylor::coefficient<First + 3>) +
                        powers_[1](row, col) * all<double>(Taylor::coefficient<First + 2>) +
                        powers_[0](row, col) * all<double>(Taylor::coefficient<First + 1>);
    });
    for (int i = 0; i < n_; ++i)
      terms(i, i) = terms(i, i) - constant<W>(Taylor::coefficient<First>);
  }
  template <int First>
  HWY_INLINE void take_horner_step() {
    write_terms<First>(next_);
    add_product(sum_, powers_[3], next_);
    std::swap(sum_, next_);
  }

  HWY_INLINE void sum_polynomial(Reals<double> halving) {
    Reals<double> factor = halving;
    for (const Tile<W>& power : powers_) {
      scale(power, n_, n_, factor);
      factor = factor * halving;
    }
    write_terms<12>(sum_);
    for_each_element([&](int row, int col) HWY_ATTR {
      sum_(row, col) =
          sum_(row, col) + powers_[3](row, col) * all<double>(Taylor::coefficient<Taylor::degree>);
    });
    take_horner_step<8>();
    take_horner_step<4>();
    take_horner_step<0>();
  }

  HWY_INLINE void square(Reals<double> squarings) const {
    for (int done = 0; any(squarings > all<double>(done)); ++done) {
      multiply(sum_, sum_, next_);
      const Flags<double> is_due = squarings > all<double>(done);
      for_each_element([&](int row, int col) HWY_ATTR {
        sum_(row, col) = select(is_due, next_(row, col), sum_(row, col));
      });
    }
  }

  /// A to A^4.
  std::array<Tile<W>, 4> powers_;
  Tile<W> sum_, next_;
  int n_;
};

/// `ops::Expm` on items of type T.
template <class T>
struct ExpmOf : ops::Expm {};

template <class T, class W>
class GroupKernel<ExpmOf<T>, W> {
 public:
  explicit GroupKernel(const ops::Expm& op) : a_(op.a), result_(op.result), status_(op.status) {}

  void operator()(Group<W>& group) const {
    const Members<W, T> given(a_, group);
    const int n = given.rows;
    ExponentialTile<W> exponential(group, n);
    for (int i = 0; i < width<W>; ++i) load(given[i], exponential.input(), n, i);
    const Reals<double> codes = exponential.evaluate();
    for (int i = 0; i < width<W>; ++i) {
      const auto code = static_cast<std::int32_t>(lane(codes, i));
      status_.store(group[i], store(exponential.result(), i, code, result_[group[i]]));
    }
  }

 private:
  HWY_INLINE void load(const Item<T>& a, Tile<W> tile, int n, int i) const {
    for (int col = 0; col < n; ++col) {
      for (int row = 0; row < n; ++row) {
        const bool is_inside = row < a.rows && col < a.cols;
        set_lane(tile(row, col), i,
                 is_inside ? -W(as_viewed(a(row, col), a_.table.conjugated)) : W(0));
      }
    }
  }

  /// Gives the item's final status.
  [[nodiscard]] HWY_INLINE std::int32_t store(Tile<W> tile, int i, std::int32_t code,
                                              const Item<T>& result) const {
    bool finite = true;
    for (Index col = 0; col < result.cols; ++col) {
      for (Index row = 0; row < result.rows; ++row) {
        // Unlike a negation, this makes no negative zero.
        const auto element = static_cast<T>(W(0) - lane(tile(row, col), i));
        finite &= std::isfinite(std::real(element)) && std::isfinite(std::imag(element));
        result(row, col) = as_viewed(element, result_.table.conjugated);
      }
    }
    if (code == status::ok && !finite) code = status::not_finite;
    for (Index col = 0; code != status::ok && col < result.cols; ++col) {
      for (Index row = 0; row < result.rows; ++row) result(row, col) = not_a_number<T>();
    }
    return code;
  }

  Matrices<T> a_, result_;
  Scalars<std::int32_t> status_;
};

void run_exponential(const Chunk& chunk) {
  with_element(chunk.call.type, [&]<class T>(Type<T>) {
    run_groups<Wide<T>>(ExpmOf<T>{ops::decode<ops::Expm>(chunk.call)}, chunk);
  });
}

}  // namespace plinalg::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plinalg::simd {
HWY_EXPORT(run_exponential);
Kernel exponential(const Target& target) {
  return target.pick(HWY_DISPATCH_TABLE(run_exponential));
}
}  // namespace plinalg::simd
#endif
