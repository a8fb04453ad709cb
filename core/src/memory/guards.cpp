#include "memory/guards.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace plinalg::detail {
namespace {

// Each word is a NaN as f32, and the pair is a signalling one as f64, which arithmetic changes.
constexpr std::array<std::uint32_t, 2> poison_words{0x7fa5a5a5, 0x7ff5a5a5};
constexpr Index chunk_bytes = Index{1} << 20U;

const char* poison_chunk() {
  const ForkDelay delay;
  static const auto& chunk = *new std::vector(chunk_bytes / sizeof poison_words, poison_words);
  return reinterpret_cast<const char*>(chunk.data());
}

void write_poison(const Storage& storage, Index offset, Index bytes) {
  for (Index done = 0; done < bytes; done += chunk_bytes) {
    storage.memory().copy_uncounted(storage.location(),
                                    {.to = storage.data() + offset + done,
                                     .from = poison_chunk(),
                                     .run_bytes = std::min(chunk_bytes, bytes - done),
                                     .runs = 1});
  }
}

/// The first byte of the guard at `offset` that differs from the poison, or its width.
Index first_damage(const Storage& storage, Index offset) {
  std::array<char, Guards::width> found{};
  storage.memory().copy_uncounted(storage.location(), {.destination = Location::host,
                                                       .to = found.data(),
                                                       .from = storage.data() + offset,
                                                       .run_bytes = Guards::width,
                                                       .runs = 1});
  return std::mismatch(found.begin(), found.end(), poison_chunk()).first - found.begin();
}

}  // namespace

void Guards::enter(const Storage& storage) {
  write_poison(storage, -width, width + storage.bytes());
  write_poison(storage, storage.bytes(), width);
  const std::lock_guard lock(mutex_);
  living_[storage.data()] = &storage;
}

void Guards::leave(const Storage& storage) noexcept {
  const std::lock_guard lock(mutex_);
  living_.erase(storage.data());
}

const Storage* Guards::holder_of(const void* address) const {
  const std::lock_guard lock(mutex_);
  const auto after = living_.upper_bound(address);
  if (after == living_.begin()) return nullptr;
  const Storage* storage = std::prev(after)->second;
  return std::less_equal<const void*>()(address, storage->data() + storage->bytes()) ? storage
                                                                                     : nullptr;
}

void Guards::poison(const Storage& storage) { write_poison(storage, 0, storage.bytes()); }

bool Guards::is_poison(const void* element) {
  std::uint32_t word = 0;
  std::memcpy(&word, element, sizeof word);
  return word == poison_words[0] || word == poison_words[1];
}

std::string Guards::mend(const Storage& storage) {
  std::string damage;
  for (const Index offset : {-width, storage.bytes()}) {
    const Index first = first_damage(storage, offset);
    if (first == width) continue;
    write_poison(storage, offset, width);
    damage = fmt::format("at byte {} of an allocation of {}", offset + first, storage.bytes());
  }
  return damage;
}

}  // namespace plinalg::detail
