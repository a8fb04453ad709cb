// Pinning memory takes as long as a large copy, so the process keeps it, and all contexts share it.
#pragma once

#include <plinalg/types.hpp>
#include <span>
#include <vector>

namespace plinalg::gpu {

/// Some of the process's buffers, for as long as it lives.
class PinnedBuffers {
 public:
  /// With less, a core still holds a buffer when the link comes to fill it again, which is slow.
  static constexpr Index bytes_each = Index{2} << 20U;
  /// In the process: enough for two large transfers at once.
  static constexpr Index most = 48;

  /// Gets fewer if others have them, or the system pins no more.
  explicit PinnedBuffers(Index wanted);
  PinnedBuffers(const PinnedBuffers&) = delete;
  PinnedBuffers& operator=(const PinnedBuffers&) = delete;
  ~PinnedBuffers();

  [[nodiscard]] std::span<char* const> all() const { return buffers_; }

 private:
  std::vector<char*> buffers_;
};

}  // namespace plinalg::gpu
