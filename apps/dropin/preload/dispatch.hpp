// Sends each intercepted call to the backend or to the program's own library.
#pragma once

#include <atomic>
#include <cstddef>

#include "call.hpp"
#include "libraries.hpp"

namespace plinalg::dropin {

/// What is remembered for one exported name.
struct Routine {
  const char* name;
  /// Lists that only grow: for the program's calls, and for those that a plugin makes for us.
  std::array<std::atomic<const Target*>, 2> targets{};
  std::atomic<bool> traced_small = false;
};

/// Whom a thread is working for. Only the program's calls are taken over.
enum class Mode : char { program, backend, own_library };
[[gnu::tls_model("initial-exec")]] inline thread_local Mode mode = Mode::program;

enum class Decision { taken, passed, handed_back };

const Target& target_of(Routine& routine, const void* caller);
/// Runs the call if the backend should and can.
Decision decide(Routine& routine, const Target& target, const Call& call);

// Fortran passes everything by address.
using Letter = const char*;
using Int = const int*;
using Data = void*;

/// It adds each letter's length after the other arguments. C callers often leave them out,
/// so ours are never read.
inline constexpr std::size_t one = 1;

template <class... Arguments>
void forward(const Target& target, Arguments... arguments) {
  reinterpret_cast<void (*)(Arguments...)>(target.function)(arguments...);
}

/// `forward`, with the calls that nest within left alone.
template <class... Arguments>
void hand_back(const Target& target, Arguments... arguments) {
  mode = Mode::own_library;
  forward(target, arguments...);
  mode = Mode::program;
}

/// Returns whether the backend took the call.
template <class... Arguments>
bool serve(Routine& routine, const Target& target, const Call& call, Arguments... arguments) {
  const Decision decision = decide(routine, target, call);
  if (decision == Decision::passed) forward(target, arguments...);
  if (decision == Decision::handed_back) hand_back(target, arguments...);
  return decision == Decision::taken;
}

/// Begins an exported function, and declares its `routine` and `target`.
#define PLINALG_ENTER(name)                \
  static constinit Routine routine{#name}; \
  const Target& target = target_of(routine, __builtin_return_address(0))

}  // namespace plinalg::dropin
