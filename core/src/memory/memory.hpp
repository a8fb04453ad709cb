// A context's memory. Matrices share it, which is what lets them outlive the context.
#pragma once

#include <chrono>
#include <memory>
#include <plinalg/context.hpp>

#include "memory/bad_values.hpp"
#include "memory/context_lock.hpp"
#include "routing/backend.hpp"

namespace plinalg::detail {

class Guards;
class PlanSlots;

class Memory : public std::enable_shared_from_this<Memory> {
 public:
  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() = default;

  /// Device memory needs `device` to be set.
  std::shared_ptr<Storage> allocate(Location location, Index bytes);
  void transfer(const backend::Transfer& transfer);
  /// See `LinAlgBackend::exchange`. Neither may be empty.
  void exchange(const backend::Transfer& upload, const backend::Transfer& download);
  /// A transfer that no statistics see, or a plain copy if the other side is the host too.
  void copy_uncounted(Location other_side, const backend::Transfer& transfer) const;
  /// See `LinAlgBackend::program_capture`.
  [[nodiscard]] std::uint64_t program_capture() const {
    return device ? device->abi().program_capture() : 0;
  }
  /// Whether calls go into a recording or a graph of the program's, and do not run yet.
  [[nodiscard]] bool defers_calls() const { return recording || program_capture() != 0; }
  /// Throws if they do, since `operation` would need their results.
  void refuse_while_recording(const char* operation) const;

  /// A recording cannot make matrices. The program's graph can, and keeps them.
  void refuse_results_while_recording(const char* operation) const {
    if (recording) refuse_while_recording(operation);
  }

  /// It is here because a matrix that has outlived its context can still be read.
  ContextLock lock;
  std::shared_ptr<Backend> device;
  BadValues bad_values{*this};
  bool recording = false;
  /// The transfers, and the allocations on the host.
  Usage usage;
  /// Set in the checked mode, before the first allocation.
  std::shared_ptr<Guards> guards;
  /// Set while tracing. It hears of a finished transfer, and when that began.
  std::function<void(const backend::Transfer&, std::chrono::steady_clock::time_point)> on_transfer;

 private:
  void tally(const backend::Transfer& transfer, std::chrono::steady_clock::time_point start);
};

[[noreturn]] void refuse_to_read_sizes();

/// One allocation.
class Storage : public Owner {
 public:
  Storage(std::shared_ptr<Memory> memory, Location location, Index bytes);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  [[nodiscard]] Memory& memory() const { return *memory_; }
  [[nodiscard]] Location location() const { return location_; }
  [[nodiscard]] Index bytes() const { return bytes_; }
  [[nodiscard]] char* data() const { return static_cast<char*>(data_) + margin_; }

  /// For `Operand::owner`.
  [[nodiscard]] Owner* as_owner() { return this; }

  /// Set for a sparse matrix's pattern on a GPU. Whatever keeps the pattern so keeps its plans.
  std::shared_ptr<PlanSlots> plans;

 private:
  std::shared_ptr<Memory> memory_;
  Location location_;
  Index bytes_;
  /// The width of the guards before and after.
  Index margin_;
  void* data_ = nullptr;
  void* host_block_ = nullptr;
};

inline Owner* owner_of(const Operand& operand) { return static_cast<Owner*>(operand.owner); }

/// Null unless all of the operand lies in one allocation of a context's.
inline Storage* storage_of(const Operand& operand) {
  Owner* owner = owner_of(operand);
  return owner != nullptr && owner->is_storage ? static_cast<Storage*>(owner) : nullptr;
}

/// The size of a packed matrix. Throws for a shape that no memory could hold.
Index bytes_of(Shape shape, DType type);

}  // namespace plinalg::detail
