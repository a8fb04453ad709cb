// LU of larger items that the program keeps, with its quick tests. A block factors its item from A
// into the factor, with a thread per row, and then solves for two probes where the panel was.
#include "../solvers/lu_blocked.cuh"
#include "row_block.cuh"
#include "screened_lu.cuh"

namespace plinalg::kernels::drivers {
namespace {

/// A as it is. It is sound if its factors are finite, which they are not unless it is.
template <class T>
struct UnscaledRows {
  __device__ solvers::View<T> source(solvers::View<T> /*factors*/) const {
    const solvers::View<const T> a = solvers::view_of(matrices[members[blockIdx.x]]);
    return {a.address, a.row_stride, a.col_stride};
  }
  __device__ void load(T& element, int /*row*/) const {
    element = conjugate(element, matrices.conjugated);
  }
  __device__ void store(T element) { finite &= gpu::is_finite(element); }
  [[nodiscard]] __device__ bool is_sound() const { return finite; }

  const BatchTable<const T>& matrices;
  const Members& members;
  bool finite = true;
};

/// What `most_stretch_of_pair` limits. This thread's row of A has this scale, and has been swapped
/// to this position.
template <class T>
__device__ double stretch_of_pair(const Item<T>& factor, RealOf<T> scale, int position) {
  constexpr int probes = 2;
  const auto n = static_cast<int>(factor.rows);
  const bool has_row = own_row() < n;
  const solvers::Panel<T> x{solvers::dynamic_memory<T>(),
                            solvers::panel_pitch(solvers::narrow_columns)};
  for (int k = 0; has_row && k < probes; ++k) x(position, k) = probe<T>(own_row(), k) * scale;
  __syncthreads();
#pragma unroll 1
  for (int turn = 0; turn < (is_solved_twice<T> ? 2 : 1); ++turn) {
    solvers::for_each_sweep(
        solvers::view_of(factor), n, solvers::lu_sweeps(turn == 1, turn == 1), x,
        [&](solvers::View<T> lower, solvers::Sweep sweep, solvers::Panel<T> rows) {
          solvers::sweep_narrow(lower, n, sweep, rows, probes);
        });
  }
  const double first = has_row ? gpu::abs1(x(position, 0)) : 0;
  const double second = has_row ? gpu::abs1(x(position, 1)) : 0;
  if (!is_solved_twice<T>) return block_sum(first + second);
  return block_max(isnan(first + second) ? HUGE_VAL : fmax(first, second) * scale);
}

template <class T>
__global__ void __launch_bounds__(solvers::most_rows)
    screened_lu_blocked(const __grid_constant__ ScreenedLuJob<T> job,
                        const __grid_constant__ Members members, int panel_rows, int panel_cols) {
  using Real = RealOf<T>;
  __shared__ solvers::SharedLu<T> shared;
  const Index item = members[blockIdx.x];
  const auto n = static_cast<int>(job.a[item].rows);
  const bool has_row = own_row() < n;
  const int exponent =
      Exponents<Real>::safe_of(has_row ? largest_in_row(job.a[item], own_row()) : 0);
  if (job.norms.memory.base != nullptr) {
    const double norm = block_max(has_row ? column_norm(job.a[item], own_row()) : 0);
    if (own_row() == 0) job.norms.store(item, static_cast<Real>(norm));
  }

  const solvers::BlockedLu<T> lu(job.factors[item], panel_rows, panel_cols,
                                 *solvers::keep_in_register(&shared));
  const std::int32_t code =
      lu.factor(UnscaledRows<T>{job.a, members}, solvers::view_of(job.pivots[item]));

  const Item<T> factor = job.factors[item];
  const double stretch =
      stretch_of_pair(factor, Exponents<Real>::power(exponent), lu.position_of(own_row()));
  const int least = -block_max(has_row ? -exponent : 1 - Exponents<Real>::most);
  const Real most_size = static_cast<Real>(ops::most_growth(n)) * Exponents<Real>::power(least);
  const bool is_plain = __syncthreads_and(!has_row || (is_moderate_row<T>(exponent) &&
                                                       largest_in_upper_row(factor, own_row()) <
                                                           size_bits(most_size) &&
                                                       stretch <= most_stretch_of_pair<T>(n))) != 0;
  if (own_row() == 0) job.report(item, code, is_plain);
}

}  // namespace

void launch_blocked_screened_lu(const ops::ScreenedGetrf& op, solvers::SizeClass size,
                                const Members& members, Index count, const gpu::Queue& queue) {
  const DType type = op.a.type;
  const gpu::Properties& gpu = queue.device.properties();
  const int cols =
      solvers::lu_panel_columns(type, size.rows, count <= gpu.multiprocessors, gpu.shared_bytes);
  gpu::with_device_element(type, [&]<class T>(Type<T>) {
    launch(screened_lu_blocked<T>, members.count, size.threads(),
           solvers::lu_bytes(type, size.rows, cols), queue.stream, ScreenedLuJob<T>(op), members,
           size.rows, cols);
  });
}

}  // namespace plinalg::kernels::drivers
