// An item of up to N rows for a group of lanes. Each of the first N keeps a row in registers, and
// the group has a square of shared memory through which rows are transposed and broadcast.
#pragma once

#include "../solvers/solve.cuh"
#include "drivers.hpp"

namespace plinalg::kernels::drivers {

template <class T, int N>
struct RowTile {
  using Pack = solvers::Pack<T>;

  static constexpr int lanes = solvers::lanes_for(N);
  static constexpr int per_block = solvers::group_kernel_threads / lanes;

  __device__ static int lane() { return solvers::lane_index() % lanes; }
  /// The other lanes must not index the tile. Their rows are zero.
  __device__ static bool has_row() { return lanes == N || lane() < N; }

  __device__ T& operator()(int row, int col) { return reinterpret_cast<T*>(packs[row])[col]; }
  /// Unrolled reads of neighbours merge into one access.
  __device__ T at(int row, int col) const {
    const Pack pack = packs[row][col / Pack::size];
    return pack.values[col % Pack::size];
  }

  __device__ __forceinline__ void put_row(int row, const T (&elements)[N]) {
#pragma unroll
    for (int col = 0; col < N; col += Pack::size) {
      Pack pack;
#pragma unroll
      for (int i = 0; i < Pack::size; ++i) pack.values[i] = elements[col + i];
      packs[row][col / Pack::size] = pack;
    }
  }

  /// Gives each lane its row of A, padded with the identity. Neighbouring lanes read neighbouring
  /// addresses, whichever way A lies. The tile then holds A if this returns true, and otherwise A's
  /// transpose. For the whole warp to call.
  __device__ __forceinline__ bool load(const Item<const T>& a, bool conjugated, T (&row)[N]) {
    solvers::View<const T> stored = solvers::view_of(a);
    const bool by_rows = stored.lies_by_rows();
    stored = (by_rows ? stored.t() : stored).from(lane(), 0);
    const int length = lane() < a.rows ? static_cast<int>(a.rows) : 0;
#pragma unroll
    for (int i = 0; i < N; ++i, stored = stored.from(0, 1)) {
      row[i] = i < length ? gpu::conjugate(*stored, conjugated) : T(i == lane() ? 1 : 0);
    }
#pragma unroll
    for (int i = 0; i < N; ++i) {
      if (has_row()) (*this)(i, lane()) = row[i];
    }
    __syncwarp();
    if (by_rows && has_row()) {
#pragma unroll
      for (int col = 0; col < N; ++col) row[col] = at(lane(), col);
    }
    return by_rows;
  }

  /// The spare pack starts each row in another bank.
  Pack packs[N][(N / Pack::size + 1) | 1];
};

/// Calls `launch(Type<T>, side)` with the N of the tile that holds the members as a constant.
/// Returns false if they are too large.
template <class Launch>
bool with_tile_for(DType type, int rows, const Members& members, Launch launch) {
  return gpu::with_device_element(type, [&]<class T>(Type<T> tag) {
    return solvers::launch_if_small<most_register_side(sizeof(T)), 8, 12, 16, 20, 24, 32>(
        {rows}, members, [&](auto side) { launch(tag, side); });
  });
}

}  // namespace plinalg::kernels::drivers
