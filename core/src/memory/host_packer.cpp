#include "memory/host_packer.hpp"

#include <algorithm>

#include "memory/copy_item.hpp"
#include "shapes/table.hpp"

namespace plinalg::detail {
namespace {

/// Up to this, choosing how to copy an item takes longer than copying it.
constexpr Index most_tiny_elements = 36;

/// In one loop, since loops this short are slow to start.
template <bool packing, class T>
void copy_tiny(const Item<T>& item, T* packed) {
  for (Index row = 0, col = 0; col < item.cols; ++packed) {
    (packing ? *packed : item(row, col)) = packing ? item(row, col) : *packed;
    if (++row == item.rows) {
      row = 0;
      ++col;
    }
  }
}

/// Copies `count` elements of an item, from its `first` by columns, to `packed` or from there.
template <bool packing, class T>
void copy_part(const Item<T>& item, bool conjugate, Index first, Index count, T* packed) {
  const auto copy_block = [&](const Item<T>& block) {
    const Item<T> dense{packed, block.rows, block.cols, 1, block.rows};
    packing ? copy_item(block, dense, conjugate) : copy_item(dense, block, conjugate);
    packed += block.rows * block.cols;
    count -= block.rows * block.cols;
  };
  if (count == item.rows * item.cols) return copy_block(item);
  Index col = first / item.rows;
  if (const Index row = first % item.rows; row > 0) {
    copy_block(block_of(item, row, col++, std::min(count, item.rows - row), 1));
  }
  const Index whole_cols = count / item.rows;
  if (whole_cols > 0) copy_block(block_of(item, 0, col, item.rows, whole_cols));
  if (count > 0) copy_block(block_of(item, 0, col + whole_cols, count, 1));
}

}  // namespace

template <class T>
class HostPacker::InTable {
 public:
  explicit InTable(const HostPacker& packer)
      : table_{static_cast<T*>(packer.operand_.data), packer.layouts_, count_of(packer.operand_),
               packer.operand_.transposed, packer.operand_.conjugated} {}

  [[nodiscard]] Index elements(Index i) const {
    return table_.layouts.rows[i] * table_.layouts.cols[i];
  }
  [[nodiscard]] Item<T> item(Index i) const { return table_[i]; }
  [[nodiscard]] bool is_conjugated(Index /*i*/) const { return table_.conjugated; }

 private:
  BatchTable<T> table_;
};

template <class T>
class HostPacker::InList {
 public:
  explicit InList(const HostPacker& packer) : list_(packer.list_), by_rows_(packer.by_rows_) {}

  [[nodiscard]] Index elements(Index i) const { return list_[i].elements(); }
  [[nodiscard]] Item<T> item(Index i) const {
    const Item<T> stored = list_[i].template as<T>();
    return by_rows_ ? transposed(stored) : stored;
  }
  [[nodiscard]] bool is_conjugated(Index i) const { return list_[i].conjugated; }

 private:
  std::span<const Operand> list_;
  bool by_rows_;
};

std::pair<Index, Index> HostPacker::place_of(Index element) const {
  if (ends_.empty()) return {element / item_elements_, element % item_elements_};
  const Index i = std::ranges::upper_bound(ends_, element) - ends_.begin();
  return {i, i > 0 ? element - ends_[i - 1] : element};
}

template <class T, class Items>
Index HostPacker::find(Index offset, const void** address) const {
  const Items items(*this);
  const auto [i, first] = place_of(offset / Index{sizeof(T)});
  const Item<T> item = items.item(i);
  if (items.is_conjugated(i) || (item.rows > 1 && item.row_stride != 1)) return 0;
  const Index row = first % item.rows;
  *address = &item(row, first / item.rows);
  const Index count = item.col_stride == item.rows ? items.elements(i) - first : item.rows - row;
  return count * Index{sizeof(T)};
}

template <class T, class Items, bool packing>
void HostPacker::copy(Index offset, Index bytes, T* packed) const {
  const Items items(*this);
  Index left = bytes / Index{sizeof(T)};
  if (left == 0) return;
  for (auto [i, first] = place_of(offset / Index{sizeof(T)}); left > 0; ++i, first = 0) {
    const Index count = std::min(left, items.elements(i) - first);
    if (count == 0) continue;
    if (count <= most_tiny_elements && count == items.elements(i) && !items.is_conjugated(i)) {
      copy_tiny<packing>(items.item(i), packed);
    } else {
      copy_part<packing>(items.item(i), items.is_conjugated(i), first, count, packed);
    }
    packed += count;
    left -= count;
  }
}

template <class T, class Items>
void HostPacker::bind(Index count, bool is_even) {
  const Items items(*this);
  Index total = 0;
  if (is_even) {
    item_elements_ = count > 0 ? items.elements(0) : 0;
    total = count * item_elements_;
  } else {
    ends_.reserve(count);
    for (Index i = 0; i < count; ++i) ends_.push_back(total += items.elements(i));
  }
  bytes_ = total * Index{sizeof(T)};
  pack = [](const Packer* self, Index offset, Index bytes, void* to) noexcept {
    static_cast<const HostPacker*>(self)->copy<T, Items, true>(offset, bytes, static_cast<T*>(to));
  };
  unpack = [](const Packer* self, Index offset, Index bytes, const void* from) noexcept {
    static_cast<const HostPacker*>(self)->copy<T, Items, false>(
        offset, bytes, static_cast<T*>(const_cast<void*>(from)));
  };
  find_packed = [](const Packer* self, Index offset, const void** address) noexcept {
    return static_cast<const HostPacker*>(self)->find<T, Items>(offset, address);
  };
}

HostPacker::HostPacker(const Operand& operand)
    : operand_(operand), layouts_(operand.as_table<char>(count_of(operand)).layouts) {
  with_storable(operand.type, [&]<class T>(Type<T>) {
    bind<T, InTable<T>>(count_of(operand), operand.is_even());
  });
}

HostPacker::HostPacker(DType type, std::span<const Operand> items, bool by_rows)
    : list_(items), by_rows_(by_rows) {
  with_storable(type, [&]<class T>(Type<T>) { bind<T, InList<T>>(std::ssize(items), false); });
}

}  // namespace plinalg::detail
