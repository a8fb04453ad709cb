// How a driver turns sizes into operands, and back.
#include <fmt/core.h>

#include "calls/staging.hpp"
#include "drivers/driver.hpp"

namespace plinalg::detail {
namespace {

struct SizesOwner : Owner {
  Sizes sizes;
};

}  // namespace

Array Driver::guide(const std::vector<Index>& lengths, const Operand& like) const {
  return guide(context_.engine().arrays().sizes().of(std::ssize(lengths),
                                                     [&](Index i) { return lengths[i]; }),
               like);
}

Array Driver::guide(const Sizes& lengths, const Operand& like) {
  if (like.table == nullptr) return {.operand = {.rows = lengths.max(), .cols = 1}};
  return view_within({.type = like.type}, BatchLayout::pack({lengths, 1}, like.type));
}

Sizes Driver::sizes_from(const Operand& column, Index most, bool read) const {
  if (most == 0 || column.rows == 0) return {column.rows, 0};
  if (!read && column.location == Location::device)
    return Sizes(SizeArray::reading(context_.engine(), column, most));
  std::vector<std::int32_t> sizes(column.rows);
  transfer(context_.engine(), name_, column, col_major(sizes.data(), column.rows, 1).operand());
  return context_.engine().arrays().sizes().of(column.rows, [&](Index i) { return sizes[i]; });
}

Array Driver::column_of(const Sizes& sizes) const {
  if (!sizes.each())
    return {.operand = Operand::from_number(static_cast<double>(sizes.max()), DType::i32)};
  Engine& engine = context_.engine();
  const auto owner = std::make_shared<SizesOwner>();
  owner->context_memory = &engine.arrays().memory();
  owner->sizes = location_ == Location::device ? engine.arrays().sizes().adopted(sizes) : sizes;
  const SizeArray& array = *owner->sizes.each();
  if (location_ == Location::host && engine.tape() != nullptr) array.reread_in_replays(engine);
  Array column{.operand = location_ == Location::device
                              ? array.on_device(engine)
                              : col_major(array.on_host(), array.count(), 1).operand(),
               .viewed = owner};
  column.operand.owner = static_cast<Owner*>(owner.get());
  return column;
}

Operand Driver::column_of(const Starts& starts, Index count) const {
  const Index* first =
      location_ == Location::host ? starts.on_host() : starts.on_device(context_.engine());
  return borrow(first, DType::i64, {count, 1}, 1, count, location_);
}

Sizes Driver::segments_of(const Sizes& segments, Index total, const char* what,
                          const char* units) const {
  if (!segments.count()) {
    if (segments.max() > 0 && total % segments.max() == 0)
      return {total / segments.max(), segments.max()};
    throw ArgumentError(
        fmt::format("{}: {} {} do not make {} of {}", name_, total, units, what, segments.max()));
  }
  Arrays& arrays = context_.engine().arrays();
  Sizes fixed = arrays.sizes().adopted(segments);
  if (fixed.each() && fixed.each()->can_change()) {
    arrays.memory().refuse_while_recording(name_);
    fixed = arrays.sizes().of(fixed.each()->count(),
                              [each = on_host(fixed)](Index i) { return each[i]; });
  }
  const double sum = fixed.each() ? fixed.each()->starts_with(nullptr)->most_total()
                                  : ops::volume(fixed.count().value_or(0), fixed.max());
  if (sum == static_cast<double>(total) && fixed.max() >= 0) return fixed;
  throw ArgumentError(fmt::format("{}: the {} have {:.0f} {} in all, but A has {}", name_, what,
                                  sum, units, total));
}

}  // namespace plinalg::detail
