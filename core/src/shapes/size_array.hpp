// The arrays behind ragged batches: an integer per item, copied to the host or the GPU at first
// need. Batches share them, so that they share what was worked out from them.
#pragma once

#include <atomic>
#include <map>
#include <plinalg/backend/length.hpp>
#include <plinalg/detail/fork_safety.hpp>
#include <plinalg/sizes.hpp>

#include "memory/memory.hpp"
#include "shapes/size_list.hpp"

namespace plinalg::detail {

class Engine;
class Starts;

/// Never 0, and never the same twice.
std::uint64_t next_array_id();

/// The two copies of an array, each with the version of the sizes that it was made from.
template <class T>
struct Copies {
  static constexpr Index none = -1;

  /// Any number of contexts may read a batch on the host at once.
  ForkSafeMutex host_mutex;
  std::vector<T> host;
  std::atomic<Index> host_version = none;
  std::shared_ptr<Storage> device;
  Index device_version = none;
};

class SizeArray : public std::enable_shared_from_this<SizeArray> {
 public:
  /// Fixed sizes.
  SizeArray(std::weak_ptr<Engine> home, SizeList list);
  /// Sizes from 0 to `most`, read from the resident column `source`: now, and by each replay.
  static std::shared_ptr<const SizeArray> reading(Engine& home, const Operand& source, Index most);

  [[nodiscard]] std::uint64_t id() const { return id_; }
  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] const backend::Length& length() const { return length_; }
  /// For fixed sizes, an item that has the largest.
  [[nodiscard]] Index largest_item() const { return largest_item_; }
  /// For fixed sizes.
  [[nodiscard]] const SizeSummary& summary() const { return summary_; }
  /// Whether a replay may change them, and whether they then lie on the GPU.
  [[nodiscard]] bool can_change() const { return kind_ != Kind::fixed; }
  [[nodiscard]] bool is_device_only() const { return is_device_only_; }
  /// Grows whenever they may have changed.
  [[nodiscard]] Index version() const;
  /// The context that keeps the device copy. Null once it is gone.
  [[nodiscard]] std::shared_ptr<Engine> home() const { return home_.lock(); }

  /// Waits if they are device-only, which cannot be recorded.
  [[nodiscard]] const std::int32_t* on_host() const;
  /// Where the device copy lies, whatever it holds now.
  const std::int32_t* device_address(Engine& engine) const;
  /// Brings the device copy up to date, for the home context.
  Operand on_device(Engine& engine) const;  // NOLINT(modernize-use-nodiscard)
  /// Makes the recording that is under way read the sources again at this point.
  void reread_in_replays(Engine& engine) const;
  /// For a recording: reads a source on the host, or notes that its graph has read one.
  void replay() const;

  /// The running sums of these sizes times those of `other`, which may be null for 1.
  [[nodiscard]] std::shared_ptr<const Starts> starts_with(const SizeArray* other) const;

  friend Sizes least_of(const Sizes& a, const Sizes& b);

 private:
  enum class Kind { fixed, read, least };

  SizeArray(Kind kind, std::weak_ptr<Engine> home, Index count);
  void read_on_host() const;
  void compute_on_device(Engine& engine) const;
  [[nodiscard]] Operand device_column() const;

  Kind kind_ = Kind::fixed;
  std::uint64_t id_ = next_array_id();
  std::weak_ptr<Engine> home_;
  Index count_;
  backend::Length length_;
  SizeSummary summary_;
  Index largest_item_ = 0;
  bool is_device_only_ = false;
  Array source_;
  /// What they are the least of.
  std::array<Sizes, 2> inputs_;
  mutable std::atomic<Index> reads_ = 0;
  mutable Copies<std::int32_t> copies_;

  /// What follows from two arrays is kept by the younger, so an old one gathers nothing.
  mutable ForkSafeMutex derived_mutex_;
  mutable std::map<std::uint64_t, std::shared_ptr<const Starts>> starts_;
  mutable std::map<std::pair<std::uint64_t, Index>, std::shared_ptr<const SizeArray>> minima_;
};

/// For each item, the smaller of its two sides.
Sizes least_of(const Sizes& a, const Sizes& b);

inline backend::Length length_of(const Sizes& sizes) {
  return sizes.each() ? sizes.each()->length() : backend::Length(sizes.max());
}

/// Waits for device-only sizes.
inline PerItemIndex on_host(const Sizes& sizes) {
  return sizes.each() ? PerItemIndex{sizes.each()->on_host()} : PerItemIndex{nullptr, sizes.max()};
}

}  // namespace plinalg::detail
