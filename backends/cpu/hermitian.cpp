#include "elements.hpp"

namespace plinalg::cpu {
namespace {

template <class T>
std::int32_t symmetry_code(const ops::CheckHermitian& op) {
  using Asymmetry = ops::Asymmetry<Real<T>>;
  const Item<const T> a = op.a.as<const T>();
  const auto parts = [&](Index row, Index col) {
    return typename Asymmetry::Parts{std::real(a(row, col)), std::imag(a(row, col))};
  };
  const auto root = [&](Index i) { return std::sqrt(Asymmetry::size_of(parts(i, i))); };
  // A band of columns keeps the mirrored rows in the cache.
  constexpr Index band = 16;
  Asymmetry asymmetry;
  for (Index first = 0; first < a.cols; first += band) {
    for (Index i = first; i < a.rows; ++i) {
      for (Index j = first; j <= std::min(i, first + band - 1); ++j) {
        asymmetry.add(parts(i, j), parts(j, i), i == j, [&] { return root(i) * root(j); });
      }
    }
  }
  return asymmetry.code(a.rows, op.definite);
}

}  // namespace

template <>
void run(const ops::CheckHermitian& op) {
  const std::int32_t code =
      with_element(op.a.type, [&]<class T>(Type<T>) { return symmetry_code<T>(op); });
  if (code != backend::status::ok) store<std::int32_t>(op.status, code);
}

}  // namespace plinalg::cpu
