// The work buffers of OpenBLAS, of which each thread inside it holds one. They take 128 MB of
// address space each, and OpenBLAS would try for ever to get one. So they are reserved beforehand.
#pragma once

#include <atomic>
#include <mutex>

namespace plinalg::cpu {

/// Whether a memory limit leaves room for one more thread, and as much again as the `started` ones
/// took. The rest is for the program's data.
bool has_room_for_thread(int started);

/// It only grows, and is never destroyed.
class BufferPool {
 public:
  BufferPool() = default;
  /// For a forked child, in which no thread holds any of its parent's buffers.
  explicit BufferPool(const BufferPool* parent);

  /// Makes sure of a buffer for the calling thread. Throws `Fault` if there is no memory.
  void reserve();
  /// The same for a thread that the work can do without.
  bool try_reserve();
  void cancel(int reservations);

  void* take();
  void give_back(const void* memory);

 private:
  struct Buffer {
    void* memory;
    Buffer* next;
    bool taken = false;
  };

  bool grow();

  std::mutex mutex_;
  /// Atomic, so that a child finds the list whole whenever it was forked.
  std::atomic<Buffer*> first_ = nullptr;
  int size_ = 0;
  int reserved_ = 0;
};

}  // namespace plinalg::cpu
