// Shares the cores between a batch's items and OpenBLAS's own threads.
#pragma once

#include "cost_plan.hpp"

namespace plinalg::cpu {

/// The items of one call.
class Items {
 public:
  [[nodiscard]] virtual double flops(Index item) const = 0;
  /// Whether an item may need one of OpenBLAS's buffers.
  [[nodiscard]] virtual bool calls_openblas() const { return false; }
  virtual void run(Index item) const = 0;

 protected:
  ~Items() = default;
};

/// The most threads that a call uses, by OPENBLAS_NUM_THREADS or else by the machine.
int thread_count();

/// For each new context. The threads themselves start with a process's first call.
void prepare_threads();

/// Runs every item, with at most so many of OpenBLAS's `threads`, and rethrows the first exception.
/// They run in turn after all if other contexts are computing.
void run_items(const backend::Call& call, const Sharing& sharing, int threads, const Items& items);

}  // namespace plinalg::cpu
