// What our own plugins must cover, on any hardware. Without this, an operation or a size class that
// one of them lost would only count as unsupported, or would go to another backend.
#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <plinalg/conformance.hpp>

namespace plinalg::cli {

inline std::optional<Index> cpu_kernels_coverage(std::string_view function) {
  constexpr std::array<std::string_view, 30> covered{
      "gemm",  "trsm", "potrf", "potrs",    "potri",    "posv", "getrf", "getrs",
      "getri", "gesv", "geqrf", "orgqr",    "ormqr",    "gels", "syevd", "gesvd",
      "copy",  "fill", "geam",  "hadamard", "cholesky", "lu",   "solve", "inverse",
      "det",   "qr",   "lstsq", "eigh",     "svd",      "expm"};
  constexpr Index least_limit = 8;
  return std::ranges::find(covered, function) != covered.end() ? std::optional(least_limit)
                                                               : std::nullopt;
}

/// A `conformance::Coverage`. Other people's plugins promise nothing.
inline std::optional<Index> own_coverage(std::string_view backend, std::string_view function,
                                         conformance::Family family, DType /*type*/) {
  using conformance::Family;
  constexpr Index any = std::numeric_limits<Index>::max();
#ifdef PLINALG_CUSOLVER_MAY_LACK_GEEV
  // Then nothing on the GPU takes what is too large for our own kernels.
  if (backend.starts_with("cuda") && (function == "geev" || function == "eig")) return std::nullopt;
#endif
  if (backend == "cpu" || backend == "cuda") return any;
  if (backend == "cpu-kernels") return cpu_kernels_coverage(function);
  if (backend != "cuda-kernels") return std::nullopt;

  constexpr std::array<std::string_view, 9> lacking{
      "symv", "hemv", "symm", "hemm", "syr2k", "her2k", "trmm", "refined_posv", "cholesky.rcond"};
  if (std::ranges::find(lacking, function) != lacking.end()) return std::nullopt;
  // The limits with 64 KiB of shared memory. tests/planning pins an H100's.
  if (function == "sygvd") return 192;
  if (family == Family::spectral) return 256;
  return family == Family::solver || family == Family::driver ? 192 : any;
}

}  // namespace plinalg::cli
