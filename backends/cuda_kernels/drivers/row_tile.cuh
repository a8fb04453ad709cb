// An item of up to N rows for a group of lanes. Each keeps one or two rows in registers, and the
// group has a square of shared memory through which rows are transposed and broadcast.
#pragma once

#include "../solvers/solve.cuh"
#include "drivers.hpp"

namespace plinalg::kernels::drivers {

/// Past a power of two, a second row for some lanes costs less than twice the lanes.
constexpr int tile_lanes(int side) {
  return std::min(static_cast<int>(std::bit_floor<unsigned>(side)), gpu::warp_size);
}

/// With two slots, the second has the last rows. That leaves the first only a corner of a triangle.
template <class T, int N, int Lanes = tile_lanes(N)>
struct RowTile {
  using Pack = solvers::Pack<T>;

  static constexpr int lanes = Lanes;
  /// The rows of a lane.
  static constexpr int slots = (N + Lanes - 1) / Lanes;
  static constexpr int row_packs = (N + Pack::size - 1) / Pack::size;

  __device__ static int lane() { return solvers::lane_index() % lanes; }
  static constexpr int first_of(int slot) { return slot == 0 ? 0 : N - lanes; }
  static constexpr int end_of(int slot) { return slot + 1 == slots ? N : N - lanes; }
  static constexpr int slot_of(int row) { return row < end_of(0) ? 0 : slots - 1; }
  /// A slot without a row must not index the tile. It holds zeros.
  __device__ static bool has_row(int slot) {
    return end_of(slot) - first_of(slot) == lanes || lane() < end_of(slot);
  }
  /// N or more if there is none.
  __device__ static int row_of(int slot) {
    return slots == 1 || has_row(slot) ? first_of(slot) + lane() : N;
  }
  /// The value of the lane that has this row in that slot.
  template <class Value>
  __device__ static Value from_row(Value value, int slot, int row) {
    return shuffle(value, row - first_of(slot), lanes);
  }

  template <class Visit>
  __device__ __forceinline__ static void each_slot(Visit visit) {
#pragma unroll
    for (int slot = 0; slot < slots; ++slot) visit(slot);
  }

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
      for (int i = 0; i < Pack::size; ++i) pack.values[i] = elements[min(col + i, N - 1)];
      packs[row][col / Pack::size] = pack;
    }
  }

  /// Gives each lane its rows of A, padded with the identity. Neighbouring lanes read neighbouring
  /// addresses, whichever way A lies. The tile then holds A if this returns true, and otherwise A's
  /// transpose. For the whole warp to call.
  __device__ __forceinline__ bool load(const Item<const T>& a, bool conjugated,
                                       T (&rows)[slots][N]) {
    const solvers::View<const T> whole = solvers::view_of(a);
    const bool by_rows = whole.lies_by_rows();
    each_slot([&](int slot) {
      const int row = row_of(slot);
      solvers::View<const T> stored = (by_rows ? whole.t() : whole).from(row, 0);
      const int length = row < a.rows ? static_cast<int>(a.rows) : 0;
#pragma unroll
      for (int i = 0; i < N; ++i, stored = stored.from(0, 1)) {
        rows[slot][i] = i < length ? gpu::conjugate(*stored, conjugated) : T(i == row ? 1 : 0);
      }
#pragma unroll
      for (int i = 0; i < N; ++i) {
        if (has_row(slot)) (*this)(i, row) = rows[slot][i];
      }
    });
    __syncwarp();
    each_slot([&](int slot) {
      if (!by_rows || !has_row(slot)) return;
#pragma unroll
      for (int col = 0; col < N; ++col) rows[slot][col] = at(row_of(slot), col);
    });
    return by_rows;
  }

  /// The spare pack starts each row in another bank.
  Pack packs[N][(row_packs + 1) | 1];
};

/// The threads of a block of such tiles, whose shared memory is static and so limited.
template <class Tile>
inline constexpr int tile_threads = [] {
  int threads = solvers::group_kernel_threads;
  while (sizeof(Tile) * threads / Tile::lanes > 40000) threads /= 2;
  return threads;
}();

/// Calls `launch(Type<T>, side)` with the N of the tile that holds the members as a constant.
/// Returns false if they are larger than `Most(type)`.
template <auto Most, class Launch>
bool with_tile_for(DType type, int rows, const Members& members, Launch launch) {
  return gpu::with_device_element(type, [&]<class T>(Type<T> tag) {
    constexpr int most = Most(gpu::device_dtype<T>);
    return solvers::launch_if_small<most, 8, 10, 12, 16, 18, 20, 24, 32, 40, 48>(
        {rows}, members, [&](auto side) { launch(tag, side); });
  });
}

}  // namespace plinalg::kernels::drivers
