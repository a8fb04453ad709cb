// Level-3 BLAS under its CBLAS names.
#include <string_view>

#include "calls.hpp"
#include "dispatch.hpp"

namespace plinalg::dropin {
namespace {

/// An integer by value. All of its register or stack slot is passed on, in case the program's BLAS
/// has 64-bit integers.
using Size = std::intptr_t;
int low(Size size) { return static_cast<int>(size); }

/// Each enumeration counts up from `first`.
char letter_of(int value, int first, std::string_view letters) {
  return value >= first && value - first < std::ssize(letters) ? letters[value - first] : '?';
}
char order_of(int value) { return letter_of(value, 101, "RC"); }
char trans_of(int value) { return letter_of(value, 111, "NTC"); }
char uplo_of(int value) { return letter_of(value, 121, "UL"); }
char diag_of(int value) { return letter_of(value, 131, "NU"); }
char side_of(int value) { return letter_of(value, 141, "LR"); }

// Real scalars come by value, and complex ones by address.
const void* address_of(const float& scalar) { return &scalar; }
const void* address_of(const double& scalar) { return &scalar; }
const void* address_of(const void* scalar) { return scalar; }

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): types cannot have them.
#define PLINALG_GEMM(name, p, Scalar)                                                              \
  PLINALG_DROPIN_EXPORT void name(int order, int transa, int transb, Size m, Size n, Size k,       \
                                  Scalar alpha, Data a, Size lda, Data b, Size ldb, Scalar beta,   \
                                  Data c, Size ldc) {                                              \
    PLINALG_ENTER(name);                                                                           \
    const Call call = gemm({Family::gemm, Precision::p, false, order_of(order)}, trans_of(transa), \
                           trans_of(transb), low(m), low(n), low(k), address_of(alpha),            \
                           {a, low(lda)}, {b, low(ldb)}, address_of(beta), {c, low(ldc)});         \
    serve(routine, target, call, order, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c,   \
          ldc);                                                                                    \
  }

#define PLINALG_SYMM(name, p, is_hermitian, Scalar)                                             \
  PLINALG_DROPIN_EXPORT void name(int order, int side, int uplo, Size m, Size n, Scalar alpha,  \
                                  Data a, Size lda, Data b, Size ldb, Scalar beta, Data c,      \
                                  Size ldc) {                                                   \
    PLINALG_ENTER(name);                                                                        \
    const Call call = symm({Family::symm, Precision::p, (is_hermitian), order_of(order)},       \
                           side_of(side), uplo_of(uplo), low(m), low(n), address_of(alpha),     \
                           {a, low(lda)}, {b, low(ldb)}, address_of(beta), {c, low(ldc)});      \
    serve(routine, target, call, order, side, uplo, m, n, alpha, a, lda, b, ldb, beta, c, ldc); \
  }

#define PLINALG_SYRK(name, p, is_hermitian, Scalar)                                               \
  PLINALG_DROPIN_EXPORT void name(int order, int uplo, int trans, Size n, Size k, Scalar alpha,   \
                                  Data a, Size lda, Scalar beta, Data c, Size ldc) {              \
    PLINALG_ENTER(name);                                                                          \
    const Call call =                                                                             \
        rank_update({Family::syrk, Precision::p, (is_hermitian), order_of(order)}, uplo_of(uplo), \
                    trans_of(trans), low(n), low(k), address_of(alpha), {a, low(lda)}, {},        \
                    address_of(beta), {c, low(ldc)});                                             \
    serve(routine, target, call, order, uplo, trans, n, k, alpha, a, lda, beta, c, ldc);          \
  }

#define PLINALG_SYR2K(name, p, is_hermitian, Alpha, Beta)                                          \
  PLINALG_DROPIN_EXPORT void name(int order, int uplo, int trans, Size n, Size k, Alpha alpha,     \
                                  Data a, Size lda, Data b, Size ldb, Beta beta, Data c,           \
                                  Size ldc) {                                                      \
    PLINALG_ENTER(name);                                                                           \
    const Call call =                                                                              \
        rank_update({Family::syr2k, Precision::p, (is_hermitian), order_of(order)}, uplo_of(uplo), \
                    trans_of(trans), low(n), low(k), address_of(alpha), {a, low(lda)},             \
                    {b, low(ldb)}, address_of(beta), {c, low(ldc)});                               \
    serve(routine, target, call, order, uplo, trans, n, k, alpha, a, lda, b, ldb, beta, c, ldc);   \
  }

#define PLINALG_TRIANGULAR(name, p, which, Scalar)                                                 \
  PLINALG_DROPIN_EXPORT void name(int order, int side, int uplo, int transa, int diag, Size m,     \
                                  Size n, Scalar alpha, Data a, Size lda, Data b, Size ldb) {      \
    PLINALG_ENTER(name);                                                                           \
    const Call call = triangular({Family::which, Precision::p, false, order_of(order)},            \
                                 side_of(side), uplo_of(uplo), trans_of(transa), diag_of(diag),    \
                                 low(m), low(n), address_of(alpha), {a, low(lda)}, {b, low(ldb)}); \
    serve(routine, target, call, order, side, uplo, transa, diag, m, n, alpha, a, lda, b, ldb);    \
  }
// NOLINTEND(bugprone-macro-parentheses)

#define PLINALG_FOR_EVERY_TYPE(p, Scalar)                    \
  PLINALG_GEMM(cblas_##p##gemm, p, Scalar);                  \
  PLINALG_SYMM(cblas_##p##symm, p, false, Scalar);           \
  PLINALG_SYRK(cblas_##p##syrk, p, false, Scalar);           \
  PLINALG_SYR2K(cblas_##p##syr2k, p, false, Scalar, Scalar); \
  PLINALG_TRIANGULAR(cblas_##p##trmm, p, trmm, Scalar);      \
  PLINALG_TRIANGULAR(cblas_##p##trsm, p, trsm, Scalar)

#define PLINALG_FOR_COMPLEX_TYPE(p, Real)       \
  PLINALG_FOR_EVERY_TYPE(p, Data);              \
  PLINALG_SYMM(cblas_##p##hemm, p, true, Data); \
  PLINALG_SYRK(cblas_##p##herk, p, true, Real); \
  PLINALG_SYR2K(cblas_##p##her2k, p, true, Data, Real)

PLINALG_FOR_EVERY_TYPE(s, float);
PLINALG_FOR_EVERY_TYPE(d, double);
PLINALG_FOR_COMPLEX_TYPE(c, float);
PLINALG_FOR_COMPLEX_TYPE(z, double);

}  // namespace plinalg::dropin
