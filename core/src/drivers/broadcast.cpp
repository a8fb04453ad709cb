#include "drivers/broadcast.hpp"

namespace plinalg::detail {
namespace {

ops::Mismatch broadcastable(const Operand& a, const Operand& b) {
  const auto fit = [](const backend::Length& first, const backend::Length& second) {
    return first == second || first == 1 || second == 1;
  };
  return ops::require(fit(a.height(), b.height()) && fit(a.width(), b.width()),
                      "each side must agree, or be 1 in one of them", a, b);
}

Sizes broadcast_side(const Sizes& a, const Sizes& b) {
  if (length_of(a) == 1) return b;
  if (length_of(a) == length_of(b) || length_of(b) == 1 || length_of(a).least > 1 || !a.each())
    return a;
  const PerItemIndex first = on_host(a);
  const PerItemIndex second = on_host(b);
  std::vector<std::int32_t> sides(a.each()->count());
  for (Index i = 0; i < std::ssize(sides); ++i) {
    sides[i] = static_cast<std::int32_t>(first[i] == 1 ? second[i] : first[i]);
  }
  if (std::equal(sides.begin(), sides.end(), first.each)) return a;
  return Sizes(std::make_shared<SizeArray>(a.each()->home(), std::move(sides)));
}

}  // namespace

Array broadcast_result(const Driver& work, DType type, std::initializer_list<Operand> operands) {
  Shapes shapes{1, 1};
  std::optional<Index> count;
  for (const Operand* next = operands.begin(); next != operands.end(); ++next) {
    for (const Operand* earlier = operands.begin(); earlier != next; ++earlier)
      work.expect(broadcastable, *earlier, *next);
    if (next->table != nullptr) count = next->table->count;
    const Shapes own = shapes_of(*next);
    shapes = {broadcast_side(shapes.rows, own.rows), broadcast_side(shapes.cols, own.cols)};
  }
  return work.make(type, shapes, count);
}

}  // namespace plinalg::detail
