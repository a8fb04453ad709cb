// A plugin for a later, incompatible plinalg.
#include <plinalg/backend/abi.hpp>

const plinalg::backend::Plugin* plinalg_plugin() noexcept {
  static constexpr plinalg::backend::Plugin plugin{.major = plinalg::backend::abi_major + 1};
  return &plugin;
}
