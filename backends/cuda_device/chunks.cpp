#include "chunks.hpp"

#include <array>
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

/// Writes past the caches where it can. The link is much slower on memory that a core holds, and a
/// cached store would first read its destination.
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

/// Atomics alone do not order the stores of `stream_bytes`.
void finish_streaming() {
#ifdef __x86_64__
  _mm_sfence();
#endif
}

/// Long stretches go directly, which is twice as fast. The rest is packed in a tile that stays in
/// this core's cache.
void pack_past_caches(const backend::Packer& packer, Index offset, Index bytes, char* to) {
  constexpr Index least_direct_bytes = 2048;
  alignas(64) std::array<char, 8192> tile;
  for (Index done = 0, part = 0; done < bytes; done += part) {
    const void* from = nullptr;
    part = packer.find_packed(&packer, offset + done, &from);
    const bool is_direct = part >= least_direct_bytes;
    part = std::min(is_direct ? part : std::ssize(tile), bytes - done);
    if (!is_direct) packer.pack(&packer, offset + done, part, tile.data());
    stream_bytes(to + done, is_direct ? static_cast<const char*>(from) : tile.data(), part);
  }
}

}  // namespace

Chunks::Chunks(const Transfer& whole, Index most_bytes)
    : whole_(with_runs_joined(whole)),
      most_bytes_(most_bytes),
      parts_per_run_(ceil_div(whole_.run_bytes, most_bytes)),
      runs_per_chunk_(std::max<Index>(1, most_bytes / whole_.run_bytes)),
      size_(ceil_div(whole_.runs, runs_per_chunk_) * parts_per_run_) {}

Chunks::Place Chunks::place_of(Index chunk) const {
  const Index run = chunk / parts_per_run_ * runs_per_chunk_;
  const Index offset = chunk % parts_per_run_ * most_bytes_;
  return {run, offset, std::min(most_bytes_, whole_.run_bytes - offset),
          std::min(runs_per_chunk_, whole_.runs - run)};
}

Index Chunks::bytes(Index chunk) const {
  const Place place = place_of(chunk);
  return place.run_bytes * place.runs;
}

Transfer Chunks::device_side(Index chunk, char* buffer) const {
  const auto [run, offset, run_bytes, runs] = place_of(chunk);
  Transfer part{.destination = whole_.destination,
                .to = buffer,
                .from = buffer,
                .run_bytes = run_bytes,
                .runs = runs,
                .to_pitch = run_bytes,
                .from_pitch = run_bytes};
  if (is_upload()) {
    part.to = static_cast<char*>(whole_.to) + run * whole_.to_pitch + offset;
    part.to_pitch = whole_.to_pitch;
  } else {
    part.from = static_cast<const char*>(whole_.from) + run * whole_.from_pitch + offset;
    part.from_pitch = whole_.from_pitch;
  }
  return part;
}

void Chunks::copy_host_side(Index chunk, Index first, Index bytes, char* buffer) const {
  const Place place = place_of(chunk);
  const Index start = place.run * whole_.run_bytes + place.offset + first;
  buffer += first;
  if (const backend::Packer* packer = whole_.packer) {
    is_upload() ? pack_past_caches(*packer, start, bytes, buffer)
                : packer->unpack(packer, start, bytes, buffer);
    return finish_streaming();
  }
  for (Index run = start / whole_.run_bytes, at = start % whole_.run_bytes; bytes > 0;
       ++run, at = 0) {
    const Index part = std::min(bytes, whole_.run_bytes - at);
    if (is_upload()) {
      stream_bytes(buffer, static_cast<const char*>(whole_.from) + run * whole_.from_pitch + at,
                   part);
    } else {
      stream_bytes(static_cast<char*>(whole_.to) + run * whole_.to_pitch + at, buffer, part);
    }
    buffer += part;
    bytes -= part;
  }
  finish_streaming();
}

}  // namespace plinalg::gpu
