#include "io/input_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

namespace plinalg::io {

InputFile::InputFile(const std::filesystem::path& path, FileWarningHandler warn)
    : name_(path.string()), warn_(std::move(warn)) {
  std::error_code error;
  const auto status = std::filesystem::status(path, error);
  if (error) fail(0, "cannot be read: " + error.message());
  if (is_directory(status)) fail(0, "is a folder, not a file");
  if (!is_regular_file(status)) fail(0, "is not a regular file");
  size_ = static_cast<Index>(std::filesystem::file_size(path, error));
  if (size_ == 0) fail(0, "the file is empty");
  descriptor_ = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) fail(0, "cannot be read: " + std::generic_category().message(errno));
}

InputFile::~InputFile() { ::close(descriptor_); }

std::size_t InputFile::read(void* to, std::size_t bytes) {
  std::size_t done = 0;
  while (done < bytes) {
    const ssize_t got = ::read(descriptor_, static_cast<char*>(to) + done, bytes - done);
    if (got == 0) break;
    if (got > 0) {
      done += static_cast<std::size_t>(got);
    } else if (errno != EINTR) {
      fail(0, "cannot be read: " + std::generic_category().message(errno));
    }
  }
  return done;
}

std::string InputFile::locate(Index line, std::string_view cause) const {
  return line == 0 ? fmt::format("{}: {}", name_, cause)
                   : fmt::format("{}:{}: {}", name_, line, cause);
}

void InputFile::fail(Index line, std::string_view cause) const {
  throw FileError(locate(line, cause));
}

void InputFile::warn(Index line, std::string_view cause) const {
  if (warn_) {
    warn_(locate(line, cause));
  } else {
    std::fprintf(stderr, "plinalg: warning: %s\n", locate(line, cause).c_str());
  }
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 48;
  std::string shown = "'";
  for (const char c : text.substr(0, longest)) {
    const bool printable = c == '\t' || (c >= ' ' && c <= '~');
    shown +=
        printable ? std::string(1, c) : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  }
  return shown + (text.size() > longest ? "...'" : "'");
}

}  // namespace plinalg::io
