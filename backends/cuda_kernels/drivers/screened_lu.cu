// LU of small items that the program keeps, with its quick tests, in one pass. The rows are not
// scaled, so that the pivots are LAPACK's. The probes are scaled instead.
#include "../solvers/lu_row.cuh"
#include "screened_lu.cuh"

namespace plinalg::kernels {
namespace drivers {
namespace {

template <class T, int N>
class ProbedRow : public solvers::LuRow<T, N, least_probes<T>> {
  using Row = solvers::LuRow<T, N, least_probes<T>>;
  using Row::row_, Row::rows_, Row::position_, Row::pivot_;
  using Real = RealOf<T>;
  static constexpr int probes = least_probes<T>;

 public:
  using Row::lane, Row::lanes;

  __device__ ProbedRow(const Item<const T>& a, bool conjugated) : Row(a) {
    unsigned bits = 0;
#pragma unroll
    for (int col = 0; col < N; ++col) {
      row_[col] = conjugate(row_[col], conjugated);
      bits = max(bits, size_bits(row_[col]));
    }
    exponent_ = Exponents<Real>::safe_of(bits);
    const Real scale = has_row() ? Exponents<Real>::power(exponent_) : 0;
#pragma unroll
    for (int k = 0; k < probes; ++k) row_[N + k] = probe<T>(lane(), k) * scale;
  }

  /// For the whole warp to call, after `factor`.
  __device__ bool passes_screen() {
    const bool has_grown = this->has_grown();
    const bool is_stretched = !solves_for_probes();
    const bool is_doubtful = !is_moderate_row<T>(exponent_) || has_grown || is_stretched;
    return solvers::group_ballot<lanes>(has_row() && is_doubtful) == 0;
  }

 private:
  __device__ bool has_row() const { return lane() < rows_; }

  /// Whether this row of U is too large beside the item's least row.
  __device__ bool has_grown() const {
    constexpr int most = Exponents<Real>::most;
    const unsigned depth = solvers::group_max<lanes>(has_row() ? most - exponent_ : 1);
    const Real least_scale = Exponents<Real>::power(most - static_cast<int>(depth));
    unsigned bits = 0;
#pragma unroll
    for (int col = 0; col < N; ++col) bits = max(bits, col >= position_ ? size_bits(row_[col]) : 0);
    return bits >= size_bits(static_cast<Real>(ops::most_growth(rows_)) * least_scale);
  }

  /// False if a solution is too large. Elimination has already solved with L.
  __device__ bool solves_for_probes() {
    const T reciprocal = T(1) / pivot_;
    Real stretches[probes] = {};
#pragma unroll
    for (int j = N - 1; j >= 0; --j) {
      const int source = this->lane_at(j);
#pragma unroll
      for (int k = 0; k < probes; ++k) {
        const T known = shuffle(row_[N + k] * reciprocal, source, lanes);
        stretches[k] += gpu::abs1(known);
        if (position_ < j) row_[N + k] = minus_product(row_[N + k], row_[j], known);
      }
    }
    bool is_plain = true;
#pragma unroll
    for (const Real stretch : stretches) is_plain &= stretch <= most_plain_stretch<T>(rows_);
    return is_plain;
  }

  int exponent_;
};

template <int Lanes, class T>
__device__ double one_norm(const Item<const T>& a, int lane) {
  double norm = lane < a.cols ? column_norm(a, lane) : 0;
#pragma unroll
  for (int step = Lanes / 2; step > 0; step /= 2) norm = fmax(norm, shuffle_xor(norm, step));
  return norm;
}

template <class T, int N>
__global__ void __launch_bounds__(solvers::group_kernel_threads,
                                  solvers::resident_lu_blocks(sizeof(T) *
                                                              (N + 2 * least_probes<T>)))
    screened_lu(const __grid_constant__ ScreenedLuJob<T> job, Members members) {
  using Row = ProbedRow<T, N>;
  __shared__ typename Row::Posts posts[solvers::group_kernel_threads / Row::lanes];
  const solvers::GroupItem<Row::lanes> item(members);
  const bool reports = item.present && Row::lane() == 0;
  const Item<const T> a = item.of(job.a);
  if (job.norms.memory.base != nullptr) {
    const double norm = one_norm<Row::lanes>(a, Row::lane());
    if (reports) job.norms.store(item.index, static_cast<RealOf<T>>(norm));
  }
  Row row(a, job.a.conjugated);
  const int failed_column = row.factor(posts[threadIdx.x / Row::lanes]);
  row.store(item.of(job.factors), job.pivots[item.index]);
  // A NaN or an infinity in A always reaches the factor.
  const std::int32_t code = solvers::status_of(row.is_finite(), failed_column);
  const bool is_plain = row.passes_screen();
  if (reports) job.report(item.index, code, is_plain);
}

}  // namespace
}  // namespace drivers

void run(const ops::ScreenedGetrf& op, const backend::Call& call, gpu::Device& device) {
  using namespace solvers;
  const auto launch_class = [&](SizeClass size, const Members& members, const gpu::Queue& queue) {
    if (members.extent <= drivers::most_thread_lu_side)
      return drivers::launch_tiny_screened_lu(op, members, queue.stream);
    const bool is_small = gpu::with_device_element(call.type, [&]<class T>(Type<T>) {
      return launch_if_small<32, 4, 6, 8, 9, 10, 12, 16, 18, 20, 24, 28, 32>(
          size, members, [&](auto rows) {
            launch_groups<lanes_for(rows())>(drivers::screened_lu<T, rows()>,
                                             drivers::ScreenedLuJob<T>(op), members, queue.stream);
          });
    });
    if (!is_small) drivers::launch_blocked_screened_lu(op, size, members, call.count, queue);
  };
  launch_classes(op.a, {}, call, device, launch_class);
}

}  // namespace plinalg::kernels
