// Diagonalizes bands and logs the rotations. The leader of a small team makes each sweep in shared
// memory, so a warp advances several chains for the price of one. The team then copies the
// rotations to the log together, since scattered writes would take longer than the chain.
#pragma once

#include "sweeps.cuh"
#include "team.cuh"

namespace plinalg::kernels::orthogonal {

template <class T, bool symmetric>
__global__ void __launch_bounds__(gpu::warp_size)
    chase_kernel(Members members, TeamLayout share, Record<T> records) {
  const Team team(members, share.lanes, blockIdx.x);
  const Record<T> record = records.of(team.member);
  Iteration<T> iteration = team.has_item ? record.iteration() : Iteration<T>{};
  const int n = iteration.size;
  T* const memory = team_memory<T>(team, share);
  auto* const notes = reinterpret_cast<Rotation<T>*>(memory);
  const Band<T> band(memory + Footprint(n, 0, 0).band, n);
  T* const stored = record.band(n).d;
  team.for_each(2 * n,
                [&](int i) { products::start_copy(true, band.d + i, stored + i, i + 1 < 2 * n); });
  products::await_copies();
  __syncwarp();
  const T norm = team.reduce(
      n, [&](int i) { return fabs(band.d[i]) + fabs(band.e[i]); },
      [](T x, T y) { return fmax(x, y); });
  iteration.negligible = std::numeric_limits<T>::epsilon() * norm;

  const bool logs = record.at.vector_sets > 0;
  int used = 0;
  for (bool active = n > 1; in_any_team(active);) {
    __syncwarp();
    if (active && team.leads()) {
      // A log is read n entries at a time, also at its end.
      if (used + 2 * n < record.at.log_capacity) {
        advance(iteration, band, symmetric, notes);
      } else {
        sweep_in(notes) = sweep_in(notes + n) = {};
      }
    }
    __syncwarp();
    const Sweep sweep = active ? sweep_in(notes) : Sweep{};
    const int entries = active && logs ? sweep.entries() : 0;
    Rotation<T>* const log = record.log(false) + used + team.lane;
    const Rotation<T>* const noted = notes + team.lane;
    in_fours(
        gpu::ceil_div(entries - team.lane, team.size),
        [&](int i) {
          return Sides<Rotation<T>>{noted[i * team.size],
                                    noted[i * team.size + (symmetric ? 0 : n)]};
        },
        [&](int i, const Sides<Rotation<T>>& turns) {
          log[i * team.size] = turns.right;
          if (!symmetric) log[i * team.size + record.at.log_capacity] = turns.left;
        });
    used += entries;
    active = sweep.last > 0;
  }
  if (team.has_item && team.leads()) record.iteration() = iteration;
  team.for_each(2 * n, [&](int i) { stored[i] = band.d[i]; });
}

}  // namespace plinalg::kernels::orthogonal
