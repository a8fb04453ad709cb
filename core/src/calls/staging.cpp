#include "calls/staging.hpp"

#include <algorithm>

#include "memory/host_copy.hpp"
#include "memory/host_packer.hpp"

namespace plinalg::detail {
namespace {

Operand unconjugated(Operand operand) {
  operand.conjugated = false;
  return operand;
}

/// Whether the stored elements can cross to or from the device as they lie, in one transfer.
bool is_dense(const Operand& operand) {
  if (operand.table == nullptr) return unconjugated(operand).is_plain();
  return is_packed(operand);
}

/// Whether the elements of a row are closer together than those of a column.
bool lies_by_rows(const Operand& operand) {
  if (is_dense(operand)) return false;
  if (is_dense(operand.t())) return true;
  const Operand stored = unconjugated(operand);
  if (stored.is_plain()) return false;
  if (stored.t().is_plain()) return true;
  if (operand.table == nullptr) return operand.col_stride < operand.row_stride;
  const BatchLayout layout = layout_of(operand);
  const auto most = [](const Strides& strides) {
    return strides.all + (strides.each ? strides.each->length().most : 0);
  };
  return most(layout.col_stride) < most(layout.row_stride);
}

Array column_major_twin(Engine& engine, const char* operation, const Operand& operand,
                        Location location) {
  return engine.arrays().make({operation, location, operand.type, Lifetime::temporary}, same_shape,
                              operand);
}

void copy_in_place(Engine& engine, const char* operation, const Operand& from, const Operand& to) {
  // A copy that is being recorded has to become a call, or the replay would leave it out.
  if (to.location == Location::host && !engine.arrays().memory().recording) {
    return copy_on_host(from, to);
  }
  Request request(ops::Copy{from, to}, {operation});
  engine.submit(request, true);
}

/// Both are dense, and so differ at most in the pitch of their columns.
backend::Transfer dense_transfer(const Operand& from, const Operand& to, void* after = nullptr) {
  backend::Transfer transfer{
      .destination = to.location, .to = to.data, .from = from.data, .after = after};
  if (from.table != nullptr) {
    transfer.run_bytes = table_of(from).packed_bytes();
    transfer.runs = 1;
  } else {
    const Index size = size_of(from.type);
    transfer.run_bytes = from.rows * size;
    transfer.runs = from.cols;
    transfer.to_pitch = to.ld() * size;
    transfer.from_pitch = from.ld() * size;
  }
  return transfer;
}

/// Between the packer's elements and a dense operand on the device.
backend::Transfer packed_transfer(Location destination, const HostPacker& packer,
                                  const Operand& resident, void* after = nullptr) {
  const bool is_batch = resident.table != nullptr;
  const Index size = size_of(resident.type);
  const Index run_bytes = is_batch ? packer.bytes() : resident.rows * size;
  const Index pitch = is_batch ? run_bytes : resident.ld() * size;
  const bool uploading = destination == Location::device;
  return {.destination = destination,
          .to = uploading ? resident.data : nullptr,
          .from = uploading ? nullptr : resident.data,
          .run_bytes = run_bytes,
          .runs = is_batch ? 1 : resident.cols,
          .to_pitch = uploading ? pitch : run_bytes,
          .from_pitch = uploading ? run_bytes : pitch,
          .after = after,
          .packer = &packer};
}

/// Makes the transfer that `describe(dense, after)` gives for a dense operand on the device: for
/// `resident` itself if it will do, or else for a twin.
template <class Describe>
void cross(Engine& engine, const char* operation, Location destination, const Operand& resident,
           void* after, Describe describe) {
  Memory& memory = engine.arrays().device_memory();
  memory.refuse_while_recording(operation);
  if (is_dense(resident) && !resident.conjugated) return memory.transfer(describe(resident, after));
  const Array twin = column_major_twin(engine, operation, resident, Location::device);
  if (destination == Location::host) copy_in_place(engine, operation, resident, twin);
  // The event says nothing of the twin.
  memory.transfer(describe(twin, nullptr));
  if (destination == Location::device) copy_in_place(engine, operation, twin, resident);
}

void cross_packed(Engine& engine, const char* operation, Location destination,
                  const HostPacker& packer, const Operand& resident, void* after = nullptr) {
  cross(engine, operation, destination, resident, after, [&](const Operand& dense, void* event) {
    return packed_transfer(destination, packer, dense, event);
  });
}

/// A stand-in elsewhere that is as acceptable to a backend as the operand itself.
Array mirror(Engine& engine, const char* operation, const Operand& operand, Location location) {
  const Operand stored = unconjugated(operand);
  const bool by_rows = !stored.is_plain() && stored.t().is_plain();
  Array twin = column_major_twin(engine, operation, by_rows ? stored.t() : stored, location);
  if (by_rows) twin.operand = twin.operand.t();
  return twin;
}

}  // namespace

void transfer(Engine& engine, const char* operation, const Operand& from, const Operand& to,
              void* after) {
  if (from.location == to.location) return copy_in_place(engine, operation, from, to);
  const bool uploading = to.location == Location::device;
  // The host's side sets the orientation, because the device transposes far faster.
  Operand on_host = uploading ? from : to;
  Operand resident = uploading ? to : from;
  if (lies_by_rows(on_host)) {
    on_host = on_host.t();
    resident = resident.t();
  }
  if (!is_dense(on_host) || on_host.conjugated) {
    return cross_packed(engine, operation, to.location, HostPacker(on_host), resident, after);
  }
  cross(engine, operation, to.location, resident, after, [&](const Operand& dense, void* event) {
    return uploading ? dense_transfer(on_host, dense, event)
                     : dense_transfer(dense, on_host, event);
  });
}

void transfer(Engine& engine, const char* operation, std::span<const Operand> items,
              const Operand& batch) {
  const auto is_on_host = [](const Operand& item) { return item.location == Location::host; };
  if (!std::ranges::all_of(items, is_on_host)) {
    for (Index i = 0; i < std::ssize(items); ++i) {
      transfer(engine, operation, items[i], batch.item(i));
    }
    return;
  }
  if (batch.location == Location::host) return copy_on_host(items, batch);
  // The order that suits most of the elements.
  Index lead = 0;
  for (const Operand& item : items) {
    if (item.rows > 1 && item.cols > 1) lead += (lies_by_rows(item) ? 1 : -1) * item.elements();
  }
  const bool by_rows = lead > 0;
  cross_packed(engine, operation, Location::device, HostPacker(batch.type, items, by_rows),
               by_rows ? batch.t() : batch);
}

void transfer(Engine& engine, const char* operation, const Operand& batch,
              std::span<const Operand> items) {
  if (batch.location == Location::host) return copy_on_host(batch, items);
  cross_packed(engine, operation, Location::host, HostPacker(batch.type, items), batch);
}

std::optional<backend::Transfer> direct_transfer(const Operand& from, const Operand& to,
                                                 void* after) {
  if (from.conjugated) return std::nullopt;
  if (is_dense(from) && is_dense(to)) return dense_transfer(from, to, after);
  if (is_dense(from.t()) && is_dense(to.t())) return dense_transfer(from.t(), to.t(), after);
  return std::nullopt;
}

StagedRequest::StagedRequest(Engine& engine, const Request& original, Location location,
                             std::uint32_t repack)
    : engine_(engine), original_(original), staged_(original) {
  const char* operation = original.caller.name;
  for (std::size_t i = 0; i < original.operand_count; ++i) {
    const Operand& operand = original.operands[i];
    const bool plain = (repack >> i & 1U) != 0;
    if (!in_memory(operand) || (!plain && operand.location == location)) continue;
    stand_ins_[i] = plain ? column_major_twin(engine, operation, operand, location)
                          : mirror(engine, operation, operand, location);
    if (original.slots[i].role != ops::Role::written) {
      transfer(engine, operation, plain ? operand : unconjugated(operand), stand_ins_[i]);
    }
    staged_.operands[i] = stand_ins_[i];
    staged_.operands[i].conjugated = !plain && operand.conjugated;
  }
}

void StagedRequest::write_back() const {
  for (std::size_t i = 0; i < original_.operand_count; ++i) {
    if (stand_ins_[i].storage && original_.slots[i].role != ops::Role::read) {
      transfer(engine_, original_.caller.name, stand_ins_[i], original_.operands[i]);
    }
  }
}

void read_back(const Array& array, std::span<const Operand> items) {
  if (!array.storage) return;
  Memory& memory = array.storage->memory();
  const Turn turn(memory.lock);
  memory.refuse_while_recording("to_host");
  const Operand& source = array.operand;
  if (source.location == Location::host) return copy_on_host(source, items);
  if (source.table == nullptr) return memory.transfer(dense_transfer(source, items.front()));
  memory.transfer(packed_transfer(Location::host, HostPacker(source.type, items), source));
}

}  // namespace plinalg::detail
