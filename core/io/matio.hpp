// MATLAB's files, through matio.
#pragma once

#include <matio.h>

#include <plinalg/detail/fork_safety.hpp>
#include <set>

#include "io/formats.hpp"
#include "io/shared_library.hpp"

namespace plinalg::io {

struct Matio {
  SharedLibrary library;
  PLINALG_IMPORT(Mat_Open);
  PLINALG_IMPORT(Mat_CreateVer);
  PLINALG_IMPORT(Mat_Close);
  PLINALG_IMPORT(Mat_VarReadNextInfo);
  PLINALG_IMPORT(Mat_VarRead);
  PLINALG_IMPORT(Mat_VarGetNumberOfFields);
  PLINALG_IMPORT(Mat_VarGetStructFieldByIndex);
  PLINALG_IMPORT(Mat_VarCreate);
  PLINALG_IMPORT(Mat_VarWrite);
  PLINALG_IMPORT(Mat_VarFree);
  /// HDF5 can be built without locks of its own.
  mutable detail::ForkSafeMutex mutex;
};

inline const Matio& matio(const std::string& file) {
  const detail::ForkDelay delay;
  static const Matio functions{{PLINALG_LIBMATIO, file}};
  return functions;
}

using MatFile = std::unique_ptr<mat_t, decltype(&Mat_Close)>;
using MatVariable = std::unique_ptr<matvar_t, decltype(&Mat_VarFree)>;

/// Version 4 has no header, version 5 lasts up to MATLAB's -v7, and -v7.3 is HDF5.
bool is_matlab_5(const InputFile& file);

/// Version 4 keeps a sparse matrix as rows of (i, j, value), and matio misreads them unless they
/// are in the order of the columns. This copies the file with such variables marked as dense, and
/// adds their names to `sparse`. It checks that every variable is whole.
InputFile checked_matlab_4(const InputFile& file, std::set<std::string>& sparse);

/// matio passes over errors in compressed data and trusts an array's sizes, so a damaged file would
/// give wrong values. This unpacks a file of version 5, and checks that every array is whole.
InputFile checked_matlab_5(const InputFile& file, const ReadOptions& options);

}  // namespace plinalg::io
