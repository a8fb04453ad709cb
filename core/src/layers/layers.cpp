#include "layers/layers.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <cstdio>
#include <cstdlib>

#include "layers/allow_non_finite.hpp"
#include "layers/describe.hpp"
#include "routing/backend_names.hpp"

namespace plinalg::detail {
namespace {

/// Empty for off and "1" for on, however they are spelt.
std::string switch_in(const char* variable) {
  const char* text = std::getenv(variable);
  const std::string value = text != nullptr ? text : "";
  const auto is = [&](const char* word) { return strcasecmp(value.c_str(), word) == 0; };
  if (is("0") || is("off") || is("false") || is("no")) return "";
  return is("on") || is("true") || is("yes") ? "1" : value;
}

}  // namespace

Modes Modes::of(const ContextOptions& options) {
  const std::string trace = switch_in("PLINALG_TRACE");
  const std::string check = switch_in("PLINALG_CHECK");
  const std::string shadow = switch_in("PLINALG_SHADOW");
  const bool names_file = trace.ends_with(".json");
  if (!trace.empty() && trace != "1" && trace != "summary" && !names_file) {
    throw ArgumentError(fmt::format(
        "PLINALG_TRACE is \"{}\"; it must be 0, 1, summary or a file's name that ends in .json",
        trace));
  }
  if (!check.empty() && check != "1") {
    throw ArgumentError(fmt::format("PLINALG_CHECK is \"{}\"; it must be 0 or 1", check));
  }
  return {.summary = options.trace || !options.trace_file.empty() || !trace.empty(),
          .lines = options.trace || trace == "1",
          .trace_file = names_file ? trace : options.trace_file,
          .check = options.check || !check.empty(),
          .shadow = options.shadow || !shadow.empty(),
          .shadow_folder = shadow.empty() || shadow == "1" ? options.shadow_folder : shadow,
          .from_environment = !check.empty() || !shadow.empty()};
}

AllowNonFinite::AllowNonFinite(const Context& context) : engine_(context.engine()) {
  if (Layers* layers = engine_.layers()) ++layers->allowing_non_finite_;
}

AllowNonFinite::~AllowNonFinite() {
  if (Layers* layers = engine_.layers()) --layers->allowing_non_finite_;
}

Layers::Layers(Engine& engine) : engine_(engine) {
  const Modes& modes = engine.modes();
  if (modes.check) checker_ = std::make_unique<Checker>(engine);
  if (modes.shadow) shadow_ = std::make_unique<Shadow>(engine);
  if (!modes.summary) return;
  tracer_ = std::make_shared<Tracer>(modes.lines, modes.trace_file);
  engine.arrays().memory().on_transfer =
      [weak = std::weak_ptr(tracer_)](const backend::Transfer& transfer, Clock::time_point start) {
        if (const auto tracer = weak.lock()) tracer->transferred(transfer, start);
      };
}

// Silence could also mean that everything ran on the CPU, and so was never compared.
Layers::~Layers() {
  if (!shadow_ || !shadow_->watches() || !engine_.modes().from_environment || label_.number == 0)
    return;
  const std::string line =
      fmt::format("plinalg: shadow: no call differed; {} of {} were compared with the CPU\n",
                  shadow_->compared(), label_.number);
  std::fputs(line.c_str(), stderr);
}

void Layers::admit(const char* operation, const char* name, const Operand& operand) {
  if (checker_) checker_->admit(operation, name, operand);
}

void Layers::admit(const Request& request) {
  for (std::size_t i = 0; i < request.operand_count; ++i) {
    admit(request.caller.name, operand_name(request, i), request.operands[i]);
  }
}

void Layers::wait(const std::string& blamed) const {
  const Backend* device = engine_.router().started_device();
  if (device != nullptr && !recording()) device->check(device->abi().wait(), blamed.c_str());
}

void Layers::begin(std::string title, std::string shapes) {
  label_ = {label_.number + 1, std::move(title), std::move(shapes)};
  runners_.clear();
  wait("before " + label_.text());
}

void Layers::perform(const std::function<void()>& work) {
  const Backend* profiled = tracer_ ? engine_.router().started_device() : nullptr;
  if (profiled != nullptr) profiled->mark(label_.title.c_str());
  if (tracer_) tracer_->begin(label_);
  within_call_ = true;
  const auto finish = [&](const std::string& note) {
    within_call_ = false;
    if (tracer_) tracer_->end(note);
    if (profiled != nullptr) profiled->mark(nullptr);
  };
  try {
    work();
    wait(label_.text());
  } catch (const std::exception& error) {
    finish(fmt::format("failed: {}", error.what()));
    throw;
  }
  finish(recording() ? "recorded" : runners_.empty() ? "no backend needed" : "");
}

void Layers::submit(Request& request, bool internal) {
  if (within_call_ && internal) return engine_.dispatch(request, true);
  admit(request);
  if (engine_.check(request).workload.count == 0) return;
  begin(title_of(request), shapes_of(request));
  try {
    watch(request, internal);
  } catch (const std::bad_alloc&) {
    throw OutOfMemoryError(
        label_.text() + ": the host has no room for the copies that checking and shadowing make");
  }
}

void Layers::watch(const Request& request, bool internal) {
  is_internal_ = internal;
  const bool checks = checker_ && !recording();
  if (const std::string damage = checks ? checker_->damage(request) : ""; !damage.empty()) {
    throw ArgumentError(
        fmt::format("before {}: code outside plinalg's calls {}", label_.text(), damage));
  }

  const bool scans = checks && allowing_non_finite_ == 0 && checker_->scans();
  const bool shadows =
      shadow_ && shadow_->watches() && !recording() && engine_.router().name() != reference_backend;
  // Borrowed memory may be on a GPU before the context has allocated anything there.
  if (engine_.router().started_device() != nullptr) engine_.arrays().device_memory();
  Snapshot before(engine_.arrays().memory(), request);
  if (scans || shadows) before.take(shadows ? Snapshot::all : Checker::overwritten);
  perform([&] {
    Request restated = request;
    engine_.dispatch(restated, internal);
  });
  Snapshot after(engine_.arrays().memory(), request);
  if (scans) checker_->scan(label_.text(), before, after);
  if (shadows && !runners_.empty() && runners_ != reference_backend)
    shadow_->compare(label_.text(), runners_, before, after);
}

void Layers::replay(const std::function<void()>& launch) {
  begin("replay", "");
  runners_ = engine_.router().started_device()->name();
  perform([&] {
    if (tracer_) tracer_->routed(runners_, {"as recorded"});
    launch();
  });
}

void Layers::routed(const backend::Call& call, const Need& need, const Route& route) {
  if (need.internal && !is_internal_) return;
  runners_ += (runners_.empty() ? "" : " and ") + route.backend->name();
  if (tracer_) tracer_->routed(route.backend->name(), engine_.router().explain(call, need, route));
}

void Layers::ran(const Backend& runner, const Request& request) {
  if (!checker_ || recording()) return;
  const std::string blamed = label_.text();
  runner.check(runner.abi().wait(), blamed.c_str());
  const std::string damage = checker_->damage(request);
  if (!damage.empty())
    throw BackendError(fmt::format("{}: backend {} {}", blamed, runner.name(), damage));
}

}  // namespace plinalg::detail
