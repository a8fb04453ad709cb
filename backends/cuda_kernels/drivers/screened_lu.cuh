// What the kernels that screen a kept LU share.
#pragma once

#include "systems.cuh"

namespace plinalg::kernels::drivers {

/// Two solves stretch a probe twice, which parts large singular matrices from the others even in
/// single precision.
template <class T>
inline constexpr bool is_solved_twice = sizeof(RealOf<T>) == sizeof(float);

/// For the sum of two probes' 1-norms, or if they were solved for twice their largest entry.
template <class T>
__device__ double most_stretch_of_pair(Index side) {
  const double singular_stretch = 1 / (2 * static_cast<double>(side) * epsilon<T>);
  return 1e-4 * singular_stretch * (is_solved_twice<T> ? singular_stretch : 1);
}

/// The `size_bits` of the largest part in a row of U.
template <class T>
__device__ unsigned largest_in_upper_row(const Item<T>& lu, int row) {
  unsigned bits = 0;
  // From the right, so that neighbours read neighbouring elements.
#pragma unroll 8
  for (auto col = static_cast<int>(lu.rows) - 1; col >= row; --col)
    bits = max(bits, size_bits(lu(row, col)));
  return bits;
}

template <class T>
struct ScreenedLuJob {
  explicit ScreenedLuJob(const ops::ScreenedGetrf& op)
      : a(op.a.as_table<const T>(0)),
        factors(op.factor.as_table<T>(0)),
        pivots(op.pivots.as_table<std::int32_t>(0)),
        screen(op.screen),
        codes(op.status),
        norms(op.norm) {}

  __device__ void report(Index item, std::int32_t code, bool is_plain) const {
    codes.store(item, code);
    screen.store(item, is_plain && code == status::ok ? status::ok : status::undecided);
  }

  BatchTable<const T> a;
  BatchTable<T> factors;
  BatchTable<std::int32_t> pivots;
  Scalars<std::int32_t> screen, codes;
  Scalars<RealOf<T>> norms;
};

/// Beyond this side, a thread per item is slower than a lane per row.
inline constexpr int most_thread_lu_side = 3;
void launch_tiny_screened_lu(const ops::ScreenedGetrf& op, const Members& members,
                             cudaStream_t stream);
/// With a block per item. `count` is the length of the whole batch.
void launch_blocked_screened_lu(const ops::ScreenedGetrf& op, solvers::SizeClass size,
                                const Members& members, Index count, const gpu::Queue& queue);

}  // namespace plinalg::kernels::drivers
