// Forms an item's vectors and writes its results. A team multiplies out one set of reflectors and
// applies the logged sweeps to it, a lane to a row, while the next sweep is on its way. Should the
// log have filled up, the team's leader makes the remaining sweeps.
#pragma once

#include "sweeps.cuh"
#include "vector_rows.cuh"

namespace plinalg::kernels::orthogonal {

/// Puts the first `count` columns of `source`, from row `border` below its diagonal on, on the
/// diagonal of `z`, and zeros around them. It ends with a barrier.
template <class T>
__device__ void load_reflectors(const Team& team, Local<T> z, Item<T> source, int count,
                                int border) {
  team.for_each(z.col_stride * z.cols, [&](int i) { z.data[i] = 0; });
  team.sync();
  source.cols = count;
  for_each_entry(team, source, [&](const T& entry, int row, int col) {
    products::start_copy(row >= col + border, &z(row, col + border), &entry, true);
  });
  products::await_copies();
  team.sync();
}

/// Hands out an item's sweeps, first from its log and then from the iteration that the log cut
/// short.
template <class T>
class SweepSource {
 public:
  /// `buffers` has room for two sweeps.
  __device__ SweepSource(const Team& team, Iteration<T> iteration, Band<T> band,
                         const Rotation<T>* log, Rotation<T>* buffers)
      : iteration_(iteration), band_(band), log_(log), buffers_(buffers), logged_(band.size > 1) {
    fetch(team);
  }

  /// The notes of the next sweep, or null for a team that has had them all.
  __device__ Rotation<T>* next(const Team& team, bool symmetric, bool left) {
    products::await_copies();
    team.sync();
    Rotation<T>* notes = buffers_ + coming_;
    logged_ = logged_ && sweep_in(notes).last > 0;
    if (logged_) log_ += sweep_in(notes).entries();
    coming_ = band_.size - coming_;
    fetch(team);

    const bool iterates = !logged_ && iteration_.last > 0;
    if (in_any_team(iterates)) [[unlikely]] {
      team.sync();
      if (iterates && team.leads()) advance(iteration_, band_, symmetric, buffers_);
      team.sync();
      if (iterates) {
        notes = buffers_ + (left ? band_.size : 0);
        iteration_.last = sweep_in(notes).last;
        iteration_.status = sweep_in(notes).status;
      }
    }
    return logged_ || iteration_.last > 0 ? notes : nullptr;
  }

  [[nodiscard]] __device__ std::int32_t status() const { return iteration_.status; }

 private:
  __device__ void fetch(const Team& team) const {
    team.for_each(logged_ ? band_.size : 0, [&](int i) {
      products::start_copy(true, buffers_ + coming_ + i, log_ + i, true);
    });
  }

  Iteration<T> iteration_;
  Band<T> band_;
  const Rotation<T>* log_;
  Rotation<T>* buffers_;
  int coming_ = 0;
  bool logged_;
};

constexpr int block_threads(int length) {
  return length > 0 && length <= gpu::warp_size ? gpu::warp_size : most_lanes;
}

/// As many as leave a thread its row without spills, which the little L1 cache that is left misses.
constexpr int resident_blocks(int length) {
  return length == 16 ? 20 : length == 32 ? 16 : length == 48 ? 6 : 4;
}

/// `length` is that of a row in registers, or 0.
template <class T, int length>
__global__ void __launch_bounds__(block_threads(length),
                                  fitting_blocks(resident_blocks(length), block_threads(length)))
    vectors_kernel(Members members, TeamLayout share, SpectralOperands<T> operands,
                   Record<T> records) {
  const bool two_sets = records.at.vector_sets == 2;
  const bool left = two_sets && blockIdx.x % 2 == 1;
  const Team team(members, share.lanes, two_sets ? blockIdx.x / 2 : blockIdx.x);
  const Record<T> record = records.of(team.member);
  const Iteration<T> iteration = team.has_item ? record.iteration() : Iteration<T>{};
  const int n = iteration.size;
  const Item<T> a = operands.a[team.item];
  const BatchTable<T>& targets = left == (a.rows < a.cols) ? operands.v : operands.u;
  const bool has_vectors = team.has_item && records.at.vector_sets > 0;
  const int rows = has_vectors ? static_cast<int>(targets[team.item].rows) : 0;
  const int cols = has_vectors ? static_cast<int>(targets[team.item].cols) : 0;

  const Footprint at(n, length > 0 ? share.side : rows, cols);
  T* const memory = team_memory<T>(team, share);
  const Band<T> band(memory + at.band, n);
  const Local<T> z{memory + at.matrix, rows, cols, 1, at.ld};
  team.for_each(2 * n,
                [&](int i) { products::start_copy(true, band.d + i, record.band(n).d + i, true); });

  std::int32_t status = iteration.status;
  if (records.at.vector_sets > 0) {
    // The right reflectors lie in rows, and leave the first row and column of their product alone.
    const int border = left ? 0 : 1;
    const int count = max(n - border, 0);
    Item<T> reflectors = tall_form(team, a);
    reflectors.rows = rows;
    team.for_each(count, [&](int i) {
      products::start_copy(true, memory + i, record.taus(left, n) + i, true);
    });
    load_reflectors(team, z, left ? reflectors : transposed(reflectors), count, border);

    std::conditional_t<(length > 0), RegisterRows<T, std::max(length, 1)>, SharedRows<T>> vectors;
    vectors.z = z;
    vectors.form(team, memory, count, border);
    SweepSource<T> sweeps(team, iteration, band, record.log(left),
                          reinterpret_cast<Rotation<T>*>(memory));
    while (true) {
      Rotation<T>* const notes = sweeps.next(team, operands.symmetric, left);
      if (!in_any_team(notes != nullptr)) break;
      if (notes != nullptr) vectors.rotate(team, sweep_in(notes), notes + 1);
    }
    vectors.finish(team);
    status = sweeps.status();
  }
  products::await_copies();
  team.sync();

  // Singular values descend, and give their signs to the right vectors.
  const bool symmetric = operands.symmetric;
  auto* const order = reinterpret_cast<int*>(memory);
  sort_indices(team, n, order, [&](int i) { return symmetric ? band.d[i] : -fabs(band.d[i]); });
  if (!team.has_item) return;
  const T one = status == backend::status::ok ? 1 : gpu::not_a_number<T>();
  if (has_vectors) {
    for_each_entry(team, targets[team.item], [&](T& entry, int row, int col) {
      const int from = col < n ? order[col] : col;
      entry = z(row, from) * (!symmetric && !left && band.d[from] < 0 ? -one : one);
    });
  }
  if (left) return;
  if (team.leads()) operands.statuses.store(team.item, status);
  const Item<T> values = operands.values[team.item];
  team.for_each(n, [&](int i) {
    const T value = band.d[order[i]];
    values(i, 0) = (symmetric ? value : fabs(value)) * iteration.scale * one;
  });
}

}  // namespace plinalg::kernels::orthogonal
