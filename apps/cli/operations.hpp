// The computing commands, as data. Parsing, reading, checking shapes and writing follow from it.
#pragma once

#include <optional>
#include <vector>

namespace plinalg::cli {

enum class Kind {
  matmul,
  solve,
  lstsq,
  inv,
  det,
  cholesky,
  lu,
  qr,
  eigh,
  eig,
  svd,
  expm,
  powm,
  logm,
  polar
};

/// What A must be.
enum class Needs { anything, square, hermitian };
/// How many rows B must have, if there is a B.
enum class SecondInput { none, rows_of_a, cols_of_a };

struct ExtraOutput {
  const char* option;
  const char* description;
};

struct Operation {
  Kind kind;
  const char* name;
  const char* description;
  Needs needs;
  SecondInput second;
  /// Results 1, 2, and so on. Result 0 goes to -o.
  std::vector<ExtraOutput> extras;
  const char* example;
  /// Whether A always stays sparse.
  bool sparse = false;
  /// For a power that has a name of its own.
  std::optional<double> exponent;
};

const std::vector<Operation>& operations();

}  // namespace plinalg::cli
