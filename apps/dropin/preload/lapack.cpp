// The heavy LAPACK routines. Workspace queries are answered by the program's own LAPACK, so that
// the workspace is enough if the call goes there after all. On return a routine also reports the
// best size of its workspace, which is why each call that the backend takes ends with a query.
#include "calls.hpp"
#include "dispatch.hpp"

namespace plinalg::dropin {
namespace {

constexpr int minus_one = -1;
constexpr Int query = &minus_one;

}  // namespace

#define PLINALG_POTRF(name, p)                                                         \
  PLINALG_DROPIN_EXPORT void name(Letter uplo, Int n, Data a, Int lda, int* info) {    \
    PLINALG_ENTER(name);                                                               \
    Call call = factorization({Family::potrf, Precision::p}, *n, *n, {a, *lda}, info); \
    call.uplo = *uplo;                                                                 \
    serve(routine, target, call, uplo, n, a, lda, info, one);                          \
  }

#define PLINALG_POSV(name, p)                                                                     \
  PLINALG_DROPIN_EXPORT void name(Letter uplo, Int n, Int nrhs, Data a, Int lda, Data b, Int ldb, \
                                  int* info) {                                                    \
    PLINALG_ENTER(name);                                                                          \
    Call call = factorization({Family::posv, Precision::p}, *n, *n, {a, *lda}, info);             \
    call.uplo = *uplo;                                                                            \
    call.k = *nrhs;                                                                               \
    call.b = {b, *ldb};                                                                           \
    serve(routine, target, call, uplo, n, nrhs, a, lda, b, ldb, info, one);                       \
  }

#define PLINALG_GETRF(name, p)                                                           \
  PLINALG_DROPIN_EXPORT void name(Int m, Int n, Data a, Int lda, int* ipiv, int* info) { \
    PLINALG_ENTER(name);                                                                 \
    Call call = factorization({Family::getrf, Precision::p}, *m, *n, {a, *lda}, info);   \
    call.ipiv = ipiv;                                                                    \
    serve(routine, target, call, m, n, a, lda, ipiv, info);                              \
  }

#define PLINALG_GESV(name, p)                                                                   \
  PLINALG_DROPIN_EXPORT void name(Int n, Int nrhs, Data a, Int lda, int* ipiv, Data b, Int ldb, \
                                  int* info) {                                                  \
    PLINALG_ENTER(name);                                                                        \
    Call call = factorization({Family::gesv, Precision::p}, *n, *n, {a, *lda}, info);           \
    call.k = *nrhs;                                                                             \
    call.b = {b, *ldb};                                                                         \
    call.ipiv = ipiv;                                                                           \
    serve(routine, target, call, n, nrhs, a, lda, ipiv, b, ldb, info);                          \
  }

#define PLINALG_GEQRF(name, p)                                                                   \
  PLINALG_DROPIN_EXPORT void name(Int m, Int n, Data a, Int lda, Data tau, Data work, Int lwork, \
                                  int* info) {                                                   \
    PLINALG_ENTER(name);                                                                         \
    Call call = factorization({Family::geqrf, Precision::p}, *m, *n, {a, *lda}, info);           \
    call.values = tau;                                                                           \
    call.lwork = *lwork;                                                                         \
    if (serve(routine, target, call, m, n, a, lda, tau, work, lwork, info)) {                    \
      hand_back(target, m, n, a, lda, tau, work, query, info);                                   \
    }                                                                                            \
  }

#define PLINALG_SYEVD(name, p)                                                                    \
  PLINALG_DROPIN_EXPORT void name(Letter jobz, Letter uplo, Int n, Data a, Int lda, Data w,       \
                                  Data work, Int lwork, int* iwork, Int liwork, int* info) {      \
    PLINALG_ENTER(name);                                                                          \
    const Call call = eigenproblem({Family::syevd, Precision::p}, *jobz, *uplo, *n, {a, *lda}, w, \
                                   *lwork, *liwork, info);                                        \
    if (serve(routine, target, call, jobz, uplo, n, a, lda, w, work, lwork, iwork, liwork, info,  \
              one, one)) {                                                                        \
      hand_back(target, jobz, uplo, n, a, lda, w, work, query, iwork, query, info, one, one);     \
    }                                                                                             \
  }

#define PLINALG_HEEVD(name, p)                                                                    \
  PLINALG_DROPIN_EXPORT void name(Letter jobz, Letter uplo, Int n, Data a, Int lda, Data w,       \
                                  Data work, Int lwork, Data rwork, Int lrwork, int* iwork,       \
                                  Int liwork, int* info) {                                        \
    PLINALG_ENTER(name);                                                                          \
    Call call = eigenproblem({Family::syevd, Precision::p}, *jobz, *uplo, *n, {a, *lda}, w,       \
                             *lwork, *liwork, info);                                              \
    call.lrwork = *lrwork;                                                                        \
    if (serve(routine, target, call, jobz, uplo, n, a, lda, w, work, lwork, rwork, lrwork, iwork, \
              liwork, info, one, one)) {                                                          \
      hand_back(target, jobz, uplo, n, a, lda, w, work, query, rwork, query, iwork, query, info,  \
                one, one);                                                                        \
    }                                                                                             \
  }

// The complex routines have a real workspace as well, so `rest` is "rwork, iwork" or "iwork".
#define PLINALG_GESDD(name, p, rest)                                                               \
  PLINALG_DROPIN_EXPORT void name(Letter jobz, Int m, Int n, Data a, Int lda, Data s, Data u,      \
                                  Int ldu, Data vt, Int ldvt, Data work, Int lwork, rest(Data),    \
                                  int* info) {                                                     \
    PLINALG_ENTER(name);                                                                           \
    Call call = factorization({Family::gesdd, Precision::p}, *m, *n, {a, *lda}, info);             \
    call.jobz = *jobz;                                                                             \
    call.b = {u, *ldu};                                                                            \
    call.c = {vt, *ldvt};                                                                          \
    call.values = s;                                                                               \
    call.lwork = *lwork;                                                                           \
    if (serve(routine, target, call, jobz, m, n, a, lda, s, u, ldu, vt, ldvt, work, lwork, rest(), \
              info, one)) {                                                                        \
      hand_back(target, jobz, m, n, a, lda, s, u, ldu, vt, ldvt, work, query, rest(), info, one);  \
    }                                                                                              \
  }
#define PLINALG_IWORK(Type) Type iwork
#define PLINALG_RWORK_AND_IWORK(Type) Type rwork, Type iwork

#define PLINALG_FOR_EVERY_TYPE(p) \
  PLINALG_POTRF(p##potrf_, p);    \
  PLINALG_POSV(p##posv_, p);      \
  PLINALG_GETRF(p##getrf_, p);    \
  PLINALG_GESV(p##gesv_, p);      \
  PLINALG_GEQRF(p##geqrf_, p)

#define PLINALG_FOR_REAL_TYPE(p) \
  PLINALG_FOR_EVERY_TYPE(p);     \
  PLINALG_SYEVD(p##syevd_, p);   \
  PLINALG_GESDD(p##gesdd_, p, PLINALG_IWORK)

#define PLINALG_FOR_COMPLEX_TYPE(p) \
  PLINALG_FOR_EVERY_TYPE(p);        \
  PLINALG_HEEVD(p##heevd_, p);      \
  PLINALG_GESDD(p##gesdd_, p, PLINALG_RWORK_AND_IWORK)

PLINALG_FOR_REAL_TYPE(s);
PLINALG_FOR_REAL_TYPE(d);
PLINALG_FOR_COMPLEX_TYPE(c);
PLINALG_FOR_COMPLEX_TYPE(z);

}  // namespace plinalg::dropin
