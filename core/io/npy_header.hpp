#pragma once

#include "io/binary.hpp"

namespace plinalg::io {

struct NpyHeader {
  /// NumPy's name for the type, such as "<f8".
  std::string descr;
  bool fortran_order = false;
  std::vector<Index> sizes;
  /// What follows the header.
  Index data_bytes = 0;

  // Only `read_npy_header` sets these.
  StoredType type;
  Index item_bytes = 8;
  bool swapped = false;
  Index elements = 0;
};

/// Reads up to the data, whatever their type.
NpyHeader read_npy_dictionary(InputFile& file);
/// Reads up to the data, and checks that they are numbers and that the file holds all of them.
NpyHeader read_npy_header(InputFile& file);

/// Reads the data as one column, in the file's order.
AnyMatrix read_npy_values(InputFile& file, const NpyHeader& header, DType type);

/// "2x3" for the joint "x".
std::string joined(std::span<const Index> sizes, std::string_view joint);

}  // namespace plinalg::io
