#pragma once

#include <plinalg/context.hpp>

namespace plinalg {
namespace detail {

/// A recording shares it, to point the status at its own codes with each replay.
struct StatusState {
  Array codes;
  /// What a positive code means.
  Failure pivot_failure = Failure::singular;
  /// The codes were made for a recorded call, which has not run yet.
  bool awaits_replay = false;
};

}  // namespace detail

/// The outcome of a factorization, an entry per item. It stays where the matrices are until it is
/// read, and is reused without allocating by later calls on as many items.
class PLINALG_API Status {
 public:
  Status() = default;
  Status(const Status&) = delete;
  Status& operator=(const Status&) = delete;
  Status(Status&&) noexcept = default;
  Status& operator=(Status&&) noexcept = default;
  ~Status() = default;

  [[nodiscard]] Index size() const { return state_ ? state_->codes.operand.rows : 0; }
  /// These wait for the work queued so far. They throw `ArgumentError` if only a recorded call has
  /// been given the status, and it has not run yet.
  [[nodiscard]] std::vector<ItemStatus> read() const;
  [[nodiscard]] bool ok() const;
  /// Throws `NumericalError`, naming `operation`, for the first item that failed.
  void check(const std::string& operation = "status") const;

  /// For the library's own use: sizes the status for a call on `a` in which a bad pivot means
  /// `pivot_failure`, and gives it as an operand to write, or to read.
  const detail::Operand& prepare(Context& context, const detail::Operand& a,
                                 Failure pivot_failure = Failure::singular);
  [[nodiscard]] const detail::Operand& operand() const;
  /// Shows the codes of `other` from now on.
  void adopt(const Status& other);

 private:
  detail::StatusState& state();

  std::shared_ptr<detail::StatusState> state_;
};

}  // namespace plinalg
