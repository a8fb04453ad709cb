#pragma once

#include <memory>
#include <optional>
#include <plinalg/types.hpp>
#include <vector>

namespace plinalg {
namespace detail {
class SizeArray;
}

/// How the elements of each item lie in memory.
enum class Order { col_major, row_major };

struct SizesOptions {
  /// No size is larger. For resident sizes the host then never waits, and a recording rereads them.
  std::optional<Index> max;
};

/// One side of every item of a batch. `Context::sizes` makes it, and so do a batch's `rows()` and
/// `cols()`. Copies are the same sizes, and are known to agree without a look at the items.
class PLINALG_API Sizes {
 public:
  /// The same side for any number of items.
  Sizes(Index all = 0) : all_(all) {}
  /// The same side for `count` items.
  Sizes(Index count, Index all) : count_(count), all_(all) {}
  explicit Sizes(std::shared_ptr<const detail::SizeArray> each);

  /// The number of items; empty for a plain number.
  [[nodiscard]] std::optional<Index> count() const { return count_; }
  /// The largest side, or the bound of sizes that only the GPU knows.
  [[nodiscard]] Index max() const;
  /// These wait for sizes that only the GPU knows.
  [[nodiscard]] Index operator[](Index i) const;
  [[nodiscard]] std::vector<Index> to_host() const;

  /// For the library's own use. Null if all sides are equal.
  [[nodiscard]] const std::shared_ptr<const detail::SizeArray>& each() const { return each_; }

 private:
  std::optional<Index> count_;
  Index all_ = 0;
  std::shared_ptr<const detail::SizeArray> each_;
};

}  // namespace plinalg
