// The cpu backend, except that every operation gets one element of one output slightly wrong.
// PLINALG_TEST_CPU_PLUGIN gives the cpu plugin's path.
#include <dlfcn.h>

#include <cstdlib>
#include <plinalg/backend/operations.hpp>
#include <plinalg/backend/plugin_base.hpp>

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

/// The last diagonal element lies in either triangle.
void nudge(const Operand& output) {
  if (output.empty()) return;
  const Index last = std::min(output.rows, output.cols) - 1;
  void* element = output.block(last, last, 1, 1).data;
  if (output.type == DType::i32 || output.type == DType::i64) {
    ++*static_cast<std::int32_t*>(element);
  } else if (is_single(output.type)) {
    *static_cast<float*>(element) += 1e-2F;
  } else {
    *static_cast<double*>(element) += 1e-10;
  }
}

class Nudging final : public HostBackend {
 public:
  explicit Nudging(const StartOptions& options) : cpu_(start_cpu(options)) {}
  ~Nudging() override { cpu_->destroy(); }

  Code offer(const Call* call, Offer* offer) noexcept override { return cpu_->offer(call, offer); }

  Code run(const Call* call) noexcept override {
    const Code code = cpu_->run(call);
    // The last output that is not a status, unless there is no other. A status that is only
    // amended is spared too, since a false failure would hide the wrong result.
    Operand victim;
    ops::with_operation(ops::All{}, call->operation, [&]<class Op>(Type<Op>) {
      Op op = ops::decode<Op>(*call);
      ops::for_each_operand(op, [&](const Operand& operand, const ops::Slot& slot) {
        const bool spared =
            operand.type == DType::i32 && (victim.present() || slot.role == ops::Role::both);
        if (slot.role != ops::Role::read && operand.present() && !spared) victim = operand;
      });
    });
    nudge(victim.item(call->count - 1));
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
