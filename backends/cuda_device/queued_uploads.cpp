#include "queued_uploads.hpp"

#include <cstring>

#include "device.hpp"
#include "rounding.hpp"

namespace plinalg::gpu {

bool QueuedUploads::add(const backend::Transfer& transfer, cudaStream_t stream) {
  constexpr Index capacity = PinnedBuffers::bytes_each;
  // One piece crosses the link while the next is set aside.
  constexpr Index piece_bytes = capacity / 4;
  if (transfer.runs != 1 || transfer.run_bytes > most_buffers * capacity) return false;
  if (buffers_.empty() && !start_buffer()) return false;
  for (Index first = 0; first < transfer.run_bytes; first += piece_bytes) {
    const Index bytes = std::min(piece_bytes, transfer.run_bytes - first);
    if (used_ + bytes > capacity) start_buffer();
    char* source = buffers_.back().pinned->all().front() + used_;
    used_ += round_up<Index>(bytes, 256);
    std::memcpy(source, static_cast<const char*>(transfer.from) + first, bytes);
    check(cudaMemcpyAsync(static_cast<char*>(transfer.to) + first, source, bytes, cudaMemcpyDefault,
                          stream),
          "cudaMemcpyAsync");
    check(cudaEventRecord(buffers_.back().done, stream), "cudaEventRecord");
  }
  return true;
}

bool QueuedUploads::start_buffer() {
  auto pinned = std::make_unique<PinnedBuffers>(std::ssize(buffers_) < most_buffers ? 1 : 0);
  if (!pinned->all().empty()) {
    cudaEvent_t done = nullptr;
    check(cudaEventCreateWithFlags(&done, cudaEventDisableTiming), "cudaEventCreate");
    buffers_.push_back({std::move(pinned), done});
  } else if (buffers_.empty()) {
    return false;
  } else {
    check(cudaEventSynchronize(buffers_.front().done), "waiting for a copy");
    buffers_.push_back(std::move(buffers_.front()));
    buffers_.pop_front();
  }
  used_ = 0;
  return true;
}

void QueuedUploads::release() noexcept {
  for (const Buffer& buffer : buffers_) {
    cudaEventSynchronize(buffer.done);
    cudaEventDestroy(buffer.done);
  }
  buffers_.clear();
}

}  // namespace plinalg::gpu
