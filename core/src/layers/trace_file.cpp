#include "layers/trace_file.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <plinalg/error.hpp>
#include <utility>

namespace plinalg::detail {
namespace {

constexpr std::string_view ending = "\n]}\n";

/// A plugin's name and reasons may be in any encoding, so only ASCII goes through as it is.
std::string quoted(const std::string& text) {
  std::string json = "\"";
  for (const unsigned char c : text) {
    const bool plain = c >= ' ' && c <= '~' && c != '"' && c != '\\';
    json += plain ? std::string(1, static_cast<char>(c)) : fmt::format("\\u{:04x}", unsigned{c});
  }
  return json + '"';
}

}  // namespace

TraceFile& TraceFile::open(std::string name) {
  if (const std::size_t at = name.find("%p"); at != std::string::npos) {
    name.replace(at, 2, std::to_string(getpid()));
  }
  // Never destroyed, since a static context may make calls after main has returned.
  static auto& files = *new std::map<std::string, TraceFile>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const auto [entry, is_new] = files.try_emplace(name);
  if (!is_new) return entry->second;
  std::ofstream& file = entry->second.file_;
  file.open(name, std::ios::binary);
  file << R"({"traceEvents": [)" << ending << std::flush;
  if (file.seekp(-std::ssize(ending), std::ios::cur)) return entry->second;
  const std::string cause = std::strerror(errno);
  files.erase(entry);
  throw FileError(fmt::format("{}: the trace cannot be written: {}", name, cause));
}

bool TraceFile::add(const Event& event) {
  const std::chrono::duration<double, std::micro> since = event.start - opened_;
  const std::string json = fmt::format(
      R"({{"name": {}, "cat": "{}", "ph": "X", "ts": {:.3f}, "dur": {:.3f}, "pid": {}, "tid": {}, )"
      R"("args": {{"detail": {}}}}})",
      quoted(event.name), event.category, since.count(), event.seconds * 1e6, getpid(), event.track,
      quoted(event.detail));
  const std::lock_guard lock(mutex_);
  file_ << std::exchange(separator_, ",") << '\n' << json << ending << std::flush;
  return file_.seekp(-std::ssize(ending), std::ios::cur).good();
}

}  // namespace plinalg::detail
