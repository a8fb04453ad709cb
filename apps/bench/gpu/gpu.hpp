// The GPU as the benchmark and its peers use it: through CUDA's own API, apart from plinalg.
#pragma once

#include <cublas_v2.h>
#include <cusolverDn.h>

#include <functional>
#include <map>
#include <memory>
#include <plinalg/context.hpp>

namespace plinalg::bench {

/// These throw `BackendError`.
void check(cudaError_t result);
void check(cublasStatus_t result);
void check(cusolverStatus_t result);

/// A handle that `create` makes and `destroy` ends.
template <class Handle, class Result>
auto owned(Result (*create)(Handle**), Result (*destroy)(Handle*)) {
  Handle* handle = nullptr;
  check(create(&handle));
  return std::shared_ptr<Handle>(handle, destroy);
}

template <class T>
std::shared_ptr<T> device_array(std::size_t count) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)));
  return std::shared_ptr<T>(static_cast<T*>(memory), cudaFree);
}

/// A stream with the vendor's handles on it, which are made at first need.
class Lane {
 public:
  Lane();

  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }
  cublasHandle_t blas();
  cusolverDnHandle_t solver();
  /// Makes this lane's later work wait for what `other` has queued.
  void follow(const Lane& other) const;

 private:
  std::shared_ptr<CUstream_st> stream_;
  std::shared_ptr<CUevent_st> event_;
  std::shared_ptr<char> blas_workspace_;
  std::shared_ptr<cublasContext> blas_;
  std::shared_ptr<cusolverDnContext> solver_;
};

/// The least work that a case can be done with.
struct Cost {
  double flops = 0;
  double bytes = 0;
};

enum class Launchers { one_thread, thread_per_stream };

class Gpu {
 public:
  static constexpr int lane_count = 8;

  /// Why there is no GPU to use, if so.
  static std::optional<std::string> obstacle();

  Gpu();

  [[nodiscard]] const std::string& description() const { return description_; }
  [[nodiscard]] static double floor_ms(const Cost& cost, DType type);
  /// Lane 0's stream is the one that is timed, and plinalg's.
  Lane& lane(int index) { return lanes_.at(index); }
  [[nodiscard]] cudaStream_t stream() const { return lanes_[0].stream(); }
  /// A strict context on `stream()`.
  Context& context(const std::string& backend, Math math = Math::full);
  double time(const std::function<void()>& work) const;

  /// Deals the jobs round the lanes, after `stream()`'s queued work and before its later work.
  /// Routines that block the host overlap only with a thread per stream, but starting the
  /// threads costs more than it saves on a few quick calls.
  void deal(int jobs, Launchers launchers, const std::function<void(int lane, int job)>& queue);

  template <class T>
  std::shared_ptr<T> upload(const std::vector<T>& table) const {
    std::shared_ptr<T> copy = device_array<T>(table.size());
    const auto bytes = std::as_bytes(std::span(table));
    check(cudaMemcpyAsync(static_cast<void*>(copy.get()), bytes.data(), bytes.size(),
                          cudaMemcpyHostToDevice, stream()));
    check(cudaStreamSynchronize(stream()));
    return copy;
  }

 private:
  std::array<Lane, lane_count> lanes_;
  std::shared_ptr<CUevent_st> start_ = owned(cudaEventCreate, cudaEventDestroy);
  std::shared_ptr<CUevent_st> stop_ = owned(cudaEventCreate, cudaEventDestroy);
  std::map<std::pair<std::string, Math>, Context> contexts_;
  std::string description_;
};

}  // namespace plinalg::bench
