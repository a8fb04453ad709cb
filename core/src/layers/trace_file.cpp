#include "layers/trace_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <plinalg/detail/fork_safety.hpp>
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

// Processes that share a file lock two of its bytes. Where the file system has no locks, each takes
// itself to be alone.
constexpr off_t writing_byte = 0;
constexpr off_t in_use_byte = 1;

flock lock_on(off_t byte, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

/// Between threads, which a lock on a file does not tell apart.
constinit ForkSafeMutex writing;

/// Keeps other processes from writing. Unlike the lock on `in_use_byte`, a child has its own.
class WriteLock {
 public:
  explicit WriteLock(int descriptor) : descriptor_(descriptor) { set(F_WRLCK); }
  WriteLock(const WriteLock&) = delete;
  WriteLock& operator=(const WriteLock&) = delete;
  ~WriteLock() { set(F_UNLCK); }

 private:
  void set(short type) const {
    const flock lock = lock_on(writing_byte, type);
    while (fcntl(descriptor_, F_SETLKW, &lock) != 0 && errno == EINTR) {
    }
  }

  int descriptor_;
};

/// Returns an error's number, or 0.
int start_or_join(int descriptor) {
  const WriteLock alone(descriptor);
  flock other = lock_on(in_use_byte, F_WRLCK);
  const bool in_use = fcntl(descriptor, F_OFD_GETLK, &other) == 0 && other.l_type != F_UNLCK;
  const flock own = lock_on(in_use_byte, F_RDLCK);
  fcntl(descriptor, F_OFD_SETLK, &own);
  const off_t size = lseek(descriptor, 0, SEEK_END);
  if (in_use && size > 0) return 0;
  errno = ENOSPC;  // A short write sets none.
  return (size <= 0 || ftruncate(descriptor, 0) == 0) && end_with(descriptor, 0, opening) ? 0
                                                                                          : errno;
}

}  // namespace

TraceFile& TraceFile::open(std::string name) {
  if (const std::size_t at = name.find("%p"); at != std::string::npos) {
    name.replace(at, 2, std::to_string(getpid()));
  }
  const std::lock_guard lock(writing);
  // Never destroyed, since a static context may make calls after main has returned.
  static auto& files = *new std::map<std::string, TraceFile>;
  const auto [entry, is_new] = files.try_emplace(name);
  if (!is_new) return entry->second;
  const int descriptor = ::open(name.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  entry->second.descriptor_ = descriptor;
  const int error = descriptor >= 0 ? start_or_join(descriptor) : errno;
  if (error == 0) return entry->second;
  if (descriptor >= 0) close(descriptor);
  files.erase(entry);
  throw FileError(fmt::format("{}: the trace cannot be written: {}", name, std::strerror(error)));
}

bool TraceFile::add(const Event& event) const {
  // All processes of a machine share this clock.
  const std::chrono::duration<double, std::micro> since = event.start.time_since_epoch();
  const std::string json = fmt::format(
      R"({{"name": {}, "cat": "{}", "ph": "X", "ts": {:.3f}, "dur": {:.3f}, "pid": {}, "tid": {}, )"
      R"("args": {{"detail": {}}}}})",
      quoted(event.name), event.category, since.count(), event.seconds * 1e6, getpid(), event.track,
      quoted(event.detail));
  const std::lock_guard lock(writing);
  const WriteLock alone(descriptor_);
  const off_t size = lseek(descriptor_, 0, SEEK_END);
  const off_t offset = size - std::ssize(ending);
  if (end_with(descriptor_, offset, (offset > std::ssize(opening) ? ",\n" : "\n") + json))
    return true;
  // A full disk takes part of the event, which has overwritten the ending.
  if (ftruncate(descriptor_, size) == 0) end_with(descriptor_, offset, "");
  return false;
}

}  // namespace plinalg::detail
