// The operations on columns of sizes.
#include "elements.hpp"

namespace plinalg::cpu {

template <>
void run(const ops::BoundSizes& op) {
  auto& bad = *static_cast<ops::BadSize*>(op.bad.data);
  for (Index i = 0; i < op.given.rows; ++i) {
    const Index size = integer_at(op.given, i);
    const bool in_range = size >= 0 && size <= op.most;
    if (!in_range && bad.item == 0) bad = {i + 1, size, op.most};
    op.sizes.as<std::int32_t>()(i, 0) = in_range ? static_cast<std::int32_t>(size) : 0;
  }
}

template <>
void run(const ops::LeastSizes& op) {
  for (Index i = 0; i < op.first.rows; ++i) {
    op.result.as<std::int32_t>()(i, 0) =
        static_cast<std::int32_t>(std::min(integer_at(op.first, i), integer_at(op.second, i)));
  }
}

template <>
void run(const ops::SumSizes& op) {
  for (Index i = 0, sum = 0; i < op.first.rows; ++i) {
    op.result.as<Index>()(i, 0) = sum;
    sum += integer_at(op.first, i) * integer_at(op.second, i);
  }
}

}  // namespace plinalg::cpu
