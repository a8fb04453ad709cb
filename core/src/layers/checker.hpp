// PLINALG_CHECK: tests pointers before a call, and guards and results after it.
#pragma once

#include "calls/engine.hpp"
#include "layers/snapshot.hpp"
#include "memory/guards.hpp"

namespace plinalg::detail {

class Checker {
 public:
  /// From now on the engine's allocations have guards.
  explicit Checker(Engine& engine);
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;
  ~Checker();

  /// Throws `ArgumentError` unless the operand lies in living memory of the kind that it claims.
  void admit(const char* operation, const char* name, const Operand& operand);
  /// The first operand whose allocation has had a guard written, in words; or nothing.
  [[nodiscard]] std::string damage(const Request& request) const;

  /// False once a call has made a NaN or an infinity, since all later ones may stem from it.
  [[nodiscard]] bool scans() const { return !reported_[made]; }
  /// What `scan` needs to have been taken before the call.
  static bool overwritten(const ops::Slot& slot) {
    return slot.role == ops::Role::both || slot.may_alias;
  }
  /// Warns of the first new NaN or infinity of each origin.
  void scan(const std::string& call, Snapshot& before, Snapshot& after);

 private:
  enum Origin { made, passed_on, failed_item, origins };

  [[nodiscard]] std::string fault_of_borrowed(const Operand& matrix) const;
  [[nodiscard]] bool host_can_read(const void* address) const;

  Engine& engine_;
  Guards& guards_;
  /// Writing a byte to a pipe tells, without a signal, whether it can be read.
  std::array<int, 2> pipe_{-1, -1};
  std::array<bool, origins> reported_{};
};

}  // namespace plinalg::detail
