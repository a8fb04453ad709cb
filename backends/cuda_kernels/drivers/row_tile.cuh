// An item of up to N rows for a group of N lanes. Each lane keeps a row in registers, and the group
// has a square of shared memory through which rows are transposed and broadcast.
#pragma once

#include "../solvers/solve.cuh"
#include "drivers.hpp"

namespace plinalg::kernels::drivers {

template <class T, int N>
struct RowTile {
  using Pack = solvers::Pack<T>;

  __device__ static int lane() { return solvers::lane_index() % N; }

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
    for (int i = 0; i < N; ++i) (*this)(i, lane()) = row[i];
    __syncwarp();
    if (by_rows) {
#pragma unroll
      for (int col = 0; col < N; ++col) row[col] = at(lane(), col);
    }
    return by_rows;
  }

  /// The spare pack starts each row in another bank.
  Pack packs[N][N / Pack::size + 1];
};

/// Calls `launch(Type<T>, rows)` with the lanes of the group that holds `rows` as a constant.
template <class Launch>
void with_group_of(DType type, int rows, Launch launch) {
  gpu::with_device_element(type, [&]<class T>(Type<T> tag) {
    if (rows <= 8) return launch(tag, std::integral_constant<int, 8>{});
    if (rows <= 16) return launch(tag, std::integral_constant<int, 16>{});
    launch(tag, std::integral_constant<int, most_register_side(gpu::is_cx<T>)>{});
  });
}

}  // namespace plinalg::kernels::drivers
