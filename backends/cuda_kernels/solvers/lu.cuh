// What the two LU kernels share. Neither moves a row to swap it: each thread keeps its row and
// tracks the position that the swaps have given it.
#pragma once

#include "solve.cuh"

namespace plinalg::kernels::solvers {

/// Factors A and solves for B, which may have no columns.
template <class T>
struct LuJob {
  LuJob(const Solve& solve, bool solves)
      : a(trailing(solve.a.as_table<T>(0), solve.first, solve.first)),
        b((solves ? solve.b : Operand{}).as_table<T>(0)),
        pivots(trailing(solve.pivots.as_table<std::int32_t>(0), solve.first, 0)),
        status(solve.status) {}

  BatchTable<T> a, b;
  BatchTable<std::int32_t> pivots;
  gpu::Scalars<std::int32_t> status;
};

/// The bits of |re| + |im|, which sort as the values do, with NaN on top. The 31 high ones nearly
/// always decide, so the search looks at the rest only after a tie.
struct PivotKey {
  unsigned high = 0;
  unsigned low = 0;
};

template <class T>
__device__ PivotKey pivot_key(T value) {
  constexpr unsigned magnitude_bits = 0x7fffffff;
  const RealOf<T> size = gpu::is_cx<T> ? gpu::abs1(value) : gpu::real_part(value);
  if constexpr (sizeof(size) == sizeof(float)) {
    return {__float_as_uint(size) & magnitude_bits, 0};
  } else {
    return {__double2hiint(size) & magnitude_bits, static_cast<unsigned>(__double2loint(size))};
  }
}

/// Whether this thread wins among those `tied` on the high bits. `max_of(round, value)` is the
/// maximum over all the threads that search.
template <class Max>
__device__ bool wins_tie(bool tied, unsigned low, int position, Max max_of) {
  const unsigned best_low = max_of(0, tied ? low : 0);
  const unsigned earliness = tied && low == best_low ? most_rows - position : 0;
  return max_of(1, earliness) == earliness && earliness != 0;
}

/// Below a zero pivot there are only zeros, which are left as they are.
template <class T>
__device__ Divisor<T> pivot_divisor(T pivot) {
  return Divisor<T>(pivot == T(0) ? T(1) : pivot);
}

/// Returns false, and launches nothing, if the class is too large for a group of lanes.
bool launch_small_lu(const Solve& solve, SizeClass size, const Members& members,
                     cudaStream_t stream);

}  // namespace plinalg::kernels::solvers
