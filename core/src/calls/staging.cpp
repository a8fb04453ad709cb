#include "calls/staging.hpp"

#include "memory/host_copy.hpp"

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
  const Operand& on_host = uploading ? from : to;
  if (!is_dense(on_host) && is_dense(on_host.t()))
    return transfer(engine, operation, from.t(), to.t(), after);

  Array source{.operand = from};
  if (!is_dense(from) || from.conjugated) {
    source = column_major_twin(engine, operation, from, from.location);
    copy_in_place(engine, operation, from, source);
  }
  Memory& memory = engine.arrays().device_memory();
  // The event says nothing of a twin on the device.
  if (!uploading && source.storage) after = nullptr;
  if (is_dense(to)) return memory.transfer(dense_transfer(source, to, after));
  const Array arrived = column_major_twin(engine, operation, to, to.location);
  memory.transfer(dense_transfer(source, arrived, uploading ? nullptr : after));
  copy_in_place(engine, operation, arrived, to);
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
  Operand source = array.operand;
  std::shared_ptr<Storage> downloaded;
  if (source.location == Location::device) {
    if (source.table == nullptr) return memory.transfer(dense_transfer(source, items.front()));
    downloaded = memory.allocate(Location::host, array.table->packed_bytes());
    source = batch_operand(*array.table, downloaded->data(), source.type, Location::host);
    memory.transfer(dense_transfer(array.operand, source));
  }
  for (Index i = 0; i < std::ssize(items); ++i) copy_on_host(source.item(i), items[i]);
}

}  // namespace plinalg::detail
