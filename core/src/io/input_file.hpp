#pragma once

#include <plinalg/io.hpp>
#include <string_view>

namespace plinalg::io {

/// The most rows or columns that a header may state.
inline constexpr Index max_extent = Index{1} << 40;

/// A regular file that is read from start to end, and the source of every message about it.
class InputFile {
 public:
  InputFile(const std::filesystem::path& path, FileWarningHandler warn);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Index size() const { return size_; }

  /// Returns fewer than `bytes` only at the end of the file.
  std::size_t read(void* to, std::size_t bytes);

  /// Lines count from 1; line 0 stands for the whole file.
  [[noreturn]] void fail(Index line, std::string_view cause) const;
  void warn(Index line, std::string_view cause) const;

 private:
  [[nodiscard]] std::string locate(Index line, std::string_view cause) const;

  std::string name_;
  FileWarningHandler warn_;
  int descriptor_ = -1;
  Index size_ = 0;
};

/// A piece of a file, quoted, shortened and safe to print.
std::string excerpt(std::string_view text);

}  // namespace plinalg::io
