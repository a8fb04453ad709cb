// Holds a context to its memory limit. Without one it counts nothing.
#pragma once

#include <limits>
#include <mutex>
#include <plinalg/backend/plugin_base.hpp>
#include <unordered_map>

namespace plinalg::gpu {

class Quota {
 public:
  /// Before the first allocation; 0 for no limit.
  void set_limit(std::size_t bytes) { limit_ = bytes > 0 ? bytes : none; }
  [[nodiscard]] std::size_t limit() const { return limit_; }
  [[nodiscard]] std::size_t room() const {
    const std::lock_guard lock(mutex_);
    return limit_ - held_;
  }

  void require_room(std::size_t bytes) const {
    if (limit_ == none || bytes <= room()) return;
    throw backend::Fault(backend::Code::out_of_memory,
                         "the context's memory_limit is " + std::to_string(limit_) +
                             " bytes: " + std::to_string(bytes) + " wanted, " +
                             std::to_string(room()) + " free");
  }
  void enter(void* memory, std::size_t bytes) {
    if (limit_ == none) return;
    const std::lock_guard lock(mutex_);
    held_ += sizes_[memory] = bytes;
  }
  /// From any thread.
  void leave(void* memory) noexcept {
    if (limit_ == none) return;
    const std::lock_guard lock(mutex_);
    if (const auto entry = sizes_.extract(memory)) held_ -= entry.mapped();
  }

 private:
  static constexpr std::size_t none = std::numeric_limits<std::size_t>::max();

  std::size_t limit_ = none;
  mutable std::mutex mutex_;
  std::size_t held_ = 0;
  std::unordered_map<void*, std::size_t> sizes_;
};

}  // namespace plinalg::gpu
