// What the two CUDA plugins have in common: memory, copies, events, graphs and the glue kernels.
#pragma once

#include <plinalg/backend/typed_backend.hpp>

#include "cost.hpp"
#include "glue.hpp"
#include "process.hpp"

namespace plinalg::gpu {

static_assert(Glue<ops::CgStep>, "glue.hpp must declare every operation before its concept");

/// The memory that both plugins work in.
inline constexpr const char* domain = "cuda";

/// For `Plugin::transfer_bytes_per_second`. It does not start CUDA.
PLINALG_API double host_link_bytes_per_second() noexcept;

class PLINALG_API DeviceBackend : public backend::HostBackend {
 public:
  using Code = backend::Code;

  /// `software` is added to the GPU's name in the description.
  DeviceBackend(const backend::StartOptions& options, const std::string& software);

  void identify(backend::Identity* identity) noexcept final;
  Code allocate(backend::MemoryKind kind, Index bytes, void** memory) noexcept final;
  void release(backend::MemoryKind kind, void* memory) noexcept final;
  Code transfer(const backend::Transfer* transfer) noexcept final;
  Code wait() noexcept final;
  Code record_event(void** event) noexcept final;
  Code seconds_between(void* earlier, void* later, double* seconds) noexcept final;
  Code begin_capture() noexcept final;
  Code end_capture(void** graph) noexcept final;
  Code replay(void* graph) noexcept final;
  void discard(void* object) noexcept final;
  Code locate(const void* address, Index* bytes) noexcept final;
  void mark(const char* name) noexcept final;
  Code exchange(const backend::Transfer* upload, const backend::Transfer* download) noexcept final;
  std::uint64_t program_capture() noexcept final;
  bool graph_lives(std::uint64_t graph) noexcept final;

  template <Glue Op, class T>
  void execute(const Op& op, Type<T> /*type*/, const backend::Call& call) {
    gpu::run(op, call.count, Queue(*device_));
  }

  template <Glue Op>
  void amend(const Op& op, const backend::Call& call, backend::Offer& offer) const {
    offer.seconds = own_seconds(detail::work_of(op, call), slowdown_);
  }

 protected:
  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] const Slowdown& slowdown() const { return slowdown_; }

  template <class Work>
  Code attempt_run(Work&& work) noexcept {
    if (forked()) return attempt(refuse_fork);
    const CudaScope scope(device_->context());
    const Code code = attempt([&] {
      device_->begin_operation();
      work();
    });
    device_->finish_operation();
    return code == Code::ok || code == Code::lost ? code : diagnose(code);
  }

 private:
  /// Looks behind a failure for a lost device, and makes room for another attempt.
  Code diagnose(Code code) noexcept;

  std::shared_ptr<Device> device_;
  Slowdown slowdown_;
  std::string description_;
};

}  // namespace plinalg::gpu
