// The benchmark's own kernels. They return the launch's result.
#pragma once

#include <cuda_runtime_api.h>

namespace plinalg::bench {

/// A column-major matrix: an item in the top left corner, and padding around it.
struct Slot {
  void* data;
  int rows, cols, ld;
  int used_rows, used_cols;
  /// The item's place in its case, which alone decides its random elements.
  int id;
};

/// Random elements are uniform in (-1, 1), or `normal`. Except for `zero_padded`, the padding has a
/// diagonal that exceeds the item's eigenvalues, so that a padded result begins with the item's
/// own.
enum class Pattern { zero_padded, general, normal, symmetric, positive_definite, not_a_number };

struct Slots {
  const Slot* table;
  int count;
};

/// `parts` is 2 for complex elements, whose symmetric patterns are Hermitian.
template <class Real>
cudaError_t generate(Slots slots, int parts, Pattern pattern, int seed, cudaStream_t stream);

/// Fills a packed square with a(i, j) = signs[i] signs[j] kernel[labels[i] ^ labels[j]].
cudaError_t generate_dyadic(double* a, int size, const double* kernel, const int* labels,
                            const double* signs, cudaStream_t stream);

/// log det A of each f64 item from its Cholesky factor, which the vendor has no routine for.
cudaError_t log_determinants(Slots factors, double* results, cudaStream_t stream);

/// Writes the ratio and its negative, which cuBLAS cannot work out for resident scalars.
cudaError_t signed_ratios(const double* above, const double* below, double* results,
                          cudaStream_t stream);

}  // namespace plinalg::bench
