// Where the items of a ragged batch begin.
#pragma once

#include "shapes/size_array.hpp"

namespace plinalg::detail {

class Starts : public std::enable_shared_from_this<Starts> {
 public:
  explicit Starts(std::vector<Index> given);
  /// The running sums of the sizes' products. Whoever uses it must keep those sizes alive.
  Starts(const SizeArray& first, const SizeArray* second);

  [[nodiscard]] std::uint64_t id() const { return id_; }
  /// The sum of all products, or the most that it can be for sizes that can change.
  [[nodiscard]] double most_total() const { return most_total_; }
  /// The sum as it is now. Waits for device-only sizes.
  [[nodiscard]] Index total() const;

  [[nodiscard]] const Index* on_host() const;
  /// Where the device copy lies, whatever it holds now.
  Index* device_address(Engine& engine) const;
  /// Brings the device copy up to date, for the sizes' home context.
  const Index* on_device(Engine& engine) const;  // NOLINT(modernize-use-nodiscard)

 private:
  [[nodiscard]] Index version() const;
  [[nodiscard]] bool holds_for_either(bool (SizeArray::*test)() const) const;
  [[nodiscard]] std::array<PerItemIndex, 2> factors() const;

  std::uint64_t id_ = next_array_id();
  Index count_;
  const SizeArray* first_ = nullptr;
  const SizeArray* second_ = nullptr;
  double most_total_ = 0;
  mutable Copies<Index> copies_;
};

}  // namespace plinalg::detail
