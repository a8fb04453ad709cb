#pragma once

#include <array>
#include <atomic>
#include <csignal>

namespace plinalg::cli {

/// While this lives, a signal that would end the process is only noted, whichever thread gets it.
/// The destructor then lets it take its course.
class DeferredSignals {
 public:
  DeferredSignals() {
    struct sigaction note {};
    note.sa_handler = [](int signal) { noted_ = signal; };
    for (std::size_t i = 0; i < signals.size(); ++i) {
      ::sigaction(signals[i], nullptr, &previous_[i]);
      if (previous_[i].sa_handler == SIG_DFL) ::sigaction(signals[i], &note, nullptr);
    }
  }
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;
  ~DeferredSignals() {
    for (std::size_t i = 0; i < signals.size(); ++i)
      ::sigaction(signals[i], &previous_[i], nullptr);
    if (any()) std::raise(noted_);
  }

  [[nodiscard]] static bool any() { return noted_ != 0; }

 private:
  /// Batch schedulers warn of a job's end with the last three.
  static constexpr std::array signals{SIGINT,  SIGTERM, SIGHUP,  SIGQUIT, SIGPIPE,
                                      SIGALRM, SIGXCPU, SIGUSR1, SIGUSR2};
  static inline std::atomic<int> noted_ = 0;

  std::array<struct sigaction, signals.size()> previous_{};
};

}  // namespace plinalg::cli
