// Where the readers put a dense matrix.
#pragma once

#include <vector>

#include "io/input_file.hpp"

namespace plinalg::io {

/// Refuses, in the file's name, a matrix that this machine cannot hold. `advice` ends the message.
void check_fits(const InputFile& file, Shape shape, DType type, const char* advice = "");

/// A matrix of zeros.
AnyMatrix allocate(const InputFile& file, Shape shape, DType type, const char* advice = "");

detail::Operand operand_of(AnyMatrix& matrix);

/// Values in row-major order. `imag` is empty if they are all real.
struct RowValues {
  std::vector<double> real;
  std::vector<double> imag;
};

/// Copies `values`, which the caller has checked against the type, into `target`.
void assign(const detail::Operand& target, const RowValues& values);

}  // namespace plinalg::io
