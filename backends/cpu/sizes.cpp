// The operations on columns of sizes.
#include "operations.hpp"

namespace plinalg::cpu {
namespace {

Index entry_of(const Operand& column, Index i) {
  if (column.is_number()) return static_cast<Index>(column.number[0]);
  return column.type == DType::i32 ? column.as<std::int32_t>()(i, 0) : column.as<Index>()(i, 0);
}

}  // namespace

template <>
void run(const ops::BoundSizes& op) {
  auto& bad = *static_cast<ops::BadSize*>(op.bad.data);
  for (Index i = 0; i < op.given.rows; ++i) {
    const Index size = entry_of(op.given, i);
    const bool in_range = size >= 0 && size <= op.most;
    if (!in_range && bad.item == 0) bad = {i + 1, size, op.most};
    op.sizes.as<std::int32_t>()(i, 0) = in_range ? static_cast<std::int32_t>(size) : 0;
  }
}

template <>
void run(const ops::LeastSizes& op) {
  for (Index i = 0; i < op.first.rows; ++i) {
    op.result.as<std::int32_t>()(i, 0) =
        static_cast<std::int32_t>(std::min(entry_of(op.first, i), entry_of(op.second, i)));
  }
}

template <>
void run(const ops::SumSizes& op) {
  for (Index i = 0, sum = 0; i < op.first.rows; ++i) {
    op.result.as<Index>()(i, 0) = sum;
    sum += entry_of(op.first, i) * entry_of(op.second, i);
  }
}

}  // namespace plinalg::cpu
