#include "relay.hpp"

#include <limits>

namespace plinalg::gpu {

using backend::Transfer;

constexpr Index least_piece_bytes = Index{64} << 10U;

void enqueue(const Transfer& transfer, cudaStream_t stream) {
  // The device's side may be pinned host memory, and a direction that is not true is undefined.
  constexpr cudaMemcpyKind kind = cudaMemcpyDefault;
  const Index widest_pitch = std::max(transfer.to_pitch, transfer.from_pitch);
  if (transfer.runs == 1 || widest_pitch == transfer.run_bytes) {
    check(cudaMemcpyAsync(transfer.to, transfer.from, transfer.run_bytes * transfer.runs, kind,
                          stream),
          "cudaMemcpyAsync");
  } else if (widest_pitch <= std::numeric_limits<std::int32_t>::max()) {
    check(cudaMemcpy2DAsync(transfer.to, transfer.to_pitch, transfer.from, transfer.from_pitch,
                            transfer.run_bytes, transfer.runs, kind, stream),
          "cudaMemcpy2DAsync");
  } else {
    for (Index run = 0; run < transfer.runs; ++run) {
      check(cudaMemcpyAsync(static_cast<char*>(transfer.to) + run * transfer.to_pitch,
                            static_cast<const char*>(transfer.from) + run * transfer.from_pitch,
                            transfer.run_bytes, kind, stream),
            "cudaMemcpyAsync");
    }
  }
}

Relay::Relay(const Transfer& transfer, cudaStream_t stream, std::span<char* const> buffers,
             Index chunk_bytes)
    : uploading_(transfer.destination == Location::device),
      stream_(stream),
      chunks_(transfer, chunk_bytes),
      slots_(std::min(std::ssize(buffers), chunks_.size())),
      piece_bytes_(std::max(least_piece_bytes, chunk_bytes / 8)) {
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreate");
    slots_[i].crossed.reset(event);
    slots_[i].buffer = buffers[i];
  }
  pieces_per_chunk_ = Chunks(hop(0, uploading_), piece_bytes_).size();
}

// After a failure the link may still be using the buffers.
Relay::~Relay() {
  if (crossed_ < chunks_.size()) cudaStreamSynchronize(stream_);
}

Transfer Relay::hop(Index chunk, bool into_buffer) {
  Transfer part = chunks_[chunk];
  if (into_buffer) {
    part.to = slot_of(chunk).buffer;
    part.to_pitch = part.run_bytes;
  } else {
    part.from = slot_of(chunk).buffer;
    part.from_pitch = part.run_bytes;
  }
  return part;
}

bool Relay::is_carried(Index chunk) {
  return chunk < 0 ||
         slot_of(chunk).pieces_carried == (chunk / std::ssize(slots_) + 1) * pieces_per_chunk_;
}

bool Relay::has_crossed(Index chunk) {
  const cudaError_t result = cudaEventQuery(slot_of(chunk).crossed.get());
  if (result != cudaErrorNotReady) check(result, "waiting for a copy");
  // The next launch's check would take it for a failure.
  if (cudaPeekAtLastError() == cudaErrorNotReady) cudaGetLastError();
  return result == cudaSuccess;
}

bool Relay::drive() {
  // An upload waits for its buffer to be filled, and a download for it to be emptied.
  const Index lag = uploading_ ? 0 : std::ssize(slots_);
  for (; queued_ < chunks_.size() && is_carried(queued_ - lag); ++queued_) {
    enqueue(hop(queued_, !uploading_), stream_);
    check(cudaEventRecord(slot_of(queued_).crossed.get(), stream_), "cudaEventRecord");
    // Queuing is slow enough for the carriers to run dry meanwhile.
    if (crossed_ < queued_ && has_crossed(crossed_)) ++crossed_;
  }
  while (crossed_ < queued_ && has_crossed(crossed_)) ++crossed_;
  return crossed_ == chunks_.size();
}

bool Relay::carry() {
  const Index ready = std::min(chunks_.size(), crossed_ + (uploading_ ? std::ssize(slots_) : 0));
  Index number = taken_;
  do {
    if (number >= ready * pieces_per_chunk_) return false;
  } while (!taken_.compare_exchange_weak(number, number + 1));
  const Index chunk = number / pieces_per_chunk_;
  const Chunks pieces(hop(chunk, uploading_), piece_bytes_);
  // A short chunk has fewer pieces.
  const Index piece = number % pieces_per_chunk_;
  if (piece < pieces.size()) copy_past_caches(pieces[piece]);
  ++slot_of(chunk).pieces_carried;
  return true;
}

}  // namespace plinalg::gpu
