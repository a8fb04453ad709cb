#include "vendor_routines.hpp"

#include <limits>

namespace plinalg::bench {
namespace {

constexpr auto lower = CUBLAS_FILL_MODE_LOWER;
constexpr auto vectors = CUSOLVER_EIG_MODE_VECTOR;
constexpr auto f64 = CUDA_R_64F;
constexpr int any_size = std::numeric_limits<int>::max();
constexpr int thin = 1;

// The Cholesky and LU routines also solve if there is a B.

Job potrf(Lane& on, const Arguments& x) {
  int size = 0;
  check(cusolverDnDpotrf_bufferSize(on.solver(), lower, x.n, x.a, x.n, &size));
  const auto launch = [=](Lane& lane, const Workspace& work) {
    check(cusolverDnDpotrf(lane.solver(), lower, x.n, x.a, x.n, work.device, size, x.info));
    if (x.b == nullptr) return;
    check(cusolverDnDpotrs(lane.solver(), lower, x.n, 1, x.a, x.n, x.b, x.n, x.info));
  };
  return {launch, size * sizeof(double)};
}

Job potrf_batched(Lane& /*on*/, const Arguments& x) {
  return {[=](Lane& lane, const Workspace&) {
    check(cusolverDnDpotrfBatched(lane.solver(), lower, x.n, x.as, x.n, x.info, x.count));
    if (x.b == nullptr) return;
    check(cusolverDnDpotrsBatched(lane.solver(), lower, x.n, 1, x.as, x.n, x.bs, x.n, x.info,
                                  x.count));
  }};
}

Job getrf(Lane& on, const Arguments& x) {
  int size = 0;
  check(cusolverDnDgetrf_bufferSize(on.solver(), x.m, x.n, x.a, x.m, &size));
  const auto launch = [=](Lane& lane, const Workspace& work) {
    check(cusolverDnDgetrf(lane.solver(), x.m, x.n, x.a, x.m, work.device, x.pivots, x.info));
    if (x.b == nullptr) return;
    check(
        cusolverDnDgetrs(lane.solver(), CUBLAS_OP_N, x.n, 1, x.a, x.n, x.pivots, x.b, x.n, x.info));
  };
  return {launch, size * sizeof(double)};
}

Job getrf_batched(Lane& /*on*/, const Arguments& x) {
  return {[=](Lane& lane, const Workspace&) {
    check(cublasDgetrfBatched(lane.blas(), x.n, x.as, x.n, x.pivots, x.info, x.count));
    if (x.b == nullptr) return;
    int bad_argument = 0;
    check(cublasDgetrsBatched(lane.blas(), CUBLAS_OP_N, x.n, 1, x.as, x.n, x.pivots, x.bs, x.n,
                              &bad_argument, x.count));
  }};
}

Job geqrf(Lane& on, const Arguments& x) {
  int size = 0;
  check(cusolverDnDgeqrf_bufferSize(on.solver(), x.m, x.n, x.a, x.m, &size));
  const auto launch = [=](Lane& lane, const Workspace& work) {
    check(cusolverDnDgeqrf(lane.solver(), x.m, x.n, x.a, x.m, x.values, work.device, size, x.info));
  };
  return {launch, size * sizeof(double)};
}

Job geqrf_batched(Lane& /*on*/, const Arguments& x) {
  return {[=](Lane& lane, const Workspace&) {
    int bad_argument = 0;
    check(cublasDgeqrfBatched(lane.blas(), x.m, x.n, x.as, x.m, x.taus, &bad_argument, x.count));
  }};
}

Job syevd(Lane& on, const Arguments& x) {
  int size = 0;
  check(cusolverDnDsyevd_bufferSize(on.solver(), vectors, lower, x.n, x.a, x.n, x.values, &size));
  const auto launch = [=](Lane& lane, const Workspace& work) {
    check(cusolverDnDsyevd(lane.solver(), vectors, lower, x.n, x.a, x.n, x.values, work.device,
                           size, x.info));
  };
  return {launch, size * sizeof(double)};
}

Job syev_batched_f64(Lane& on, const Arguments& x) {
  return syev_batched(on, DType::f64, x.n, x.count, x.a, x.values, x.info);
}

Job syevj_batched(Lane& on, const Arguments& x) {
  const auto params = owned(cusolverDnCreateSyevjInfo, cusolverDnDestroySyevjInfo);
  int size = 0;
  check(cusolverDnDsyevjBatched_bufferSize(on.solver(), vectors, lower, x.n, x.a, x.n, x.values,
                                           &size, params.get(), x.count));
  const auto launch = [=](Lane& lane, const Workspace& work) {
    check(cusolverDnDsyevjBatched(lane.solver(), vectors, lower, x.n, x.a, x.n, x.values,
                                  work.device, size, x.info, params.get(), x.count));
  };
  return {launch, size * sizeof(double)};
}

Job gesvd(Lane& on, const Arguments& x) {
  int size = 0;
  check(cusolverDnDgesvd_bufferSize(on.solver(), x.m, x.n, &size));
  const auto launch = [=](Lane& lane, const Workspace& work) {
    check(cusolverDnDgesvd(lane.solver(), 'S', 'S', x.m, x.n, x.a, x.m, x.values, x.u, x.m, x.v,
                           x.n, work.device, size, nullptr, x.info));
  };
  return {launch, size * sizeof(double)};
}

Job gesvdp(Lane& on, const Arguments& x) {
  const auto params = owned(cusolverDnCreateParams, cusolverDnDestroyParams);
  std::size_t device = 0;
  std::size_t host = 0;
  check(cusolverDnXgesvdp_bufferSize(on.solver(), params.get(), vectors, thin, x.m, x.n, f64, x.a,
                                     x.m, f64, x.values, f64, x.u, x.m, f64, x.v, x.n, f64, &device,
                                     &host));
  const auto launch = [=](Lane& lane, const Workspace& work) {
    double perturbation = 0;
    check(cusolverDnXgesvdp(lane.solver(), params.get(), vectors, thin, x.m, x.n, f64, x.a, x.m,
                            f64, x.values, f64, x.u, x.m, f64, x.v, x.n, f64, work.device, device,
                            work.host, host, x.info, &perturbation));
  };
  return {launch, device, host};
}

Job gesvdj(Lane& on, const Arguments& x) {
  const auto params = owned(cusolverDnCreateGesvdjInfo, cusolverDnDestroyGesvdjInfo);
  int size = 0;
  check(cusolverDnDgesvdj_bufferSize(on.solver(), vectors, thin, x.m, x.n, x.a, x.m, x.values, x.u,
                                     x.m, x.v, x.n, &size, params.get()));
  const auto launch = [=](Lane& lane, const Workspace& work) {
    check(cusolverDnDgesvdj(lane.solver(), vectors, thin, x.m, x.n, x.a, x.m, x.values, x.u, x.m,
                            x.v, x.n, work.device, size, x.info, params.get()));
  };
  return {launch, size * sizeof(double)};
}

Job gesvdj_batched(Lane& on, const Arguments& x) {
  const auto params = owned(cusolverDnCreateGesvdjInfo, cusolverDnDestroyGesvdjInfo);
  int size = 0;
  check(cusolverDnDgesvdjBatched_bufferSize(on.solver(), vectors, x.m, x.n, x.a, x.m, x.values, x.u,
                                            x.m, x.v, x.n, &size, params.get(), x.count));
  const auto launch = [=](Lane& lane, const Workspace& work) {
    check(cusolverDnDgesvdjBatched(lane.solver(), vectors, x.m, x.n, x.a, x.m, x.values, x.u, x.m,
                                   x.v, x.n, work.device, size, x.info, params.get(), x.count));
  };
  return {launch, size * sizeof(double)};
}

}  // namespace

VendorRoutine single_routine(Routine routine, bool small) {
  switch (routine) {
    case Routine::cholesky:
    case Routine::posv:
      return {"cusolverDnDpotrf", potrf};
    case Routine::lu:
    case Routine::gesv:
      return {"cusolverDnDgetrf", getrf};
    case Routine::qr:
      return {"cusolverDnDgeqrf", geqrf};
    case Routine::eigh:
      return {"cusolverDnDsyevd", syevd};
    case Routine::svd:
      break;
  }
  if (small) return {"cusolverDnDgesvdj", gesvdj};
  return {.name = "cusolverDnDgesvd", .prepare = gesvd, .returns_v_transposed = true};
}

std::vector<VendorRoutine> batched_routines(Routine routine) {
  switch (routine) {
    case Routine::cholesky:
    case Routine::posv:
      return {{"potrfBatched", potrf_batched, any_size}};
    case Routine::lu:
    case Routine::gesv:
      return {{"getrfBatched", getrf_batched, any_size}};
    case Routine::qr:
      return {{"geqrfBatched", geqrf_batched, any_size}};
    case Routine::eigh:
      return {{"XsyevBatched", syev_batched_f64, any_size},
              {"syevjBatched", syevj_batched, any_size}};
    case Routine::svd:
      break;
  }
  return {{"gesvdjBatched", gesvdj_batched, 32}};
}

#if CUSOLVER_VERSION >= 11701
Job syev_batched(Lane& on, DType type, int n, int count, void* a, void* values, int* info) {
  const cudaDataType real = is_single(type) ? CUDA_R_32F : f64;
  const cudaDataType element = !is_complex(type) ? real : is_single(type) ? CUDA_C_32F : CUDA_C_64F;
  const auto params = owned(cusolverDnCreateParams, cusolverDnDestroyParams);
  std::size_t device = 0;
  std::size_t host = 0;
  check(cusolverDnXsyevBatched_bufferSize(on.solver(), params.get(), vectors, lower, n, element, a,
                                          n, real, values, element, &device, &host, count));
  const auto launch = [=](Lane& lane, const Workspace& work) {
    check(cusolverDnXsyevBatched(lane.solver(), params.get(), vectors, lower, n, element, a, n,
                                 real, values, element, work.device, device, work.host, host, info,
                                 count));
  };
  return {launch, device, host};
}
#else
Job syev_batched(Lane& /*on*/, DType /*type*/, int /*n*/, int /*count*/, void* /*a*/,
                 void* /*values*/, int* /*info*/) {
  throw BackendError("XsyevBatched needs CUDA 12.6.2");
}
#endif

VendorRoutine polar_svd() { return {"cusolverDnXgesvdp", gesvdp}; }

}  // namespace plinalg::bench
