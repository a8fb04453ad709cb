// Calls of the vendor's routines, each prepared once and then only launched.
#pragma once

#include "gpu.hpp"

namespace plinalg::bench {

struct Workspace {
  double* device;
  void* host;
};

struct Job {
  std::function<void(Lane&, const Workspace&)> launch;
  std::size_t device_bytes = 0;
  std::size_t host_bytes = 0;
};

/// Jobs that are dealt round the lanes, with a workspace for each lane.
class Jobs {
 public:
  Jobs(Gpu& gpu, Launchers launchers) : gpu_(gpu), launchers_(launchers) {}

  /// `prepare` gets the only lane on which its job will be launched.
  void add(const std::function<Job(Lane&)>& prepare) {
    const int lane = static_cast<int>(jobs_.size() % Gpu::lane_count);
    const Job& job = jobs_.emplace_back(prepare(gpu_.lane(lane)));
    Scratch& scratch = scratch_.at(lane);
    scratch.device_bytes = std::max(scratch.device_bytes, job.device_bytes);
    scratch.host.resize(std::max(scratch.host.size(), job.host_bytes));
  }

  /// After the last `add`.
  void allocate() {
    for (Scratch& scratch : scratch_) {
      scratch.device =
          device_array<double>((scratch.device_bytes + sizeof(double) - 1) / sizeof(double));
    }
  }

  void run() {
    gpu_.deal(static_cast<int>(jobs_.size()), launchers_, [this](int lane, int job) {
      Scratch& scratch = scratch_.at(lane);
      jobs_[job].launch(gpu_.lane(lane), {scratch.device.get(), scratch.host.data()});
    });
  }

 private:
  struct Scratch {
    std::size_t device_bytes = 0;
    std::shared_ptr<double> device;
    std::vector<char> host;
  };

  Gpu& gpu_;
  Launchers launchers_;
  std::vector<Job> jobs_;
  std::array<Scratch, Gpu::lane_count> scratch_;
};

}  // namespace plinalg::bench
