#pragma once

#include <string>
#include <string_view>

#include "io/input_file.hpp"

namespace plinalg::io {

/// The lines of a text file, whether they end in LF, CRLF or CR, in memory that holds one of them.
class LineReader {
 public:
  explicit LineReader(const InputFile& file);

  /// False at the end of the file. The line is valid until the next call.
  bool next(std::string_view& line);
  /// The number of the line that `next` gave last.
  [[nodiscard]] Index number() const { return number_; }
  [[nodiscard]] const InputFile& file() const { return file_; }
  [[noreturn]] void fail(std::string_view cause) const { file_.fail(number_, cause); }

 private:
  void refill();
  [[nodiscard]] std::size_t find(char wanted) const;

  InputFile file_;
  std::string buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  // Remembered, so that a file without one of them is searched for it once per buffer.
  std::size_t next_lf_ = 0;
  std::size_t next_cr_ = 0;
  bool exhausted_ = false;
  Index number_ = 0;
};

}  // namespace plinalg::io
