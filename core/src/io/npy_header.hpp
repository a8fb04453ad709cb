#pragma once

#include "io/input_file.hpp"

namespace plinalg::io {

struct NpyHeader {
  /// NumPy's name for the type, such as "<f8", and its parts.
  std::string descr;
  char kind = 'f';
  Index item_bytes = 8;
  bool swapped = false;
  bool fortran_order = false;
  /// One dimension is a column, and none a 1x1 matrix.
  Shape shape;
};

/// Reads up to the data, and checks that the file holds all of them.
NpyHeader read_npy_header(InputFile& file);

}  // namespace plinalg::io
