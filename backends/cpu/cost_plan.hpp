// What a call is expected to take, and so how a batch is best shared among threads.
#pragma once

#include <plinalg/detail/work.hpp>

namespace plinalg::cpu {

using detail::Work;

struct Sharing {
  /// The threads that take items side by side, with OpenBLAS held to one thread. With none, the
  /// items run in turn and OpenBLAS is left as it is.
  int workers = 0;
  /// Whether an item that outweighs a thread's share runs afterwards, on OpenBLAS's threads.
  bool sets_large_apart = false;
  double seconds = 0;
  /// Whether the workers wait for other contexts' calls to end. Otherwise the items then run in
  /// turn, and OpenBLAS's threads may round them differently.
  bool waits_for_cores = false;
};

/// The quickest way on so many threads.
Sharing plan_sharing(const Work& work, int threads);

// The estimates' parts, for fitting their weights.

/// All items in turn, on one thread.
detail::Terms serial_terms(const Work& work);
/// One item on OpenBLAS's threads; nothing if OpenBLAS keeps it on one.
std::optional<detail::Terms> threaded_terms(const Work& item, double serial_seconds, int threads);

}  // namespace plinalg::cpu
