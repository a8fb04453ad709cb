// The cpu backend, except that every operation gets one element of one output slightly wrong.
// PLINALG_TEST_CPU_PLUGIN gives the cpu plugin's path. With PLINALG_TEST_NO_FALSE_FAILURES set,
// check_finite is right.
#include <dlfcn.h>

#include <cstdlib>
#include <plinalg/backend/plugin_base.hpp>

#include "nudge.hpp"

namespace plinalg::backend {
namespace {

LinAlgBackend* start_cpu(const StartOptions& options) {
  const char* path = std::getenv("PLINALG_TEST_CPU_PLUGIN");
  void* library = path != nullptr ? dlopen(path, RTLD_NOW) : nullptr;
  if (library == nullptr) throw Fault(Code::unavailable, "the cpu plugin did not load");
  const auto entry = reinterpret_cast<decltype(&plinalg_plugin)>(dlsym(library, entry_point_name));
  LinAlgBackend* cpu = nullptr;
  const char* reason = "";
  const Code code = entry()->start(&options, &cpu, &reason);
  if (code != Code::ok) throw Fault(code, reason);
  return cpu;
}

class Nudging final : public HostBackend {
 public:
  explicit Nudging(const StartOptions& options) : cpu_(start_cpu(options)) {}
  ~Nudging() override { cpu_->destroy(); }

  Code offer(const Call* call, Offer* offer) noexcept override { return cpu_->offer(call, offer); }

  Code run(const Call* call) noexcept override {
    const Code code = cpu_->run(call);
    const bool spared = call->operation == ops::CheckFinite::id &&
                        std::getenv("PLINALG_TEST_NO_FALSE_FAILURES") != nullptr;
    if (!spared) planted::nudge(*call, 1e-2F, 1e-10);
    return code;
  }

 private:
  LinAlgBackend* cpu_;
};

}  // namespace
}  // namespace plinalg::backend

const plinalg::backend::Plugin* plinalg_plugin() noexcept {
  static constexpr plinalg::backend::Plugin plugin{
      .name = "nudges-results", .start = plinalg::backend::start<plinalg::backend::Nudging>};
  return &plugin;
}
