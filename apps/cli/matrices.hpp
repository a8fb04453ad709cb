// Host matrices whose type is known only when the command runs.
#pragma once

#include <plinalg/io.hpp>

namespace plinalg::cli {

Shape shape_of(const AnyMatrix& matrix);
DType type_of(const AnyMatrix& matrix);
std::complex<double> element_of(const AnyMatrix& matrix, Index row, Index col);

/// Describes the first NaN or infinity: "row 1, column 2 is nan".
std::optional<std::string> find_not_finite(const AnyMatrix& matrix);

/// `type` must hold every value of the matrix's own type.
AnyMatrix widened(const AnyMatrix& matrix, DType type);
void widen(AnyMatrix& matrix, DType type);

/// Every element is `value`, and so is every imaginary part.
AnyMatrix filled(Shape shape, DType type, double value);

/// The distance from 1 to the next number of the type, and its smallest normal number.
double epsilon_of(DType type);
double smallest_of(DType type);

/// Real and imaginary parts are uniform in [-1, 1), and the same on every machine.
AnyMatrix random_matrix(Shape shape, DType type, std::uint64_t seed);

/// Overwrites the upper triangle with the lower one's conjugate, and makes the diagonal real.
void mirror_lower_triangle(AnyMatrix& matrix);

/// The format that the extension names, if it names one.
std::optional<FileFormat> format_if_any(const std::filesystem::path& path);

/// To standard output if `path` is empty.
void write_or_print(const std::string& path, const AnyMatrix& matrix);

}  // namespace plinalg::cli
