#include "console.hpp"

#include <unistd.h>

#include <atomic>
#include <iostream>
#include <plinalg/error.hpp>

namespace plinalg::cli {
namespace {

std::atomic<bool> is_progress_shown = false;

}  // namespace

ProgressLine::ProgressLine() : is_terminal_(::isatty(STDERR_FILENO) == 1) {}

bool ProgressLine::is_due() {
  const auto now = std::chrono::steady_clock::now();
  if (!is_terminal_ || now < due_) return false;
  due_ = now + std::chrono::milliseconds(100);
  return true;
}

void ProgressLine::write(std::string_view text) {
  is_progress_shown = true;
  std::cerr << fmt::format("\r{}\033[K", text);
}

void ProgressLine::clear() {
  if (is_progress_shown.exchange(false)) std::cerr << "\r\033[K";
}

void print(std::string_view text) {
  if (!(std::cout << text).flush()) throw FileError("standard output cannot be written");
}

void tell(std::string_view line) {
  ProgressLine::clear();
  std::cerr << fmt::format("{}\n", line);
}

void warn(const std::string& message) { tell(fmt::format("plinalg: warning: {}", message)); }

std::string text_of(Shape shape) { return fmt::format("{}x{}", shape.rows, shape.cols); }

std::string text_of(const std::vector<Index>& sizes) {
  std::string text;
  for (const Index size : sizes) text += fmt::format("{}{}", text.empty() ? "" : "x", size);
  return text;
}

std::string text_of(std::complex<double> value) {
  return value.imag() == 0 ? fmt::format("{}", value.real())
                           : fmt::format("{}{:+}j", value.real(), value.imag());
}

}  // namespace plinalg::cli
