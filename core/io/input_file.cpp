#include "io/input_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>

namespace plinalg::io {
namespace {

/// The kernel would let a file in memory grow until it kills some process.
Index most_bytes_in_memory() {
  rlimit cap{};
  ::getrlimit(RLIMIT_AS, &cap);
  const auto installed = static_cast<rlim_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  return static_cast<Index>(std::min(installed / 2, cap.rlim_cur));
}

std::string escaped(std::string_view text, bool ascii_only) {
  std::string shown;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = c == '\t' || (c >= ' ' && c <= '~') || (byte > 127 && !ascii_only);
    shown += plain ? std::string(1, c) : fmt::format("\\x{:02x}", byte);
  }
  return shown;
}

}  // namespace

InputFile InputFile::open(const std::filesystem::path& path, std::string name) {
  InputFile file(std::move(name));
  if (path == "-") {
    file.own(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
  } else {
    std::error_code error;
    const auto status = std::filesystem::status(path, error);
    if (error) file.fail(0, "cannot be read: " + error.message());
    if (is_directory(status)) file.fail(0, "is a folder, not a file");
    if (!is_regular_file(status) && !is_fifo(status)) file.fail(0, "is not a file or a pipe");
    file.own(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (is_regular_file(status)) {
      file.size_ = file.packed_size_ = std::max<Index>(::lseek(file.descriptor(), 0, SEEK_END), 0);
      return file;
    }
  }
  InputFile copy = in_memory(file.name());
  copy.append_all([&](void* to, std::size_t bytes) {
    for (;;) {
      const ssize_t got = ::read(file.descriptor(), to, bytes);
      if (got >= 0) return static_cast<std::size_t>(got);
      if (errno != EINTR) file.fail_with_errno();
    }
  });
  copy.packed_size_ = copy.size_;
  return copy;
}

InputFile InputFile::in_memory(std::string name) {
  InputFile file(std::move(name));
  file.own(::memfd_create("plinalg", MFD_CLOEXEC));
  return file;
}

InputFile InputFile::unpacked(std::string name) const {
  InputFile file = in_memory(std::move(name));
  file.packed_size_ = packed_size_;
  return file;
}

InputFile InputFile::part(std::string name, Index size, Stream stream) const {
  InputFile file(std::move(name));
  file.stream_ = std::move(stream);
  file.size_ = size;
  file.packed_size_ = packed_size_;
  return file;
}

void InputFile::own(int descriptor) {
  if (descriptor < 0) fail_with_errno();
  descriptor_.reset(new int(descriptor), [](const int* owned) {
    ::close(*owned);
    delete owned;
  });
}

std::string InputFile::path() const { return fmt::format("/proc/self/fd/{}", descriptor()); }

std::size_t InputFile::read(void* to, std::size_t bytes) {
  const std::size_t got = stream_ ? stream_(to, bytes) : read_at(position_, to, bytes);
  position_ += static_cast<Index>(got);
  return got;
}

std::size_t InputFile::read_at(Index position, void* to, std::size_t bytes) const {
  std::size_t done = 0;
  while (done < bytes) {
    const ssize_t got = ::pread(descriptor(), static_cast<char*>(to) + done, bytes - done,
                                position + static_cast<Index>(done));
    if (got == 0) break;
    if (got > 0) {
      done += static_cast<std::size_t>(got);
    } else if (errno != EINTR) {
      fail_with_errno();
    }
  }
  return done;
}

std::string InputFile::first_bytes(std::size_t count) const {
  std::string bytes(count, '\0');
  bytes.resize(read_at(0, bytes.data(), count));
  return bytes;
}

void InputFile::append(std::string_view bytes) {
  if (const Index most = most_bytes_in_memory(); size_ + std::ssize(bytes) > most) {
    fail(0, fmt::format("it would take more than {} MB of memory; save it unpacked, as a file",
                        most / 1'000'000));
  }
  while (!bytes.empty()) {
    const ssize_t written = ::pwrite(descriptor(), bytes.data(), bytes.size(), size_);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail_with_errno();
    size_ += written;
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void InputFile::append_all(const Stream& stream) {
  std::string buffer(std::size_t{1} << 17, '\0');
  while (const std::size_t got = stream(buffer.data(), buffer.size())) append({buffer.data(), got});
}

void InputFile::fail(Index line, std::string_view cause) const {
  throw FileError(line == 0 ? fmt::format("{}: {}", name_, cause)
                            : fmt::format("{}:{}: {}", name_, line, cause));
}

void InputFile::fail_with_errno() const {
  fail(0, "cannot be read: " + std::generic_category().message(errno));
}

std::string printable(std::string_view text) { return escaped(text, false); }

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 48;
  return fmt::format("'{}{}'", escaped(text.substr(0, longest), true),
                     text.size() > longest ? "..." : "");
}

}  // namespace plinalg::io
