// What a Recording is: a graph on a device, or a list of requests on the host.
#pragma once

#include <map>
#include <plinalg/status.hpp>

#include "calls/engine.hpp"

namespace plinalg::detail {

class Tape {
 public:
  /// Gathers the calls that `work` makes.
  Tape(Engine& engine, const std::function<void()>& work);

  [[nodiscard]] bool on_device() const { return device_ != nullptr; }
  Retained& retained() { return retained_; }
  /// Each replay gives the status back the codes that it has now.
  void watch(const std::shared_ptr<StatusState>& status) { statuses_[status] = *status; }
  void append(const Request& request) { requests_.push_back(request); }
  void replay();

 private:
  std::shared_ptr<void> end_capture();

  std::shared_ptr<Engine> engine_;
  Backend* device_ = nullptr;
  Retained retained_;
  std::map<std::shared_ptr<StatusState>, StatusState> statuses_;
  std::vector<Request> requests_;
  std::shared_ptr<void> graph_;
};

}  // namespace plinalg::detail
