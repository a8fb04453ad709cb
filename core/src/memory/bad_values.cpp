#include "memory/bad_values.hpp"

#include <fmt/core.h>

#include <plinalg/backend/ops/indexing.hpp>

#include "memory/memory.hpp"

namespace plinalg::detail {
namespace {

using backend::ops::BadSize;

[[noreturn]] void refuse(BadValue kind, const BadSize& bad) {
  if (kind == BadValue::size) refuse_size(bad, ", so the calls since took it as 0");
  const Index item = bad.item - 1;
  const Index index = backend::ops::CheckIndices::index_of(bad.value);
  if (kind == BadValue::sparse_entry) {
    throw ArgumentError(fmt::format(
        "scatter_add: item {} has an element where the sparse matrix has no entry; make it with a "
        "zero there",
        item));
  }
  if (kind == BadValue::target) {
    throw ArgumentError(fmt::format(
        "product {} has the target {}, which does not exist or has another shape; targets count "
        "from 0",
        item, index));
  }
  const bool is_row = kind == BadValue::gathered_row || kind == BadValue::scattered_row;
  throw ArgumentError(fmt::format(
      "{}: item {} has the {} index {}, which lies outside the table; indices count from 0",
      kind <= BadValue::gathered_col ? "gather" : "scatter_add", item, is_row ? "row" : "column",
      index));
}

}  // namespace

void refuse_size(const BadSize& bad, const char* consequence) {
  throw ArgumentError(fmt::format("sizes: item {} is {}; it must be from 0 to {}{}", bad.item - 1,
                                  bad.value, bad.most, consequence));
}

BadValues::~BadValues() {
  if (on_device_ != nullptr) memory_.device->abi().release(backend::MemoryKind::device, on_device_);
}

void BadValues::copy(Location destination, Notes& notes) const {
  const bool uploading = destination == Location::device;
  memory_.copy_uncounted(Location::device, {.destination = destination,
                                            .to = uploading ? on_device_ : notes.data(),
                                            .from = uploading ? notes.data() : on_device_,
                                            .run_bytes = sizeof notes,
                                            .runs = 1});
}

Operand BadValues::note(BadValue kind, Location location) {
  if (location == Location::device) {
    if (on_device_ == nullptr) {
      Notes none;
      Backend& device = *memory_.device;
      device.check(device.abi().allocate(backend::MemoryKind::device, sizeof none, &on_device_),
                   "sizes");
      copy(Location::device, none);
    }
    is_expected_ = true;
    if (kind != BadValue::size && memory_.defers_calls()) is_always_expected_ = true;
  }
  constexpr Index length = sizeof(BadSize) / sizeof(Index);
  const BadSize* notes =
      location == Location::host ? on_host_.data() : static_cast<BadSize*>(on_device_);
  return borrow(notes + static_cast<int>(kind), DType::i64, {length, 1}, 1, length, location);
}

void BadValues::report(Location location) {
  Notes notes;
  if (location == Location::host) {
    std::swap(notes, on_host_);
  } else if (std::exchange(is_expected_, false) || is_always_expected_) {
    copy(Location::host, notes);
  }
  const auto* bad = std::ranges::find_if(notes, &BadSize::item);
  if (bad == notes.end()) return;
  Notes none;
  if (location == Location::device) copy(Location::device, none);
  refuse(static_cast<BadValue>(bad - notes.begin()), *bad);
}

}  // namespace plinalg::detail
