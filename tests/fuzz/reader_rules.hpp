// What must hold for any bytes at all that are given to a reader.
#pragma once

#include <cmath>
#include <fstream>
#include <plinalg/io.hpp>

namespace plinalg::test {

/// Bit for bit, except that text keeps no NaN's payload.
template <class T>
bool same_numbers(const HostMatrix<T>& first, const HostMatrix<T>& second) {
  const auto same = [](Real<T> a, Real<T> b) {
    return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
  };
  return first.shape() == second.shape() &&
         std::equal(first.data(), first.data() + first.rows() * first.cols(), second.data(),
                    [&](T a, T b) {
                      return same(std::real(a), std::real(b)) && same(std::imag(a), std::imag(b));
                    });
}

/// Saves the bytes as `path` and reads them. Returns the rule that was broken, or nothing. A bad
/// file must throw `FileError`, so any other exception is let through.
inline std::string broken_rule(const std::filesystem::path& path, std::string_view bytes) {
  constexpr double most_elements = 1 << 16;
  std::ofstream(path, std::ios::binary) << bytes;
  // The length picks a type to convert to, or none, and the options.
  const std::optional<DType> types[] = {{}, {}, DType::f32, DType::c64};
  const ReadOptions choices[] = {{},
                                 {},
                                 {},
                                 {.header = true},
                                 {.header = false, .index = true},
                                 {.decimal = DecimalMark::comma},
                                 {.index = false, .separator = '\t'}};
  ReadOptions options = choices[bytes.size() % std::size(choices)];
  options.max_unpacked = 1 << 22;
  FileInfo info;
  FileContents contents;
  try {
    info = describe_file(path, options);
    const auto [rows, cols] = info.shape;
    if (static_cast<double>(rows) * static_cast<double>(cols) > most_elements || info.items > 100)
      return "";
    contents = read_file(path, ReadAs::batch, types[bytes.size() % std::size(types)], options);
  } catch (const FileError& error) {
    const bool named = std::string_view(error.what()).starts_with(path.string());
    return named ? "" : "a refusal must name the file";
  }
  if (std::ssize(contents.dense.matrices) != info.items.value_or(1))
    return "describe_file must count the matrices";
  // These formats are only read.
  std::filesystem::path copy = path;
  if (info.format == FileFormat::rutherford_boeing || format_of(path) == FileFormat::tar)
    copy += ".mtx";
  for (const AnyMatrix& matrix : contents.dense.matrices) {
    const char* rule = std::visit(
        [&]<class T>(const HostMatrix<T>& found) {
          if (!info.items && found.shape() != info.shape)
            return "describe_file must give the shape that is read";
          if (std::max(found.rows(), found.cols()) > most_elements) return "";
          std::filesystem::remove(copy);
          write_matrix(copy, found);
          return same_numbers(read_matrix<T>(copy), found) ? "" : "a copy must read the same";
        },
        matrix);
    std::filesystem::remove(copy);
    if (*rule != '\0') return rule;
  }
  return "";
}

}  // namespace plinalg::test
