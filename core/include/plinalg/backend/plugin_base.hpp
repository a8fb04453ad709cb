// The C++ side of the plugin boundary: exceptions become codes, and objects become handles.
#pragma once

#include <memory>
#include <new>
#include <plinalg/backend/abi.hpp>
#include <stdexcept>
#include <string>

namespace plinalg::backend {

/// Thrown inside a plugin to return a particular code. Any other exception becomes `failed`.
class PLINALG_API Fault : public std::runtime_error {
 public:
  Fault(Code code, const std::string& message) : std::runtime_error(message), code_(code) {}
  [[nodiscard]] Code code() const { return code_; }

 private:
  Code code_;
};

/// The base of every plan, event and graph that a backend hands to the core.
class Prepared {
 public:
  virtual ~Prepared() = default;
};

/// The plan that `make()` built at the first call with these shape tables and options. A call on
/// single matrices has no slot, so it gets a fresh plan.
template <class Make, class Plan = std::invoke_result_t<Make>>
std::shared_ptr<const Plan> plan_for(const Call& call, Make make) {
  struct Holder : Prepared {
    explicit Holder(Make& make) : plan(make()) {}
    Plan plan;
  };
  if (call.plan == nullptr) return std::make_shared<const Plan>(make());
  if (*call.plan == nullptr) *call.plan = static_cast<Prepared*>(new Holder(make));
  const Plan& plan = static_cast<Holder*>(static_cast<Prepared*>(*call.plan))->plan;
  return std::shared_ptr<const Plan>(std::shared_ptr<void>(), &plan);
}

/// Runs `work`, and turns what it throws into a code and a `message`.
template <class Work>
Code guarded(std::string& message, Work&& work) noexcept {
  try {
    work();
    return Code::ok;
  } catch (const Fault& fault) {
    message = fault.what();
    return fault.code();
  } catch (const std::bad_alloc&) {
    message = "out of memory";
    return Code::out_of_memory;
  } catch (const std::exception& error) {
    message = error.what();
  } catch (...) {
    message = "unknown error";
  }
  return Code::failed;
}

/// A `Plugin::start` that constructs `Backend` from the options.
template <class Backend>
Code start(const StartOptions* options, LinAlgBackend** backend, const char** reason) noexcept {
  thread_local std::string message;
  const Code code = guarded(message, [&] { *backend = new Backend(*options); });  // NOLINT(*-new)
  *reason = message.c_str();
  return code;
}

/// A backend that computes at once, in host memory, and so has no use for the other functions.
class HostBackend : public LinAlgBackend {
 public:
  virtual ~HostBackend() = default;

  void destroy() noexcept final { delete this; }
  void identify(Identity* /*identity*/) noexcept override {}
  const char* last_error() noexcept final { return error_.c_str(); }
  void discard(void* object) noexcept override { delete static_cast<Prepared*>(object); }

  Code allocate(MemoryKind, Index, void**) noexcept override { return Code::unsupported; }
  void release(MemoryKind, void*) noexcept override {}
  Code transfer(const Transfer*) noexcept override { return Code::unsupported; }
  Code exchange(const Transfer* upload, const Transfer* download) noexcept override {
    const Code code = transfer(upload);
    return code == Code::ok ? transfer(download) : code;
  }
  Code wait() noexcept override { return Code::ok; }
  Code record_event(void**) noexcept override { return Code::unsupported; }
  Code seconds_between(void*, void*, double*) noexcept override { return Code::unsupported; }
  Code begin_capture() noexcept override { return Code::unsupported; }
  Code end_capture(void**) noexcept override { return Code::unsupported; }
  Code replay(void*) noexcept override { return Code::unsupported; }
  Code locate(const void*, Index*) noexcept override { return Code::unsupported; }
  void mark(const char*) noexcept override {}
  std::uint64_t program_capture() noexcept override { return 0; }
  bool graph_lives(std::uint64_t) noexcept override { return false; }

 protected:
  /// Runs `work`, keeping what it throws for `last_error`.
  template <class Work>
  Code attempt(Work&& work) noexcept {
    return guarded(error_, work);
  }

  /// Surrounds each `run`; a device backend makes its device current here.
  template <class Work>
  Code attempt_run(Work&& work) noexcept {
    return attempt(work);
  }

 private:
  std::string error_;
};

}  // namespace plinalg::backend
