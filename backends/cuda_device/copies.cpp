#include "copies.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <limits>

#include "pinned_buffers.hpp"
#include "rounding.hpp"
#include "staged_copy.hpp"

namespace plinalg::gpu {
namespace {

using backend::Transfer;

/// The link loses a few microseconds over each chunk.
constexpr Index least_chunk_bytes = Index{256} << 10U;
/// It also idles while the host copies the first chunk or the last.
constexpr Index least_chunks = 4;
/// Enough to fill the link at 4 GB/s each.
constexpr Index most_workers = 12;
constexpr Index buffers_per_worker = 2;

Index bytes_of(const Transfer& transfer) { return transfer.run_bytes * transfer.runs; }

void wait_for(cudaStream_t stream) { check(cudaStreamSynchronize(stream), "waiting for a copy"); }

/// Queues the copy with the driver.
void enqueue_copy(const Transfer& transfer, cudaStream_t stream) {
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

class StreamLink final : public Link {
 public:
  StreamLink(cudaStream_t stream, std::size_t slots) : stream_(stream), events_(slots) {}
  StreamLink(const StreamLink&) = delete;
  StreamLink& operator=(const StreamLink&) = delete;
  ~StreamLink() {
    for (cudaEvent_t event : events_) {
      if (event != nullptr) cudaEventDestroy(event);
    }
  }

  void enqueue(const Transfer& chunk, Index slot) override {
    enqueue_copy(chunk, stream_);
    if (events_[slot] == nullptr) {
      check(cudaEventCreateWithFlags(&events_[slot], cudaEventDisableTiming), "cudaEventCreate");
    }
    check(cudaEventRecord(events_[slot], stream_), "cudaEventRecord");
  }

  bool has_crossed(Index slot) override {
    const cudaError_t result = cudaEventQuery(events_[slot]);
    if (result != cudaErrorNotReady) check(result, "waiting for a copy");
    // The next launch's check would take it for a failure.
    if (cudaPeekAtLastError() == cudaErrorNotReady) cudaGetLastError();
    return result == cudaSuccess;
  }

  void drain() noexcept override { cudaStreamSynchronize(stream_); }

 private:
  cudaStream_t stream_;
  std::vector<cudaEvent_t> events_;
};

/// Never destroyed, since static contexts outlive other statics. A forked child never gets here,
/// as it cannot use CUDA.
detail::ThreadPool& copy_threads() {
  static auto& pool = *new detail::ThreadPool(
      [](int started) { return started < PinnedBuffers::most / buffers_per_worker; });
  return pool;
}

bool repays_staging(const Transfer& transfer) {
  if (bytes_of(transfer) < least_chunks * least_chunk_bytes) return false;
  if (transfer.packer != nullptr) return true;
  cudaPointerAttributes found{};
  check(cudaPointerGetAttributes(
            &found, transfer.destination == Location::device ? transfer.from : transfer.to),
        "cudaPointerGetAttributes");
  return found.type == cudaMemoryTypeUnregistered;
}

Index chunk_bytes_for(const Transfer& transfer) {
  return std::min(round_up(bytes_of(transfer) / least_chunks, least_chunk_bytes),
                  PinnedBuffers::bytes_each);
}

/// False, with nothing done, if the driver would do as well or there are no buffers.
bool copy_staged(std::span<const StreamTransfer> copies) {
  Index bytes = 0;
  bool packs = false;
  for (const auto& [transfer, stream] : copies) {
    // Queued work of the program's own may still be using the host's side.
    wait_for(stream);
    bytes += bytes_of(transfer);
    packs = packs || transfer.packer != nullptr;
  }
  const cpu_set_t cores = detail::allowed_cores();
  Index workers = std::min(most_workers, bytes / least_chunk_bytes);
  // The caller keeps a core for itself.
  if (CPU_COUNT(&cores) > 0) workers = std::min<Index>(workers, CPU_COUNT(&cores) - 1);
  if (workers == 0 && !packs) return false;
  const PinnedBuffers buffers(buffers_per_worker * std::max<Index>(workers, 1));
  const std::size_t slots = buffers.all().size() / copies.size();
  if (slots == 0) return false;

  std::deque<StreamLink> links;
  std::deque<StagedCopy> staged;
  std::vector<StagedCopy*> all;
  for (const auto& [transfer, stream] : copies) {
    all.push_back(&staged.emplace_back(transfer, links.emplace_back(stream, slots),
                                       buffers.all().subspan(all.size() * slots, slots),
                                       chunk_bytes_for(transfer)));
  }
  workers = std::min(workers, std::ssize(buffers.all()) / buffers_per_worker);
  StagedCopy::run(all, copy_threads(), cores, static_cast<int>(workers));
  return true;
}

/// Through a pinned buffer, since the driver takes longer over ordinary memory. False, with nothing
/// done, for any other copy or if there is no buffer.
bool download_small(const StreamTransfer& copy) {
  Transfer staged = copy.transfer;
  if (staged.destination != Location::host || staged.packer != nullptr || staged.runs != 1 ||
      staged.run_bytes > least_chunk_bytes) {
    return false;
  }
  const PinnedBuffers buffers(1);
  if (buffers.all().empty()) return false;
  staged.to = buffers.all().front();
  copy_directly({staged, copy.stream});
  std::memcpy(copy.transfer.to, staged.to, staged.run_bytes);
  return true;
}

/// A chunk at a time, through ordinary memory.
void copy_packed(const Transfer& transfer, cudaStream_t stream) {
  const Chunks chunks(transfer, PinnedBuffers::bytes_each);
  std::vector<char> buffer(chunks.bytes(0));
  const bool uploading = transfer.destination == Location::device;
  // Queued work of the program's own may still be writing the host's side.
  if (uploading) wait_for(stream);
  for (Index i = 0; i < chunks.size(); ++i) {
    if (uploading) chunks.copy_host_side(i, 0, chunks.bytes(i), buffer.data());
    copy_directly({chunks.device_side(i, buffer.data()), stream});
    if (!uploading) chunks.copy_host_side(i, 0, chunks.bytes(i), buffer.data());
  }
}

}  // namespace

void copy_directly(const StreamTransfer& copy) {
  if (copy.transfer.packer != nullptr) return copy_packed(copy.transfer, copy.stream);
  enqueue_copy(copy.transfer, copy.stream);
  wait_for(copy.stream);
}

void copy_in_parallel(const StreamTransfer& copy) {
  if (download_small(copy)) return;
  if (!repays_staging(copy.transfer) || !copy_staged({&copy, 1})) copy_directly(copy);
}

void exchange_in_parallel(const StreamTransfer& upload, const StreamTransfer& download) {
  if (repays_staging(upload.transfer) && repays_staging(download.transfer) &&
      copy_staged(std::array{upload, download})) {
    return;
  }
  copy_in_parallel(upload);
  copy_in_parallel(download);
}

}  // namespace plinalg::gpu
