// Real and complex numbers with one value in each SIMD lane. Like every header of the kernels, it
// is included once for each instruction set.
#if defined(PLINALG_LANES_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef PLINALG_LANES_HPP
#undef PLINALG_LANES_HPP
#else
#define PLINALG_LANES_HPP
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace plinalg::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class R>
using Tag = hn::ScalableTag<R>;
template <class T>
inline constexpr int width = static_cast<int>(hn::MaxLanes(Tag<Real<T>>()));
template <class T>
inline constexpr Real<T> epsilon = std::numeric_limits<Real<T>>::epsilon();

template <class R>
struct Reals {
  hn::Vec<Tag<R>> v;
};
template <class R>
struct Complexes {
  Reals<R> re, im;
};
template <class R>
struct Flags {
  hn::Mask<Tag<R>> m;
};
template <class T>
using Lanes = std::conditional_t<ComplexElement<T>, Complexes<Real<T>>, Reals<Real<T>>>;

template <class R>
HWY_INLINE Reals<R> all(std::type_identity_t<R> value) {
  return {hn::Set(Tag<R>(), value)};
}

// clang-format off
template <class R> HWY_INLINE Reals<R> operator+(Reals<R> a, Reals<R> b) { return {a.v + b.v}; }
template <class R> HWY_INLINE Reals<R> operator-(Reals<R> a, Reals<R> b) { return {a.v - b.v}; }
template <class R> HWY_INLINE Reals<R> operator*(Reals<R> a, Reals<R> b) { return {a.v * b.v}; }
template <class R> HWY_INLINE Reals<R> operator/(Reals<R> a, Reals<R> b) { return {a.v / b.v}; }
template <class R> HWY_INLINE Reals<R> operator-(Reals<R> a) { return {hn::Neg(a.v)}; }
template <class R> HWY_INLINE Flags<R> operator<(Reals<R> a, Reals<R> b) { return {a.v < b.v}; }
template <class R> HWY_INLINE Flags<R> operator>(Reals<R> a, Reals<R> b) { return {a.v > b.v}; }
template <class R> HWY_INLINE Flags<R> operator<=(Reals<R> a, Reals<R> b) { return {a.v <= b.v}; }
template <class R> HWY_INLINE Flags<R> equal(Reals<R> a, Reals<R> b) { return {a.v == b.v}; }
template <class R> HWY_INLINE Flags<R> operator&(Flags<R> a, Flags<R> b) { return {hn::And(a.m, b.m)}; }
template <class R> HWY_INLINE Flags<R> operator|(Flags<R> a, Flags<R> b) { return {hn::Or(a.m, b.m)}; }
template <class R> HWY_INLINE Flags<R> operator~(Flags<R> a) { return {hn::Not(a.m)}; }
template <class R> HWY_INLINE bool any(Flags<R> a) { return !hn::AllFalse(Tag<R>(), a.m); }
template <class R> HWY_INLINE Reals<R> root(Reals<R> a) { return {hn::Sqrt(a.v)}; }
/// These two may drop a NaN.
template <class R> HWY_INLINE Reals<R> larger(Reals<R> a, Reals<R> b) { return {hn::Max(a.v, b.v)}; }
template <class R> HWY_INLINE Reals<R> smaller(Reals<R> a, Reals<R> b) { return {hn::Min(a.v, b.v)}; }
template <class R> HWY_INLINE Reals<R> with_sign(Reals<R> a, Reals<R> sign) { return {hn::CopySign(a.v, sign.v)}; }

template <class R> HWY_INLINE Reals<R> real_part(Reals<R> a) { return a; }
template <class R> HWY_INLINE Reals<R> real_part(Complexes<R> a) { return a.re; }
template <class R> HWY_INLINE Reals<R> imaginary_part(Reals<R> /*a*/) { return all<R>(0); }
template <class R> HWY_INLINE Reals<R> imaginary_part(Complexes<R> a) { return a.im; }
template <class R> HWY_INLINE Reals<R> conjugate(Reals<R> a, bool /*wanted*/ = true) { return a; }
template <class R> HWY_INLINE Complexes<R> conjugate(Complexes<R> a, bool wanted = true) { return {a.re, wanted ? -a.im : a.im}; }
/// |re| + |im|, by which LAPACK chooses pivots.
template <class R> HWY_INLINE Reals<R> abs1(Reals<R> a) { return {hn::Abs(a.v)}; }
template <class R> HWY_INLINE Reals<R> abs1(Complexes<R> a) { return abs1(a.re) + abs1(a.im); }
template <class R> HWY_INLINE Reals<R> largest_part(Reals<R> a) { return abs1(a); }
template <class R> HWY_INLINE Reals<R> largest_part(Complexes<R> a) { return larger(abs1(a.re), abs1(a.im)); }
template <class R> HWY_INLINE Reals<R> select(Flags<R> first, Reals<R> a, Reals<R> b) { return {hn::IfThenElse(first.m, a.v, b.v)}; }
template <class R> HWY_INLINE Complexes<R> select(Flags<R> first, Complexes<R> a, Complexes<R> b) { return {select(first, a.re, b.re), select(first, a.im, b.im)}; }

/// c + a b, and c - a b.
template <class R> HWY_INLINE Reals<R> plus_product(Reals<R> c, Reals<R> a, Reals<R> b) { return {hn::MulAdd(a.v, b.v, c.v)}; }
template <class R> HWY_INLINE Reals<R> minus_product(Reals<R> c, Reals<R> a, Reals<R> b) { return {hn::NegMulAdd(a.v, b.v, c.v)}; }
template <class R> HWY_INLINE Reals<R> plus_square(Reals<R> c, Reals<R> a) { return plus_product(c, a, a); }
template <class R> HWY_INLINE Reals<R> plus_square(Reals<R> c, Complexes<R> a) { return plus_square(plus_square(c, a.re), a.im); }

/// The squares of its parts must be in range.
template <class R> HWY_INLINE Reals<R> modulus(Complexes<R> a) { return root(plus_square(all<R>(0), a)); }
template <class R> HWY_INLINE Reals<R> modulus(Reals<R> a) { return abs1(a); }

template <class R> HWY_INLINE Complexes<R> operator+(Complexes<R> a, Complexes<R> b) { return {a.re + b.re, a.im + b.im}; }
template <class R> HWY_INLINE Complexes<R> operator-(Complexes<R> a, Complexes<R> b) { return {a.re - b.re, a.im - b.im}; }
template <class R> HWY_INLINE Complexes<R> operator-(Complexes<R> a) { return {-a.re, -a.im}; }
template <class R> HWY_INLINE Complexes<R> operator*(Complexes<R> a, Reals<R> b) { return {a.re * b, a.im * b}; }
template <class R> HWY_INLINE Complexes<R> operator/(Complexes<R> a, Reals<R> b) { return {a.re / b, a.im / b}; }
// clang-format on

template <class R>
HWY_INLINE Complexes<R> operator*(Complexes<R> a, Complexes<R> b) {
  return {minus_product(a.re * b.re, a.im, b.im), plus_product(a.re * b.im, a.im, b.re)};
}
template <class R>
HWY_INLINE Complexes<R> plus_product(Complexes<R> c, Complexes<R> a, Complexes<R> b) {
  return {minus_product(plus_product(c.re, a.re, b.re), a.im, b.im),
          plus_product(plus_product(c.im, a.re, b.im), a.im, b.re)};
}
template <class R>
HWY_INLINE Complexes<R> minus_product(Complexes<R> c, Complexes<R> a, Complexes<R> b) {
  return {plus_product(minus_product(c.re, a.re, b.re), a.im, b.im),
          minus_product(minus_product(c.im, a.re, b.im), a.im, b.re)};
}

/// Smith's division, which does not square b. Its sums must not overflow either.
template <class R>
Complexes<R> operator/(Complexes<R> a, Complexes<R> b) {
  const Flags<R> is_huge =
      larger(largest_part(a), largest_part(b)) > all<R>(std::numeric_limits<R>::max() / 2);
  const Reals<R> scale = select(is_huge, all<R>(0.5), all<R>(1));
  const Flags<R> turns = abs1(b.re) < abs1(b.im);
  a = select(turns, Complexes<R>{a.im, -a.re}, a) * scale;
  b = select(turns, Complexes<R>{b.im, -b.re}, b) * scale;
  const Reals<R> ratio = b.im / b.re;
  return Complexes<R>{plus_product(a.re, a.im, ratio), minus_product(a.im, a.re, ratio)} /
         plus_product(b.re, b.im, ratio);
}

template <class T>
HWY_INLINE Lanes<T> from_real(Reals<Real<T>> a) {
  if constexpr (ComplexElement<T>) {
    return {a, all<Real<T>>(0)};
  } else {
    return a;
  }
}
template <class T>
HWY_INLINE Lanes<T> constant(double value) {
  return from_real<T>(all<Real<T>>(static_cast<Real<T>>(value)));
}
template <class T>
HWY_INLINE Lanes<T> nans() {
  if constexpr (ComplexElement<T>) {
    return {nans<Real<T>>(), nans<Real<T>>()};
  } else {
    return all<T>(not_a_number<T>());
  }
}

template <class R>
HWY_INLINE void swap_where(Flags<R> wanted, auto& a, auto& b) {
  const auto first = a;
  a = select(wanted, b, a);
  b = select(wanted, first, b);
}

/// The power of two at or below a size, kept where its reciprocal is a normal number too.
template <class R>
HWY_INLINE Reals<R> power_below(Reals<R> size) {
  constexpr R least = std::numeric_limits<R>::min();
  const Reals<R> kept = smaller(larger(size, all<R>(least)), all<R>(1 / least));
  return {hn::And(kept.v, all<R>(std::numeric_limits<R>::infinity()).v)};
}
/// Of what `power_below` gives, with no division.
template <class R>
HWY_INLINE Reals<R> reciprocal_of_power(Reals<R> power) {
  const hn::RebindToUnsigned<Tag<R>> bits;
  const auto one = hn::BitCast(bits, all<R>(1).v);
  return {hn::BitCast(Tag<R>(), one + one - hn::BitCast(bits, power.v))};
}

/// Tells which lanes have met a NaN or an infinity.
template <class R>
class FiniteCheck {
 public:
  HWY_INLINE FiniteCheck() : sum_(all<R>(0)) {}
  // With no chain of additions, it does not hold up the loop around it.
  HWY_INLINE void add(Reals<R> x) { sum_.v = hn::Or(sum_.v, (x - x).v); }
  HWY_INLINE void add(Complexes<R> x) {
    add(x.re);
    add(x.im);
  }
  [[nodiscard]] HWY_INLINE Flags<R> passed() const { return equal(sum_, all<R>(0)); }

 private:
  Reals<R> sum_;
};

template <class R>
HWY_INLINE R lane(const Reals<R>& a, int i) {
  return reinterpret_cast<const R*>(&a)[i];
}
template <class R>
HWY_INLINE std::complex<R> lane(const Complexes<R>& a, int i) {
  return {lane(a.re, i), lane(a.im, i)};
}
template <class R>
HWY_INLINE void set_lane(Reals<R>& a, int i, R value) {
  reinterpret_cast<R*>(&a)[i] = value;
}
template <class R>
HWY_INLINE void set_lane(Complexes<R>& a, int i, std::complex<R> value) {
  set_lane(a.re, i, value.real());
  set_lane(a.im, i, value.imag());
}

}  // namespace plinalg::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
