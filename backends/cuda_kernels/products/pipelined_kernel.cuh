// Products with enough reuse for shared memory, on tensor cores. A block stays on its
// multiprocessor and takes tile after tile. Its copying warps claim the jobs and fill a ring of
// stages, running ahead into the next tile while the summing warps still multiply or store the
// last. The summing warps run a loop made for just as many fragments as they hold, so a tile costs
// about what it contains.
#pragma once

#include "panel_copier.cuh"
#include "stage_ring.cuh"
#include "tile_writer.cuh"

namespace plinalg::kernels::products {

template <class T, TileShape shape>
class PipelinedProduct {
  using Ring = StageRing<shape.stages>;
  using Sums = ShareSums<T, shape>;
  static constexpr int summing_threads = shape.summing_warps() * gpu::warp_size;
  static constexpr int copying_threads = shape.copying_warps * gpu::warp_size;
  /// The copying warps form teams, which take the steps in turn, from one job on into the next.
  static constexpr int team_warps = 2;
  static constexpr int teams = shape.copying_warps / team_warps;
  /// Every job takes a stage at least, so no more than these are under way.
  static constexpr int open_jobs = shape.stages + 1;
  static constexpr int no_job = -1;

 public:
  /// What the warps share besides the stages.
  struct Board {
    typename Ring::Barriers barriers;
    Target<T> targets[open_jobs];
    int depths[open_jobs];
    unsigned claims[open_jobs];
  };

  __device__ PipelinedProduct(const Task<T>& task, Board& board, T* stages)
      : task_(task), board_(board), stages_(stages), ring_(board.barriers) {}

  __device__ __forceinline__ void run() {
    ring_.open(team_warps * gpu::warp_size, summing_threads);
    if (warp_in_block() < shape.summing_warps()) {
      take_registers();
      sum_jobs();
    } else {
      yield_registers();
      copy_jobs(warp_in_block() - shape.summing_warps());
    }
  }

 private:
  /// The largest sums need more than an even share of the registers. Only code for sm_90a can
  /// move them between warps; the rest spills a few instead.
  static constexpr bool trades_registers = sizeof(Sums) > 256;
  __device__ static void take_registers() {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    if constexpr (trades_registers) asm volatile("setmaxnreg.inc.sync.aligned.u32 216;");
#endif
  }
  __device__ static void yield_registers() {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    if constexpr (trades_registers) asm volatile("setmaxnreg.dec.sync.aligned.u32 72;");
#endif
  }

  [[nodiscard]] __device__ T* stage() const {
    return stages_ + ring_.stage() * stage_elements(shape);
  }
  __device__ void next_slot() { slot_ = slot_ + 1 == open_jobs ? 0 : slot_ + 1; }

  /// The block's next job, counted from the first that no block starts with. Each job claims once,
  /// so the last claim leaves the counter at zero.
  [[nodiscard]] __device__ unsigned claim() const {
    const unsigned jobs = task_.schedule.jobs;
    return jobs <= gridDim.x ? 0 : atomicInc(task_.claimed, jobs - 1);
  }

  __device__ __forceinline__ void copy_jobs(int warp) {
    const int member = warp % team_warps;
    const bool leader = member == 0 && lane_in_warp() == 0;
    const bool scout = member == 1 && lane_in_warp() == 0;
    int step = warp / team_warps;
    ring_.skip(step);
    for (unsigned job = blockIdx.x; job < task_.schedule.jobs; next_slot()) {
      const Piece piece = task_.job(job);
      const PanelCopier<T, shape, team_warps> copier(task_, piece, member);
      const int depth = task_.depth(piece);
      const int steps = max(gpu::ceil_div(depth, step_depth), 1);
      if (scout && step == teams - 1) task_.look_ahead(job);
      // Claiming late keeps the tiles of an item in step, so they share its factors in the cache.
      const int claiming_step = max(steps - 2, 0);
      const bool claims = scout && step == claiming_step % teams;
      unsigned claimed = 0;
      for (; step < steps; step += teams, ring_.skip(teams)) {
        if (claims && step == claiming_step) claimed = claim();
        ring_.await_empty();
        copier.copy(stage(), step * step_depth, depth);
        if (leader && step == 0) {
          board_.targets[slot_] = task_.target(piece, shape);
          board_.depths[slot_] = depth;
        }
        ring_.pass_full(leader);
      }
      step -= steps;
      if (claims) board_.claims[slot_] = gridDim.x + claimed;
      asm volatile("bar.sync 1, %0;" ::"n"(copying_threads) : "memory");
      job = board_.claims[slot_];
    }
    if (step == 0) {
      ring_.await_empty();
      if (leader) board_.depths[slot_] = no_job;
      ring_.pass_full(leader);
    }
    asm volatile("cp.async.wait_all;" ::: "memory");
  }

  __device__ __forceinline__ void sum_jobs() {
    for (;; next_slot()) {
      ring_.await_full();
      const int depth = board_.depths[slot_];
      if (depth == no_job) return;
      const Target<T>& target = board_.targets[slot_];
      const WarpTile share =
          share_of<shape>(warp_in_block(), target.rows, target.cols, target.part);
      if (share.down == 0 || share.across == 0) {
        skip_job(depth);
        continue;
      }
      Sums tile;
      sum_share<Sums::down, Sums::across>(tile, share, depth);
      write_share<shape>(tile, share, target);
    }
  }

  __device__ void skip_job(int depth) {
    for (ring_.pass_empty(); depth > step_depth; depth -= step_depth) {
      ring_.await_full();
      ring_.pass_empty();
    }
  }

  /// A lane's part of a row of fragments of A, and of all of B's, over half a step.
  template <int across>
  struct Factors {
    T a[4];
    T b[across][2];
  };

  /// Recurses to the share's own `down` and `across`. The job's first stage is full already.
  template <int down, int across>
  __device__ __forceinline__ void sum_share(Sums& tile, const WarpTile& share, int depth) {
    if constexpr (down > 1 && across == Sums::across) {
      if (share.down < down) return sum_share<down - 1, across>(tile, share, depth);
    }
    if constexpr (across > 1) {
      if (share.across < across) return sum_share<down, across - 1>(tile, share, depth);
    }
    // Any order of k will do if both factors use it. This one keeps the lanes in different banks.
    constexpr bool wide = sizeof(T) == 16;
    const int own = lane_in_warp() / 4 * step_pitch + lane_in_warp() % 4 * (wide ? 2 : 4);
    const int left = own + share.first_row * step_pitch;
    const int right = own + (shape.rows + share.first_col) * step_pitch;
    const auto load = [&](Factors<across>& factors, int pass) {
      const T* half = stage() + pass / down * (wide ? 8 : 2);
      const int i = pass % down;
#pragma unroll
      for (int e = 0; e < 4; ++e) {
        factors.a[e] = half[left + (16 * i + e % 2 * 8) * step_pitch + e / 2];
      }
      if (i > 0) return;
#pragma unroll
      for (int n = 0; n < 2 * across; ++n) {
        factors.b[n / 2][n % 2] = half[right + n / 2 * 8 * step_pitch + n % 2];
      }
    };

    // A step's last row of fragments is put off until the next step, and so keeps the tensor cores
    // busy while that one's first factors are loaded. Before the first step it is zero.
    Factors<across> factors{};
#pragma unroll 1
    for (;;) {
      bool next_is_full = false;
#pragma unroll
      for (int pass = 0; pass < 2 * down; ++pass) {
        const Factors<across> earlier = factors;
        if (pass == 2 * down - 1) next_is_full = ring_.is_next_full();
        load(factors, pass);
        multiply(tile.sums[(pass + down - 1) % down], earlier);
      }
      ring_.pass_empty();
      depth -= step_depth;
      if (depth <= 0) break;
      if (!next_is_full) ring_.await_full();
    }
    multiply(tile.sums[down - 1], factors);
  }

  template <int across>
  __device__ __forceinline__ void multiply(Sum<T> (&row)[Sums::across][4],
                                           const Factors<across>& factors) const {
    const auto left = [&](int e) { return factor_of(factors.a[e], task_.conjugate_a); };
#pragma unroll
    for (int j = 0; j < across; ++j) {
      const auto right = [&](int e) { return factor_of(factors.b[j][e], task_.conjugate_b); };
      multiply_deep_tile(row[j], {left(0), left(1), left(2), left(3)}, {right(0), right(1)});
    }
  }

  const Task<T>& task_;
  Board& board_;
  T* stages_;
  Ring ring_;
  int slot_ = 0;
};

template <class T, TileShape shape>
__device__ __forceinline__ void multiply_pipelined(const Task<T>& task) {
  __shared__ typename PipelinedProduct<T, shape>::Board board;
  PipelinedProduct<T, shape>(task, board, dynamic_shared_memory<T>()).run();
}

}  // namespace plinalg::kernels::products
