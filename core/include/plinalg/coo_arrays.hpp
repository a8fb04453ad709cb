#pragma once

#include <plinalg/types.hpp>
#include <vector>

namespace plinalg {

/// A sparse matrix in ordinary memory, as a list of entries in any order. Indices count from 0, and
/// repeats stand for their sum.
template <Element T>
struct CooArrays {
  Shape shape;
  std::vector<std::int32_t> rows;
  std::vector<std::int32_t> columns;
  std::vector<T> values;

  friend bool operator==(const CooArrays&, const CooArrays&) = default;
};

}  // namespace plinalg
