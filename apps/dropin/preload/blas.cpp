// Level-3 BLAS under its Fortran names.
#include "calls.hpp"
#include "dispatch.hpp"

namespace plinalg::dropin {

#define PLINALG_GEMM(name, p)                                                                     \
  PLINALG_DROPIN_EXPORT void name(Letter transa, Letter transb, Int m, Int n, Int k, Data alpha,  \
                                  Data a, Int lda, Data b, Int ldb, Data beta, Data c, Int ldc) { \
    PLINALG_ENTER(name);                                                                          \
    const Call call = gemm({Family::gemm, Precision::p}, *transa, *transb, *m, *n, *k, alpha,     \
                           {a, *lda}, {b, *ldb}, beta, {c, *ldc});                                \
    serve(routine, target, call, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc,    \
          one, one);                                                                              \
  }

#define PLINALG_SYMM(name, p, is_hermitian)                                                        \
  PLINALG_DROPIN_EXPORT void name(Letter side, Letter uplo, Int m, Int n, Data alpha, Data a,      \
                                  Int lda, Data b, Int ldb, Data beta, Data c, Int ldc) {          \
    PLINALG_ENTER(name);                                                                           \
    const Call call = symm({Family::symm, Precision::p, (is_hermitian)}, *side, *uplo, *m, *n,     \
                           alpha, {a, *lda}, {b, *ldb}, beta, {c, *ldc});                          \
    serve(routine, target, call, side, uplo, m, n, alpha, a, lda, b, ldb, beta, c, ldc, one, one); \
  }

#define PLINALG_SYRK(name, p, is_hermitian)                                                        \
  PLINALG_DROPIN_EXPORT void name(Letter uplo, Letter trans, Int n, Int k, Data alpha, Data a,     \
                                  Int lda, Data beta, Data c, Int ldc) {                           \
    PLINALG_ENTER(name);                                                                           \
    const Call call = rank_update({Family::syrk, Precision::p, (is_hermitian)}, *uplo, *trans, *n, \
                                  *k, alpha, {a, *lda}, {}, beta, {c, *ldc});                      \
    serve(routine, target, call, uplo, trans, n, k, alpha, a, lda, beta, c, ldc, one, one);        \
  }

#define PLINALG_SYR2K(name, p, is_hermitian)                                                    \
  PLINALG_DROPIN_EXPORT void name(Letter uplo, Letter trans, Int n, Int k, Data alpha, Data a,  \
                                  Int lda, Data b, Int ldb, Data beta, Data c, Int ldc) {       \
    PLINALG_ENTER(name);                                                                        \
    const Call call = rank_update({Family::syr2k, Precision::p, (is_hermitian)}, *uplo, *trans, \
                                  *n, *k, alpha, {a, *lda}, {b, *ldb}, beta, {c, *ldc});        \
    serve(routine, target, call, uplo, trans, n, k, alpha, a, lda, b, ldb, beta, c, ldc, one,   \
          one);                                                                                 \
  }

#define PLINALG_TRIANGULAR(name, p, which)                                                        \
  PLINALG_DROPIN_EXPORT void name(Letter side, Letter uplo, Letter transa, Letter diag, Int m,    \
                                  Int n, Data alpha, Data a, Int lda, Data b, Int ldb) {          \
    PLINALG_ENTER(name);                                                                          \
    const Call call = triangular({Family::which, Precision::p}, *side, *uplo, *transa, *diag, *m, \
                                 *n, alpha, {a, *lda}, {b, *ldb});                                \
    serve(routine, target, call, side, uplo, transa, diag, m, n, alpha, a, lda, b, ldb, one, one, \
          one, one);                                                                              \
  }

#define PLINALG_FOR_EVERY_TYPE(p)        \
  PLINALG_GEMM(p##gemm_, p);             \
  PLINALG_SYMM(p##symm_, p, false);      \
  PLINALG_SYRK(p##syrk_, p, false);      \
  PLINALG_SYR2K(p##syr2k_, p, false);    \
  PLINALG_TRIANGULAR(p##trmm_, p, trmm); \
  PLINALG_TRIANGULAR(p##trsm_, p, trsm)

#define PLINALG_FOR_COMPLEX_TYPE(p) \
  PLINALG_FOR_EVERY_TYPE(p);        \
  PLINALG_SYMM(p##hemm_, p, true);  \
  PLINALG_SYRK(p##herk_, p, true);  \
  PLINALG_SYR2K(p##her2k_, p, true)

PLINALG_FOR_EVERY_TYPE(s);
PLINALG_FOR_EVERY_TYPE(d);
PLINALG_FOR_COMPLEX_TYPE(c);
PLINALG_FOR_COMPLEX_TYPE(z);

}  // namespace plinalg::dropin
