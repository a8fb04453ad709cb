// What our own plugins must cover, on any hardware. Without this, an operation or a size class that
// one of them lost would only count as unsupported, or would go to another backend.
#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <plinalg/conformance.hpp>

namespace plinalg::cli {

/// A `conformance::Coverage`. Other people's plugins promise nothing.
inline std::optional<Index> own_coverage(std::string_view backend, std::string_view function,
                                         conformance::Family family, DType /*type*/) {
  using conformance::Family;
  constexpr Index any = std::numeric_limits<Index>::max();
  if (backend == "cpu" || backend == "cuda") return any;
  if (backend != "cuda-kernels") return std::nullopt;

  constexpr std::array<std::string_view, 9> lacking{
      "symv", "hemv", "symm", "hemm", "syr2k", "her2k", "trmm", "refined_posv", "cholesky.rcond"};
  if (std::ranges::find(lacking, function) != lacking.end()) return std::nullopt;
  // The limits with 64 KiB of shared memory. tests/planning pins an H100's.
  if (family == Family::spectral) return 256;
  return family == Family::solver || family == Family::driver ? 192 : any;
}

}  // namespace plinalg::cli
