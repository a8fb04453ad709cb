// A copy between pageable memory and the device, through a ring of pinned buffers. One thread keeps
// the link busy with whole chunks, since threads that share the driver wait for its lock. Any
// number of others carry small pieces of the oldest chunk, so that the link need not wait long for
// the first, nor the caller for the last.
#pragma once

#include "chunks.hpp"
#include "device.hpp"

namespace plinalg::gpu {

/// Queues the copy with the driver.
void enqueue(const backend::Transfer& transfer, cudaStream_t stream);

class Relay {
 public:
  /// Each buffer holds `chunk_bytes`.
  Relay(const backend::Transfer& transfer, cudaStream_t stream, std::span<char* const> buffers,
        Index chunk_bytes);
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay();

  /// Gives the link the chunks that are ready for it, and tells whether all have crossed. For one
  /// thread, and it never waits.
  bool drive();

  /// Copies a piece to or from the ring, unless none is ready. For any thread.
  bool carry();
  /// Whether `carry` has work to come.
  [[nodiscard]] bool has_pieces() const { return taken_ < chunks_.size() * pieces_per_chunk_; }

 private:
  struct Slot {
    char* buffer = nullptr;
    std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)> crossed{nullptr, cudaEventDestroy};
    /// Over all the chunks that have had this slot.
    std::atomic<Index> pieces_carried = 0;
  };

  Slot& slot_of(Index chunk) { return slots_[chunk % std::ssize(slots_)]; }
  /// The chunk's way into its buffer, or out of it.
  backend::Transfer hop(Index chunk, bool into_buffer);
  bool is_carried(Index chunk);
  bool has_crossed(Index chunk);

  bool uploading_;
  cudaStream_t stream_;
  Chunks chunks_;
  std::vector<Slot> slots_;
  Index piece_bytes_;
  Index pieces_per_chunk_ = 0;
  Index queued_ = 0;
  std::atomic<Index> crossed_ = 0;
  /// Counts pieces.
  std::atomic<Index> taken_ = 0;
};

}  // namespace plinalg::gpu
