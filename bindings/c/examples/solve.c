/* Solves two systems of different sizes in one call. */
#include <plinalg.h>
#include <stdio.h>
#include <stdlib.h>

static void check(plinalg_code code) {
  if (code == PLINALG_OK) return;
  fprintf(stderr, "%s\n", plinalg_message());
  exit(1);
}

int main(void) {
  const int64_t sides[] = {1, 2}, ones[] = {1, 1};
  const double matrices[] = {4, /**/ 2, 1, 0, 1};
  const double right_sides[] = {4, /**/ 7, 3};
  double solutions[3];

  plinalg_context* context;
  plinalg_array *a, *b, *x;
  check(plinalg_create_context(NULL, &context));
  check(plinalg_packed(context, matrices, PLINALG_F64, 2, sides, sides, PLINALG_ROW_MAJOR,
                       PLINALG_HOST, &a));
  check(plinalg_packed(context, right_sides, PLINALG_F64, 2, sides, ones, PLINALG_ROW_MAJOR,
                       PLINALG_HOST, &b));
  check(plinalg_solve(context, a, b, &x));
  check(plinalg_download(context, x, solutions, PLINALG_F64, 3, PLINALG_ROW_MAJOR));
  printf("x = %g, %g %g\n", solutions[0], solutions[1], solutions[2]);

  plinalg_destroy(x);
  plinalg_destroy(b);
  plinalg_destroy(a);
  plinalg_destroy_context(context);
  return 0;
}
