// Each command's options, and the function that runs it.
#pragma once

#include <array>
#include <optional>
#include <plinalg/conformance.hpp>
#include <plinalg/sparse.hpp>

#include "console.hpp"
#include "operations.hpp"

namespace plinalg::cli {

enum class Method { direct, cholesky, cg, gmres };

struct SparseOptions {
  Method method = Method::direct;
  SparseFormat format = SparseFormat::automatic;
  std::optional<double> tolerance;
  std::optional<Index> max_iterations;
  std::optional<Index> restart;
  bool jacobi = false;
  std::optional<Index> jacobi_block;
  /// Whether any option but the method was given.
  bool tuned = false;

  [[nodiscard]] bool iterative() const { return method == Method::cg || method == Method::gmres; }
};

struct ComputeOptions {
  const Operation* operation = nullptr;
  /// Files or folders.
  std::vector<std::string> inputs;
  /// For each input.
  std::array<ReadOptions, 2> reading;
  /// A file or a folder for each result; empty for one that was not asked for.
  std::vector<std::string> outputs;
  std::string backend = "auto";
  Math math = Math::full;
  std::optional<DType> type;
  std::optional<double> rcond;
  double exponent = 0;
  std::optional<Index> max_rank;
  std::optional<double> cutoff;
  SparseOptions sparse;
  bool strict = false;
  bool verify = false;
  bool json = false;
  bool full = false;
  bool logarithm = false;
  bool allow_near_singular = false;

  [[nodiscard]] ContextOptions context() const {
    return {.backend = backend, .strict = strict, .math = math, .on_warning = warn};
  }
  [[nodiscard]] NearSingular near_singular() const {
    return allow_near_singular ? NearSingular::allow : NearSingular::fail;
  }
  [[nodiscard]] bool truncates() const { return max_rank || cutoff; }
  [[nodiscard]] bool pivots_columns() const { return operation->kind == Kind::qr && wants(2); }
  [[nodiscard]] bool wants(std::size_t result) const { return !outputs.at(result).empty(); }
};

struct RandomOptions {
  Shape shape;
  std::uint64_t seed = 1;
  bool positive_definite = false;
  std::optional<DType> type;
  std::string output;
};

/// For info and convert.
struct FileOptions {
  std::string input;
  std::array<ReadOptions, 1> reading;
  std::string output;
  std::optional<DType> type;
  bool json = false;
};

struct VerifyOptions {
  /// Its backend is "auto" for all that are available.
  conformance::Options suite{.backend = "auto"};
  bool list = false;
  bool table = false;
  bool json = false;
};

Exit run_operation(const ComputeOptions& options);
Exit run_random(const RandomOptions& options);
Exit run_info(const FileOptions& options);
Exit run_convert(const FileOptions& options);
Exit run_backends(bool json);
Exit run_verify(const VerifyOptions& options);
/// Larger sizes are left out so as to end within `seconds`.
Exit run_tune(double seconds);
/// Where the options of `plinalg run` end. What follows is the program's, and is not parsed.
int start_of_program(int argc, char** argv);
/// `words` ends with a null. Returns only by throwing.
Exit run_program(const std::string& backend, char** words);

/// Parses the arguments and runs the command that they name.
Exit run_command_line(int argc, char** argv);

}  // namespace plinalg::cli
