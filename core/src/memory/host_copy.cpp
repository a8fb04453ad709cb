#include "memory/host_copy.hpp"

#include "memory/copy_item.hpp"
#include "shapes/table.hpp"

namespace plinalg::detail {

void copy_on_host(const Operand& from, const Operand& to) {
  if (from.table != nullptr && to.table != nullptr && !from.conjugated &&
      ((is_packed(from) && is_packed(to)) || (is_packed(from.t()) && is_packed(to.t())))) {
    std::copy_n(static_cast<const char*>(from.data), table_of(from).packed_bytes(),
                static_cast<char*>(to.data));
    return;
  }
  // A batch without elements may have no address to add its offsets to.
  if (to.data == nullptr || from.data == nullptr) return;
  with_storable(to.type, [&]<class T>(Type<T>) {
    const BatchTable<T> sources = from.as_table<T>(count_of(to));
    const BatchTable<T> destinations = to.as_table<T>(count_of(to));
    for (Index i = 0; i < destinations.size(); ++i) {
      const Item<T> destination = destinations[i];
      if (destination.rows == 0 || destination.cols == 0) continue;
      copy_item(sources[i], destination, from.conjugated);
    }
  });
}

void copy_on_host(const Operand& from, std::span<const Operand> items) {
  with_storable(from.type, [&]<class T>(Type<T>) {
    const BatchTable<T> sources = from.as_table<T>(std::ssize(items));
    for (Index i = 0; i < sources.size(); ++i) {
      if (!items[i].empty()) copy_item(sources[i], items[i].as<T>(), from.conjugated);
    }
  });
}

void copy_on_host(std::span<const Operand> items, const Operand& to) {
  with_storable(to.type, [&]<class T>(Type<T>) {
    const BatchTable<T> destinations = to.as_table<T>(std::ssize(items));
    // Each item has an allocation of its own, which the CPU cannot foresee.
    constexpr Index ahead = 8;
    for (Index i = 0; i < destinations.size(); ++i) {
      if (i + ahead < destinations.size()) __builtin_prefetch(items[i + ahead].data);
      if (!items[i].empty()) copy_item(items[i].as<T>(), destinations[i], items[i].conjugated);
    }
  });
}

}  // namespace plinalg::detail
