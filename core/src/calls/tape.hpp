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
  /// True the first time that it is asked about an array of sizes, which it then keeps.
  bool is_first_use(std::shared_ptr<const void> array) {
    return arrays_.insert(std::move(array)).second;
  }
  /// Each replay reads the sizes anew, ahead of the next call that is recorded.
  void reread(std::shared_ptr<const SizeArray> sizes) {
    rereads_.emplace(requests_.size(), std::move(sizes));
  }
  void replay();

 private:
  std::shared_ptr<void> end_capture();

  std::shared_ptr<Engine> engine_;
  Backend* device_ = nullptr;
  Retained retained_;
  std::map<std::shared_ptr<StatusState>, StatusState> statuses_;
  std::vector<Request> requests_;
  std::set<std::shared_ptr<const void>> arrays_;
  std::multimap<std::size_t, std::shared_ptr<const SizeArray>> rereads_;
  std::shared_ptr<void> graph_;
};

}  // namespace plinalg::detail
