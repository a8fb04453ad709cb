// What our own plugins must cover, on any hardware. Without this, an operation or a size class that
// one of them lost would only count as unsupported, or would go to another backend.
#pragma once

#include <algorithm>
#include <limits>
#include <plinalg/conformance.hpp>

namespace plinalg::cli {

/// A `conformance::Coverage`. Other people's plugins promise nothing.
inline std::optional<Index> own_coverage(std::string_view backend, std::string_view function,
                                         conformance::Family family, DType type) {
  using conformance::Family;
  constexpr Index any = std::numeric_limits<Index>::max();
  if (backend == "cpu" || backend == "cuda") return any;
  if (backend != "cuda-kernels") return std::nullopt;

  const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, function) != names.end();
  };
  const bool lacks = is_one_of({"symv", "hemv", "symm", "hemm", "syr2k", "her2k", "trmm",
                                "refined_posv", "geev", "eig", "cholesky.rcond"});
  const bool real_only = is_one_of({"geqrf", "orgqr", "ormqr", "gels", "qr", "qr.solve",
                                    "qr.inverse", "qr.det", "qr.rcond", "lstsq", "pinv", "syevd",
                                    "sygvd", "gesvd", "eigh", "eigh-generalized", "svd"});
  if (lacks || (real_only && is_complex(type))) return std::nullopt;
  // The limits with 64 KiB of shared memory. tests/planning pins an H100's.
  if (family == Family::spectral || family == Family::driver) return 80;
  return family == Family::solver ? 192 : any;
}

}  // namespace plinalg::cli
