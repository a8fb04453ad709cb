// What passes between the two halves of the drop-in. The preloaded half needs the C library alone,
// and opens the other half, which links libplinalg, at the first call that is worth it.
#pragma once

#include <array>

#define PLINALG_DROPIN_EXPORT extern "C" __attribute__((visibility("default")))

namespace plinalg::dropin {

enum class Family {
  gemm,
  symm,
  syrk,
  syr2k,
  trmm,
  trsm,
  potrf,
  posv,
  getrf,
  gesv,
  geqrf,
  syevd,
  gesdd
};

/// In the order of `DType`.
enum class Precision { s = 1, d, c, z };

/// Matrices are not const here, though BLAS only reads its factors.
struct Stored {
  void* data = nullptr;
  int ld = 1;
};

/// One call as the program made it, not yet validated. The names are those of the reference.
struct Call {
  Family family;
  Precision precision;
  /// hemm, herk or her2k.
  bool hermitian = false;
  /// 'C' or 'R', for a CBLAS call by columns or by rows. Letters come in either case.
  char order = 'C';
  char jobz = 'N';
  char side = 'L';
  char uplo = 'L';
  char transa = 'N';
  char transb = 'N';
  char diag = 'N';
  int m = 0;
  int n = 0;
  /// Also nrhs.
  int k = 0;
  const void* alpha = nullptr;
  const void* beta = nullptr;
  /// gesdd has U in `b` and VT in `c`.
  Stored a, b, c;
  int* ipiv = nullptr;
  /// tau, w or s.
  void* values = nullptr;
  int lwork = 0;
  int lrwork = 0;
  int liwork = 0;
  int* info = nullptr;
};

struct Verdict {
  /// If false, the call has written nothing.
  bool taken = false;
  /// The backend that took the call, or why none did.
  std::array<char, 320> text;
  /// The user should hear of this even without a trace.
  bool is_fault = false;
  /// No later call will be taken either.
  bool is_final = false;
};

/// `call` comes from `by_columns`, is valid, and is no query.
using Offload = void (*)(const Call& call, Verdict& verdict) noexcept;
inline constexpr const char* offload_name = "plinalg_offload";

}  // namespace plinalg::dropin
