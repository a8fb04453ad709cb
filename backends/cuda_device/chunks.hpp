// The host's share of a copy to or from the device: cutting it up, and moving the bytes.
#pragma once

#include <plinalg/backend/abi.hpp>

namespace plinalg::gpu {

/// A transfer in chunks of whole runs, or of parts of one run. In a buffer, a chunk's runs lie back
/// to back.
class Chunks {
 public:
  /// The transfer must not be empty. For one with a packer, `most_bytes` and the `first` of each
  /// part must be multiples of 16.
  Chunks(const backend::Transfer& whole, Index most_bytes);

  [[nodiscard]] Index size() const { return size_; }
  /// None has more than the first.
  [[nodiscard]] Index bytes(Index chunk) const;

  /// The chunk's way between `buffer` and the device.
  [[nodiscard]] backend::Transfer device_side(Index chunk, char* buffer) const;
  /// Copies `bytes` of the chunk, from its byte `first`, between the host's side and their place in
  /// `buffer`. Any number of threads may copy different parts at once.
  void copy_host_side(Index chunk, Index first, Index bytes, char* buffer) const;

 private:
  struct Place {
    Index run;
    /// Within that run.
    Index offset;
    Index run_bytes;
    Index runs;
  };

  [[nodiscard]] Place place_of(Index chunk) const;
  [[nodiscard]] bool is_upload() const { return whole_.destination == Location::device; }

  backend::Transfer whole_;
  Index most_bytes_;
  Index parts_per_run_;
  Index runs_per_chunk_;
  Index size_;
};

}  // namespace plinalg::gpu
