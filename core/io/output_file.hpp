#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace plinalg::io {

/// A file that takes its path in one step, once it is complete. Where the file system allows, it
/// has no name until then, so even a killed process leaves nothing behind.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  /// Follows the last `write`. What can go wrong with the contents goes wrong by now.
  void finish();
  /// Gives the file a hidden name, and frees its descriptor.
  void close();
  void commit();

 private:
  [[noreturn]] void fail(int error) const;
  [[nodiscard]] std::string unused_name() const;

  std::string shown_name_;
  /// Where symbolic links lead, so that they stay links.
  std::filesystem::path target_;
  std::filesystem::file_status replaced_;
  /// Empty while the file has no name.
  std::string temporary_name_;
  int descriptor_ = -1;
};

}  // namespace plinalg::io
