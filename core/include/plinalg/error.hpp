#pragma once

#include <plinalg/types.hpp>
#include <stdexcept>
#include <string>

namespace plinalg {

/// The base of everything that plinalg throws.
class PLINALG_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The arguments cannot work together: shapes, overlap, a foreign context.
class PLINALG_API ArgumentError : public Error {
 public:
  using Error::Error;
};

/// A file cannot be read, understood or written.
class PLINALG_API FileError : public Error {
 public:
  using Error::Error;
};

/// A backend is unavailable or has failed.
class PLINALG_API BackendError : public Error {
 public:
  using Error::Error;
};

class PLINALG_API OutOfMemoryError : public BackendError {
 public:
  using BackendError::BackendError;
};

/// The GPU has faulted, or the process is a fork of the one that started it. This process cannot
/// use it again, but a context on the CPU works.
class PLINALG_API DeviceLostError : public BackendError {
 public:
  using BackendError::BackendError;
};

/// No backend that the context may use can run the call.
class PLINALG_API UnsupportedError : public BackendError {
 public:
  UnsupportedError(const std::string& message, bool declared)
      : BackendError(message), declared_(declared) {}

  /// Whether the chosen backend declares this operation, type and size, and declined all the same.
  [[nodiscard]] bool declared() const { return declared_; }

 private:
  bool declared_;
};

enum class Failure {
  none,
  singular,
  not_positive_definite,
  not_finite,
  not_converged,
  not_symmetric,
  negligible_column,
  out_of_range,
  ill_conditioned,
  unstable,
};

/// The outcome of one matrix's factorization.
struct ItemStatus {
  Failure failure = Failure::none;
  /// The column at fault, counted from 1, or 0. It is 0 for a matrix that has no zero pivot and is
  /// singular to working precision.
  Index column = 0;

  [[nodiscard]] bool ok() const { return failure == Failure::none; }
  /// The outcome in words, with what to do about a failure.
  [[nodiscard]] PLINALG_API std::string message() const;
  friend bool operator==(const ItemStatus&, const ItemStatus&) = default;
};

/// The input has no result that can be trusted; `status()` says why.
class PLINALG_API NumericalError : public Error {
 public:
  NumericalError(const std::string& message, ItemStatus status) : Error(message), status_(status) {}

  [[nodiscard]] ItemStatus status() const { return status_; }

 private:
  ItemStatus status_;
};

}  // namespace plinalg
