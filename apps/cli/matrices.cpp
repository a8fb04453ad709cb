#include "matrices.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iostream>
#include <limits>
#include <random>

#include "console.hpp"

namespace plinalg::cli {

Shape shape_of(const AnyMatrix& matrix) {
  return std::visit([](const auto& held) { return held.shape(); }, matrix);
}

DType type_of(const AnyMatrix& matrix) {
  return std::visit([]<class T>(const HostMatrix<T>&) { return dtype_of<T>; }, matrix);
}

std::complex<double> element_of(const AnyMatrix& matrix, Index row, Index col) {
  return std::visit([&](const auto& held) { return std::complex<double>(held(row, col)); }, matrix);
}

std::optional<std::string> find_not_finite(const AnyMatrix& matrix) {
  const auto [rows, cols] = shape_of(matrix);
  const Index count = rows * cols;
  const auto is_finite = [](auto value) {
    return std::isfinite(std::real(value)) && std::isfinite(std::imag(value));
  };
  const Index at = std::visit(
      [&](const auto& a) {
        return std::find_if_not(a.data(), a.data() + count, is_finite) - a.data();
      },
      matrix);
  if (at == count) return std::nullopt;
  return fmt::format("row {}, column {} is {}", at % rows + 1, at / rows + 1,
                     text_of(element_of(matrix, at % rows, at / rows)));
}

AnyMatrix widened(const AnyMatrix& matrix, DType type) {
  const auto convert = []<class To, class From>(Type<To>, const HostMatrix<From>& from) {
    HostMatrix<To> to(from.rows(), from.cols());
    if constexpr (std::convertible_to<From, To>) {
      std::copy_n(from.data(), from.rows() * from.cols(), to.data());
    }
    return AnyMatrix(std::move(to));
  };
  return with_element(type, [&](auto to) {
    return std::visit([&](const auto& from) { return convert(to, from); }, matrix);
  });
}

void widen(AnyMatrix& matrix, DType type) {
  if (type_of(matrix) != type) matrix = widened(matrix, type);
}

AnyMatrix filled(Shape shape, DType type, double value) {
  return with_element(type, [&]<class T>(Type<T>) {
    T element = static_cast<Real<T>>(value);
    if constexpr (ComplexElement<T>) element.imag(element.real());
    return AnyMatrix(HostMatrix<T>(shape.rows, shape.cols, element));
  });
}

double epsilon_of(DType type) {
  return is_single(type) ? std::numeric_limits<float>::epsilon()
                         : std::numeric_limits<double>::epsilon();
}

double smallest_of(DType type) {
  return is_single(type) ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
}

AnyMatrix random_matrix(Shape shape, DType type, std::uint64_t seed) {
  // With the shape mixed in, a vector is not the first column of the matrix of the same seed.
  std::seed_seq seeds{seed, seed >> 32, static_cast<std::uint64_t>(shape.rows),
                      static_cast<std::uint64_t>(shape.cols)};
  std::mt19937_64 engine(seeds);
  return with_element(type, [&]<class T>(Type<T>) {
    HostMatrix<T> matrix(shape.rows, shape.cols);
    // The standard fixes the engine's output, but not that of its distributions.
    std::generate_n(
        reinterpret_cast<Real<T>*>(matrix.data()),
        shape.rows * shape.cols * (ComplexElement<T> ? 2 : 1),
        [&] { return static_cast<Real<T>>(static_cast<double>(engine() >> 11) * 0x1p-52 - 1); });
    return AnyMatrix(std::move(matrix));
  });
}

void mirror_lower_triangle(AnyMatrix& matrix) {
  std::visit(
      []<class T>(HostMatrix<T>& a) {
        for (Index j = 0; j < a.cols(); ++j) {
          a(j, j) = std::real(a(j, j));
          for (Index i = j + 1; i < a.rows(); ++i) {
            a(j, i) = a(i, j);
            if constexpr (ComplexElement<T>) a(j, i) = std::conj(a(i, j));
          }
        }
      },
      matrix);
}

std::optional<FileFormat> format_if_any(const std::filesystem::path& path) {
  try {
    return format_of(path);
  } catch (const FileError&) {
    return std::nullopt;
  }
}

void write_or_print(const std::string& path, const AnyMatrix& matrix) {
  path.empty() ? write_matrix(std::cout, FileFormat::text, matrix) : write_matrix(path, matrix);
}

}  // namespace plinalg::cli
