#include "io/output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <plinalg/error.hpp>
#include <random>
#include <utility>

namespace plinalg::io {
namespace {

constexpr mode_t usual_mode = 0666;
/// A file without a name can be given one only through this folder.
constexpr const char* open_files = "/proc/self/fd/";

}  // namespace

OutputFile::OutputFile(const std::filesystem::path& path) : shown_name_(path.string()) {
  std::error_code error;
  target_ = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  // weakly_canonical leaves a link whose target does not exist yet, and has refused a loop.
  for (std::error_code absent; !error && std::filesystem::is_symlink(target_, absent);) {
    target_ = target_.parent_path() / std::filesystem::read_symlink(target_, error);
  }
  if (error) fail(error.value());
  replaced_ = std::filesystem::status(target_, error);
  if (exists(replaced_)) {
    if (!is_regular_file(replaced_)) {
      throw FileError(shown_name_ + ": cannot be written: it exists and is not a regular file");
    }
    if (::access(target_.c_str(), W_OK) != 0) fail(errno);
  }
  if (::access(open_files, X_OK) == 0) {
    descriptor_ =
        ::open(target_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, usual_mode);
    if (descriptor_ >= 0) return;
  }
  temporary_name_ = unused_name();
  descriptor_ =
      ::open(temporary_name_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, usual_mode);
  if (descriptor_ < 0) fail(errno);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_name_.empty()) ::unlink(temporary_name_.c_str());
}

void OutputFile::fail(int error) const {
  throw FileError(fmt::format("{}: cannot be written: {}", shown_name_,
                              std::generic_category().message(error)));
}

std::string OutputFile::unused_name() const {
  thread_local std::random_device random;
  return target_.parent_path() / fmt::format(".plinalg-{:08x}{:08x}", random(), random());
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno != EINTR) {
      fail(errno);
    }
  }
}

void OutputFile::finish() {
  if (!exists(replaced_)) return;
  // Not every file system has permissions, so a refusal is no failure.
  ::fchmod(descriptor_, static_cast<mode_t>(replaced_.permissions() & std::filesystem::perms::all));
  // The old contents must not go before the new ones are on the disk.
  if (::fdatasync(descriptor_) != 0) fail(errno);
}

void OutputFile::close() {
  if (descriptor_ < 0) return;
  if (temporary_name_.empty()) {
    const std::string source = open_files + std::to_string(descriptor_);
    std::string name = unused_name();
    if (::linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      fail(errno);
    }
    temporary_name_ = std::move(name);
  }
  if (::close(std::exchange(descriptor_, -1)) != 0) fail(errno);
}

void OutputFile::commit() {
  close();
  if (std::rename(temporary_name_.c_str(), target_.c_str()) != 0) fail(errno);
  temporary_name_.clear();
}

}  // namespace plinalg::io
