#include <chrono>
#include <cstring>

#include "calls/staging.hpp"

namespace plinalg {

using detail::Array;
using detail::Operand;

namespace {

void fill_internally(detail::Engine& engine, const char* name, const Operand& matrix,
                     double value) {
  const Operand number = detail::number_like(matrix, value);
  detail::Request request(detail::ops::Fill{number, number, matrix}, {name});
  engine.submit(request, true);
}

/// Clears a fresh array as one long column.
void clear(detail::Engine& engine, const char* name, const Operand& array) {
  const Index bytes = detail::span_bytes(array);
  if (array.location == Location::host) {
    std::memset(array.data, 0, static_cast<std::size_t>(bytes));
    return;
  }
  const Index length = bytes / size_of(array.type);
  fill_internally(engine, name,
                  detail::borrow(array.data, array.type, {length, 1}, 1, length, array.location),
                  0);
}

std::shared_ptr<void> record_event(detail::Backend& device) {
  void* event = nullptr;
  device.check(device.abi().record_event(&event), "time");
  return device.adopt(event);
}

}  // namespace

Context::Context(ContextOptions options) {
  detail::Modes modes = detail::Modes::of(options);
  engine_ = std::make_shared<detail::Engine>(std::move(options), std::move(modes));
}

Sizes Context::sizes_of(const Operand& sides, const SizesOptions& options, bool may_reread) {
  const detail::Turn turn = engine_->take_turn();
  constexpr Index limit = std::numeric_limits<std::int32_t>::max();
  const Index most = options.max.value_or(limit);
  if (most < 0 || most > limit) {
    throw ArgumentError("sizes: max is " + std::to_string(most) +
                        "; it must be from 0 to 2^31 - 1");
  }
  const Operand column = detail::as_column(sides);
  if (column.empty()) return {0, 0};
  if (column.cols != 1) {
    detail::throw_mismatch("sizes", {}, {"it must be a vector", &sides}, "the source", "");
  }
  engine_->check_reachable("sizes", "the source", column);
  const bool is_reread = may_reread && options.max > 0 && column.location == location();
  if (is_reread || column.location == Location::device) {
    engine_->arrays().memory().refuse_while_recording("sizes");
  }
  if (is_reread) return Sizes(detail::SizeArray::reading(*engine_, column, most));
  const Array on_host = column.location == Location::host ? Array{.operand = column}
                                                          : copy_to(Location::host, column);
  return engine_->arrays().sizes().of(detail::checked_sizes(on_host, most));
}

Array Context::copy_to(Location location, const Operand& source) {
  const detail::Turn turn = engine_->take_turn();
  const char* name = location == Location::host ? "download" : "upload";
  engine_->arrays().memory().refuse_while_recording(name);
  engine_->check_reachable(name, "the source", source);
  Array result = engine_->arrays().make({name, location, source.type}, detail::same_shape, source);
  detail::transfer(*engine_, name, source, result);
  return result;
}

void Context::copy_into(const Operand& source, const Operand& destination) {
  const detail::Turn turn = engine_->take_turn();
  engine_->arrays().memory().refuse_while_recording("download");
  engine_->check_reachable("download", "the source", source);
  detail::transfer(*engine_, "download", source, destination);
}

void Context::copy_into(const Operand& source, std::span<const Operand> items) {
  const detail::Turn turn = engine_->take_turn();
  engine_->arrays().memory().refuse_while_recording("download");
  engine_->check_reachable("download", "the source", source);
  detail::transfer(*engine_, "download", source, items);
}

Array Context::upload_items(DType type, std::span<const Operand> items) {
  const detail::Turn turn = engine_->take_turn();
  engine_->arrays().memory().refuse_while_recording("upload");
  const bool is_watched = engine_->layers() != nullptr;
  for (const Operand& item : items) {
    if (is_watched || item.location != Location::host)
      engine_->check_reachable("upload", "an item", item);
  }
  detail::Arrays& arrays = engine_->arrays();
  Array result = arrays.make({"upload", location(), type}, arrays.shapes_of(items));
  detail::transfer(*engine_, "upload", items, result);
  return result;
}

Array Context::gather_views(DType type, std::span<const Operand> items) {
  const detail::Turn turn = engine_->take_turn();
  return engine_->arrays().gather(type, items);
}

Array Context::filled(DType type, Shape shape, double diagonal) {
  const detail::Turn turn = engine_->take_turn();
  const char* name = diagonal == 0 ? "zeros" : "identity";
  engine_->arrays().memory().refuse_while_recording(name);
  Array result = engine_->arrays().make({name, location(), type}, shape);
  clear(*engine_, name, result);
  if (diagonal != 0) fill_internally(*engine_, name, result.operand.diagonal(), diagonal);
  return result;
}

Array Context::filled(DType type, std::span<const Shape> shapes) {
  const detail::Turn turn = engine_->take_turn();
  for (const Shape shape : shapes) {
    if (shape.rows < 0 || shape.cols < 0) return filled(type, shape, 0);
  }
  const auto [rows, cols] = engine_->arrays().shapes_of(shapes);
  return filled(type, rows, cols);
}

Array Context::filled(DType type, const Sizes& rows, const Sizes& cols) {
  const detail::Turn turn = engine_->take_turn();
  engine_->arrays().memory().refuse_while_recording("zeros");
  Array result = engine_->arrays().make({"zeros", location(), type}, detail::Shapes{rows, cols});
  clear(*engine_, "zeros", result);
  return result;
}

void Context::wait() {
  const detail::Turn turn = engine_->take_turn();
  engine_->arrays().memory().refuse_while_recording("wait");
  if (const detail::Backend* device = engine_->router().started_device()) {
    device->check(device->abi().wait(), "wait");
    engine_->arrays().memory().bad_values.report();
  }
}

double Context::time(const std::function<void()>& work) {
  detail::Turn turn = engine_->take_turn();
  wait();
  detail::Backend* device = engine_->router().started_device();
  const auto run = [&] {
    // The work may wait for other threads that use this context.
    turn.unlock();
    work();
    turn.lock();
  };
  if (device == nullptr) {
    const auto start = std::chrono::steady_clock::now();
    run();
    wait();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  const auto start = record_event(*device);
  run();
  const auto end = record_event(*device);
  double seconds = 0;
  device->check(device->abi().seconds_between(start.get(), end.get(), &seconds), "time");
  return seconds;
}

Location Context::location() const {
  const detail::Turn turn = engine_->take_turn();
  return engine_->router().device() != nullptr ? Location::device : Location::host;
}

void* Context::stream() const {
  const detail::Turn turn = engine_->take_turn();
  const detail::Backend* device = engine_->router().device();
  return device != nullptr ? device->identity().stream : nullptr;
}

std::optional<int> Context::device() const {
  const detail::Turn turn = engine_->take_turn();
  const detail::Backend* started = engine_->router().device();
  return started != nullptr ? std::optional<int>(started->identity().ordinal) : std::nullopt;
}

std::string Context::backend() const {
  const detail::Turn turn = engine_->take_turn();
  return engine_->router().name();
}

std::string Context::last_backend() const {
  const detail::Turn turn = engine_->take_turn();
  return engine_->last_backend() != nullptr ? engine_->last_backend()->name() : "";
}

Usage Context::usage() const {
  const detail::Turn turn = engine_->take_turn();
  Usage usage = engine_->arrays().memory().usage;
  for (const detail::Backend* started : engine_->router().started()) {
    if (started->calls > 0)
      usage.backends.push_back({started->name(), started->calls, started->flops});
    if (started->location() == Location::host || started == engine_->router().started_device()) {
      usage.allocations += started->identity().allocations;
    }
  }
  std::sort(usage.backends.begin(), usage.backends.end(),
            [](const auto& first, const auto& second) { return first.flops > second.flops; });
  return usage;
}

}  // namespace plinalg
