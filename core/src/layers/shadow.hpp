// PLINALG_SHADOW: reruns each call on the CPU, and reports the first that differs.
#pragma once

#include "calls/engine.hpp"
#include "layers/snapshot.hpp"

namespace plinalg::detail {

class Shadow {
 public:
  /// Throws `BackendError` if libplinalg_verify is missing.
  explicit Shadow(Engine& engine);

  /// False once a call has differed, since all later ones work on its result.
  [[nodiscard]] bool watches() const { return !reported_; }
  [[nodiscard]] Index compared() const { return compared_; }
  /// `before` must be whole. `backends` names those that ran the call.
  void compare(const std::string& call, const std::string& backends, const Snapshot& before,
               Snapshot& after);

 private:
  void run_on_cpu(const Request& request);
  [[nodiscard]] std::string save_inputs(const Snapshot& before, Index item) const;

  Engine& engine_;
  const ShadowJudge& judge_;
  std::unique_ptr<Engine> cpu_;
  Index compared_ = 0;
  bool reported_ = false;
};

}  // namespace plinalg::detail
