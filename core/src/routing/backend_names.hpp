// The few backends that the core must find by name. The build says which they are.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace plinalg::detail {

/// The host backend that has every operation: the last resort, and the shadow mode's truth.
inline constexpr const char* reference_backend = PLINALG_REFERENCE_BACKEND;

/// The host backend that is asked before it, unless the context names another.
inline constexpr const char* host_kernels_backend = PLINALG_HOST_KERNELS_BACKEND;

/// An install without a GPU's toolkit lacks these, which is no mistake in the name.
inline bool is_optional_backend(std::string_view name) {
  constexpr std::array names{PLINALG_OPTIONAL_BACKENDS};
  return std::ranges::find(names, name) != names.end();
}

}  // namespace plinalg::detail
