// `CheckHermitian` for a group whose items are in a tile.
#if defined(PLINALG_SYMMETRY_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef PLINALG_SYMMETRY_HPP
#undef PLINALG_SYMMETRY_HPP
#else
#define PLINALG_SYMMETRY_HPP
#endif

#include "members.hpp"

HWY_BEFORE_NAMESPACE();
namespace plinalg::simd::HWY_NAMESPACE {

/// The lanes that are finite and exactly Hermitian.
template <class T>
HWY_INLINE Flags<Real<T>> is_hermitian(Tile<T> a, int n) {
  const Reals<Real<T>> zero = all<Real<T>>(0);
  Flags<Real<T>> agrees = equal(zero, zero);
  for (int j = 0; j < n; ++j) {
    for (int i = j; i < n; ++i) agrees = agrees & equal(abs1(a(i, j) - conjugate(a(j, i))), zero);
  }
  return agrees;
}

/// Replaces the codes of the items that fail the check.
template <class T>
HWY_NOINLINE void check_symmetry(const Matrices<T>& a, const Group<T>& group, bool definite,
                                 Reals<Real<T>>& codes) {
  for (int i = 0; i < width<T>; ++i) {
    const auto [data, rows, cols, row_stride, col_stride] = a[group[i]];
    const std::int32_t code =
        symmetry_code<T>({data, rows, cols, row_stride, col_stride}, definite);
    if (code != status::ok) set_lane(codes, i, static_cast<Real<T>>(code));
  }
}

}  // namespace plinalg::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
