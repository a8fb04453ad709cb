// A C program that knows nothing of plinalg. It times dgemm and dposv, and checks their results.
//
//   cc -O2 unmodified.c -o unmodified -lopenblas -lm
//   ./unmodified SIZE ROUNDS
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

void dgemm_(const char*, const char*, const int*, const int*, const int*, const double*,
            const double*, const int*, const double*, const int*, const double*, double*,
            const int*, size_t, size_t);
void dposv_(const char*, const int*, const int*, double*, const int*, double*, const int*, int*,
            size_t);

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

/// The largest element of A x - y, for a symmetric A.
static double residual(size_t n, const double* a, const double* x, const double* y) {
  double largest = 0;
  for (size_t i = 0; i < n; ++i) {
    double sum = -y[i];
    for (size_t j = 0; j < n; ++j) sum += a[j + i * n] * x[j];
    if (isnan(sum) || fabs(sum) > largest) largest = fabs(sum);
  }
  return largest;
}

int main(int argc, char** argv) {
  const int n = argc == 3 ? (int)strtol(argv[1], NULL, 10) : 0;
  const int rounds = argc == 3 ? (int)strtol(argv[2], NULL, 10) : 0;
  const size_t count = (size_t)n * n;
  double* a = n > 0 && rounds > 0 ? calloc(3 * count + n, sizeof(double)) : NULL;
  if (a == NULL) {
    fputs("usage: unmodified SIZE ROUNDS, with a size that fits in memory\n", stderr);
    return 2;
  }
  double *b = a + count, *c = b + count, *x = c + count;
  for (size_t j = 0; j < (size_t)n; ++j) {
    for (size_t i = 0; i < (size_t)n; ++i) {
      a[i + j * n] = ((i * j + i + j) % 1021 / 1021.0 - 0.5) / n + (i == j);
      b[i + j * n] = (7 * i + 3 * j) % 509 / 509.0;
      c[i + j * n] = 1;
    }
  }

  const double alpha = 1, beta = 0;
  const int one = 1;
  // Tiny calls are timed in bulk.
  const int repeats = n <= 16 ? 1000000 : 1;
  int info = 0;
  double worst = 0;
  for (int round = 1; round <= rounds && info == 0 && worst < 1e-10; ++round) {
    double start = now();
    for (int i = 0; i < repeats; ++i)
      dgemm_("N", "N", &n, &n, &n, &alpha, a, &n, b, &n, &beta, c, &n, 1, 1);
    const double product = (now() - start) / repeats;
    worst = residual(n, a, b + count - n, c + count - n);

    memcpy(c, a, count * sizeof(double));
    memcpy(x, b, n * sizeof(double));
    start = now();
    dposv_("L", &n, &one, c, &n, x, &n, &info, 1);
    const double solve = now() - start;
    worst += residual(n, a, x, b);
    printf("round %d: dgemm %.4g s, dposv %.4g s, residual %.1e\n", round, product, solve, worst);
    fflush(stdout);
  }
  free(a);
  return info == 0 && worst < 1e-10 ? 0 : 1;
}
