// The reference's rules for arguments. A call that breaks one goes to the program's own library,
// which sets `info` and calls `xerbla` as it always has.
#pragma once

#include <plinalg/types.hpp>

#include "call.hpp"

namespace plinalg::dropin {

inline DType type_of(const Call& call) { return static_cast<DType>(call.precision); }

/// The same call with capital letters and, if it was by rows, restated on the transposes. For
/// her2k that leaves alpha to be conjugated.
Call by_columns(Call call);

// These take the result of `by_columns`.
bool is_query(const Call& call);
bool is_valid(const Call& call);

/// The shapes in which the call's matrices are stored; 0x0 for one that is not referenced.
struct Shapes {
  Shape a, b, c;
};
Shapes shapes_of(const Call& call);

}  // namespace plinalg::dropin
