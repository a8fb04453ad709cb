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
  const auto quiet = [](const std::string& /*warning*/) {};
  std::ofstream(path, std::ios::binary) << bytes;
  FileInfo info;
  AnyMatrix matrix;
  try {
    info = describe_file(path, quiet);
    const auto [rows, cols] = info.shape;
    if (static_cast<double>(rows) * static_cast<double>(cols) > most_elements) return "";
    // The length picks a type to convert to, or none.
    const std::optional<DType> types[] = {{}, {}, DType::f32, DType::c64};
    matrix = read_matrix(path, types[bytes.size() % std::size(types)], quiet);
  } catch (const FileError& error) {
    const bool named = std::string_view(error.what()).starts_with(path.string());
    return named ? "" : "a refusal must name the file";
  }
  return std::visit(
      [&]<class T>(const HostMatrix<T>& found) {
        if (found.shape() != info.shape) return "describe_file must give the shape that is read";
        write_matrix(path, found);
        return same_numbers(read_matrix<T>(path, quiet), found) ? "" : "a copy must read the same";
      },
      matrix);
}

}  // namespace plinalg::test
