#include "calls/tape.hpp"

#include "layers/layers.hpp"

namespace plinalg {
namespace detail {

Tape::Tape(Engine& engine, const std::function<void()>& work)
    : engine_(engine.shared_from_this()), device_(engine.router().device()) {
  engine.arrays().memory().refuse_while_recording("record");
  if (on_device()) device_->check(device_->abi().begin_capture(), "record");
  engine.record_to(this);
  try {
    work();
  } catch (...) {
    engine.record_to(nullptr);
    void* abandoned = nullptr;
    if (on_device() && device_->abi().end_capture(&abandoned) == backend::Code::ok) {
      device_->abi().discard(abandoned);
    }
    throw;
  }
  engine.record_to(nullptr);
  if (on_device()) graph_ = end_capture();
}

std::shared_ptr<void> Tape::end_capture() {
  void* graph = nullptr;
  device_->check(device_->abi().end_capture(&graph), "record");
  return device_->adopt(graph);
}

void Tape::retain(const Request& request, const std::shared_ptr<const void>& plan) {
  retained_.insert(plan);
  for (const Operand& operand : std::span(request.operands.data(), request.operand_count)) {
    if (operand.owner != nullptr) retained_.insert(owner_of(operand)->shared_from_this());
    if (operand.table == nullptr) continue;
    const Table& table = table_of(operand);
    if (!retained_.insert(table.shared_from_this()).second) continue;
    for (const auto& owner : table.owners) retained_.insert(owner.lock());
  }
}

void Tape::replay() {
  engine_->arrays().memory().refuse_while_recording("replay");
  const auto launch = [this] { device_->check(device_->abi().replay(graph_.get()), "replay"); };
  if (on_device())
    return engine_->layers() != nullptr ? engine_->layers()->replay(launch) : launch();
  for (Request request : requests_) engine_->submit(request);
}

}  // namespace detail

void Recording::replay() const {
  if (!tape_) throw ArgumentError("replay: the recording has been moved from");
  tape_->replay();
}

Recording Context::record(const std::function<void()>& work) {
  return Recording(std::make_shared<detail::Tape>(*engine_, work));
}

}  // namespace plinalg
