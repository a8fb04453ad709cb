// Which backend and which GPU a context asks for, from its options and the environment.
#pragma once

#include <plinalg/context.hpp>

namespace plinalg::detail {

struct Choice {
  /// "auto", a backend's name or a plugin's path, with no ":N".
  std::string backend;
  int ordinal = 0;
  /// Nobody named the GPU: `ordinal` is a local rank, and ranks may outnumber the GPUs.
  bool from_rank = false;
};

/// Throws `ArgumentError` if what follows a colon is no ordinal, or contradicts `options.device`.
Choice choice_of(const ContextOptions& options);

/// Whether a backend is given by its plugin's path.
bool is_path(const std::string& backend);

}  // namespace plinalg::detail
