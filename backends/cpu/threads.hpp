// Shares the cores between a batch's items and OpenBLAS's own threads.
#pragma once

#include "cost_plan.hpp"

namespace plinalg::cpu {

/// The items of one call.
class Items {
 public:
  [[nodiscard]] virtual double flops(Index item) const = 0;
  virtual void run(Index item) const = 0;

 protected:
  ~Items() = default;
};

/// As many threads as OpenBLAS was given, by OPENBLAS_NUM_THREADS or else by the machine.
int thread_count();

/// Runs every item, and rethrows the first exception. They run in turn after all if other contexts
/// are computing.
void run_items(const backend::Call& call, const Sharing& sharing, const Items& items);

}  // namespace plinalg::cpu
