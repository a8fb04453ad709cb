#pragma once

#include <plinalg/io.hpp>
#include <string_view>

namespace plinalg::io {

/// The most rows or columns that a header may state.
inline constexpr Index max_extent = Index{1} << 40;

/// Bytes to be read, and the source of every message about them. A copy reads on its own.
class InputFile {
 public:
  /// Gives the next bytes, and fewer than were asked for only at the end.
  using Stream = std::function<std::size_t(void*, std::size_t)>;

  /// A pipe, or standard input for "-", is read into memory.
  static InputFile open(const std::filesystem::path& path, std::string name);
  /// An empty file in memory, to `append` to.
  static InputFile in_memory(std::string name);
  /// An empty file in memory, for what is unpacked from this one.
  [[nodiscard]] InputFile unpacked(std::string name) const;
  /// A part of this file that only `read` can read, once.
  [[nodiscard]] InputFile part(std::string name, Index size, Stream stream) const;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Index size() const { return size_; }
  /// The size of the file that the user named, before any unpacking.
  [[nodiscard]] Index packed_size() const { return packed_size_; }
  /// For libraries that do their own reading.
  [[nodiscard]] int descriptor() const { return *descriptor_; }
  [[nodiscard]] std::string path() const;

  /// These return fewer than `bytes` only at the end of the file.
  std::size_t read(void* to, std::size_t bytes);
  std::size_t read_at(Index position, void* to, std::size_t bytes) const;
  [[nodiscard]] std::string first_bytes(std::size_t count) const;

  void append(std::string_view bytes);
  void append_all(const Stream& stream);

  /// Lines count from 1; line 0 stands for the whole file.
  [[noreturn]] void fail(Index line, std::string_view cause) const;

 private:
  explicit InputFile(std::string name) : name_(std::move(name)) {}
  void own(int descriptor);
  [[noreturn]] void fail_with_errno() const;

  std::string name_;
  std::shared_ptr<const int> descriptor_;
  Stream stream_;
  Index size_ = 0;
  Index packed_size_ = 0;
  Index position_ = 0;
};

/// Text from a file, safe to print: control characters are escaped.
std::string printable(std::string_view text);

/// A piece of a file, quoted and shortened, with everything but ASCII escaped.
std::string excerpt(std::string_view text);

}  // namespace plinalg::io
