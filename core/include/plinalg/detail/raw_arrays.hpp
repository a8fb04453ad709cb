// Memory that is made, filled and read by plain transfers, with no help from a backend's kernels.
// The conformance suite needs that, since those kernels are what it tests. The bindings need it
// for results that lie where their inputs do.
#pragma once

#include <plinalg/detail/drivers.hpp>

namespace plinalg::detail::raw {

/// Column-major and uninitialised.
PLINALG_API Array allocate(Context& context, Location location, DType type, Shape shape);
PLINALG_API Array allocate_batch(Context& context, Location location, DType type, const Sizes& rows,
                                 const Sizes& cols);
/// A batch of existing single matrices, alike in location and conjugation.
PLINALG_API Array gather(Context& context, DType type, std::span<const Operand> items);
/// Copies between two operands of the same shapes and type, wherever each is.
PLINALG_API void copy(Context& context, const Operand& from, const Operand& to);
/// The elements of each item, by columns.
PLINALG_API std::vector<Numbers> read_items(Context& context, const Operand& x);

}  // namespace plinalg::detail::raw
