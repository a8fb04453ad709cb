// Reduces a matrix to a band. A team keeps it in shared memory, a lane to each column that a
// reflector meets, and leaves the reflectors in the matrix's place.
#pragma once

#include "band.cuh"
#include "team_reflectors.cuh"

namespace plinalg::kernels::orthogonal {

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

/// Leaves reflector k in row k of `a`, after the diagonal.
template <class T>
__device__ void tridiagonalize(const Team& team, Local<T> a, Record<T> record, T* scratch) {
  const Band<T> band = record.band(a.rows);
  for (int k = 0; in_any_team(k + 1 < a.rows); ++k) {
    const Local<T> rest = a.t().from(k + 1, k);
    const Reflector<T> reflector = make_reflector(team, rest);
    if (team.leads() && rest.rows > 0) {
      band.e[k] = reflector.beta;
      record.taus(false, a.rows)[k] = reflector.tau;
    }
    reflect_symmetric(team, rest, reflector.tau, scratch);
  }
  team.for_each(a.rows, [&](int i) { band.d[i] = a(i, i); });
}

/// Leaves the left reflectors in the columns of `a` and the right ones in its rows.
template <class T>
__device__ void bidiagonalize(const Team& team, Local<T> a, Record<T> record) {
  const auto clear_first_column = [&](Local<T> rest, T* beta, T* tau) {
    const Reflector<T> reflector = make_reflector(team, rest);
    if (team.leads() && rest.rows > 0 && rest.cols > 0) {
      *beta = reflector.beta;
      *tau = reflector.tau;
    }
    reflect_columns(team, rest, reflector.tau);
  };
  const Band<T> band = record.band(a.cols);
  for (int k = 0; in_any_team(k < a.cols); ++k) {
    clear_first_column(a.from(k, k), band.d + k, record.taus(true, a.cols) + k);
    clear_first_column(a.from(k, k + 1).t(), band.e + k, record.taus(false, a.cols) + k);
  }
}

template <class T, bool symmetric>
__global__ void reduce_kernel(Members members, TeamLayout share, BatchTable<T> matrices,
                              Record<T> records) {
  const Team team(members, share.lanes, blockIdx.x);
  const Record<T> record = records.of(team.member);
  const Item<T> source = tall_form(team, matrices[team.item]);
  const auto m = static_cast<int>(source.rows);
  const auto n = static_cast<int>(source.cols);
  const Footprint at(n, m, n);
  T* const memory = team_memory<T>(team, share);
  const Local<T> by_columns{memory + at.matrix, m, n, 1, at.ld};
  const Local<T> a = symmetric ? by_columns.t() : by_columns;

  const Scaling<T> scaling = load_scaled(team, source, a, symmetric);
  if constexpr (symmetric) {
    tridiagonalize(team, a, record, memory);
  } else {
    bidiagonalize(team, a, record);
  }
  if (team.has_item && team.leads()) {
    record.iteration() = {
        .scale = scaling.power,
        .size = n,
        .status = scaling.finite ? backend::status::ok : backend::status::not_finite,
        .last = max(n - 1, 0),
        .sweeps_left = sweeps_per_value * n};
  }
  if (record.at.vector_sets == 0) return;
  for_each_entry(team, source, [&](T& entry, int row, int col) { entry = a(row, col); });
}

}  // namespace plinalg::kernels::orthogonal
