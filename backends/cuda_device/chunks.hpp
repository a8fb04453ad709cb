// The host's share of a copy to or from the device: cutting it up, and moving the bytes.
#pragma once

#include <plinalg/backend/abi.hpp>

namespace plinalg::gpu {

/// A transfer in chunks of whole runs, or of parts of one run.
class Chunks {
 public:
  /// The transfer must not be empty.
  Chunks(const backend::Transfer& whole, Index most_bytes);

  [[nodiscard]] Index size() const { return size_; }
  /// None has more runs or longer ones than the first.
  [[nodiscard]] backend::Transfer operator[](Index number) const;

 private:
  backend::Transfer whole_;
  Index most_bytes_;
  Index parts_per_run_;
  Index runs_per_chunk_;
  Index size_;
};

/// Copies between two places on the host, writing past the caches where it can. The link is much
/// slower on memory that a core holds, and a cached store would first read its destination.
void copy_past_caches(const backend::Transfer& transfer);

}  // namespace plinalg::gpu
