/* plinalg for C, and for any language that can call it. docs/c.md is the manual. */
#ifndef PLINALG_H
#define PLINALG_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Chooses backends, and owns their stream and workspaces. Threads that share one take turns. */
typedef struct plinalg_context plinalg_context;
/* A matrix, a stack or a packed batch: a view of your memory, or a result. */
typedef struct plinalg_array plinalg_array;

/* The numbers of these enumerations never change. */
typedef enum {
  PLINALG_OK = 0,
  /* Some items of a batch have failed. The results are there, with NaN in those items. */
  PLINALG_ITEMS_FAILED = 1,
  /* After this code and the later ones, every result is null. */
  PLINALG_MATRIX_FAILED = 2,
  PLINALG_BAD_ARGUMENT = 3,
  PLINALG_OUT_OF_MEMORY = 4,
  PLINALG_BACKEND_FAILED = 5
} plinalg_code;

typedef enum {
  PLINALG_F32 = 1,
  PLINALG_F64 = 2,
  PLINALG_C64 = 3,
  PLINALG_C128 = 4,
  PLINALG_I32 = 5
} plinalg_type;
typedef enum { PLINALG_COL_MAJOR = 0, PLINALG_ROW_MAJOR = 1 } plinalg_order;
typedef enum { PLINALG_HOST = 0, PLINALG_DEVICE = 1 } plinalg_location;
/* With `PLINALG_HERMITIAN`, a matrix fails unless it is that, or zero above its diagonal. */
typedef enum { PLINALG_HERMITIAN = -1, PLINALG_LOWER = 0, PLINALG_UPPER = 1 } plinalg_triangle;

/* The cause of this thread's latest code other than `PLINALG_OK`. Valid until the next such code.
 */
const char* plinalg_message(void);

/* `backend` is a name such as "cpu", or null for "auto". */
plinalg_code plinalg_create_context(const char* backend, plinalg_context** context);
/* On your own cudaStream_t, which must outlive the context and its results. */
plinalg_code plinalg_create_context_on_stream(const char* backend, int device, void* stream,
                                              plinalg_context** context);
/* With 0, a function does not wait to see whether items have failed. They are NaN all the same. */
plinalg_code plinalg_set_checks(plinalg_context* context, int checks);
plinalg_code plinalg_wait(plinalg_context* context);
/* These two take null. Results outlive their context. */
void plinalg_destroy_context(plinalg_context* context);
void plinalg_destroy(plinalg_array* array);

/* Views of your memory, which must stay until the work on it has run. Nothing is copied. */
plinalg_code plinalg_matrix(const void* data, plinalg_type type, int64_t rows, int64_t cols,
                            plinalg_order order, plinalg_location location, plinalg_array** view);
/* Element (i, j) is `data[i * row_stride + j * col_stride]`. */
plinalg_code plinalg_strided(const void* data, plinalg_type type, int64_t rows, int64_t cols,
                             int64_t row_stride, int64_t col_stride, plinalg_location location,
                             plinalg_array** view);
/* `count` items back to back. */
plinalg_code plinalg_stack(const void* data, plinalg_type type, int64_t count, int64_t rows,
                           int64_t cols, plinalg_order order, plinalg_location location,
                           plinalg_array** view);
/* The same with sides for each item, which lie on the host and are copied. */
plinalg_code plinalg_packed(plinalg_context* context, const void* data, plinalg_type type,
                            int64_t count, const int64_t* rows, const int64_t* cols,
                            plinalg_order order, plinalg_location location, plinalg_array** view);
/* A view with every item transposed, and if `conjugate` is not 0 also conjugated. */
plinalg_code plinalg_transposed(const plinalg_array* a, int conjugate, plinalg_array** view);

/* A copy that stays on the GPU, if there is one. */
plinalg_code plinalg_upload(plinalg_context* context, const plinalg_array* a, plinalg_array** copy);
/* Writes the items back to back to host memory with room for `capacity` elements of `type`, which
   must be the array's. Waits. */
plinalg_code plinalg_download(plinalg_context* context, const plinalg_array* a, void* data,
                              plinalg_type type, int64_t capacity, plinalg_order order);

typedef struct {
  /* 1 for a matrix. */
  int64_t count;
  /* Of all items. */
  int64_t elements;
  /* A result's items lie there back to back, by columns. */
  void* data;
  plinalg_type type;
  plinalg_location location;
} plinalg_description;

plinalg_code plinalg_describe(const plinalg_array* a, plinalg_description* description);
/* Items count from 0. */
plinalg_code plinalg_shape(const plinalg_array* a, int64_t item, int64_t* rows, int64_t* cols);
/* Counts a result's failed items, and lists the first `capacity` of them. Waits. */
plinalg_code plinalg_failed_items(const plinalg_array* result, int64_t* items, int64_t capacity,
                                  int64_t* count);

/* The value functions leave their inputs as they are, and you destroy their results. A matrix
   among batches stands for every item. A number per item comes as one column. */
plinalg_code plinalg_matmul(plinalg_context* context, const plinalg_array* a,
                            const plinalg_array* b, plinalg_array** product);
plinalg_code plinalg_solve(plinalg_context* context, const plinalg_array* a, const plinalg_array* b,
                           plinalg_array** x);
/* For a positive definite A. */
plinalg_code plinalg_solve_spd(plinalg_context* context, const plinalg_array* a,
                               const plinalg_array* b, plinalg_triangle triangle,
                               plinalg_array** x);
plinalg_code plinalg_inverse(plinalg_context* context, const plinalg_array* a,
                             plinalg_array** inverse);
plinalg_code plinalg_det(plinalg_context* context, const plinalg_array* a, plinalg_array** det);
plinalg_code plinalg_slogdet(plinalg_context* context, const plinalg_array* a, plinalg_array** sign,
                             plinalg_array** log_abs);
/* The lower factor. */
plinalg_code plinalg_cholesky(plinalg_context* context, const plinalg_array* a,
                              plinalg_triangle triangle, plinalg_array** l);
plinalg_code plinalg_qr(plinalg_context* context, const plinalg_array* a, plinalg_array** q,
                        plinalg_array** r);
/* A negative `rcond` asks for the default. `rss` has each column's residual sum of squares, and
   `rank` holds `PLINALG_I32`. */
plinalg_code plinalg_lstsq(plinalg_context* context, const plinalg_array* a, const plinalg_array* b,
                           double rcond, plinalg_array** x, plinalg_array** rss,
                           plinalg_array** rank);
plinalg_code plinalg_pinv(plinalg_context* context, const plinalg_array* a, double rcond,
                          plinalg_array** inverse);
/* In these three, null for the vectors asks for the values alone. */
plinalg_code plinalg_eigh(plinalg_context* context, const plinalg_array* a,
                          plinalg_triangle triangle, plinalg_array** values,
                          plinalg_array** vectors);
plinalg_code plinalg_eig(plinalg_context* context, const plinalg_array* a, plinalg_array** values,
                         plinalg_array** vectors);
plinalg_code plinalg_svd(plinalg_context* context, const plinalg_array* a, plinalg_array** u,
                         plinalg_array** values, plinalg_array** vh);
plinalg_code plinalg_expm(plinalg_context* context, const plinalg_array* a, plinalg_array** result);
/* These two take a Hermitian A. */
plinalg_code plinalg_powm(plinalg_context* context, const plinalg_array* a, double exponent,
                          plinalg_array** result);
plinalg_code plinalg_logm(plinalg_context* context, const plinalg_array* a, plinalg_array** result);
plinalg_code plinalg_polar(plinalg_context* context, const plinalg_array* a, plinalg_array** u,
                           plinalg_array** p);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
