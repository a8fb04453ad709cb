// Runs trials on one backend, and keeps track of whether that backend did the work.
#pragma once

#include <functional>

#include "conformance/function.hpp"

namespace plinalg::conformance {

/// Changes a problem after it was posed, and takes the place of the function's own check.
using Amend = std::function<void(Problem&)>;

/// What one thread runs its cases on.
class Session {
 public:
  /// Throws `BackendError` if the backend is unavailable.
  explicit Session(const Options& options);

  /// A context that never leaves the backend.
  Context& context() { return alone_; }
  /// How many operations the backend has run.
  [[nodiscard]] Index calls() const;
  /// See `Coverage`.
  [[nodiscard]] std::optional<Index> promised_side(const Function& function, DType type) const;

  /// Throws `Wrong`, or `UnsupportedError` if the backend lacks the function or declines the trial.
  /// Sizes past its limits go to the other backends on its GPU, or to the CPU's reference.
  void run(const Function& function, DType type, const Trial& trial, const Amend& amend = {});

 private:
  Context& assisted();

  Coverage coverage_;
  ContextOptions options_;
  Context alone_;
  std::optional<Context> assisted_;
};

}  // namespace plinalg::conformance
