#include "pinned_buffers.hpp"

#include <cuda_runtime_api.h>
#include <sys/mman.h>

#include <cstdlib>
#include <mutex>

namespace plinalg::gpu {
namespace {

/// Never destroyed, since static contexts outlive other statics.
struct Store {
  static Store& all() {
    static Store& store = *new Store;
    return store;
  }
  Store() { idle.reserve(PinnedBuffers::most); }

  /// Two at a time, since each call to pin is slow.
  bool grow() {
    constexpr Index each = PinnedBuffers::bytes_each;
    if (created >= PinnedBuffers::most) return false;
    // The pages are our own, since cudaDeviceReset would free CUDA's. It only unpins these.
    auto* memory = static_cast<char*>(std::aligned_alloc(each, 2 * each));
    if (memory == nullptr) return false;
    madvise(memory, 2 * each, MADV_HUGEPAGE);
    if (cudaHostRegister(memory, 2 * each, cudaHostRegisterPortable | cudaHostRegisterMapped) !=
        cudaSuccess) {
      cudaGetLastError();
      std::free(memory);
      return false;
    }
    idle.insert(idle.end(), {memory, memory + each});
    created += 2;
    return true;
  }

  std::mutex mutex;
  std::vector<char*> idle;
  Index created = 0;
};

}  // namespace

PinnedBuffers::PinnedBuffers(Index wanted) {
  buffers_.reserve(wanted);
  Store& store = Store::all();
  const std::lock_guard lock(store.mutex);
  while (std::ssize(buffers_) < wanted && (!store.idle.empty() || store.grow())) {
    buffers_.push_back(store.idle.back());
    store.idle.pop_back();
  }
}

PinnedBuffers::~PinnedBuffers() {
  Store& store = Store::all();
  const std::lock_guard lock(store.mutex);
  store.idle.insert(store.idle.end(), buffers_.begin(), buffers_.end());
}

}  // namespace plinalg::gpu
