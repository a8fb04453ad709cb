// The conformance suite: proves a backend on the machine at hand.
#pragma once

#include <functional>
#include <optional>
#include <plinalg/types.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace plinalg::conformance {

enum class Outcome {
  passed,
  failed,
  /// The backend never claimed the operation, the type or the size.
  unsupported,
  /// The backend does not work on this machine, or the machine lacks the memory.
  unavailable,
};

struct CaseResult {
  /// FUNCTION/TYPE/SCENARIO, such as "gemm/f64/tile-edges".
  std::string name;
  Outcome outcome = Outcome::passed;
  /// The worst element of a failure, or why the case did not run. Empty for a pass.
  std::string detail;
  /// The `plinalg verify` command that repeats a failure; otherwise empty.
  std::string repeat;
  double seconds = 0;
};

/// Decides the sizes that a function meets.
enum class Family { vector, elementwise, product, solver, spectral, driver };

/// The sides up to which a backend must run a function itself. Nothing if it need not have the
/// function in this type.
using Coverage = std::function<std::optional<Index>(
    std::string_view backend, std::string_view function, Family family, DType type)>;

struct Options {
  /// A backend's name or a plugin's path.
  std::string backend = "cpu";
  /// `--filter`: shell patterns such as "gemm/*/ragged", separated by commas. A pattern also picks
  /// the cases below it, so "gemm" and "gemm/f32" work. Empty picks every case.
  std::string filter;
  /// `--seed`: changes every random input.
  std::uint64_t seed = 1;
  /// `--quick`: a few calls of each in-place function, for compute-sanitizer.
  bool quick = false;
  /// `--large`: adds the cases that need up to 9 GB, which a GPU backend runs unless `quick`.
  bool large = false;
  /// `--jobs`: cases run at a time, with a context each; 0 for one per core.
  int jobs = 0;
  /// `--math`: the contexts' option. Every bound is that of `Math::full`.
  Math math = Math::full;
  /// Called as each case ends, by one thread at a time.
  std::function<void(const CaseResult&)> on_result;
  /// With it, a case fails where it would be unsupported, or would go to another backend.
  Coverage coverage;
};

struct Report {
  /// The backend's own name, or what was asked for if it is unavailable.
  std::string backend;
  /// Why the backend is unavailable; empty if it started.
  std::string unavailable;
  /// The cases that were picked, in the order of the list.
  std::vector<CaseResult> cases;
  double seconds = 0;

  [[nodiscard]] PLINALG_API Index count(Outcome outcome) const;
};

PLINALG_API const char* name_of(Outcome outcome);

/// The names of the cases that `filter`, `quick` and `large` pick. It starts no backend.
PLINALG_API std::vector<std::string> case_names(const Options& options);

/// Runs the picked cases. Whatever the backend does wrong goes into the report, not an exception.
PLINALG_API Report verify(const Options& options);

/// A Markdown table with a row per function and a column per report, listing the types that pass.
PLINALG_API std::string support_table(std::span<const Report> reports);

}  // namespace plinalg::conformance
