// The cpu-kernels backend: our own SIMD kernels, for batches of small items.
#include <plinalg/backend/typed_backend.hpp>

#include "elementwise.hpp"
#include "terms.hpp"
#include "threads.hpp"

namespace plinalg::simd {
namespace {

template <class Op>
concept InLanes = requires(const Op& op) {
  simd::terms(op);
};
template <class Op>
concept InLoops = requires(const Op& op) {
  simd::run_items(op, 0, 0);
};

/// Fewer items leave too many lanes idle.
constexpr Index least_in_lanes = 4;
/// Up to this side, a call of OpenBLAS costs more than its arithmetic.
constexpr Index small_side = 16;
constexpr double never = std::numeric_limits<double>::infinity();

double serial_seconds(const Call& call, double slowness) {
  return 1e-8 * static_cast<double>(call.count) + call.bytes / 8e9 +
         slowness * call.flops / (is_single(call.type) ? 2.4e10 : 1.2e10);
}

/// The first matrix, and the longest side of any.
template <class Op>
std::pair<Operand, Index> measure(Op op) {
  std::pair<Operand, Index> found;
  ops::for_each_operand(op, [&](const Operand& operand, const ops::Slot& slot) {
    if (!slot.scalar && !found.first.present()) found.first = operand;
    found.second = std::max({found.second, operand.largest().rows, operand.largest().cols});
  });
  return found;
}

class KernelBackend final : public backend::TypedBackend<KernelBackend> {
 public:
  explicit KernelBackend(const backend::StartOptions& options)
      : threads_(options.threads),
        description_("plinalg's own kernels, " + target_.name + ", " +
                     std::to_string(threads_.most()) + " threads") {}

  void identify(backend::Identity* identity) noexcept override {
    identity->description = description_.c_str();
  }

  template <InLanes Op>
  void amend(const Op& op, const Call& call, backend::Offer& offer) const {
    if (needs_care(op)) {
      offer.answer = backend::Answer::declined;
      offer.reason = "it does not redo doubtful items";
    }
    const Terms stated = terms(op);
    offer.repack = 0;
    offer.max_extent = stated.most_extent;
    // Many right-hand sides are OpenBLAS's strength.
    const auto [lead, longest] = measure(op);
    const bool is_faster = !stated.is_slower && call.count >= least_count(stated, lead.largest()) &&
                           longest <= std::max(call.extent, 2 * stated.most_extent);
    offer.seconds =
        is_faster ? threads_.seconds_for(call, serial_seconds(call, stated.slowness)) : never;
  }

  template <InLanes Op, Element T>
  void execute(const Op& op, Type<T> /*type*/, const Call& call) {
    const Terms stated = terms(op);
    threads_.run(call, measure(op).first, serial_seconds(call, stated.slowness),
                 stated.family(target_));
  }

  /// Small items take a lane each, if there are enough of them.
  template <InLanes Op, Element T>
  requires ScreenedLuDriver<Op>
  void execute(const Op& op, Type<T> /*type*/, const Call& call) {
    const Index most = call.count < least_in_lanes ? -1
                       : call.count < 64           ? small_side
                                                   : most_in_lanes;
    const Kernel in_lanes = terms(op).family(target_);
    const auto is_small = [&](Index item) { return op.a.item(item).rows <= most; };
    threads_.run(call, op.a, serial_seconds(call, 1), [&](const Chunk& chunk) {
      const Index* middle = std::partition_point(chunk.begin, chunk.end, is_small);
      if (middle != chunk.end) lu_by_rows(target_)({call, middle, chunk.end, chunk.scratch});
      if (middle != chunk.begin) in_lanes({call, chunk.begin, middle, chunk.scratch});
    });
  }

  template <InLoops Op>
  void amend(const Op& /*op*/, const Call& call, backend::Offer& offer) const {
    const bool is_faster = call.extent <= 64 && (call.count > 1 || ops::FusedDriver<Op>);
    offer.seconds = is_faster ? threads_.seconds_for(call, serial_seconds(call, 0)) : never;
  }

  template <InLoops Op, class T>
  void execute(const Op& op, Type<T> /*type*/, const Call& call) {
    threads_.run(call, serial_seconds(call, 0),
                 [&](Index first, Index end) { run_items(op, first, end); });
  }

 private:
  [[nodiscard]] Index least_count(const Terms& stated, Shape largest) const {
    if (std::max(largest.rows, largest.cols) <= stated.most_alone) return 1;
    if (std::min(largest.rows, largest.cols) <= small_side) return least_in_lanes;
    return std::max<Index>(2, stated.least_per_thread * threads_.most());
  }

  Target target_ = choose_target();
  Threads threads_;
  std::string description_;
};

}  // namespace
}  // namespace plinalg::simd

const plinalg::backend::Plugin* plinalg_plugin() noexcept {
  static constexpr plinalg::backend::Plugin plugin{
      .name = "cpu-kernels",
      .priority = 5,
      .start = plinalg::backend::start<plinalg::simd::KernelBackend>};
  return &plugin;
}
