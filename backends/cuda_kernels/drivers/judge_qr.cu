// How near the R of a QR is to singular, for `JudgeQr` and for `Lstsq`. With its columns scaled to
// length 1, R's squared singular values add up to n, so the least is at least its squared
// determinant over e. An item which that leaves in doubt gets a block.
#include <cuda_device/sweep.cuh>

#include "lstsq.cuh"

namespace plinalg::kernels {
namespace drivers {
namespace {

struct Range {
  double least = HUGE_VAL;
  double most = 0;

  __device__ void merge(Range other) {
    least = fmin(least, other.least);
    most = fmax(most, other.most);
  }
};

/// A column that is zero, or whose squares overflow, makes the determinant 0 or NaN.
struct Columns {
  double squared_determinant = 1;
  Range lengths;

  template <class T>
  __device__ void add(const Item<const T>& r, Index col) {
    const auto square = [&](Index row) {
      return squared_size(gpu::convert<gpu::Doubled<T>>(r(row, col)));
    };
    double squares = 0;
#pragma unroll 4
    for (Index row = 0; row <= col; ++row) squares += square(row);
    constexpr double safe_from_underflow = 1e-270;
    merge({squares > safe_from_underflow ? square(col) / squares : 0,
           {sqrt(squares), sqrt(squares)}});
  }

  __device__ void merge(Columns other) {
    squared_determinant *= other.squared_determinant;
    lengths.merge(other.lengths);
  }

  /// Beyond e, it allows for rounding.
  [[nodiscard]] __device__ double least_singular_value() const {
    return sqrt(squared_determinant) / 2;
  }
};

template <class T>
__device__ Item<const T> triangle_of(Item<const T> factor) {
  factor.rows = factor.cols;
  return factor;
}

template <class T>
struct QrJob {
  using Real = RealOf<T>;
  using Total = Columns;

  __device__ Total gather(const gpu::WarpPlace& place) const {
    const Item<const T> r = factors[place.item];
    Total total;
    for (Index col = place.thread(); col < r.cols; col += place.threads()) total.add(r, col);
    return total;
  }

  __device__ void finish(Index item, Total total) const {
    const Item<const T> r = factors[item];
    const auto n = static_cast<double>(r.cols);
    // The 1-norm, and scales that go by the largest element, cost up to this factor.
    const double least = 3 * n * n * ops::least_rcond_of_r(r.rows, r.cols, epsilon<T>);
    const double shortest = total.lengths.least / (3 * sqrt(n * static_cast<double>(r.rows)));
    const bool may_be_noise =
        r.rows > r.cols && ops::is_negligible(shortest, total.lengths.most, epsilon<T>);
    const bool is_plain = r.cols == 0 || (total.least_singular_value() >= least && !may_be_noise);
    const std::int32_t code = earlier[item];
    status.store(item, code != status::ok || is_plain ? code : status::undecided);
  }

  /// With a thread per column. An item that came undecided stays so.
  __device__ std::int32_t settle(Index item, char* memory) const {
    if (earlier[item] != status::ok) return earlier[item];
    const Item<const T> factor = factors[item];
    const auto n = static_cast<int>(factor.cols);
    const int col = min(own_row(), n - 1);
    const int first_zero = n - block_max(factor(col, col) == T(0) ? n - col : 0);
    if (first_zero < n) return first_zero + 1;
    if (allows_near_singular) return status::ok;

    Real most = 0;
    for (int row = 0; row <= col; ++row) most = fmax(most, largest_part(factor(row, col)));
    const int exponent = ilogb(most);
    const Item<T> r{reinterpret_cast<T*>(memory), n, n, 1, n};
    Real sum = 0;
    for (int row = 0; own_row() < n && row <= col; ++row) {
      r(row, col) = gpu::shifted(factor(row, col), -exponent);
      sum += gpu::magnitude(r(row, col));
    }
    __syncthreads();
    const Real stretch = estimate_norm<T>(n, [&](Entries<T>& x, bool adjoint) {
      substitute(Item<const T>{r.data, n, n, 1, n}, {adjoint, !adjoint, false, adjoint}, x);
    });
    const double root = sqrt(static_cast<double>(factor.rows));
    const double least = scalbn(1 / root, -block_max(-exponent));
    const double largest = scalbn(1 / root, block_max(exponent));
    const bool has_noise = factor.rows > n && ops::is_negligible(least, largest, epsilon<T>);
    const bool has_digit =
        block_max(sum) * stretch * ops::least_rcond_of_r(factor.rows, n, epsilon<T>) <= 1;
    return has_digit && !has_noise ? status::ok : status::near_singular;
  }

  BatchTable<const T> factors;
  Scalars<std::int32_t> earlier, status;
  bool allows_near_singular;
};

template <class T>
struct FitScreen : FitJob<T> {
  using Job = FitJob<T>;
  struct Total {
    Columns columns;
    Range scales;
    int not_finite = 0;

    __device__ void merge(Total other) {
      columns.merge(other.columns);
      scales.merge(other.scales);
      not_finite |= other.not_finite;
    }
  };

  __device__ Total gather(const gpu::WarpPlace& place) const {
    const Item<const T> r = factors[place.item];
    const Item<T> x = Job::x[place.item];
    Total total;
    for (Index col = place.thread(); col < r.cols; col += place.threads()) {
      total.columns.add(r, col);
      const double scale = scales[place.item](col, 0);
      total.scales.merge({scale, scale});
      for (Index k = 0; k < x.cols; ++k) total.not_finite |= gpu::is_finite(x(col, k)) ? 0 : 1;
    }
    return total;
  }

  __device__ void finish(Index item, Total total) const {
    const auto [least_scale, most_scale] = total.scales;
    const auto n = static_cast<double>(factors[item].cols);
    // Without a column of A, nothing here has looked at B.
    const bool is_sound =
        n > 0 && Job::status[item] == status::ok && total.not_finite == 0 &&
        (Job::cutoff >= 0 || !ops::may_be_centred_constant(least_scale, most_scale, epsilon<T>));
    const double least = Job::least_rcond(item, most_scale / least_scale);
    const auto [shortest, longest] = total.columns.lengths;
    const bool is_plain =
        total.columns.least_singular_value() * shortest > least * sqrt(n) * longest;
    Job::report(item, is_sound && is_plain);
    thresholds[item] = is_sound ? least : HUGE_VAL;
  }

  __device__ std::int32_t settle(Index item, char* /*memory*/) const {
    const bool is_plain = isfinite(thresholds[item]) &&
                          is_plainly_regular(triangle_of(factors[item]), thresholds[item]);
    return is_plain ? status::ok : status::undecided;
  }

  BatchTable<const T> factors;
  BatchTable<const RealOf<T>> scales;
  /// What `finish` leaves for `settle`.
  double* thresholds;
};

/// `reduce` gives a thread to this many elements.
constexpr Index judged_per_thread = 16;

}  // namespace

void screen_fits(const ops::Lstsq& op, Index count, gpu::Device& device) {
  gpu::with_device_element(op.a.type, [&]<class T>(Type<T>) {
    const Index cols = op.a.largest().cols;
    const gpu::Buffer thresholds = device.temporary(sizeof(double) * count);
    const FitScreen<T> job{FitJob<T>(op), op.factor.as_table<const T>(0),
                           op.scales.as_table<const RealOf<T>>(0),
                           static_cast<double*>(thresholds.get())};
    gpu::reduce(judged_per_thread * cols, count, gpu::Queue(device), job);
    launch_settling(job, count, threads_for(cols), 0, device);
  });
}

}  // namespace drivers

void run(const ops::JudgeQr& op, const backend::Call& call, gpu::Device& device) {
  using namespace drivers;
  gpu::with_device_element(call.type, [&]<class T>(Type<T>) {
    const Index cols = op.factor.largest().cols;
    const QrJob<T> job{op.factor.as_table<const T>(0), Scalars<std::int32_t>(op.status),
                       Scalars<std::int32_t>(op.verdict), op.allows_near_singular};
    gpu::reduce(judged_per_thread * cols, call.count, gpu::Queue(device), job);
    launch_settling(job, call.count, threads_for(cols), sizeof(T) * cols * cols, device);
  });
}

}  // namespace plinalg::kernels
