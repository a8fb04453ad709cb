// Lets a backend copy host matrices of any layout straight to and from its own buffers.
#pragma once

#include <plinalg/backend/abi.hpp>
#include <span>
#include <vector>

namespace plinalg::detail {

/// The packed form has the items back to back, each by columns, and conjugated if its view is.
class HostPacker : public backend::Packer {
 public:
  /// Of a matrix or a batch, whose table must outlive it.
  explicit HostPacker(const backend::Operand& operand);
  /// Of single matrices, or with `by_rows` of their transposes. The list must outlive it.
  HostPacker(DType type, std::span<const backend::Operand> items, bool by_rows = false);

  [[nodiscard]] Index bytes() const { return bytes_; }

 private:
  /// The functions for an element type and a kind of list.
  template <class T, class Items>
  void bind(Index count, bool is_even);
  template <class T, class Items, bool packing>
  void copy(Index offset, Index bytes, T* packed) const;
  template <class T, class Items>
  Index find(Index offset, const void** address) const;
  /// The item that holds an element of the packed form, and the element's place in that item.
  [[nodiscard]] std::pair<Index, Index> place_of(Index element) const;

  template <class T>
  class InTable;
  template <class T>
  class InList;

  backend::Operand operand_;
  ItemLayouts layouts_;
  std::span<const backend::Operand> list_;
  bool by_rows_ = false;

  /// The elements up to the end of each item. Empty if all have `item_elements_`.
  std::vector<Index> ends_;
  Index item_elements_ = 0;
  Index bytes_ = 0;
};

}  // namespace plinalg::detail
