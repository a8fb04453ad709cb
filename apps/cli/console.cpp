#include "console.hpp"

#include <fmt/core.h>

#include <iostream>
#include <plinalg/error.hpp>

namespace plinalg::cli {

void print(std::string_view text) {
  if (!(std::cout << text).flush()) throw FileError("standard output cannot be written");
}

void tell(std::string_view line) { std::cerr << fmt::format("{}\n", line); }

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
