#include "conformance/coverage.hpp"

#include <limits>

#include "conformance/scenarios.hpp"

namespace plinalg::conformance {

std::optional<Index> promised_side(std::string_view backend, const Function& function, DType type) {
  constexpr Index any = std::numeric_limits<Index>::max();
  if (backend == "cpu" || backend == "cuda") return any;
  if (backend != "cuda-kernels") return std::nullopt;

  const bool lacks = is_one_of(function, {"symv", "hemv", "symm", "hemm", "syr2k", "her2k", "trmm",
                                          "refined_posv", "geev", "eig", "cholesky.rcond"});
  const bool real_only =
      is_one_of(function, {"geqrf", "orgqr", "ormqr", "gels", "qr", "qr.solve", "qr.inverse",
                           "qr.det", "qr.rcond", "lstsq", "pinv", "syevd", "sygvd", "gesvd", "eigh",
                           "eigh-generalized", "svd"});
  if (lacks || (real_only && is_complex(type))) return std::nullopt;
  // The limits with 64 KiB of shared memory. tests/planning pins an H100's.
  if (function.family == Family::spectral || function.family == Family::driver) return 80;
  return function.family == Family::solver ? 192 : any;
}

}  // namespace plinalg::conformance
