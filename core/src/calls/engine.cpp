#include "calls/engine.hpp"

#include <fmt/core.h>

#include "calls/overlap.hpp"
#include "calls/plan_slots.hpp"
#include "calls/staging.hpp"
#include "calls/tape.hpp"
#include "calls/tiled_product.hpp"
#include "layers/layers.hpp"

namespace plinalg::detail {

/// Everything that a repeated batched call need not work out again.
struct BatchPlan {
  /// The tables of some of the items; null for an operand that all items share.
  using Selection = std::array<std::shared_ptr<const Table>, max_operands>;

  explicit BatchPlan(const Workload& size) : workload(size) {}

  Workload workload;
  bool has_run = false;
  OverlapMemo overlap;
  PlanSlots slots;
  /// The items above and up to `split_extent`, for a backend that takes the small ones alone.
  Index split_extent = 0;
  std::array<Selection, 2> halves;
};

namespace {

std::span<const Operand> operands_of(const Request& request) {
  return {request.operands.data(), request.operand_count};
}

bool any_in(Location location, const Request& request) {
  const auto operands = operands_of(request);
  return std::any_of(operands.begin(), operands.end(), [&](const Operand& operand) {
    return in_memory(operand) && operand.location == location;
  });
}

bool is_tiny(const Request& request) {
  return std::ranges::all_of(operands_of(request), is_tiny_on_host);
}

LayoutKey key_of(const Request& request) {
  static const char purpose = 0;
  LayoutKey key(&purpose);
  key.add(request.operation).add(reinterpret_cast<Index>(request.extra_rule));
  for (std::size_t i = 0; i < request.option_count; ++i) key.add(request.options[i]);
  for (const Operand& operand : operands_of(request)) key.add(operand);
  return key;
}

/// A copy that does nothing but cross between the host and the device needs no backend.
bool is_bare_transfer(const Request& request) {
  const auto copy = operation_of<ops::Copy>(request);
  return copy && copy->part == ops::Part::all && copy->a.type == copy->b.type &&
         !copy->a.conjugated && copy->a.location != copy->b.location &&
         (copy->a.table == nullptr) == (copy->b.table == nullptr);
}

/// Whether the call leaves its inputs as they are, however far it has run.
bool is_repeatable(const Request& request) {
  for (std::size_t i = 0; i < request.operand_count; ++i) {
    if (in_memory(request.operands[i]) && Checker::overwritten(request.slots[i])) return false;
  }
  return true;
}

Need need_of(const Request& request, const Workload& workload, bool internal, bool recorded) {
  return {.name = request.caller.name,
          .least_extent = workload.least_extent,
          .resident = any_in(Location::device, request),
          .internal = internal,
          .slots = request.slots.data(),
          .recorded = recorded,
          .awaited = request.is_awaited};
}

}  // namespace

Engine::Engine(ContextOptions options, Modes modes)
    : modes_(std::move(modes)), router_(std::move(options), modes_.check ? Guards::width : 0) {
  // Only a started backend can tell that the program is capturing its stream.
  if (router_.adopts_stream()) router_.device();
  if (modes_.any()) layers_ = std::make_unique<Layers>(*this);
}

Engine::~Engine() = default;

Turn Engine::take_turn() {
  Turn turn(arrays_.memory().lock);
  // The memory asks the device about captures, even before anything is allocated there.
  if (router_.started_device() != nullptr) arrays_.device_memory();
  return turn;
}

// A program that keeps its warnings to itself must not hide what its user has asked to see.
void Engine::report(const std::string& finding) const {
  modes_.from_environment ? print_warning(finding) : router_.warn(finding);
}

void submit(Context& context, Request& request) {
  const Turn turn = context.engine().take_turn();
  context.engine().submit(request);
}

void preflight(Context& context, const Request& request) {
  const Turn turn = context.engine().take_turn();
  if (Layers* layers = context.engine().layers()) layers->admit(request);
  context.engine().check(request);
}

void Engine::check_reachable(const char* operation, const char* name, const Operand& operand) {
  if (layers_) layers_->admit(operation, name, operand);
  if (operand.location == Location::device) check_owner(operation, name, operand);
}

void Engine::check_owner(const char* operation, const char* name, const Operand& operand) {
  const Owner* owner = owner_of(operand);
  const Memory* sizes = operand.table != nullptr ? table_of(operand).memory() : nullptr;
  if ((owner != nullptr && owner->context_memory != &arrays_.memory()) ||
      (sizes != nullptr && sizes != &arrays_.memory())) {
    throw ArgumentError(fmt::format(
        "{}: {} is in the GPU memory of another context; pass its to_host() or use that context",
        operation, name));
  }
  if (router_.device() == nullptr) {
    throw ArgumentError(fmt::format("{}: {} is in GPU memory, but backend {} has no GPU", operation,
                                    name, router_.name()));
  }
}

void Engine::check_owners(const Request& request) {
  for (std::size_t i = 0; i < request.operand_count; ++i) {
    if (request.operands[i].location == Location::host) continue;
    check_owner(request.caller.name, operand_name(request, i), request.operands[i]);
  }
}

Engine::Checked Engine::check(const Request& request) {
  check_owners(request);
  const std::optional<Index> length = batch_length(request);
  if (length == 0) return {{.count = 0}};
  std::shared_ptr<BatchPlan> plan;
  if (length) {
    plan = cache_.find(key_of(request),
                       [&] { return std::make_shared<BatchPlan>(validate(request, length)); });
  }
  const Workload workload = plan ? plan->workload : validate(request, length);
  check_overlap(request, plan ? &plan->overlap : nullptr);
  return {workload, std::move(plan)};
}

void Engine::submit(Request& request, bool internal) {
  if (layers_) [[unlikely]] {
    return layers_->submit(request, internal);
  }
  dispatch(request, internal);
}

void Engine::dispatch(Request& request, bool internal) {
  const std::uint64_t graph = tape_ == nullptr ? arrays_.memory().program_capture() : 0;
  const bool deferred = tape_ != nullptr || graph != 0;
  const bool tiny = is_tiny(request);
  RecentCalls::Entry* recent =
      internal || deferred || layers_ ? nullptr : &recent_.place_of(request, tiny);
  if (recent != nullptr && recent->backend != nullptr && recent->matches(request, tiny)) {
    tiny ? check_overlap(request, nullptr) : check_owners(request);
    normalise(request);
    run(*recent->backend, request, recent->workload, nullptr);
    return tally(*recent->backend, recent->workload);
  }
  const auto [workload, plan] = check(request);
  if (workload.count == 0) return;
  for (const Operand& operand : operands_of(request)) {
    if (operand.can_change()) table_of(operand).update(*this);
  }
  if (tape_ != nullptr) {
    tape_->retained().add(request, plan);
    if (!tape_->on_device()) return tape_->append(request);
  } else if (graph != 0) {
    arrays_.retained_for(graph).add(request, plan);
  } else if (is_bare_transfer(request)) {
    return transfer(*this, request.caller.name, request.operands[0], request.operands[1]);
  }
  // A batch has its plan, and a table's address may be used again for other shapes.
  if (plan) recent = nullptr;
  if (recent != nullptr) recent->assign(request, workload);
  normalise(request);
  Backend* direct =
      execute(request, workload, plan.get(), need_of(request, workload, internal, deferred));
  // For larger host data, the route changes once a GPU has repaid its start-up.
  if (recent != nullptr && (tiny || any_in(Location::device, request))) recent->backend = direct;
}

Backend* Engine::execute(const Request& request, const Workload& workload, BatchPlan* plan,
                         Need need) {
  const Route route =
      plan == nullptr
          ? router_.choose(as_call(request, workload), need)
          : router_.choose(as_call(with_scalars_per_item(request, workload.count), workload), need);
  if (route.partial) {
    if (need.recorded && std::ranges::any_of(operands_of(request), &Operand::can_change))
      refuse_to_read_sizes();
    split(request, route.offer.max_extent, *plan);
    return nullptr;
  }
  if (need.recorded) check_recordable(request, route);
  // A backend that waits may read the sizes, which must not call back into it.
  for (const Operand& operand : operands_of(request)) {
    if (route.offer.waits && operand.is_device_only()) std::ignore = operand.table->on_host();
  }
  if (layers_) [[unlikely]] {
    layers_->routed(as_call(with_scalars_per_item(request, workload.count), workload), need, route);
  }

  const Location location = route.backend->location();
  const Location elsewhere = location == Location::host ? Location::device : Location::host;
  const bool direct = route.offer.repack == 0 && !any_in(elsewhere, request);
  const auto run_tile = [&](const Request& tile) {
    run(*route.backend, tile, measure(tile, std::nullopt), nullptr);
  };
  if (direct) {
    run(*route.backend, request, workload, plan);
  } else if (plan != nullptr || !multiply_in_tiles(*this, request, route, run_tile)) {
    std::optional<StagedRequest> staged;
    try {
      staged.emplace(*this, request, location, route.offer.repack);
      run(*route.backend, staged->request(), workload, plan);
    } catch (const OutOfMemoryError&) {
      // The GPU has had only copies, so the operands are as they were.
      if (location == Location::host || !leaves_full_gpu(request)) throw;
      staged.reset();
      need.gpu_is_full = true;
      return execute(request, workload, plan, need);
    }
    staged->write_back();
  }
  if (!need.internal) tally(*route.backend, workload);
  return direct ? route.backend : nullptr;
}

bool Engine::leaves_full_gpu(const Request& request) {
  return !any_in(Location::device, request) && router_.leaves_full_gpu(request.caller.name);
}

void Engine::tally(Backend& runner, const Workload& workload) {
  last_backend_ = &runner;
  ++runner.calls;
  runner.flops += workload.flops;
}

void Engine::run(Backend& runner, const Request& request, const Workload& workload,
                 BatchPlan* plan) {
  if (plan == nullptr) {
    backend::Call call = as_call(request, workload);
    for (const Operand& operand : operands_of(request)) {
      if (operand.type != DType::i32 || storage_of(operand) == nullptr) continue;
      if (const auto& plans = storage_of(operand)->plans) call.plan = plans->slot_of(runner);
    }
    return launch(runner, call, request);
  }
  const Request per_item = with_scalars_per_item(request, workload.count);
  backend::Call call = as_call(per_item, workload);
  call.plan = plan->slots.slot_of(runner);
  call.is_one_off = !std::exchange(plan->has_run, true) && request.returns_value;
  launch(runner, call, request);
}

void Engine::launch(Backend& runner, const backend::Call& call, const Request& request) {
  backend::Code code = runner.abi().run(&call);
  if (code == backend::Code::out_of_memory) [[unlikely]] {
    arrays_.drop_temporaries();
    if (!arrays_.memory().defers_calls() && is_repeatable(request)) code = runner.abi().run(&call);
  }
  runner.check(code, request.caller.name);
  if (layers_) [[unlikely]] {
    layers_->ran(runner, request);
  }
}

void Engine::split(const Request& request, Index max_extent, BatchPlan& plan) {
  const Request whole = with_scalars_per_item(request, plan.workload.count);
  if (plan.split_extent != max_extent) {
    std::array<std::vector<Index>, 2> items;
    const Operand& lead = whole.operands[first_matrix(whole)];
    for (Index i = 0; i < plan.workload.count; ++i) {
      const Shape shape = lead.item(i).shape();
      items[std::max(shape.rows, shape.cols) > max_extent ? 0 : 1].push_back(i);
    }
    for (std::size_t i = 0; i < whole.operand_count; ++i) {
      const Operand& operand = whole.operands[i];
      if (operand.table == nullptr && operand.item_stride == 0) continue;
      for (const int half : {0, 1}) plan.halves[half][i] = arrays_.pick(operand, items[half]);
    }
    plan.split_extent = max_extent;
  }
  // The large items go first, since they are the ones that may yet be refused.
  for (const BatchPlan::Selection& selection : plan.halves) {
    Request half = whole;
    half.extra_rule = nullptr;
    for (std::size_t i = 0; i < half.operand_count; ++i) {
      if (!selection[i]) continue;
      half.operands[i].table = selection[i].get();
      half.operands[i].transposed = false;
      half.operands[i].item_stride = 0;
    }
    dispatch(half, false);
  }
}

void Engine::check_recordable(const Request& request, const Route& route) const {
  std::string cause;
  for (std::size_t i = 0; i < request.operand_count; ++i) {
    if (in_memory(request.operands[i]) && request.operands[i].location == Location::host) {
      cause = fmt::format("{} is in host memory; upload it first", operand_name(request, i));
    }
  }
  if (cause.empty() && (route.offer.waits || route.backend->location() == Location::host)) {
    cause = fmt::format("on backend {} it waits for the GPU", route.backend->name());
  }
  if (cause.empty()) return;
  throw ArgumentError(fmt::format("{}: it cannot be {}, because {}", request.caller.name,
                                  tape_ != nullptr ? "recorded" : "captured", cause));
}

Location Engine::place(const Request& probe) {
  arrays_.memory().refuse_results_while_recording(probe.caller.name);
  for (std::size_t i = 0; i < probe.operand_count; ++i) {
    check_reachable(probe.caller.name, operand_name(probe, i), probe.operands[i]);
  }
  const std::optional<Index> length = batch_length(probe);
  if (any_in(Location::device, probe)) return Location::device;
  if (!router_.automatic()) return router_.device() != nullptr ? Location::device : Location::host;
  if (is_tiny(probe)) return Location::host;
  const Workload workload = measure(probe, length);
  return router_
      .choose(as_call(probe, workload), {.name = probe.caller.name,
                                         .least_extent = workload.least_extent,
                                         .slots = probe.slots.data()})
      .backend->location();
}

bool Engine::prefers_cpu(const Request& request) {
  // Sizes that can change may be far below their bounds, and would have to be read.
  if (!router_.automatic() || !any_in(Location::device, request) ||
      arrays_.memory().defers_calls() ||
      std::ranges::any_of(operands_of(request), &Operand::can_change)) {
    return false;
  }
  const Workload workload = check(request).workload;
  return workload.count > 0 &&
         router_.prefers_cpu(as_call(with_scalars_per_item(request, workload.count), workload),
                             need_of(request, workload, false, false));
}

bool Engine::fuses(const Request& probe, Location location) {
  // The shadow compares each operation with the CPU's, which has only the composed drivers.
  if (modes_.shadow) return false;
  const auto ask = [&] {
    const Workload workload = measure(probe, batch_length(probe));
    return workload.count > 0 &&
           router_.fuses(as_call(probe, workload),
                         {.name = probe.caller.name, .least_extent = workload.least_extent},
                         location);
  };
  if (location != Location::host || !is_tiny(probe)) return ask();
  if (!last_probe_.matches(probe, true)) {
    last_probe_fuses_ = ask();
    last_probe_.assign(probe, {});
  }
  return last_probe_fuses_;
}

void Engine::record_to(Tape* tape) {
  const Turn turn = take_turn();
  arrays_.memory().lock.reserve_for_this_thread(tape != nullptr);
  tape_ = tape;
  arrays_.memory().recording = tape != nullptr;
}

}  // namespace plinalg::detail
