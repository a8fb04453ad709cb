#include "copies.hpp"

#include <sched.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "couriers.hpp"
#include "rounding.hpp"

namespace plinalg::gpu {
namespace {

using backend::Transfer;

/// The driver takes about 20 us over each chunk, whichever thread's, so smaller ones starve the
/// link.
constexpr Index least_chunk_bytes = Courier::buffer_bytes / 2;
/// Less is copied as fast without waking anyone.
constexpr Index least_bytes = 4 * least_chunk_bytes;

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

void copy_on_host(const Transfer& transfer) {
  for (Index run = 0; run < transfer.runs; ++run) {
    std::memcpy(static_cast<char*>(transfer.to) + run * transfer.to_pitch,
                static_cast<const char*>(transfer.from) + run * transfer.from_pitch,
                transfer.run_bytes);
  }
}

/// Hands out a transfer in chunks of whole runs, or of parts of one run.
class Chunks {
 public:
  explicit Chunks(const Transfer& transfer) : whole_(transfer) {
    // With few chunks to a thread, the first and the last would leave the link idle for long.
    constexpr Index ample_bytes = 8 * Courier::most_per_transfer * Courier::buffer_bytes;
    chunk_bytes_ =
        whole_.run_bytes * whole_.runs < ample_bytes ? least_chunk_bytes : Courier::buffer_bytes;
    if (std::max(whole_.to_pitch, whole_.from_pitch) == whole_.run_bytes) {
      whole_.run_bytes *= std::exchange(whole_.runs, 1);
    }
    parts_per_run_ = ceil_div(whole_.run_bytes, chunk_bytes_);
    runs_per_chunk_ = std::max<Index>(1, chunk_bytes_ / whole_.run_bytes);
  }

  /// Each chunk goes to one caller, from any thread.
  std::optional<Transfer> next() {
    const Index number = next_++;
    const Index run = number / parts_per_run_ * runs_per_chunk_;
    if (run >= whole_.runs) return std::nullopt;
    const Index offset = number % parts_per_run_ * chunk_bytes_;
    Transfer chunk = whole_;
    chunk.to = static_cast<char*>(whole_.to) + run * whole_.to_pitch + offset;
    chunk.from = static_cast<const char*>(whole_.from) + run * whole_.from_pitch + offset;
    chunk.run_bytes = std::min(chunk_bytes_, whole_.run_bytes - offset);
    chunk.runs = std::min(runs_per_chunk_, whole_.runs - run);
    return chunk;
  }

 private:
  Transfer whole_;
  Index chunk_bytes_;
  Index parts_per_run_;
  Index runs_per_chunk_;
  std::atomic<Index> next_ = 0;
};

/// A pinned buffer, through which a chunk passes in two steps.
class Relay {
 public:
  Relay(char* buffer, cudaStream_t stream) : buffer_(buffer), stream_(stream) {
    check(cudaEventCreateWithFlags(&crossed_, cudaEventDisableTiming), "cudaEventCreate");
  }
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  // After a failure the link may still be using the buffer.
  ~Relay() {
    cudaEventSynchronize(crossed_);
    cudaEventDestroy(crossed_);
  }

  void start(const Transfer& chunk) {
    finish();
    Transfer in = chunk;
    Transfer out = chunk;
    out.from = in.to = buffer_;
    out.from_pitch = in.to_pitch = chunk.run_bytes;
    const bool uploading = chunk.destination == Location::device;
    if (uploading) {
      copy_on_host(in);
    } else {
      arrival_ = out;
    }
    enqueue(uploading ? out : in, stream_);
    check(cudaEventRecord(crossed_, stream_), "cudaEventRecord");
  }

  void finish() {
    check(cudaEventSynchronize(crossed_), "waiting for a copy");
    copy_on_host(std::exchange(arrival_, {}));
  }

 private:
  char* buffer_;
  cudaStream_t stream_;
  cudaEvent_t crossed_ = nullptr;
  /// What is left to do of a download.
  Transfer arrival_;
};

void relay_chunks(Chunks& chunks, char* pair, cudaStream_t stream, int ordinal) {
  check(cudaSetDevice(ordinal), "cudaSetDevice");
  std::array<Relay, 2> relays{Relay(pair, stream), Relay(pair + Courier::buffer_bytes, stream)};
  std::size_t turn = 0;
  while (const std::optional<Transfer> chunk = chunks.next()) relays.at(turn++ % 2).start(*chunk);
  relays.at(turn % 2).finish();
  relays.at(1 - turn % 2).finish();
}

/// No courier may outlast the transfer, even if another has failed.
struct Errands {
  ~Errands() {
    for (const std::future<void>& errand : started) {
      if (errand.valid()) errand.wait();
    }
  }

  std::vector<std::future<void>> started;
};

bool is_pageable(const void* address) {
  cudaPointerAttributes found{};
  check(cudaPointerGetAttributes(&found, address), "cudaPointerGetAttributes");
  return found.type == cudaMemoryTypeUnregistered;
}

Index threads_for(const Transfer& transfer) {
  const Index bytes = transfer.run_bytes * transfer.runs;
  const Index wanted = std::min(Courier::most_per_transfer, bytes / least_chunk_bytes);
  const bool uploading = transfer.destination == Location::device;
  if (bytes < least_bytes || !is_pageable(uploading ? transfer.from : transfer.to)) return 0;
  cpu_set_t cores;
  const bool known = sched_getaffinity(0, sizeof cores, &cores) == 0;
  return known ? std::min<Index>(wanted, CPU_COUNT(&cores)) : wanted;
}

}  // namespace

void copy_directly(const Transfer& transfer, cudaStream_t stream) {
  enqueue(transfer, stream);
  check(cudaStreamSynchronize(stream), "waiting for a copy");
}

void copy_quickly(const Transfer& transfer, cudaStream_t stream, int ordinal) {
  std::vector<Courier::Loan> couriers;
  for (const Index wanted = threads_for(transfer); wanted > 1 && std::ssize(couriers) < wanted;) {
    Courier::Loan courier = Courier::borrow();
    if (!courier) break;
    couriers.push_back(std::move(courier));
  }
  if (couriers.size() < 2) return copy_directly(transfer, stream);
  // Queued work of the program's own may still be writing the source.
  check(cudaStreamSynchronize(stream), "waiting for a copy");
  Chunks chunks(transfer);
  Errands errands;
  errands.started.reserve(couriers.size());
  for (const Courier::Loan& courier : couriers) {
    errands.started.push_back(courier->start(
        [&, pair = courier->buffers()] { relay_chunks(chunks, pair, stream, ordinal); }));
  }
  for (std::future<void>& errand : errands.started) errand.get();
}

}  // namespace plinalg::gpu
