// The quick tests around the in-place LU and QR, for factors that the program keeps. A thread takes
// a row or a column, and the cache serves whichever of them lies across memory.
#include <cuda_device/sweep.cuh>

#include "row_block.cuh"
#include "screened_lu.cuh"

namespace plinalg::kernels {
namespace drivers {
namespace {

/// `reduce` gives a thread to this many elements.
constexpr Index elements_per_thread = 16;
constexpr int in_flight = 8;

/// The least and the greatest of some rows' exponents.
struct ExponentRange {
  int least = std::numeric_limits<int>::max() / 2;
  int most = -least;

  __device__ void merge(ExponentRange other) {
    least = min(least, other.least);
    most = max(most, other.most);
  }
};

template <class T>
struct Rows {
  using Real = RealOf<T>;
  struct Total {
    double norm = 0;
    ExponentRange exponents;

    __device__ void merge(Total other) {
      norm = fmax(norm, other.norm);
      exponents.merge(other.exponents);
    }
  };

  /// Gives the `size_bits` of the row's largest part.
  __device__ unsigned copy_row(const Item<const T>& a, const Item<T>& copy, int row) const {
    solvers::View<const T> from = solvers::view_of(a).from(row, 0);
    solvers::View<T> to = solvers::view_of(copy).from(row, 0);
    unsigned bits = 0;
#pragma unroll 1
    for (auto left = static_cast<int>(a.cols); left > 0; left -= in_flight) {
      T elements[in_flight];
#pragma unroll
      for (int i = 0; i < in_flight; ++i, from = from.from(0, 1)) {
        elements[i] = i < left ? *from : T(0);
      }
#pragma unroll
      for (int i = 0; i < in_flight; ++i, to = to.from(0, 1)) {
        bits = max(bits, size_bits(elements[i]));
        if (i < left) *to = conjugate(elements[i], matrices.conjugated);
      }
    }
    return bits;
  }

  __device__ Total gather(const gpu::WarpPlace& place) const {
    const Item<const T> a = matrices[place.item];
    const Item<T> columns = probes[place.item];
    const auto n = static_cast<int>(a.rows);
    Total total;
    for (auto i = static_cast<int>(place.thread()); i < n; i += static_cast<int>(place.threads())) {
      const unsigned bits = copy_row(a, copies[place.item], i);
      total.exponents.merge({Exponents<Real>::of(bits), Exponents<Real>::of(bits)});
      const Real scale = Exponents<Real>::power(Exponents<Real>::safe_of(bits));
      scales[place.item](i, 0) = scale;
      for (int k = 0; k < columns.cols; ++k) columns(i, k) = probe<T>(i, k) * scale;
      if (is_for_lu()) total.norm = fmax(total.norm, column_norm(a, i));
    }
    return total;
  }

  __device__ void finish(Index item, Total total) const {
    const auto [least, most] = total.exponents;
    const Index n = matrices[item].rows;
    const bool is_plain =
        n == 0 || (is_moderate_row<T>(least) && is_moderate_row<T>(most) &&
                   (is_for_lu() || Exponents<double>::power(most - least) <= ops::most_growth(n)));
    norms.store(item, static_cast<Real>(total.norm));
    codes.store(item, is_plain ? status::ok : status::undecided);
  }

  __device__ bool is_for_lu() const { return norms.memory.base != nullptr; }

  BatchTable<const T> matrices;
  BatchTable<T> copies, probes;
  BatchTable<Real> scales;
  Scalars<Real> norms;
  Scalars<std::int32_t> codes;
};

template <class T>
struct Factors {
  using Real = RealOf<T>;
  struct Total {
    /// The `size_bits` of U's largest part.
    unsigned largest = 0;
    ExponentRange exponents;
    /// What `most_stretch_of_pair` limits.
    gpu::Largest stretch;

    __device__ void merge(Total other) {
      largest = max(largest, other.largest);
      exponents.merge(other.exponents);
      if (is_solved_twice<T>) return stretch.merge(other.stretch);
      stretch.value += other.stretch.value;
    }
  };

  __device__ Total gather(const gpu::WarpPlace& place) const {
    const Item<const T> lu = factors[place.item];
    const Item<const T> columns = probes[place.item];
    const auto n = static_cast<int>(lu.rows);
    Total total;
    for (auto i = static_cast<int>(place.thread()); i < n; i += static_cast<int>(place.threads())) {
      total.largest = max(total.largest, largest_in_upper_row(lu, i));
      const Real scale = scales[place.item](i, 0);
      const int exponent = Exponents<Real>::of(size_bits(scale));
      for (int k = 0; k < columns.cols; ++k) {
        const double size = gpu::abs1(columns(i, k));
        total.merge({0, {exponent, exponent}, {is_solved_twice<T> ? size * scale : size}});
      }
    }
    return total;
  }

  // The probes of an item that has failed are NaN.
  __device__ void finish(Index item, Total total) const {
    const Index n = factors[item].rows;
    if (n == 0) return;
    const double most_stretch = most_stretch_of_pair<T>(n);
    const auto most_size =
        static_cast<Real>(ops::most_growth(n)) * Exponents<Real>::power(total.exponents.least);
    if (total.stretch.value <= most_stretch && total.largest < size_bits(most_size)) return;
    codes.store(item, status::undecided);
  }

  BatchTable<const T> factors, probes;
  BatchTable<const Real> scales;
  Scalars<std::int32_t> codes;
};

template <class T>
struct Keeping {
  using Real = RealOf<T>;

  /// With a thread per column.
  __device__ void keep(Index item) const {
    const Item<const T> a = matrices[item];
    const Item<const T> factor = factors[item];
    const Item<T> copy = copies[item];
    const int col = own_row();
    const Index rows = col < a.cols ? a.rows : 0;
    unsigned bits = 0;
    bool finite = true;
    for (Index row = 0; row < rows; ++row) {
      copy(row, col) = conjugate(a(row, col), matrices.conjugated);
      bits = max(bits, size_bits(a(row, col)));
      finite &= gpu::is_finite(a(row, col)) && gpu::is_finite(factor(row, col));
    }
    const int exponent = Exponents<Real>::safe_of(block_max(bits));
    Real sum = 0;
    for (Index row = 0; row < rows; ++row) {
      sum += gpu::magnitude(a(row, col) * Exponents<Real>::power(-exponent));
    }
    sum = block_max(sum);
    finite = __syncthreads_and(finite) != 0;
    if (col != 0) return;
    if (!finite) codes.store(item, status::not_finite);
    failures.store(item, finite ? status::ok : status::not_finite);
    units.store(item, Exponents<Real>::power(exponent));
    norms.store(item, sum);
  }

  BatchTable<const T> matrices, factors;
  BatchTable<T> copies;
  Scalars<std::int32_t> screen, codes, failures;
  Scalars<T> units;
  Scalars<Real> norms;
};

template <class T>
__global__ void __launch_bounds__(solvers::most_rows)
    keep_undecided(const __grid_constant__ Keeping<T> job, Index count) {
  const Index threads = Index{gridDim.x} * blockDim.x;
  for (Index item = Index{blockIdx.x} * blockDim.x + threadIdx.x; item < count; item += threads) {
    if (job.screen[item] == status::undecided) continue;
    job.failures.store(item, status::ok);
    job.units.store(item, 1);
  }
  for_each_undecided(job.screen, count, [&](Index item) { job.keep(item); });
}

}  // namespace
}  // namespace drivers

void run(const ops::ScreenRows& op, const backend::Call& call, gpu::Device& device) {
  using namespace drivers;
  gpu::with_device_element(call.type, [&]<class T>(Type<T>) {
    gpu::reduce(elements_per_thread * call.extent, call.count, gpu::Queue(device),
                Rows<T>{op.a.as_table<const T>(0), op.copy.as_table<T>(0), op.probes.as_table<T>(0),
                        op.scales.as_table<RealOf<T>>(0), Scalars<RealOf<T>>(op.norm),
                        Scalars<std::int32_t>(op.status)});
  });
}

void run(const ops::ScreenLu& op, const backend::Call& call, gpu::Device& device) {
  using namespace drivers;
  gpu::with_device_element(call.type, [&]<class T>(Type<T>) {
    gpu::reduce(
        elements_per_thread * call.extent, call.count, gpu::Queue(device),
        Factors<T>{op.factor.as_table<const T>(0), op.probes.as_table<const T>(0),
                   op.scales.as_table<const RealOf<T>>(0), Scalars<std::int32_t>(op.status)});
  });
}

void run(const ops::KeepUndecided& op, const backend::Call& call, gpu::Device& device) {
  using namespace drivers;
  using Codes = Scalars<std::int32_t>;
  gpu::with_device_element(call.type, [&]<class T>(Type<T>) {
    const Keeping<T> job{op.a.as_table<const T>(0), op.factor.as_table<const T>(0),
                         op.kept.as_table<T>(0),    Codes(op.screen),
                         Codes(op.status),          Codes(op.failure),
                         Scalars<T>(op.unit),       Scalars<RealOf<T>>(op.norm)};
    const int threads = threads_for(call.extent);
    launch(keep_undecided<T>, resident_blocks(call.count, threads, device.properties()), threads, 0,
           device.stream(), job, call.count);
  });
}

}  // namespace plinalg::kernels
