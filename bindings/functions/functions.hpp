// The value functions by name and without their types, as the C and Python bindings call them.
#pragma once

#include <plinalg/detail/drivers.hpp>
#include <string_view>

namespace plinalg::bindings {

using detail::Array;
using detail::Operand;

struct Result {
  enum class Form {
    matrix,
    /// Each item is one row or one column.
    vector,
    /// One column, with a row per item.
    numbers,
  };

  /// If it has no storage, it is a view of an input.
  Array array;
  Form form = Form::matrix;
};

/// The list in functions.cpp says what each function takes and gives.
struct Call {
  Context& context;
  /// Those that are not indices have one type.
  std::span<const Operand> inputs;
  std::span<const double> options;
  std::span<const Sizes> sizes;

  std::vector<Result> results;
  /// Empty for a function that cannot fail. A single matrix that fails throws instead.
  Status status;
  /// Whether a GPU reports a bad argument only at the next wait.
  bool has_indices = false;
};

/// An option that is left out.
inline constexpr double absent = -1;

/// Throws `ArgumentError` for an unknown name, or for arguments that are too few or differ in type.
void run(std::string_view name, Call& call);

}  // namespace plinalg::bindings
