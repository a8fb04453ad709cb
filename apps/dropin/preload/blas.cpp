// Level-3 BLAS under its Fortran names.
#include "dispatch.hpp"

namespace plinalg::dropin {

#define PLINALG_GEMM(name, p)                                                                     \
  PLINALG_DROPIN_EXPORT void name(Letter transa, Letter transb, Int m, Int n, Int k, Data alpha,  \
                                  Data a, Int lda, Data b, Int ldb, Data beta, Data c, Int ldc) { \
    PLINALG_ENTER(name);                                                                          \
    serve(routine, target,                                                                        \
          {.family = Family::gemm,                                                                \
           .precision = Precision::p,                                                             \
           .transa = *transa,                                                                     \
           .transb = *transb,                                                                     \
           .m = *m,                                                                               \
           .n = *n,                                                                               \
           .k = *k,                                                                               \
           .alpha = alpha,                                                                        \
           .beta = beta,                                                                          \
           .a = {a, *lda},                                                                        \
           .b = {b, *ldb},                                                                        \
           .c = {c, *ldc}},                                                                       \
          transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, one, one);                \
  }

#define PLINALG_SYMM(name, p, is_hermitian)                                                   \
  PLINALG_DROPIN_EXPORT void name(Letter side, Letter uplo, Int m, Int n, Data alpha, Data a, \
                                  Int lda, Data b, Int ldb, Data beta, Data c, Int ldc) {     \
    PLINALG_ENTER(name);                                                                      \
    serve(routine, target,                                                                    \
          {.family = Family::symm,                                                            \
           .precision = Precision::p,                                                         \
           .hermitian = (is_hermitian),                                                       \
           .side = *side,                                                                     \
           .uplo = *uplo,                                                                     \
           .m = *m,                                                                           \
           .n = *n,                                                                           \
           .alpha = alpha,                                                                    \
           .beta = beta,                                                                      \
           .a = {a, *lda},                                                                    \
           .b = {b, *ldb},                                                                    \
           .c = {c, *ldc}},                                                                   \
          side, uplo, m, n, alpha, a, lda, b, ldb, beta, c, ldc, one, one);                   \
  }

#define PLINALG_SYRK(name, p, is_hermitian)                                                    \
  PLINALG_DROPIN_EXPORT void name(Letter uplo, Letter trans, Int n, Int k, Data alpha, Data a, \
                                  Int lda, Data beta, Data c, Int ldc) {                       \
    PLINALG_ENTER(name);                                                                       \
    serve(routine, target,                                                                     \
          {.family = Family::syrk,                                                             \
           .precision = Precision::p,                                                          \
           .hermitian = (is_hermitian),                                                        \
           .uplo = *uplo,                                                                      \
           .transa = *trans,                                                                   \
           .n = *n,                                                                            \
           .k = *k,                                                                            \
           .alpha = alpha,                                                                     \
           .beta = beta,                                                                       \
           .a = {a, *lda},                                                                     \
           .c = {c, *ldc}},                                                                    \
          uplo, trans, n, k, alpha, a, lda, beta, c, ldc, one, one);                           \
  }

#define PLINALG_SYR2K(name, p, is_hermitian)                                                   \
  PLINALG_DROPIN_EXPORT void name(Letter uplo, Letter trans, Int n, Int k, Data alpha, Data a, \
                                  Int lda, Data b, Int ldb, Data beta, Data c, Int ldc) {      \
    PLINALG_ENTER(name);                                                                       \
    serve(routine, target,                                                                     \
          {.family = Family::syr2k,                                                            \
           .precision = Precision::p,                                                          \
           .hermitian = (is_hermitian),                                                        \
           .uplo = *uplo,                                                                      \
           .transa = *trans,                                                                   \
           .n = *n,                                                                            \
           .k = *k,                                                                            \
           .alpha = alpha,                                                                     \
           .beta = beta,                                                                       \
           .a = {a, *lda},                                                                     \
           .b = {b, *ldb},                                                                     \
           .c = {c, *ldc}},                                                                    \
          uplo, trans, n, k, alpha, a, lda, b, ldb, beta, c, ldc, one, one);                   \
  }

#define PLINALG_TRIANGULAR(name, p, which)                                                     \
  PLINALG_DROPIN_EXPORT void name(Letter side, Letter uplo, Letter transa, Letter diag, Int m, \
                                  Int n, Data alpha, Data a, Int lda, Data b, Int ldb) {       \
    PLINALG_ENTER(name);                                                                       \
    serve(routine, target,                                                                     \
          {.family = Family::which,                                                            \
           .precision = Precision::p,                                                          \
           .side = *side,                                                                      \
           .uplo = *uplo,                                                                      \
           .transa = *transa,                                                                  \
           .diag = *diag,                                                                      \
           .m = *m,                                                                            \
           .n = *n,                                                                            \
           .alpha = alpha,                                                                     \
           .a = {a, *lda},                                                                     \
           .b = {b, *ldb}},                                                                    \
          side, uplo, transa, diag, m, n, alpha, a, lda, b, ldb, one, one, one, one);          \
  }

#define PLINALG_FOR_EVERY_TYPE(p)       \
  PLINALG_GEMM(p##gemm_, p)             \
  PLINALG_SYMM(p##symm_, p, false)      \
  PLINALG_SYRK(p##syrk_, p, false)      \
  PLINALG_SYR2K(p##syr2k_, p, false)    \
  PLINALG_TRIANGULAR(p##trmm_, p, trmm) \
  PLINALG_TRIANGULAR(p##trsm_, p, trsm)

#define PLINALG_FOR_COMPLEX_TYPE(p) \
  PLINALG_FOR_EVERY_TYPE(p)         \
  PLINALG_SYMM(p##hemm_, p, true)   \
  PLINALG_SYRK(p##herk_, p, true)   \
  PLINALG_SYR2K(p##her2k_, p, true)

PLINALG_FOR_EVERY_TYPE(s)
PLINALG_FOR_EVERY_TYPE(d)
PLINALG_FOR_COMPLEX_TYPE(c)
PLINALG_FOR_COMPLEX_TYPE(z)

}  // namespace plinalg::dropin
