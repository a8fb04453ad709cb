#include "staged_copy.hpp"

#include <algorithm>

#include "rounding.hpp"

namespace plinalg::gpu {

constexpr Index least_piece_bytes = Index{64} << 10U;

StagedCopy::StagedCopy(const backend::Transfer& transfer, Link& link,
                       std::span<char* const> buffers, Index chunk_bytes)
    : uploading_(transfer.destination == Location::device),
      link_(link),
      chunks_(transfer, chunk_bytes),
      slots_(std::min(std::ssize(buffers), chunks_.size())),
      piece_bytes_(std::max(least_piece_bytes, chunk_bytes / 8)),
      pieces_per_chunk_(ceil_div(chunks_.bytes(0), piece_bytes_)) {
  for (std::size_t i = 0; i < slots_.size(); ++i) slots_[i].buffer = buffers[i];
}

// After a failure the link may still be using the buffers.
StagedCopy::~StagedCopy() {
  if (crossed_ < chunks_.size()) link_.drain();
}

bool StagedCopy::is_copied(Index chunk) const {
  return chunk < 0 || slots_[slot_of(chunk)].pieces_copied ==
                          (chunk / std::ssize(slots_) + 1) * pieces_per_chunk_;
}

bool StagedCopy::feed_link() {
  // An upload waits for its buffer to be filled, and a download for it to be emptied.
  const Index lag = uploading_ ? 0 : std::ssize(slots_);
  for (; queued_ < chunks_.size() && is_copied(queued_ - lag); ++queued_) {
    const Index slot = slot_of(queued_);
    link_.enqueue(chunks_.device_side(queued_, slots_[slot].buffer), slot);
    // Queuing is slow enough for the other threads to run out of pieces meanwhile.
    if (crossed_ < queued_ && link_.has_crossed(slot_of(crossed_))) ++crossed_;
  }
  while (crossed_ < queued_ && link_.has_crossed(slot_of(crossed_))) ++crossed_;
  return crossed_ == chunks_.size();
}

bool StagedCopy::copy_piece() {
  const Index ready = std::min(chunks_.size(), crossed_ + (uploading_ ? std::ssize(slots_) : 0));
  Index number = taken_;
  do {
    if (number >= ready * pieces_per_chunk_) return false;
  } while (!taken_.compare_exchange_weak(number, number + 1));
  const Index chunk = number / pieces_per_chunk_;
  const Index first = number % pieces_per_chunk_ * piece_bytes_;
  // A short chunk has fewer pieces.
  const Index bytes = std::min(piece_bytes_, chunks_.bytes(chunk) - first);
  Slot& slot = slots_[slot_of(chunk)];
  if (bytes > 0) chunks_.copy_host_side(chunk, first, bytes, slot.buffer);
  ++slot.pieces_copied;
  return true;
}

void StagedCopy::run(std::span<StagedCopy* const> copies, detail::ThreadPool& pool,
                     const cpu_set_t& cores, int workers) {
  const auto feed_links = [&] {
    bool crossed = true;
    for (StagedCopy* copy : copies) crossed = copy->feed_link() && crossed;
    return crossed;
  };
  const auto copy_or_yield = [&] {
    bool copied = false;
    for (StagedCopy* copy : copies) copied = copy->copy_piece() || copied;
    if (!copied) std::this_thread::yield();
  };
  std::atomic<bool> has_failed = false;
  const auto copy_pieces = [&] {
    while (!has_failed && std::ranges::any_of(copies, &StagedCopy::has_pieces)) copy_or_yield();
  };
  const auto lead = [&] {
    try {
      while (!feed_links()) copy_or_yield();
    } catch (...) {
      has_failed = true;
      throw;
    }
    copy_pieces();
  };
  // A download can be on its way while the workers wake.
  feed_links();
  pool.run(cores, workers, std::cref(copy_pieces), std::cref(lead));
}

}  // namespace plinalg::gpu
