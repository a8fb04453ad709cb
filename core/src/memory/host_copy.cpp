#include "memory/host_copy.hpp"

#include <cstring>

#include "shapes/table.hpp"

namespace plinalg::detail {
namespace {

// In tiles, so that a transposition reads and writes whole cache lines.
template <class T>
void copy_elements(const Operand& from, const Operand& to) {
  constexpr Index tile = 32;
  const Item<const T> source = from.as<const T>();
  const Item<T> destination = to.as<T>();
  for (Index left = 0; left < to.cols; left += tile) {
    for (Index top = 0; top < to.rows; top += tile) {
      for (Index j = left; j < std::min(left + tile, to.cols); ++j) {
        for (Index i = top; i < std::min(top + tile, to.rows); ++i) {
          destination(i, j) = source(i, j);
          if constexpr (ComplexElement<T>) {
            if (from.conjugated) destination(i, j) = std::conj(source(i, j));
          }
        }
      }
    }
  }
}

void copy_columns(const Operand& from, const Operand& to) {
  const auto bytes = static_cast<std::size_t>(to.rows * size_of(to.type));
  for (Index j = 0; j < to.cols; ++j) {
    std::memcpy(to.block(0, j, to.rows, 1).data, from.block(0, j, to.rows, 1).data, bytes);
  }
}

void copy_item(const Operand& from, const Operand& to) {
  if (to.empty()) return;
  if (to.rows > 1 && from.is_plain() && to.is_plain()) {
    copy_columns(from, to);
  } else if (from.t().is_plain() && to.t().is_plain()) {
    copy_columns(from.t(), to.t());
  } else if (to.type == DType::i32) {
    copy_elements<std::int32_t>(from, to);
  } else if (to.type == DType::i64) {
    copy_elements<std::int64_t>(from, to);
  } else {
    with_element(to.type, [&]<class T>(Type<T>) { copy_elements<T>(from, to); });
  }
}

}  // namespace

void copy_on_host(const Operand& from, const Operand& to) {
  if (from.table != nullptr && to.table != nullptr && !from.conjugated &&
      ((is_packed(from) && is_packed(to)) || (is_packed(from.t()) && is_packed(to.t())))) {
    std::copy_n(static_cast<const char*>(from.data), table_of(from).packed_bytes(),
                static_cast<char*>(to.data));
    return;
  }
  for (Index i = 0; i < count_of(to); ++i) copy_item(from.item(i), to.item(i));
}

}  // namespace plinalg::detail
