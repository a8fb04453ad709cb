// The hand-over of stages of shared memory from the warps that fill them to those that read them.
// Each stage has two barriers, so no warp waits for others of its own kind.
#pragma once

#include "task.cuh"

namespace plinalg::kernels::products {

/// Each thread keeps its own place in the ring.
template <int stages>
class StageRing {
 public:
  struct Barriers {
    std::uint64_t full[stages];
    std::uint64_t empty[stages];
  };

  __device__ explicit StageRing(Barriers& barriers)
      : barriers_(static_cast<unsigned>(__cvta_generic_to_shared(&barriers))) {}

  /// For the whole block to call first.
  __device__ void open(int filling_threads, int reading_threads) const {
    if (threadIdx.x < 2 * stages) {
      // One filling thread arrives twice: for its copies, and for its plain stores.
      const int arrivals = threadIdx.x < stages ? filling_threads + 1 : reading_threads;
      asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(barriers_ + 8 * threadIdx.x),
                   "r"(arrivals));
    }
    __syncthreads();
  }

  [[nodiscard]] __device__ int stage() const { return static_cast<int>(turn_ % stages); }

  /// Moves on without touching a barrier.
  __device__ void skip(int count) { turn_ = (turn_ + count) % (2 * stages); }

  __device__ void await_empty() const { await(empty(), turn_ / stages ^ 1); }
  /// The stage is full once the threads' copies have landed. What the one `leader` among them has
  /// stored goes along.
  __device__ void pass_full(bool leader) const {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(full()) : "memory");
    if (leader) arrive(full());
  }

  [[nodiscard]] __device__ bool is_next_full() const {
    const unsigned turn = (turn_ + 1) % (2 * stages);
    return has_completed(barriers_ + 8 * (turn % stages), turn / stages);
  }
  __device__ void await_full() const { await(full(), turn_ / stages); }
  /// Hands the stage back and moves on to the next.
  __device__ void pass_empty() {
    arrive(empty());
    skip(1);
  }

 private:
  [[nodiscard]] __device__ unsigned full() const { return barriers_ + 8 * stage(); }
  [[nodiscard]] __device__ unsigned empty() const { return full() + 8 * stages; }

  __device__ static void arrive(unsigned barrier) {
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(barrier) : "memory");
  }
  __device__ static void await(unsigned barrier, unsigned parity) {
#if __CUDA_ARCH__ >= 900
    asm volatile(
        "{ .reg .pred done;"
        "  again: mbarrier.try_wait.parity.shared.b64 done, [%0], %1;"
        "  @!done bra again; }" ::"r"(barrier),
        "r"(parity)
        : "memory");
#else
    while (!has_completed(barrier, parity)) __nanosleep(20);
#endif
  }
  __device__ static bool has_completed(unsigned barrier, unsigned parity) {
    unsigned done = 0;
    asm volatile(
        "{ .reg .pred done; mbarrier.test_wait.parity.shared.b64 done, [%1], %2;"
        "  selp.u32 %0, 1, 0, done; }"
        : "=r"(done)
        : "r"(barrier), "r"(parity)
        : "memory");
    return done != 0;
  }

  unsigned barriers_;
  /// Counts through two rounds, since a barrier tells odd rounds from even ones.
  unsigned turn_ = 0;
};

}  // namespace plinalg::kernels::products
