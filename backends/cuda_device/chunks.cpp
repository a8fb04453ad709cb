#include "chunks.hpp"

#include <cstring>

#include "rounding.hpp"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

namespace plinalg::gpu {
namespace {

using backend::Transfer;

Transfer with_runs_joined(Transfer transfer) {
  if (std::max(transfer.to_pitch, transfer.from_pitch) == transfer.run_bytes) {
    transfer.run_bytes *= std::exchange(transfer.runs, 1);
  }
  return transfer;
}

void stream_bytes(char* to, const char* from, Index bytes) {
  Index done = 0;
#ifdef __x86_64__
  constexpr Index line = 64;
  constexpr Index page = 4096;
  if (bytes >= 8 * line) {
    done = static_cast<Index>(-reinterpret_cast<std::uintptr_t>(to) % line);
    std::memcpy(to, from, done);
    for (; done + line <= bytes; done += line) {
      // The processor's own prefetching stops at the end of each page.
      __builtin_prefetch(from + std::min(done + page, bytes), 0, 2);
      for (Index at = done; at < done + line; at += sizeof(__m128i)) {
        _mm_stream_si128(reinterpret_cast<__m128i*>(to + at),
                         _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + at)));
      }
    }
  }
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

}  // namespace

Chunks::Chunks(const Transfer& whole, Index most_bytes)
    : whole_(with_runs_joined(whole)),
      most_bytes_(most_bytes),
      parts_per_run_(ceil_div(whole_.run_bytes, most_bytes)),
      runs_per_chunk_(std::max<Index>(1, most_bytes / whole_.run_bytes)),
      size_(ceil_div(whole_.runs, runs_per_chunk_) * parts_per_run_) {}

Transfer Chunks::operator[](Index number) const {
  const Index run = number / parts_per_run_ * runs_per_chunk_;
  const Index offset = number % parts_per_run_ * most_bytes_;
  Transfer chunk = whole_;
  chunk.to = static_cast<char*>(whole_.to) + run * whole_.to_pitch + offset;
  chunk.from = static_cast<const char*>(whole_.from) + run * whole_.from_pitch + offset;
  chunk.run_bytes = std::min(most_bytes_, whole_.run_bytes - offset);
  chunk.runs = std::min(runs_per_chunk_, whole_.runs - run);
  return chunk;
}

void copy_past_caches(const Transfer& transfer) {
  for (Index run = 0; run < transfer.runs; ++run) {
    stream_bytes(static_cast<char*>(transfer.to) + run * transfer.to_pitch,
                 static_cast<const char*>(transfer.from) + run * transfer.from_pitch,
                 transfer.run_bytes);
  }
#ifdef __x86_64__
  // Atomics alone do not order these stores.
  _mm_sfence();
#endif
}

}  // namespace plinalg::gpu
