// Random numbers that depend on the seed and the shapes alone, whatever the backend and the layout.
// Normal ones may differ between backends in their last bits. A side is a number, or for a batch a
// `Sizes`. They are not fit for cryptography.
#pragma once

#include <plinalg/detail/submit.hpp>

namespace plinalg {
namespace detail {

PLINALG_API void fill_random(Context& context, const Operand& a, const ops::RandomNumbers& numbers);
/// A batch if a side has a count.
PLINALG_API Array random(Context& context, DType type, const Sizes& rows, const Sizes& cols,
                         const ops::RandomNumbers& numbers);

template <class T, class Rows, class Cols>
using ShapedBy =
    std::conditional_t<std::integral<Rows> && std::integral<Cols>, Matrix<T>, Batch<T>>;

}  // namespace detail

/// In [0, 1), and so is each part of a complex number.
template <Element T, class Rows, class Cols>
auto uniform(Context& context, const Rows& rows, const Cols& cols, std::uint64_t seed) {
  return detail::ShapedBy<T, Rows, Cols>(detail::random(context, dtype_of<T>, rows, cols, {seed}));
}
template <Output A>
requires Element<ElementOf<A>>
void fill_uniform(Context& context, A&& a, std::uint64_t seed) {
  detail::fill_random(context, detail::operand_of(a), {seed});
}

/// With mean 0 and variance 1, which the two parts of a complex number share.
template <Element T, class Rows, class Cols>
auto normal(Context& context, const Rows& rows, const Cols& cols, std::uint64_t seed) {
  return detail::ShapedBy<T, Rows, Cols>(
      detail::random(context, dtype_of<T>, rows, cols, {seed, detail::ops::Distribution::normal}));
}
template <Output A>
requires Element<ElementOf<A>>
void fill_normal(Context& context, A&& a, std::uint64_t seed) {
  detail::fill_random(context, detail::operand_of(a), {seed, detail::ops::Distribution::normal});
}

/// From 0 up to, but without, `bound`.
template <Storable T, class Rows, class Cols>
requires std::integral<T>
auto integers(Context& context, const Rows& rows, const Cols& cols, Index bound,
              std::uint64_t seed) {
  return detail::ShapedBy<T, Rows, Cols>(detail::random(
      context, dtype_of<T>, rows, cols, {seed, detail::ops::Distribution::integers, bound}));
}
template <Output A>
requires std::integral<ElementOf<A>>
void fill_integers(Context& context, A&& a, Index bound, std::uint64_t seed) {
  detail::fill_random(context, detail::operand_of(a),
                      {seed, detail::ops::Distribution::integers, bound});
}

}  // namespace plinalg
