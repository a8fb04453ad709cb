#include "layers/trace_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <plinalg/error.hpp>

namespace plinalg::detail {
namespace {

constexpr std::string_view opening = R"({"traceEvents": [)";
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

/// Makes `text` and the ending the rest of the file from `offset` on.
bool end_with(int descriptor, off_t offset, std::string_view text) {
  const std::string rest = fmt::format("{}{}", text, ending);
  return pwrite(descriptor, rest.data(), rest.size(), offset) == std::ssize(rest);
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
  const int descriptor = ::open(name.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  entry->second.descriptor_ = descriptor;
  if (descriptor >= 0 && end_with(descriptor, 0, opening)) return entry->second;
  const std::string cause = std::strerror(errno);
  if (descriptor >= 0) close(descriptor);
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
  // A forked child may have added events of its own.
  const off_t size = lseek(descriptor_, 0, SEEK_END);
  const off_t offset = size - std::ssize(ending);
  if (end_with(descriptor_, offset, (offset > std::ssize(opening) ? ",\n" : "\n") + json))
    return true;
  // A full disk takes part of the event, which has overwritten the ending.
  if (ftruncate(descriptor_, size) == 0) end_with(descriptor_, offset, "");
  return false;
}

}  // namespace plinalg::detail
