// Uploads for which the host does not wait. CUDA reads a source only when the copy runs, so each is
// set aside in pinned memory until then.
#pragma once

#include <cuda_runtime_api.h>

#include <deque>
#include <memory>
#include <plinalg/backend/abi.hpp>

#include "pinned_buffers.hpp"

namespace plinalg::gpu {

class QueuedUploads {
 public:
  /// False, with nothing done, if it is too large, has several runs, or no buffer is free.
  [[nodiscard]] bool add(const backend::Transfer& transfer, cudaStream_t stream);
  /// Waits for the copies, and gives the buffers back. The destructor makes no CUDA call.
  void release() noexcept;

 private:
  /// A host that is this far ahead of the GPU loses nothing by waiting.
  static constexpr Index most_buffers = 4;

  struct Buffer {
    std::unique_ptr<PinnedBuffers> pinned;
    /// Follows the last copy from it.
    cudaEvent_t done = nullptr;
  };

  /// Puts an idle buffer last. False if there is none at all.
  bool start_buffer();

  /// The oldest first.
  std::deque<Buffer> buffers_;
  /// The bytes of the last that are taken.
  Index used_ = 0;
};

}  // namespace plinalg::gpu
