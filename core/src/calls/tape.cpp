#include "calls/tape.hpp"

#include "layers/layers.hpp"

namespace plinalg {
namespace detail {

Tape::Tape(Engine& engine, const std::function<void()>& work) : engine_(engine.shared_from_this()) {
  Turn turn = engine.take_turn();
  engine.arrays().memory().refuse_while_recording("record");
  device_ = engine.router().device();
  if (on_device()) device_->check(device_->abi().begin_capture(), "record");
  engine.record_to(this);
  // Another thread is now refused. If it waited instead, `work` might be waiting for it.
  turn.unlock();
  try {
    work();
  } catch (...) {
    turn.lock();
    engine.record_to(nullptr);
    void* abandoned = nullptr;
    if (on_device() && device_->abi().end_capture(&abandoned) == backend::Code::ok) {
      device_->abi().discard(abandoned);
    }
    throw;
  }
  turn.lock();
  engine.record_to(nullptr);
  if (on_device()) graph_ = end_capture();
}

std::shared_ptr<void> Tape::end_capture() {
  void* graph = nullptr;
  device_->check(device_->abi().end_capture(&graph), "record");
  return device_->adopt(graph);
}

void Tape::replay() {
  const Turn turn = engine_->take_turn();
  engine_->arrays().memory().refuse_while_recording("replay");
  for (const auto& [status, recorded] : statuses_) {
    *status = {recorded.codes, recorded.pivot_failure};
  }
  const auto launch = [this] { device_->check(device_->abi().replay(graph_.get()), "replay"); };
  auto reread = rereads_.begin();
  for (std::size_t i = 0; i <= requests_.size(); ++i) {
    for (; reread != rereads_.end() && reread->first == i; ++reread) reread->second->replay();
    if (i == requests_.size()) break;
    Request request = requests_[i];
    engine_->submit(request);
    engine_->arrays().memory().bad_values.report(Location::host);
  }
  if (on_device()) engine_->layers() != nullptr ? engine_->layers()->replay(launch) : launch();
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
