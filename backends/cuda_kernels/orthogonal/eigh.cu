// Symmetric eigenvalues and vectors. A team of lanes keeps a matrix in shared memory from its one
// read to its one write: it reduces it to tridiagonal form, a lane to a row, multiplies out the
// reflectors in place and runs implicit QR sweeps. That is a tenth of Jacobi's arithmetic, and the
// wait for each sweep's serial chain is filled by the other matrices on the multiprocessor.
#include "orthogonal.hpp"
#include "team_reflectors.cuh"
#include "team_sweeps.cuh"

namespace plinalg::kernels {
namespace orthogonal {
namespace {

/// Applies the reflector in the first column of `a` to both sides of the symmetric rest.
template <class T>
__device__ void reflect_symmetric(const Team& team, Local<T> a, T tau, T* w) {
  team.for_each(a.rows, [&](int i) { w[i] = tau * dot_with_first(a, i + 1); });
  team.sync();
  const T correction = -tau * team.sum(a.rows, [&](int i) { return w[i] * a(i, 0); });
  team.for_each(a.rows, [&](int i) {
    const T own_v = a(i, 0);
    const T own_w = fma(correction, own_v, w[i]);
    in_fours(
        a.rows, [&](int j) { return fma(-own_v, w[j], fma(-own_w, a(j, 0), a(j, i + 1))); },
        [&](int j, T entry) { a(j, i + 1) = entry; });
  });
  team.sync();
}

/// Leaves reflector k in column k of `a`, below the diagonal.
template <class T>
__device__ void tridiagonalize(const Team& team, Local<T> a, Band<T> band, T* taus, T* scratch) {
  for (int k = 0; in_any_team(k + 1 < a.rows); ++k) {
    const Local<T> rest = a.from(k + 1, k);
    const Reflector<T> reflector = make_reflector(team, rest);
    if (team.leads() && rest.rows > 0) {
      band.e[k] = reflector.beta;
      taus[k] = reflector.tau;
    }
    reflect_symmetric(team, rest, reflector.tau, scratch);
  }
  team.for_each(a.rows, [&](int i) { band.d[i] = a(i, i); });
  team.sync();
}

/// One QR sweep with Wilkinson's shift, which chases a bulge from the top of `block` to its end.
template <class T>
__device__ void sweep_tridiagonal(Band<T> band, Unreduced block, Rotation<T>* turns) {
  T* const d = band.d;
  T* const e = band.e;
  const auto [first, last] = block;
  T head = d[first] - d[last] + wilkinson_offset(d[last - 1] - d[last], e[last - 1]);
  T diagonal = d[first];
  T coupling = e[first];
  Rotation<T> turn{1, 1};
#pragma unroll 2
  for (int i = first; i < last; ++i) {
    const T next_diagonal = d[i + 1];
    const T next_coupling = e[i + 1];
    const T kept = turn.c * coupling;
    T length;
    turn = rotation_for(head, turn.s * coupling, length);
    const T mixed = fma(next_diagonal - diagonal, turn.s, turn.c * (2 * kept));
    head = fma(turn.c, mixed, -kept);
    if (i > first) e[i - 1] = length;
    d[i] = fma(turn.s, mixed, diagonal);
    turns[i] = turn;
    diagonal = fma(-turn.s, mixed, next_diagonal);
    coupling = next_coupling;
  }
  d[last] = diagonal;
  e[last - 1] = head;
}

/// `lower` is `matrices` or its transpose, whichever has the input in its lower triangle.
template <class T>
__global__ void eigh_kernel(Members members, Share share, BatchTable<T> lower,
                            BatchTable<T> matrices, BatchTable<T> values,
                            gpu::Scalars<std::int32_t> statuses, bool with_vectors) {
  const Team team(members, share.lanes);
  const int n = team.has_item ? static_cast<int>(lower[team.item].rows) : 0;
  const Footprint at(Problem::eigen, n, n);
  T* const memory = shared_memory<T>() + team.index * share.elements;
  const Band<T> band{memory + at.diagonal, memory + at.off_diagonal, n};
  // The input lies one column to the right of the vectors, so each reflector starts on their
  // diagonal.
  const Local<T> vectors{memory + at.left, n, n, 1, at.left_ld};
  const Local<T> a{vectors.data + at.left_ld, n, n, 1, at.left_ld};
  // The rotations' memory is free before and after the sweeps.
  T* const spare = memory + at.left_turns;

  const Scaling scaling = load_scaled(team, lower[team.item], a, true);
  tridiagonalize(team, a, band, spare, spare + n);
  if (with_vectors) multiply_out_bordered(team, vectors, spare);

  auto* const turns = reinterpret_cast<Rotation<T>*>(spare);
  const bool converged = diagonalize(
      team, band,
      [&](Unreduced block, T, int parity) {
        if (team.leads() && block.last > 0) sweep_tridiagonal(band, block, turns + parity * n);
      },
      [&](Unreduced block, int parity) {
        if (with_vectors) rotate_columns(team, vectors, turns + parity * n, block);
      });

  auto* const order = reinterpret_cast<int*>(spare);
  sort_indices(team, n, order, [&](int i) { return band.d[i]; });
  if (!team.has_item) return;
  const std::int32_t status = status_of(scaling, converged);
  if (team.leads()) statuses.store(team.item, status);
  store_result(team, values[team.item], status,
               [&](int i, int) { return scalbn(band.d[order[i]], scaling.exponent); });
  if (!with_vectors) return;
  store_result(team, matrices[team.item], status,
               [&](int row, int col) { return vectors(row, order[col]); });
}

}  // namespace
}  // namespace orthogonal

Terms terms(const ops::Syevd&, const backend::Call& call, const gpu::Properties& gpu) {
  using namespace orthogonal;
  return {.covers_type = !is_complex(call.type),
          .max_extent = largest_side(Problem::eigen, size_of(call.type), gpu.shared_bytes)};
}

void run(const ops::Syevd& op, const backend::Call& call, gpu::Device& device) {
  using namespace orthogonal;
  const backend::Operand lower = op.triangle == Triangle::lower ? op.a : op.a.t();
  with_real(call.type, [&]<class T>(Type<T>) {
    launch_buckets(
        call, device, [&](Index i) { return place_spectral(Problem::eigen, op.a.item(i).shape()); },
        [&](int size_class, const Members& members, const gpu::Queue& queue) {
          launch_teams<T>(eigh_kernel<T>, share_of(Problem::eigen, size_class), members, queue,
                          lower.as_table<T>(call.count), op.a.as_table<T>(call.count),
                          op.values.as_table<T>(call.count), gpu::Scalars<std::int32_t>(op.status),
                          op.vectors == Vectors::compute);
        });
  });
}

}  // namespace plinalg::kernels
