// Passes over column-major matrices in host memory, on several threads if they are large.
#pragma once

#include <plinalg/backend/operations.hpp>

namespace plinalg::dropin {

using backend::Operand;
using backend::ops::Part;

bool is_finite(const Operand& matrix, Part part);
/// Cannot fail.
void copy(const Operand& from, const Operand& to, Part part) noexcept;

/// Host memory that is kept from call to call, since fresh pages cost more than a copy.
class Scratch {
 public:
  Scratch() = default;
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  /// Throws `std::bad_alloc`.
  char* reserve(std::size_t bytes);
  /// Lets the system take the pages back if it runs short. Their contents are then lost.
  void rest();

 private:
  void* memory_ = nullptr;
  std::size_t bytes_ = 0;
  std::size_t in_use_ = 0;
};

}  // namespace plinalg::dropin
