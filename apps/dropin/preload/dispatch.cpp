#include "dispatch.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string_view>

#include "arguments.hpp"
#include "offload_min.hpp"

namespace plinalg::dropin {
namespace {

struct Settings {
  int least_side = usual_offload_min;
  bool tracing = false;
  bool automatic = true;
};

Settings settings;
pthread_once_t settings_once = PTHREAD_ONCE_INIT;
/// Why no more calls are taken over, or null.
std::atomic<const char*> stopped = nullptr;

std::string_view variable(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? text : "";
}

// Read at the first call, so that a script may still set the variables.
void read_settings() {
  const std::optional<int> side = offload_min();
  if (!side) {
    dprintf(STDERR_FILENO, "plinalg: warning: %s; using %d\n", offload_min_rule, usual_offload_min);
  }
  const auto trace_is = [trace = variable("PLINALG_TRACE")](std::string_view word) {
    return trace.size() == word.size() && strncasecmp(trace.data(), word.data(), word.size()) == 0;
  };
  const std::string_view backend = variable("PLINALG_BACKEND");
  settings = {side.value_or(usual_offload_min),
              trace_is("1") || trace_is("on") || trace_is("true") || trace_is("yes"),
              backend.empty() || backend == "auto" || backend.starts_with("auto:")};
}

/// Three lengths whose product measures the work.
using Sides = std::array<int, 3>;

Sides sides_of(const Call& call) {
  switch (call.family) {
    case Family::gemm:
      return {call.m, call.n, call.k};
    case Family::syrk:
    case Family::syr2k:
      return {call.n, call.n, call.k};
    case Family::symm:
    case Family::trmm:
    case Family::trsm:
      return {call.m, call.n, call.side == 'L' || call.side == 'l' ? call.m : call.n};
    case Family::posv:
    case Family::gesv:
      return {call.n, call.n, std::max(call.n, call.k)};
    default:
      return {call.m, call.n, std::min(call.m, call.n)};
  }
}

double volume_of(const Sides& sides) { return 1.0 * sides[0] * sides[1] * sides[2]; }

bool is_small(const Sides& sides) {
  const int least = settings.least_side;
  // However much work a thin call has, moving its matrices takes longer.
  return least > 0 && (std::ranges::min(sides) < least / 8 ||
                       volume_of(sides) < volume_of({least, least, least}));
}

/// Under "auto" plinalg is not even loaded until the work dwarfs the milliseconds that this takes.
/// Less work could not repay the start of a GPU either.
bool repays_loading(const Call& call, const Sides& sides) {
  constexpr double enough_volume = 1e10;
  static std::atomic<double> volume = 0;
  const int passes = call.family == Family::syevd || call.family == Family::gesdd ? 8 : 1;
  return !settings.automatic || settings.least_side == 0 ||
         (volume += passes * volume_of(sides)) >= enough_volume;
}

/// Null if the library does not load. No lock is held, since a constructor may call BLAS while
/// the loader holds its own.
Offload load_offload() {
  static std::atomic<Offload> loaded = nullptr;
  if (const Offload offload = loaded) return offload;
  // A child can use neither CUDA nor the locks that its parent's threads held.
  pthread_atfork(nullptr, nullptr, [] { stopped = "the process has forked"; });
  void* library = open_sibling(PLINALG_OFFLOAD_LIBRARY);
  if (library == nullptr) return nullptr;
  return loaded = reinterpret_cast<Offload>(dlsym(library, offload_name));
}

void ask_backend(const Call& call, Verdict& verdict) {
  // A cancelled thread would be unwound through frames that cannot be.
  int cancellable = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
  mode = Mode::backend;
  if (const Offload offload = load_offload()) {
    offload(call, verdict);
  } else {
    std::snprintf(verdict.text.data(), verdict.text.size(), "%s", dlerror());
    verdict.is_fault = verdict.is_final = true;
  }
  mode = Mode::program;
  pthread_setcancelstate(cancellable, nullptr);
}

void warn(const Routine& routine, const Verdict& verdict) {
  static std::atomic<bool> warned = false;
  if (verdict.is_final) {
    if (stopped.exchange("the backend is unavailable") != nullptr) return;
    dprintf(STDERR_FILENO, "plinalg: warning: %s; the program keeps its own BLAS\n",
            verdict.text.data());
  } else if (!warned.exchange(true)) {
    dprintf(STDERR_FILENO, "plinalg: warning: %s went to the program's own BLAS: %s\n",
            routine.name, verdict.text.data());
  }
}

void trace(const Routine& routine, const Sides& sides, const char* outcome, const char* detail) {
  if (!settings.tracing) return;
  dprintf(STDERR_FILENO, "plinalg: drop-in: %s %dx%dx%d %s %s\n", routine.name, sides[0], sides[1],
          sides[2], outcome, detail);
}

const char* reason_not_to_ask(const Target& target, const Call& call, const Sides& sides) {
  if (target.wide_integers) return "the program's BLAS has 64-bit integers";
  if (is_query(call)) return "a workspace query";
  if (const char* reason = stopped) return reason;
  if (!repays_loading(call, sides)) return "too little work so far to start a GPU";
  return is_called_by_plugin() ? "a plinalg plugin made the call" : nullptr;
}

}  // namespace

const Target& target_of(Routine& routine, const void* caller) {
  const bool for_plugin = mode == Mode::backend;
  std::atomic<const Target*>& known = routine.targets[for_plugin ? 1 : 0];
  const Target* head = known.load(std::memory_order_acquire);
  for (const Target* target = head; target != nullptr; target = target->next) {
    if (reinterpret_cast<std::uintptr_t>(caller) - target->first < target->size) return *target;
  }
  pthread_once(&settings_once, read_settings);
  Target* found = find_target(routine.name, caller, for_plugin);
  found->next = head;
  while (!known.compare_exchange_weak(found->next, found)) {
  }
  return *found;
}

Decision decide(Routine& routine, const Target& target, const Call& call) {
  if (mode != Mode::program) return Decision::passed;
  const Sides sides = sides_of(call);
  if (is_small(sides)) {
    if (settings.tracing && !routine.traced_small.exchange(true)) {
      trace(routine, sides, "left:", "small; its other small calls are not shown");
    }
    return Decision::passed;
  }
  const Call restated = by_columns(call);
  // Not `handed_back`: an interpreter's `xerbla` never returns, and the mode would stay changed.
  if (!target.wide_integers && !is_valid(restated)) {
    trace(routine, sides, "left:", "a bad argument");
    return Decision::passed;
  }
  if (const char* reason = reason_not_to_ask(target, call, sides)) {
    trace(routine, sides, "left:", reason);
    return Decision::handed_back;
  }
  Verdict verdict{};
  ask_backend(restated, verdict);
  if (verdict.is_fault) warn(routine, verdict);
  trace(routine, sides, verdict.taken ? "taken by" : "left:", verdict.text.data());
  return verdict.taken ? Decision::taken : Decision::handed_back;
}

}  // namespace plinalg::dropin
