// Shares a batch out among threads.
#pragma once

#include <functional>
#include <memory>
#include <plinalg/detail/thread_pool.hpp>
#include <vector>

#include "kernels.hpp"

namespace plinalg::simd {

/// Those of one context, which makes one call at a time. `seconds` is always the whole call's time
/// on one thread.
class Threads {
 public:
  explicit Threads(int most);

  [[nodiscard]] int most() const { return most_; }
  [[nodiscard]] double seconds_for(const Call& call, double seconds) const;

  /// Calls `work` with chunks that cover the items, each sorted by the extent of `lead`'s.
  void run(const Call& call, const Operand& lead, double seconds,
           const std::function<void(const Chunk&)>& work);
  /// Calls `work(first, end)` for ranges that cover the items.
  void run(const Call& call, double seconds, const std::function<void(Index, Index)>& work);

 private:
  struct Scratch;

  [[nodiscard]] int count_for(const Call& call, double seconds) const;
  /// `work` is also given its thread's number.
  template <class Work>
  void share(const Call& call, int threads, Index unit, const Work& work);

  cpu_set_t cores_ = detail::allowed_cores();
  int most_;
  /// For each thread that has been needed so far.
  std::vector<std::shared_ptr<Scratch>> scratch_;
};

}  // namespace plinalg::simd
