// What a Context is: the way of a call from validation to a backend.
#pragma once

#include "calls/recent_calls.hpp"
#include "layers/modes.hpp"
#include "memory/arrays.hpp"
#include "memory/layout_cache.hpp"

namespace plinalg::detail {

struct BatchPlan;
class Layers;

class Engine : public std::enable_shared_from_this<Engine> {
 public:
  Engine(ContextOptions options, Modes modes);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  /// Whatever the program calls holds this while it uses the engine.
  [[nodiscard]] Turn take_turn();

  /// An internal request is the core's own copy or fill: see `Need::internal`.
  void submit(Request& request, bool internal = false);
  /// `submit` without the layers.
  void dispatch(Request& request, bool internal);
  /// For the core's own work on sizes, which no layer sees.
  template <class Op>
  void run_unwatched(const Op& op) {
    Request request(op, {"sizes"});
    dispatch(request, true);
  }

  /// A request whose operands fit together. A batch of no items has no plan, and a count of 0.
  struct Checked {
    Workload workload;
    std::shared_ptr<BatchPlan> plan;
  };
  Checked check(const Request& request);

  /// Where a value function on the inputs of `probe` should put its results.
  Location place(const Request& probe);
  /// Whether a backend there takes the fused driver whose inputs `probe` has.
  bool fuses(const Request& probe, Location location);
  /// Whether this call on resident data would go to the CPU, because that is faster.
  bool prefers_cpu(const Request& request);
  /// After the GPU has run out of memory for `request`: whether to start over on the CPU.
  bool leaves_full_gpu(const Request& request);
  /// Throws unless this context can reach the operand.
  void check_reachable(const char* operation, const char* name, const Operand& operand);

  Router& router() { return router_; }
  Arrays& arrays() { return arrays_; }
  LayoutCache& cache() { return cache_; }
  [[nodiscard]] const Modes& modes() const { return modes_; }
  /// Null unless a mode is on.
  Layers* layers() { return layers_.get(); }
  /// Passes on what a layer has found.
  void report(const std::string& finding) const;
  [[nodiscard]] const Backend* last_backend() const { return last_backend_; }

  /// Calls go to `tape` until it is set to null again.
  void record_to(Tape* tape);
  [[nodiscard]] Tape* tape() const { return tape_; }

 private:
  /// Gives the backend if it ran the whole call on the operands as they lie; or else null.
  Backend* execute(const Request& request, const Workload& workload, BatchPlan* plan, Need need);
  void tally(Backend& runner, const Workload& workload);
  void check_owners(const Request& request);
  void run(Backend& runner, const Request& request, const Workload& workload, BatchPlan* plan);
  void launch(Backend& runner, const backend::Call& call, const Request& request);
  void check_owner(const char* operation, const char* name, const Operand& operand);
  void split(const Request& request, Index max_extent, BatchPlan& plan);
  void check_recordable(const Request& request, const Route& route) const;

  Modes modes_;
  Router router_;
  LayoutCache cache_;
  Arrays arrays_{*this, router_};
  Tape* tape_ = nullptr;
  const Backend* last_backend_ = nullptr;
  std::unique_ptr<Layers> layers_;
  RecentCalls recent_;
  /// The last tiny call that `fuses` was asked about, and its answer.
  RecentCalls::Entry last_probe_;
  bool last_probe_fuses_ = false;
};

}  // namespace plinalg::detail
