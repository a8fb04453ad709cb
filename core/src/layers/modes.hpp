// Which layers a context has, by its options and the environment.
#pragma once

#include <plinalg/context.hpp>

namespace plinalg::detail {

struct Modes {
  /// Throws `ArgumentError` for a variable whose value means nothing.
  static Modes of(const ContextOptions& options);

  [[nodiscard]] bool any() const { return summary || check || shadow; }

  /// Every kind of trace has the summary.
  bool summary = false;
  bool lines = false;
  std::string trace_file;
  bool check = false;
  bool shadow = false;
  std::string shadow_folder;
  /// Whether a variable has switched on the check or the shadow.
  bool from_environment = false;
};

}  // namespace plinalg::detail
