#include "memory/memory.hpp"

#include <fmt/core.h>

#include <cstring>
#include <new>

#include "memory/guards.hpp"

namespace plinalg::detail {
namespace {

constexpr std::size_t cache_line = 64;

}  // namespace

Index bytes_of(Shape shape, DType type) {
  if (shape.rows < 0 || shape.cols < 0) {
    throw ArgumentError(fmt::format("a matrix cannot be {}x{}; sizes must not be negative",
                                    shape.rows, shape.cols));
  }
  constexpr Index most_elements = Index{1} << 48U;
  if (shape.cols > 0 && shape.rows > most_elements / shape.cols) {
    throw OutOfMemoryError(
        fmt::format("no memory can hold a {}x{} matrix", shape.rows, shape.cols));
  }
  return shape.rows * shape.cols * size_of(type);
}

void refuse_to_read_sizes() {
  throw ArgumentError(
      "the call cannot be recorded, because the host would have to read sizes that only the GPU "
      "knows; use the same Sizes for sides that must agree, and blocks that fit at any size");
}

std::shared_ptr<Storage> Memory::allocate(Location location, Index bytes) {
  auto storage = std::make_shared<Storage>(shared_from_this(), location, bytes);
  if (location == Location::host) ++usage.allocations;
  if (guards) guards->enter(*storage);
  return storage;
}

void Memory::transfer(const backend::Transfer& transfer) {
  if (transfer.destination == Location::host) bad_values.report();
  if (transfer.run_bytes * transfer.runs == 0) return;
  const auto start = std::chrono::steady_clock::now();
  copy_uncounted(Location::device, transfer);
  backend::Transfer crossed = transfer;
  if (transfer.is_all_zero != nullptr && *transfer.is_all_zero) crossed.run_bytes = 0;
  tally(crossed, start);
}

void Memory::exchange(const backend::Transfer& upload, const backend::Transfer& download) {
  const auto start = std::chrono::steady_clock::now();
  device->check(device->abi().exchange(&upload, &download), "upload and download");
  tally(upload, start);
  tally(download, start);
}

void Memory::tally(const backend::Transfer& transfer, std::chrono::steady_clock::time_point start) {
  const Index bytes = transfer.run_bytes * transfer.runs;
  ++usage.transfers;
  (transfer.destination == Location::device ? usage.bytes_to_device : usage.bytes_to_host) += bytes;
  if (on_transfer) on_transfer(transfer, start);
}

void Memory::copy_uncounted(Location other_side, const backend::Transfer& transfer) const {
  if (other_side == Location::device) {
    return device->check(device->abi().transfer(&transfer),
                         transfer.destination == Location::device ? "upload" : "download");
  }
  for (Index run = 0; run < transfer.runs; ++run) {
    std::memcpy(static_cast<char*>(transfer.to) + run * transfer.to_pitch,
                static_cast<const char*>(transfer.from) + run * transfer.from_pitch,
                transfer.run_bytes);
  }
}

void Memory::refuse_while_recording(const char* operation) const {
  if (!defers_calls()) return;
  throw ArgumentError(fmt::format(
      "{}: it cannot be {}", operation,
      recording ? "recorded, because it creates a matrix or waits for a result; record in-place "
                  "calls alone"
                : "captured, because it involves the host or waits for a result"));
}

Storage::Storage(std::shared_ptr<Memory> memory, Location location, Index bytes)
    : memory_(std::move(memory)),
      location_(location),
      bytes_(bytes),
      margin_(memory_->guards ? Guards::width : 0) {
  context_memory = memory_.get();
  is_storage = true;
  bytes += 2 * margin_;
  if (location == Location::device) {
    const Backend& device = *memory_->device;
    const backend::Code code = device.abi().allocate(backend::MemoryKind::device, bytes, &data_);
    if (code == backend::Code::out_of_memory) {
      throw OutOfMemoryError(fmt::format("backend {}: {}", device.name(), device.last_error()));
    }
    device.check(code, "allocate");
  } else {
    // An aligned `new` takes several times as long, which a tiny solve would notice.
    std::size_t room = static_cast<std::size_t>(bytes) + cache_line;
    data_ = host_block_ = ::operator new(room, std::nothrow);
    if (data_ == nullptr || std::align(cache_line, bytes, data_, room) == nullptr) {
      throw OutOfMemoryError(fmt::format("out of host memory: {} bytes wanted", bytes));
    }
    prefer_huge_pages(data_, bytes);
  }
}

Storage::~Storage() {
  if (margin_ != 0) memory_->guards->leave(*this);
  if (location_ == Location::device) {
    memory_->device->abi().release(backend::MemoryKind::device, data_);
  } else {
    ::operator delete(host_block_);
  }
}

}  // namespace plinalg::detail
