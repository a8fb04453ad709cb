// The timing method, which is the same for plinalg and for every route of its peer.
#pragma once

#include <functional>
#include <memory>
#include <plinalg/context.hpp>

#include "outcome.hpp"

namespace plinalg::bench {

/// One way of doing a case's work, with its data and everything else prepared.
class Contender {
 public:
  Contender() = default;
  Contender(const Contender&) = delete;
  Contender& operator=(const Contender&) = delete;
  virtual ~Contender() = default;

  /// Brings back the inputs that `run` overwrites.
  virtual void restore() {}
  virtual void run() = 0;
  /// The latest result's error as a share of what is allowed, so at most 1 if it is right.
  virtual double error() = 0;
  /// The root mean square of its relative error, where contenders are compared by that.
  virtual double typical_error() { return 0; }
};

/// The milliseconds that a call and all that it queues take, starting from an idle machine.
using Stopwatch = std::function<double(const std::function<void()>&)>;

class Contest {
 public:
  using Factory = std::function<std::unique_ptr<Contender>()>;
  /// Makes a contender for the case's first so many items.
  using PartialFactory = std::function<std::unique_ptr<Contender>(int)>;

  /// All of our calls must run on the backend that `context` was asked for, unless that is "auto".
  Contest(Outcome& outcome, const Context& context, Stopwatch stopwatch, bool with_peers)
      : outcome_(outcome),
        context_(context),
        stopwatch_(std::move(stopwatch)),
        with_peers_(with_peers) {}

  void set_floor(double ms) { outcome_.floor_ms = ms; }
  void set_conversion(double ms) { outcome_.conversion_ms = ms; }
  /// Our typical error must then be no larger than any route's.
  void compare_errors() { compares_errors_ = true; }
  /// For a case whose whole work is a copy, which then stands for a call on the backend.
  void expect_only_transfers() { only_transfers_ = true; }
  /// For a call that returns a value.
  void allow_allocations() { may_allocate_ = true; }
  /// For a case beyond the backend's own sizes.
  void allow_other_backends() { may_leave_backend_ = true; }
  /// The time to beat is `factor` times the peer's, plus `ms`.
  void stretch_peer(double factor, double ms) { peer_stretch_ = {factor, ms}; }
  /// One run's milliseconds.
  double time(Contender& contender) const;
  void ours(std::unique_ptr<Contender> contender);
  void peer(const std::string& name, const Factory& make);
  /// A route that makes calls item by item, so that its time can be told from a part of the
  /// items. It runs in full only if it may win, so it is entered after the others.
  void looping_peer(const std::string& name, int items, const PartialFactory& make);
  /// A peer that is not run, with its known time.
  void stated_peer(const std::string& name, double ms);
  /// A route that is shown but does not count.
  void aside(const std::string& name, const Factory& make);

  /// Times plinalg and the leading routes in turn, and completes the outcome.
  void finish();

 private:
  struct Entry {
    std::unique_ptr<Contender> contender;
    std::vector<double> samples;
    /// Its place among the outcome's routes, if it is a peer.
    std::size_t route = 0;
  };

  std::optional<Entry> trial(const std::string& name, const Factory& make, bool counts);
  void sample(Entry& entry) const;
  void check_backend(const Usage& after);
  void check_ours();
  [[nodiscard]] double best_peer_ms() const;

  Outcome& outcome_;
  Context context_;
  Stopwatch stopwatch_;
  bool with_peers_;
  bool compares_errors_ = false;
  bool only_transfers_ = false;
  bool may_allocate_ = false;
  bool may_leave_backend_ = false;
  std::pair<double, double> peer_stretch_{1, 0};
  Usage before_;
  Index warm_allocations_ = 0;
  Entry ours_;
  std::vector<Entry> leaders_;
};

}  // namespace plinalg::bench
