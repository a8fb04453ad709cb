// Sizes and indices that are found to be out of range where they lie. On a GPU that is after their
// call has returned, so the next wait or download reports them.
#pragma once

#include <array>
#include <plinalg/backend/ops/sizes.hpp>
#include <plinalg/context.hpp>

namespace plinalg::detail {

class Memory;

/// Each kind has a note of its own, since each has its own words.
enum class BadValue {
  size,
  gathered_row,
  gathered_col,
  scattered_row,
  scattered_col,
  sparse_entry,
  target,
};

class BadValues {
 public:
  explicit BadValues(Memory& memory) : memory_(memory) {}
  BadValues(const BadValues&) = delete;
  BadValues& operator=(const BadValues&) = delete;
  ~BadValues();

  /// Where `ops::BoundSizes` notes one.
  Operand note(BadValue kind, Location location = Location::device);
  /// Throws `ArgumentError` if one has been noted there. Waits if one may have been.
  void report(Location location = Location::device);

 private:
  using Notes = std::array<backend::ops::BadSize, static_cast<int>(BadValue::target) + 1>;

  void copy(Location destination, Notes& notes) const;

  Memory& memory_;
  Notes on_host_;
  void* on_device_ = nullptr;
  bool is_expected_ = false;
  /// A graph may check indices whenever it runs.
  bool is_always_expected_ = false;
};

[[noreturn]] void refuse_size(const backend::ops::BadSize& bad, const char* consequence = "");

}  // namespace plinalg::detail
