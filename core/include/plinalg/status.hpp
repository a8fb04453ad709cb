#pragma once

#include <plinalg/context.hpp>

namespace plinalg {

/// The outcome of a factorization, an entry per item. It stays where the matrices are until it is
/// read, and is reused without allocating by later calls on as many items.
class PLINALG_API Status {
 public:
  Status() = default;
  Status(const Status&) = delete;
  Status& operator=(const Status&) = delete;
  Status(Status&& other) noexcept { *this = std::move(other); }
  Status& operator=(Status&& other) noexcept {
    codes_ = std::exchange(other.codes_, {});
    pivot_failure_ = other.pivot_failure_;
    return *this;
  }
  ~Status() = default;

  [[nodiscard]] Index size() const { return codes_.operand.rows; }
  /// These wait for the work queued so far.
  [[nodiscard]] std::vector<ItemStatus> read() const;
  [[nodiscard]] bool ok() const;
  /// Throws `NumericalError`, naming `operation`, for the first item that failed.
  void check(const std::string& operation = "status") const;

  /// For the library's own use: sizes the status for a call on `a` in which a bad pivot means
  /// `pivot_failure`, and gives it as an operand to write, or to read.
  const detail::Operand& prepare(Context& context, const detail::Operand& a,
                                 Failure pivot_failure = Failure::singular);
  [[nodiscard]] const detail::Operand& operand() const;

 private:
  detail::Array codes_;
  Failure pivot_failure_ = Failure::singular;
};

}  // namespace plinalg
