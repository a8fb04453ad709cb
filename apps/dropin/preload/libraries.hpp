// Finds, among the loaded libraries, the routines that the preloaded ones hide.
#pragma once

#include <cstdint>

namespace plinalg::dropin {

/// Where the calls that come from one library go when they are not taken over.
struct Target {
  /// The addresses of the calling library's code.
  std::uintptr_t first = 0;
  std::uintptr_t size = 0;
  void* function = nullptr;
  /// Its library has 64-bit integers under the usual names.
  bool wide_integers = false;
  const Target* next = nullptr;
};

/// The routine that `caller` would have reached without the drop-in or, `for_plugin`, the one that
/// the plugin at work was linked with. It lasts for ever. Ends the process if there is none.
Target* find_target(const char* name, const void* caller, bool for_plugin);

/// Whether a plinalg plugin is among this thread's callers, as in a program that itself uses
/// plinalg. A plugin may hold locks, or be on one of its own threads.
bool is_called_by_plugin();

/// Opens a library in the folder of the preloaded one. Null if it fails, and `dlerror` says why.
void* open_sibling(const char* file);

}  // namespace plinalg::dropin
