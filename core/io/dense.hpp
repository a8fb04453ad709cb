// Where the readers put a dense matrix.
#pragma once

#include <vector>

#include "io/input_file.hpp"

namespace plinalg::io {

/// A matrix of zeros. One that this machine cannot hold is refused in the file's name, and `advice`
/// ends the message.
AnyMatrix allocate(const InputFile& file, Shape shape, DType type, const char* advice = "");

AnyMatrix as_complex(const InputFile& file, const HostMatrix<double>& real);

FileInfo describe_dense(Shape shape, DType type, std::string storage);
FileContents contents_with(FileInfo info, AnyMatrix matrix);

/// Values in row-major order. `imag` is empty if they are all real.
struct RowValues {
  std::vector<double> real;
  std::vector<double> imag;

  std::complex<double> operator[](std::size_t i) const {
    return {real[i], imag.empty() ? 0 : imag[i]};
  }
};

/// Copies `values`, which the caller has checked against the type, into `target`.
void assign(const detail::Operand& target, const RowValues& values);

}  // namespace plinalg::io
