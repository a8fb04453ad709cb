// Small uploads for which the host does not wait. CUDA may read a source until the copy has run,
// so each is copied aside and kept until then.
#pragma once

#include <cuda_runtime_api.h>

#include <deque>
#include <plinalg/backend/abi.hpp>
#include <vector>

namespace plinalg::gpu {

class QueuedUploads {
 public:
  /// Larger ones are faster on many threads, which wait.
  static constexpr Index most_bytes = Index{1} << 20U;

  /// For a single run of bytes.
  void add(const backend::Transfer& transfer, cudaStream_t stream);
  /// Waits for the copies, and frees their events. The destructor makes no CUDA call.
  void close() noexcept;

 private:
  struct Upload {
    std::vector<char> source;
    cudaEvent_t done = nullptr;
  };

  /// The oldest first.
  std::deque<Upload> uploads_;
};

}  // namespace plinalg::gpu
