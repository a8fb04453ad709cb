// A copy between pageable memory and the device, through a ring of pinned buffers. One thread keeps
// the link busy with whole chunks, since threads that share the driver wait for its lock. Any
// number of others copy small pieces of the oldest chunk, so that the link need not wait long for
// the first, nor the caller for the last.
#pragma once

#include <atomic>
#include <plinalg/detail/thread_pool.hpp>
#include <span>
#include <vector>

#include "chunks.hpp"

namespace plinalg::gpu {

/// Makes copies between the ring's buffers and the device, in the order in which they are queued.
class Link {
 public:
  virtual void enqueue(const backend::Transfer& chunk, Index slot) = 0;
  /// Whether the latest copy of that slot is done.
  virtual bool has_crossed(Index slot) = 0;
  /// Waits for all, and ignores errors.
  virtual void drain() noexcept = 0;

 protected:
  ~Link() = default;
};

class StagedCopy {
 public:
  /// There must be a buffer, and each holds `chunk_bytes`, which is a multiple of 128.
  StagedCopy(const backend::Transfer& transfer, Link& link, std::span<char* const> buffers,
             Index chunk_bytes);
  StagedCopy(const StagedCopy&) = delete;
  StagedCopy& operator=(const StagedCopy&) = delete;
  ~StagedCopy();

  /// Makes the copies side by side. Only this thread uses their links.
  static void run(std::span<StagedCopy* const> copies, detail::ThreadPool& pool,
                  const cpu_set_t& cores, int workers);

 private:
  struct Slot {
    char* buffer = nullptr;
    /// Over all the chunks that have had this slot.
    std::atomic<Index> pieces_copied = 0;
  };

  /// Gives the link the chunks that are ready for it, and tells whether all have crossed. It never
  /// waits.
  bool feed_link();
  /// Copies a piece to or from the ring, unless none is ready. For any thread.
  bool copy_piece();
  /// Whether `copy_piece` has work to come.
  [[nodiscard]] bool has_pieces() const { return taken_ < chunks_.size() * pieces_per_chunk_; }

  [[nodiscard]] Index slot_of(Index chunk) const { return chunk % std::ssize(slots_); }
  [[nodiscard]] bool is_copied(Index chunk) const;

  bool uploading_;
  Link& link_;
  Chunks chunks_;
  std::vector<Slot> slots_;
  Index piece_bytes_;
  Index pieces_per_chunk_;
  Index queued_ = 0;
  std::atomic<Index> crossed_ = 0;
  /// Counts pieces.
  std::atomic<Index> taken_ = 0;
};

}  // namespace plinalg::gpu
