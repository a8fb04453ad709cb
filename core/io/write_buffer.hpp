// What the writers share.
#pragma once

#include "io/formats.hpp"

namespace plinalg::io {

/// Gathers small pieces for a sink.
class WriteBuffer {
 public:
  explicit WriteBuffer(const ByteSink& sink) : sink_(sink) {}

  void add(std::string_view bytes) {
    constexpr std::size_t full = 1 << 18;
    bytes_ += bytes;
    if (bytes_.size() >= full) flush();
  }

  void flush() {
    sink_(bytes_);
    bytes_.clear();
  }

 private:
  const ByteSink& sink_;
  std::string bytes_;
};

/// Calls `use(value, row, col)` with each element in its own type, row by row.
template <class Use>
void for_each_element(const detail::Operand& matrix, Use use) {
  const auto walk = [&]<class T>(Type<T>) {
    const Item<const T> items = matrix.as<const T>();
    for (Index i = 0; i < items.rows; ++i) {
      for (Index j = 0; j < items.cols; ++j) {
        T value = items(i, j);
        if constexpr (ComplexElement<T>) {
          if (matrix.conjugated) value = std::conj(value);
        }
        use(value, i, j);
      }
    }
  };
  if (matrix.empty()) return;
  if (matrix.type == DType::i32) return walk(Type<std::int32_t>{});
  if (matrix.type == DType::i64) return walk(Type<std::int64_t>{});
  with_element(matrix.type, walk);
}

}  // namespace plinalg::io
