// The cpu backend: every operation, on OpenBLAS and LAPACKE.
#include "libraries.hpp"
#include "openblas.hpp"
#include "sparse.hpp"
#include "threads.hpp"

namespace plinalg::cpu {
namespace {

constexpr Index largest_integer = std::numeric_limits<lapack_int>::max();

bool exceeds_integers(const Operand& operand) {
  const Index stride = operand.table != nullptr
                           ? operand.table->most_stride
                           : std::max(operand.rows > 1 ? operand.row_stride : 0,
                                      operand.cols > 1 ? operand.col_stride : 0);
  return std::max({operand.largest().rows, operand.largest().cols, stride}) > largest_integer;
}

/// Why LAPACK could not count the operation's workspace, or null.
const char* workspace_refusal(const ops::Syevd& op) {
  const bool too_large = op.vectors == Vectors::compute && op.a.largest().rows > 32766;
  return too_large ? "LAPACK finds eigenvectors up to 32766x32766" : nullptr;
}
const char* workspace_refusal(const ops::Gesvd& op) {
  const Shape shape = op.a.largest();
  const bool too_large = op.u.present() && std::min(shape.rows, shape.cols) > 20000;
  return too_large ? "LAPACK finds up to 20000 singular vectors" : nullptr;
}
const char* workspace_refusal(const auto& /*op*/) { return nullptr; }

class CpuBackend final : public backend::TypedBackend<CpuBackend> {
 public:
  explicit CpuBackend(const backend::StartOptions& options)
      : threads_(options.threads > 0 ? std::min(options.threads, thread_count()) : thread_count()),
        description_(std::string(openblas_get_config()) + ", " + std::to_string(threads_) +
                     " threads"),
        advice_(openblas::kernel_advice()) {
    prepare_threads();
  }
  ~CpuBackend() override { release_scratch(); }

  void identify(backend::Identity* identity) noexcept override {
    identity->description = description_.c_str();
    identity->advice = advice_.empty() ? nullptr : advice_.c_str();
  }

  template <class Op>
  void amend(Op& op, const backend::Call& call, backend::Offer& offer) const {
    offer.seconds = plan_sharing(detail::work_of(op, call), threads_).seconds;
    offer.reason = workspace_refusal(op);
    ops::for_each_operand(op, [&](const Operand& operand, const ops::Slot& slot) {
      if (slot.layouts != backend::layout::any && exceeds_integers(operand)) {
        offer.reason = "OpenBLAS takes sizes and strides below 2^31";
      }
    });
    if (offer.reason != nullptr) offer.answer = backend::Answer::declined;
  }

  template <class Op, class T>
  requires(!ops::FusedDriver<Op>) void execute(const Op& op, Type<T> /*type*/,
                                               const backend::Call& call) const {
    Sharing sharing =
        call.count > 1 ? plan_sharing(detail::work_of(op, call), threads_) : Sharing{};
    if constexpr (requires { op.repeats_bits; }) sharing.waits_for_cores = op.repeats_bits;
    run_items(call, sharing, threads_, ItemsOf<Op>(op));
  }
  template <class T>
  void execute(const ops::Spmm& op, Type<T> /*type*/, const backend::Call& call) const {
    cpu::run(op, call, threads_);
  }

 private:
  template <class Op>
  struct ItemsOf final : Items {
    explicit ItemsOf(const Op& whole) : op(whole) {}
    [[nodiscard]] double flops(Index item) const override { return ops::item_of(op, item).flops(); }
    [[nodiscard]] bool calls_openblas() const override {
      return Op::family != ops::Family::elementwise && Op::family != ops::Family::reduction &&
             Op::family != ops::Family::sparse;
    }
    void run(Index item) const override { cpu::run(ops::item_of(op, item)); }
    const Op& op;
  };

  int threads_;
  std::string description_;
  std::string advice_;
};

}  // namespace
}  // namespace plinalg::cpu

const plinalg::backend::Plugin* plinalg_plugin() noexcept {
  static constexpr plinalg::backend::Plugin plugin{
      .name = "cpu", .start = plinalg::backend::start<plinalg::cpu::CpuBackend>};
  return &plugin;
}
