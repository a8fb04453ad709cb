#pragma once

#include <fmt/core.h>

#include <chrono>
#include <plinalg/types.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace plinalg::cli {

enum class Exit { done = 0, failed = 1, bad_input = 2, backend_failed = 3 };

/// Writes to standard output, and throws `FileError` if that fails.
void print(std::string_view text);
/// These write one line to standard error.
void tell(std::string_view line);
void warn(const std::string& message);

/// A line on a terminal that is rewritten as the work goes. It is cleared in the end, and by
/// `tell`.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

  template <class... Values>
  void show(fmt::format_string<Values...> format, Values&&... values) {
    if (is_due()) write(fmt::format(format, std::forward<Values>(values)...));
  }
  static void clear();

 private:
  bool is_due();
  static void write(std::string_view text);

  bool is_terminal_;
  std::chrono::steady_clock::time_point due_;
};

/// "3x4".
std::string text_of(Shape shape);
std::string text_of(const std::vector<Index>& sizes);
/// "1.5" or "1.5-2j".
std::string text_of(std::complex<double> value);

}  // namespace plinalg::cli
