#include "copies.hpp"

#include <algorithm>
#include <deque>
#include <thread>

#include "copy_thread.hpp"
#include "relay.hpp"
#include "rounding.hpp"

namespace plinalg::gpu {
namespace {

using backend::Transfer;

/// The link loses a few microseconds over each chunk.
constexpr Index least_chunk_bytes = Index{256} << 10U;
/// It also idles for as long as the first chunk or the last is carried.
constexpr Index least_chunks = 4;

Index bytes_of(const Transfer& transfer) { return transfer.run_bytes * transfer.runs; }

bool repays_relaying(const Crossing& crossing) {
  const Transfer& transfer = crossing.transfer;
  if (bytes_of(transfer) < least_chunks * least_chunk_bytes) return false;
  cudaPointerAttributes found{};
  check(cudaPointerGetAttributes(
            &found, transfer.destination == Location::device ? transfer.from : transfer.to),
        "cudaPointerGetAttributes");
  return found.type == cudaMemoryTypeUnregistered;
}

/// The caller keeps a core for itself.
std::vector<CopyThread::Loan> borrow_threads(Index bytes) {
  Index wanted = std::min(CopyThread::most_per_transfer, bytes / least_chunk_bytes);
  if (const int cores = detail::Spread().cores(); cores > 0)
    wanted = std::min<Index>(wanted, cores - 1);
  std::vector<CopyThread::Loan> threads;
  while (std::ssize(threads) < wanted) {
    CopyThread::Loan thread = CopyThread::borrow();
    if (!thread) break;
    threads.push_back(std::move(thread));
  }
  return threads;
}

Index chunk_bytes_for(const Transfer& transfer) {
  return std::min(round_up(bytes_of(transfer) / least_chunks, least_chunk_bytes),
                  CopyThread::buffer_bytes);
}

/// Relays under way, and the threads that carry their pieces. None outlasts it, even on a failure.
class StagedCopy {
 public:
  StagedCopy(std::span<const Crossing> crossings, std::span<const CopyThread::Loan> threads)
      : threads_(threads) {
    std::vector<char*> buffers;
    for (const CopyThread::Loan& thread : threads) {
      for (const Index i : {0, 1})
        buffers.push_back(thread->buffers() + i * CopyThread::buffer_bytes);
    }
    const std::size_t share = buffers.size() / crossings.size();
    for (const auto& [transfer, stream] : crossings) {
      relays_.emplace_back(transfer, stream,
                           std::span(buffers).subspan(relays_.size() * share, share),
                           chunk_bytes_for(transfer));
    }
    tasks_.reserve(threads.size());
  }
  StagedCopy(const StagedCopy&) = delete;
  StagedCopy& operator=(const StagedCopy&) = delete;
  ~StagedCopy() {
    abandoned_ = true;
    for (const CopyThread::Loan& thread : threads_) thread->recall();
    for (const std::future<void>& task : tasks_) task.wait();
  }

  void run() {
    // A download can be on its way while the threads wake.
    drive();
    for (const CopyThread::Loan& thread : threads_) {
      tasks_.push_back(thread->start([this] { carry_all(); }, spread_));
    }
    while (!drive()) {
      if (!carry()) std::this_thread::yield();
    }
    carry_all();
  }

 private:
  bool drive() {
    bool crossed = true;
    for (Relay& relay : relays_) crossed = relay.drive() && crossed;
    return crossed;
  }

  bool carry() {
    bool carried = false;
    for (Relay& relay : relays_) carried = relay.carry() || carried;
    return carried;
  }

  void carry_all() {
    while (!abandoned_ && std::ranges::any_of(relays_, &Relay::has_pieces)) {
      if (!carry()) std::this_thread::yield();
    }
  }

  std::span<const CopyThread::Loan> threads_;
  detail::Spread spread_;
  std::deque<Relay> relays_;
  std::vector<std::future<void>> tasks_;
  std::atomic<bool> abandoned_ = false;
};

/// False, with nothing done, if no thread is to be had.
bool relay(std::span<const Crossing> crossings) {
  Index bytes = 0;
  for (const auto& [transfer, stream] : crossings) {
    // Queued work of the program's own may still be using the host's side.
    check(cudaStreamSynchronize(stream), "waiting for a copy");
    bytes += bytes_of(transfer);
  }
  const std::vector<CopyThread::Loan> threads = borrow_threads(bytes);
  if (threads.empty()) return false;
  StagedCopy(crossings, threads).run();
  return true;
}

}  // namespace

void copy_directly(const Crossing& crossing) {
  enqueue(crossing.transfer, crossing.stream);
  check(cudaStreamSynchronize(crossing.stream), "waiting for a copy");
}

void copy_quickly(const Crossing& crossing) {
  if (!repays_relaying(crossing) || !relay({&crossing, 1})) copy_directly(crossing);
}

void exchange_quickly(const Crossing& upload, const Crossing& download) {
  if (repays_relaying(upload) && repays_relaying(download) && relay(std::array{upload, download}))
    return;
  copy_quickly(upload);
  copy_quickly(download);
}

}  // namespace plinalg::gpu
