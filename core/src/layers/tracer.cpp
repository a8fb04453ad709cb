#include "layers/tracer.hpp"

#include <fmt/core.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

namespace plinalg::detail {
namespace {

/// Statuses and scalars repeat by their nature.
constexpr Index least_repeated_bytes = 64;
constexpr std::size_t most_remembered = std::size_t{1} << 16U;
constexpr std::size_t most_listed = 5;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

std::string time_text(double seconds) {
  if (seconds < 1e-3) return fmt::format("{:.1f} us", seconds * 1e6);
  return seconds < 1 ? fmt::format("{:.2f} ms", seconds * 1e3) : fmt::format("{:.2f} s", seconds);
}

std::string size_text(Index bytes) {
  if (bytes < 10000) return fmt::format("{} B", bytes);
  const auto size = static_cast<double>(bytes);
  return size < 1e6 ? fmt::format("{:.1f} kB", size / 1e3) : fmt::format("{:.1f} MB", size / 1e6);
}

std::string counted(Index count, const char* noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::size_t hash_of_host_side(const backend::Transfer& transfer) {
  const bool uploading = transfer.destination == Location::device;
  const auto* first = static_cast<const char*>(uploading ? transfer.from : transfer.to);
  const Index pitch = uploading ? transfer.from_pitch : transfer.to_pitch;
  std::string packed(transfer.packer != nullptr ? transfer.run_bytes : 0, '\0');
  std::size_t hash = 0;
  for (Index run = 0; run < transfer.runs; ++run) {
    if (const backend::Packer* packer = transfer.packer) {
      packer->pack(packer, run * transfer.run_bytes, transfer.run_bytes, packed.data());
    }
    const char* bytes = transfer.packer != nullptr ? packed.data() : first + run * pitch;
    hash = hash * 31 + std::hash<std::string_view>{}(std::string_view(bytes, transfer.run_bytes));
  }
  return hash;
}

/// Pairs of a weight and a line, the heaviest first.
using Ranking = std::multimap<double, std::string, std::greater<>>;

/// The tracers that owe a summary, which one that is never destroyed gives at exit.
struct OpenTracers {
  static OpenTracers& all() {
    const ForkDelay delay;
    static OpenTracers& open_tracers = *new OpenTracers;
    [[maybe_unused]] static const int registered = std::atexit([] {
      const std::lock_guard lock(open_tracers.mutex);
      for (Tracer* tracer : open_tracers.tracers) tracer->summarise();
    });
    return open_tracers;
  }

  ForkSafeMutex mutex;
  std::set<Tracer*> tracers;
  std::atomic<Index> started = 0;
};

}  // namespace

std::string Label::text() const {
  return fmt::format("call {}, {}{}{}", number, title, shapes.empty() ? "" : " ", shapes);
}

Tracer::Tracer(bool prints_lines, const std::string& file_name)
    : prints_lines_(prints_lines),
      file_(file_name.empty() ? nullptr : &TraceFile::open(file_name)),
      context_(++OpenTracers::all().started) {
  const std::lock_guard lock(OpenTracers::all().mutex);
  OpenTracers::all().tracers.insert(this);
}

Tracer::~Tracer() {
  const std::lock_guard lock(OpenTracers::all().mutex);
  OpenTracers::all().tracers.erase(this);
  summarise();
}

std::string Tracer::prefixed(const char* kind, const std::string& line) const {
  return fmt::format("plinalg: {}: {}{}\n", kind,
                     context_ > 1 ? fmt::format("context {}: ", context_) : "", line);
}

void Tracer::emit(const TraceFile::Event& event, const std::string& line) {
  if (prints_lines_) std::fputs(prefixed("trace", line).c_str(), stderr);
  if (file_ == nullptr || file_->add(event)) return;
  file_ = nullptr;
  std::fputs(prefixed("warning", "the trace file cannot be written, and ends here").c_str(),
             stderr);
}

void Tracer::begin(const Label& label) {
  current_ = Current{label};
  current_->start = Clock::now();
}

void Tracer::routed(const std::string& backend, const Reason& reason) {
  if (!current_) return;
  const char* joint = current_->routes.empty() ? "on " : " and ";
  current_->backends += joint + backend;
  current_->routes += fmt::format("{}{} ({})", joint, backend, reason.text);
  if (!reason.fallback) return;
  const std::lock_guard lock(mutex_);
  ++totals_.fallbacks[fmt::format("{} ran on {}, because {}", current_->label.title, backend,
                                  reason.text)];
}

void Tracer::end(const std::string& note) {
  if (!current_) return;
  const double seconds = seconds_since(current_->start);
  const Current call = *std::move(current_);
  current_.reset();
  const std::string outcome =
      fmt::format("{}{}{}", call.routes, call.routes.empty() || note.empty() ? "" : ", ", note);
  const std::string traffic =
      fmt::format("{} up, {} down", size_text(call.bytes.up), size_text(call.bytes.down));
  emit({"call", call.label.title, fmt::format("{}; {}; {}", call.label.text(), outcome, traffic),
        context_, call.start, seconds},
       fmt::format("{}; {}; {}; {}", call.label.text(), outcome, time_text(seconds), traffic));
  const std::lock_guard lock(mutex_);
  BackendTotals& sums =
      totals_.by_backend[call.label.title + (call.backends.empty() ? " on no backend" : " ") +
                         call.backends];
  ++sums.calls;
  sums.seconds += seconds;
}

void Tracer::transferred(const backend::Transfer& transfer, Clock::time_point start) {
  const double seconds = seconds_since(start);
  const Index bytes = transfer.run_bytes * transfer.runs;
  const bool uploading = transfer.destination == Location::device;
  const TraceFile::Event event{
      "transfer", uploading ? "upload" : "download", size_text(bytes), context_, start, seconds};
  if (current_) {
    current_->bytes.add(uploading, bytes);
    if (file_ != nullptr) file_->add(event);
  } else {
    emit(event, fmt::format("{} of {}; {}", event.name, event.detail, time_text(seconds)));
  }
  const std::lock_guard lock(mutex_);
  ++totals_.transfers;
  totals_.bytes.add(uploading, bytes);
  if (bytes >= least_repeated_bytes) remember(transfer);
}

void Tracer::remember(const backend::Transfer& transfer) {
  auto& repeats = totals_.repeats;
  if (repeats.size() >= most_remembered) {
    std::erase_if(repeats, [](const auto& entry) {
      return entry.second.times.up + entry.second.times.down < 3;
    });
    if (repeats.size() >= most_remembered / 2) repeats.clear();
  }
  const bool uploading = transfer.destination == Location::device;
  Repeat& repeat = repeats[{transfer.run_bytes * transfer.runs, hash_of_host_side(transfer)}];
  repeat.times.add(uploading, 1);
  if (!repeat.first.empty()) return;
  repeat.first = current_ ? current_->label.text() : uploading ? "an upload" : "a download";
}

void Tracer::summarise() {
  const std::lock_guard lock(mutex_);
  const Totals totals = std::exchange(totals_, {});
  if (totals.by_backend.empty() && totals.transfers == 0) return;
  BackendTotals all;
  Ranking by_backend;
  for (const auto& [name, sums] : totals.by_backend) {
    all.calls += sums.calls;
    all.seconds += sums.seconds;
    by_backend.emplace(sums.seconds, fmt::format("{}: {} in {}", name, counted(sums.calls, "call"),
                                                 time_text(sums.seconds)));
  }
  Ranking repeats;
  for (const auto& [key, repeat] : totals.repeats) {
    const auto [up, down] = repeat.times;
    if (up + down == 1) continue;
    repeats.emplace(static_cast<double>(key.first * (up + down - 1)),
                    fmt::format("repeated transfer: the same {} crossed {} times ({} up, {} down), "
                                "first in {}; keep it in a Matrix on the GPU",
                                size_text(key.first), up + down, up, down, repeat.first));
  }
  while (repeats.size() > most_listed) repeats.erase(std::prev(repeats.end()));

  std::string text;
  const auto add = [&](const std::string& line) { text += prefixed("summary", line); };
  add(fmt::format("{} in {}; {}, {} up and {} down", counted(all.calls, "call"),
                  time_text(all.seconds), counted(totals.transfers, "transfer"),
                  size_text(totals.bytes.up), size_text(totals.bytes.down)));
  for (const auto& [seconds, line] : by_backend) add("  " + line);
  for (const auto& [cause, times] : totals.fallbacks)
    add(fmt::format("fallback, {}: {}", counted(times, "time"), cause));
  for (const auto& [wasted, line] : repeats) add(line);
  std::fputs(text.c_str(), stderr);
}

}  // namespace plinalg::detail
