// cuBLAS's and cuSOLVER's factorizations, as jobs.
#pragma once

#include "catalog.hpp"
#include "jobs.hpp"

namespace plinalg::bench {

/// Where `count` problems of one size lie, back to back. A plural names a device pointer array.
struct Arguments {
  int m, n, count;
  double *a, *b, *values, *u, *v;
  double **as, **bs, **taus;
  int *pivots, *info;
};

struct VendorRoutine {
  const char* name;
  /// The job may only be launched on this lane.
  Job (*prepare)(Lane&, const Arguments&);
  /// The largest side at which one call takes a whole group; 0 if it never does.
  int batches_up_to = 0;
  bool returns_v_transposed = false;
};

/// For one large matrix, or for each of many small ones.
VendorRoutine single_routine(Routine routine, bool small);
std::vector<VendorRoutine> batched_routines(Routine routine);
/// For `count` matrices of any element type that lie back to back.
Job syev_batched(Lane& on, DType type, int n, int count, void* a, void* values, int* info);
/// Fast, but it perturbs nearly singular matrices.
VendorRoutine polar_svd();

}  // namespace plinalg::bench
