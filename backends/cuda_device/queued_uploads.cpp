#include "queued_uploads.hpp"

#include "device.hpp"

namespace plinalg::gpu {

void QueuedUploads::add(const backend::Transfer& transfer, cudaStream_t stream) {
  // A host that is this far ahead of the GPU loses nothing by waiting.
  constexpr std::size_t most_in_flight = 16;
  if (uploads_.size() < most_in_flight) {
    cudaEvent_t done = nullptr;
    check(cudaEventCreateWithFlags(&done, cudaEventDisableTiming), "cudaEventCreate");
    uploads_.push_back({.done = done});
  } else {
    check(cudaEventSynchronize(uploads_.front().done), "waiting for a copy");
    uploads_.push_back(std::move(uploads_.front()));
    uploads_.pop_front();
  }
  auto& [source, done] = uploads_.back();
  const auto* first = static_cast<const char*>(transfer.from);
  source.assign(first, first + transfer.run_bytes);
  check(cudaMemcpyAsync(transfer.to, source.data(), source.size(), cudaMemcpyHostToDevice, stream),
        "cudaMemcpyAsync");
  check(cudaEventRecord(done, stream), "cudaEventRecord");
}

void QueuedUploads::close() noexcept {
  for (const Upload& upload : uploads_) {
    cudaEventSynchronize(upload.done);
    cudaEventDestroy(upload.done);
  }
  uploads_.clear();
}

}  // namespace plinalg::gpu
