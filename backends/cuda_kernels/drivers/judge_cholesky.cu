// Whether Cholesky's factors are those of a matrix that is singular to working precision once its
// diagonal is scaled to ones. Three tests follow each other, each for the items that the one before
// leaves in doubt:
// 1. That matrix's eigenvalues add up to n, so the least is at least its determinant over e.
// 2. The squared length of inv(L) p, over a few probes p, shows how large its inverse is.
// 3. Its condition is estimated, as the core would.
#include <cuda_device/sweep.cuh>

#include "row_block.cuh"

namespace plinalg::kernels {
namespace drivers {
namespace {

/// Any least eigenvalue above this leaves a digit: the 1-norms of the matrix and of its inverse are
/// at most n, and the root of n over that eigenvalue.
template <class T>
__device__ double safe_eigenvalue(Index n) {
  return static_cast<double>(n) * sqrtf(static_cast<float>(n)) * epsilon<T>;
}

/// x = L x or L^H x.
template <class T>
__device__ __noinline__ void multiply(Item<const T> l, bool adjoint, Entries<T>& x) {
  __shared__ Entries<T> post;
  const int row = own_row();
  Entries<T> sum{};
#pragma unroll 1
  for (int k = 0; k < l.rows; ++k) {
    __syncthreads();
    if (row == k) post = x;
    __syncthreads();
    if (row >= l.rows || (adjoint ? k < row : k > row)) continue;
    const T element = adjoint ? conjugate(l(k, row)) : l(row, k);
    sum.each([&](T& entry, int i) { entry += element * post.at[i]; });
  }
  x = sum;
}

template <class T>
__device__ bool is_near_singular(const Item<const T>& l, const Item<const T>& diagonal) {
  using Real = RealOf<T>;
  const auto n = static_cast<int>(l.rows);
  const int row = own_row();
  const Real root = row < n ? sqrt(gpu::real_part(diagonal(row, 0))) : 1;
  const auto scale = [](Entries<T>& x, Real factor) {
    x.each([&](T& entry, int) { entry = entry * factor; });
  };
  const solvers::Sweeps sweeps = solvers::cholesky_sweeps(false);

  Entries<T> probes;
  probes.each([&](T& entry, int k) { entry = row < n ? probe<T>(row, k) * root : T(0); });
  substitute(l, sweeps.first, probes);
  Real squares = 0;
  probes.each([&](T& entry, int) { squares += squared_size(entry); });
  // All four probes fall short by this share with a chance of about its square.
  constexpr double share = sizeof(Real) == sizeof(float) ? 1e-2 : 1e-5;
  if (block_sum(squares) * safe_eigenvalue<T>(n) <= share) return false;

  const Real norm = estimate_norm<T>(n, [&](Entries<T>& x, bool /*adjoint*/) {
    scale(x, 1 / root);
    multiply(l, true, x);
    multiply(l, false, x);
    scale(x, 1 / root);
  });
  const Real stretch = estimate_norm<T>(n, [&](Entries<T>& x, bool /*adjoint*/) {
    scale(x, root);
    substitute(l, sweeps.first, x);
    substitute(l, sweeps.second, x);
    scale(x, root);
  });
  return !(norm * stretch * epsilon<T> <= 1);
}

template <class T>
struct CholeskyFactors {
  struct Total {
    double determinant = 1;
    __device__ void merge(Total other) { determinant *= other.determinant; }
  };

  __device__ Total gather(const gpu::WarpPlace& place) const {
    if (determinants.memory.base != nullptr) {
      return {place.thread() == 0 ? double{determinants[place.item]} : 1};
    }
    const Item<const T> l = factors[place.item];
    const Item<const T> diagonal = diagonals[place.item];
    Total total;
#pragma unroll 4
    for (Index i = place.thread(); i < l.rows; i += place.threads()) {
      const double root = gpu::real_part(l(i, i));
      total.determinant *= root * root / gpu::real_part(diagonal(i, 0));
    }
    return total;
  }

  __device__ void finish(Index item, Total total) const {
    // Beyond e, it allows for the rounding errors in the factor.
    constexpr double margin = 16;
    const bool is_plain = total.determinant >= margin * safe_eigenvalue<T>(factors[item].rows);
    const std::int32_t code = earlier[item];
    status.store(item, code != status::ok || is_plain ? code : status::undecided);
  }

  __device__ std::int32_t settle(Index item, char* /*memory*/) const {
    return is_near_singular(factors[item], diagonals[item]) ? status::near_singular : status::ok;
  }

  BatchTable<const T> factors, diagonals;
  Scalars<RealOf<T>> determinants;
  Scalars<std::int32_t> earlier, status;
};

}  // namespace
}  // namespace drivers

void run(const ops::JudgeCholesky& op, const backend::Call& call, gpu::Device& device) {
  using namespace drivers;
  gpu::with_device_element(call.type, [&]<class T>(Type<T>) {
    const CholeskyFactors<T> job{op.factor.as_table<const T>(0), op.diagonal.as_table<const T>(0),
                                 Scalars<RealOf<T>>(op.determinant),
                                 Scalars<std::int32_t>(op.status),
                                 Scalars<std::int32_t>(op.verdict)};
    // Each element of a diagonal lies in a sector of its own, and so counts as several.
    gpu::reduce(op.determinant.present() ? 1 : 4 * call.extent, call.count, gpu::Queue(device),
                job);
    launch_settling(job, call.count, threads_for(call.extent), 0, device);
  });
}

}  // namespace plinalg::kernels
