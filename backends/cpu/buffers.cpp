#include "buffers.hpp"

#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <plinalg/backend/plugin_base.hpp>

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap dictates these names
extern "C" {
/// A buffer and one more page, from malloc.
void* blas_memory_alloc_nolock(int unused);
void* __real_malloc(std::size_t bytes);
}

namespace plinalg::cpu {
namespace {

constexpr const char* no_memory =
    "there is no memory for OpenBLAS's work buffer; raise the process's limit (ulimit -v)";

/// Address space that is set aside for OpenBLAS's small allocations, of up to 512 kB each.
std::atomic<void*> spare = nullptr;
constexpr std::size_t spare_bytes = std::size_t{4} << 20U;

void* map(std::size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return memory == MAP_FAILED ? nullptr : memory;
}

bool renew_spare() {
  if (spare != nullptr) return true;
  void* memory = map(spare_bytes);
  void* none = nullptr;
  if (memory != nullptr && !spare.compare_exchange_strong(none, memory))
    munmap(memory, spare_bytes);
  return memory != nullptr;
}

}  // namespace

/// OpenBLAS ends the process if this fails.
extern "C" void* __wrap_malloc(std::size_t bytes) {
  if (void* memory = __real_malloc(bytes)) return memory;
  if (void* freed = spare.exchange(nullptr)) munmap(freed, spare_bytes);
  return __real_malloc(bytes);
}
// NOLINTEND(bugprone-reserved-identifier)

bool has_room_for_thread(int started) {
  // Its buffer, its stack and the arena that malloc gives it.
  constexpr std::size_t thread_bytes = std::size_t{200} << 20U;
  const std::size_t bytes = thread_bytes * (started + 2);
  void* memory = map(bytes);
  if (memory != nullptr) munmap(memory, bytes);
  return memory != nullptr;
}

BufferPool::BufferPool(const BufferPool* parent) {
  for (const Buffer* buffer = parent->first_; buffer != nullptr; buffer = buffer->next, ++size_) {
    first_ = new Buffer{buffer->memory, first_};
  }
}

bool BufferPool::grow() {
  constexpr std::size_t page = 4096;
  std::unique_ptr<Buffer> buffer(new (std::nothrow) Buffer{nullptr, first_});
  auto* memory = static_cast<char*>(buffer ? blas_memory_alloc_nolock(0) : nullptr);
  if (memory == nullptr) return false;
  buffer->memory = memory + (page - reinterpret_cast<std::uintptr_t>(memory) % page) % page;
  first_ = buffer.release();
  ++size_;
  return true;
}

void BufferPool::reserve() {
  const std::lock_guard lock(mutex_);
  if ((reserved_ == size_ && !grow()) || !renew_spare()) {
    throw backend::Fault(backend::Code::out_of_memory, no_memory);
  }
  ++reserved_;
}

bool BufferPool::try_reserve() {
  const std::lock_guard lock(mutex_);
  if (reserved_ == size_ && !(has_room_for_thread(size_) && grow())) return false;
  ++reserved_;
  return true;
}

void BufferPool::cancel(int reservations) {
  const std::lock_guard lock(mutex_);
  reserved_ -= reservations;
}

void* BufferPool::take() {
  const std::lock_guard lock(mutex_);
  Buffer* buffer = first_;
  while (buffer != nullptr && buffer->taken) buffer = buffer->next;
  // Only a call that has reserved too little finds none, and OpenBLAS cannot be told of a failure.
  if (buffer == nullptr && grow()) buffer = first_;
  if (buffer == nullptr) {
    std::fprintf(stderr, "plinalg: error: %s\n", no_memory);
    std::abort();
  }
  buffer->taken = true;
  return buffer->memory;
}

void BufferPool::give_back(const void* memory) {
  const std::lock_guard lock(mutex_);
  Buffer* buffer = first_;
  while (buffer->memory != memory) buffer = buffer->next;
  buffer->taken = false;
}

}  // namespace plinalg::cpu
