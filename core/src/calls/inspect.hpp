// Validates and normalises a request, once, for all backends.
#pragma once

#include <optional>
#include <plinalg/detail/submit.hpp>

namespace plinalg::detail {

/// A request's size, which routing goes by.
struct Workload {
  Index count = 1;
  DType type = DType::f64;
  /// No item has a smaller extent, or a larger one.
  Index least_extent = 0;
  Index extent = 0;
  double flops = 0;
  double bytes = 0;
  double largest_flops = 0;
  double largest_bytes = 0;
};

inline bool in_memory(const Operand& operand) {
  return operand.kind == backend::OperandKind::memory;
}

const char* operand_name(const Request& request, std::size_t index);
/// The operand that gives a call its type and extent: the first that is no scalar.
std::size_t first_matrix(const Request& request);

/// The number of items, or nothing if no operand is a batch. Throws if the batches disagree.
std::optional<Index> batch_length(const Request& request);

/// The request as a backend sees it: a vector of scalars becomes a batch of 1x1 items.
Request with_scalars_per_item(Request request, Index count);
backend::Call as_call(const Request& request, const Workload& workload);

/// The request as an `Op`, if that is what it is.
template <class Op>
std::optional<Op> operation_of(const Request& request) {
  if (request.operation != Op::id) return std::nullopt;
  return ops::decode<Op>(as_call(request, {}));
}

/// Throws `ArgumentError` for the first item whose shapes do not fit.
Workload validate(const Request& request, std::optional<Index> length);
/// For a request that has its inputs alone.
Workload measure(const Request& request, std::optional<Index> length);

/// Restates the request so that a row-major output becomes column-major, where that is free.
void normalise(Request& request);

/// "gemm: A is 4x3 but B is 2x2; A's columns must equal B's rows".
[[noreturn]] void throw_mismatch(const char* operation, std::optional<Index> item,
                                 const ops::Mismatch& mismatch, const char* first_name,
                                 const char* second_name);

}  // namespace plinalg::detail
