// Judges the LU factors that leave the library, where their screen has left them undecided.
#include "careful_lu.cuh"

namespace plinalg::kernels {
namespace drivers {
namespace {

template <class T>
struct SettleLuJob : SystemJob<T> {
  explicit SettleLuJob(const ops::SettleLu& op)
      : SystemJob<T>({.a = op.a, .status = op.status}),
        factors(op.factor.as_table<T>(0)),
        pivots(op.pivots.as_table<std::int32_t>(0)),
        lanes(op.a.largest().rows <= tiny::side ? 1 : 4) {}

  __device__ std::int32_t settle(Index item, char* memory) const;

  /// Counts the pivots from 0, with `lanes` per item.
  __device__ void finish(ItemRange items) const {
    for (Index item = items.first + own_row() / lanes; item < items.end;
         item += blockDim.x / lanes) {
      const Item<std::int32_t> own = pivots[item];
#pragma unroll 4
      for (Index row = own_row() % lanes; row < own.rows; row += lanes) --own(row, 0);
    }
  }

  BatchTable<T> factors;
  BatchTable<std::int32_t> pivots;
  int lanes;
};

template <class T>
class CarefulFactors : CarefulLu<T> {
  using Lu = CarefulLu<T>;
  using Lu::has_row, Lu::a_, Lu::job_, Lu::n_;
  using Real = RealOf<T>;

 public:
  __device__ CarefulFactors(const SettleLuJob<T>& job, Index item, char* memory)
      : Lu(job, item, memory), factor_(job.factors[item]), pivots_(job.pivots[item]) {}

  __device__ std::int32_t settle() {
    std::int32_t code = Lu::factor_somehow();
    if (code == status::ok && !is_finite()) code = status::not_finite;
    if (code == status::ok && is_unstable()) code = status::unstable;
    for (int col = 0; code != status::ok && has_row() && col < n_; ++col) {
      factor_(own_row(), col) = gpu::not_a_number<T>();
    }
    return code;
  }

 private:
  __device__ bool is_finite() const {
    bool finite = true;
    for (int col = 0; has_row() && col < n_; ++col)
      finite &= gpu::is_finite(factor_(own_row(), col));
    return __syncthreads_and(finite) != 0;
  }

  /// The row of A that the swaps have brought to this thread's place.
  __device__ int source_row() const {
    int row = own_row();
    for (int k = n_ - 1; k >= 0; --k) {
      const int partner = pivots_(k, 0) - 1;
      row = row == k ? partner : row == partner ? k : row;
    }
    return row;
  }

  /// A solution that overflows says nothing here, and fails when the program solves for it.
  __device__ bool is_unstable() const {
    if (__syncthreads_or(has_row() && factor_(own_row(), own_row()) == T(0)) != 0) return true;
    const int from = has_row() ? source_row() : 0;
    const int exponent = Exponents<Real>::safe_of(largest_in_row(a_, from));
    Entries<T> residual;
    residual.each([&](T& entry, int k) { entry = has_row() ? probe<T>(from, k) : T(0); });
    Entries<T> x = residual;
    x.each([&](T& entry, int /*k*/) { entry = entry * Exponents<Real>::power(exponent); });
    const Item<const T> lu{factor_.data, n_, n_, factor_.row_stride, factor_.col_stride};
    substitute(lu, solvers::lu_sweeps(false, false).first, x);
    substitute(lu, solvers::lu_sweeps(false, false).second, x);
    for_each_term(
        n_,
        [&](int col) {
          return conjugate(a_(from, col), job_.a.conjugated) * Exponents<Real>::power(-exponent);
        },
        x,
        [&](int k, T element, T unknown) {
          residual.at[k] = minus_product(residual.at[k], element, unknown);
        });
    const double most = ops::SettleLu::most_residual(n_, epsilon<T>);
    bool is_large = false;
    residual.each([&](T& entry, int k) {
      const Real unknown = block_max(has_row() ? largest_part(x.at[k]) : 0);
      is_large |= has_row() && gpu::is_finite(entry) && largest_part(entry) > most * unknown;
    });
    return __syncthreads_or(is_large) != 0;
  }

  Item<T> factor_;
  Item<std::int32_t> pivots_;
};

template <class T>
__device__ std::int32_t SettleLuJob<T>::settle(Index item, char* memory) const {
  return CarefulFactors<T>(*this, item, memory).settle();
}

}  // namespace
}  // namespace drivers

void run(const ops::SettleLu& op, const backend::Call& call, gpu::Device& device) {
  using namespace drivers;
  if (call.extent == 0) return;
  gpu::with_device_element(call.type, [&]<class T>(Type<T>) {
    launch_settling(SettleLuJob<T>(op), call.count, threads_for(call.extent),
                    CarefulScratch<T>::bytes_for(call.extent), device);
  });
}

}  // namespace plinalg::kernels
