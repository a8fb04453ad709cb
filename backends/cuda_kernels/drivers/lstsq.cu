// Least squares with a few columns and a thread per item. The thread keeps only R and Q^H b in
// registers, and folds the rows into them four at a time, by Householder's reflections. No column
// is scaled, so an item whose columns are not of a moderate size is left undecided.
#include <cuda_device/glue.hpp>

#include "../tiny/registers.cuh"
#include "lstsq.cuh"

namespace plinalg::kernels {
namespace drivers {
namespace {

using tiny::each;
using tiny::each_down;

/// For up to N columns of A. Column N is b.
template <class T, int N>
class RowFolder {
 public:
  using Real = RealOf<T>;

  __device__ __forceinline__ RowFolder(const Item<const T>& a, bool conjugate_a,
                                       const Item<const T>& b, bool conjugate_b)
      : m_(static_cast<int>(a.rows)), n_(static_cast<int>(a.cols)) {
#pragma unroll 1
    for (int top = 0; top < m_; top += fold) {
      T rows[N + 1][fold] = {};
      each<fold>(0, m_ - top, [&](int i) {
        each<N>(0, n_, [&](int j) { rows[j][i] = conjugate(a(top + i, j), conjugate_a); });
        rows[N][i] = conjugate(b(top + i, 0), conjugate_b);
      });
      each<N + 1>(0, N + 1, [&](int j) {
        each<fold>(0, fold, [&](int i) { largest_[j] = max(largest_[j], size_bits(rows[j][i])); });
      });
      // A tiny subnormal number has no leading bits.
      each<fold>(0, fold, [&](int i) { largest_[N] |= rows[N][i] == T(0) ? 0U : 1U; });
      each<N>(0, n_, [&](int j) { reflect(rows, j); });
      each<fold>(0, fold, [&](int i) { residual_squares_ += squared_size(rows[N][i]); });
    }
    each<N>(0, n_, [&](int j) { reciprocals_[j] = 1 / gpu::real_part(r_[j][j]); });
  }

  [[nodiscard]] __device__ __forceinline__ bool is_plain(double cutoff) const {
    constexpr int moderate = ModerateColumns<T>::most;
    bool plain = m_ >= n_ && (largest_[N] == 0 || abs(exponent(N)) <= moderate);
    int highest = -moderate;
    each<N>(0, n_, [&](int j) { highest = max(highest, exponent(j)); });
    const int lowest = ModerateColumns<T>::least(highest);
    Real norm = 0;
    Real inverse_norm = 0;
    each<N>(0, n_, [&](int j) {
      plain = plain && exponent(j) >= lowest && exponent(j) <= moderate;
      T x[N] = {};
      x[j] = 1;
      substitute(x, j + 1);
      each<N>(0, j + 1, [&](int i) {
        norm += squared_size(r_[i][j] * Exponents<Real>::power(-exponent(j)));
        inverse_norm += squared_size(x[i] * Exponents<Real>::power(exponent(i)));
      });
    });
    int least = highest;
    each<N>(0, n_, [&](int j) { least = min(least, exponent(j)); });
    return plain &&
           ModerateColumns<T>::has_full_rank(norm, inverse_norm, m_, cutoff, highest - least);
  }

  [[nodiscard]] __device__ Real residual_squares() const { return residual_squares_; }

  __device__ __forceinline__ void store_solution(const Item<T>& solutions, int col) const {
    T x[N] = {};
    each<N>(0, n_, [&](int i) { x[i] = r_[i][N]; });
    substitute(x, n_);
    each<N>(0, n_, [&](int i) { solutions(i, col) = x[i]; });
  }

 private:
  static constexpr int fold = 4;

  [[nodiscard]] __device__ int exponent(int j) const { return Exponents<Real>::of(largest_[j]); }

  /// Clears column j of `rows` into R's diagonal, which stays real.
  __device__ __forceinline__ void reflect(T (&rows)[N + 1][fold], int j) {
    Real squares = 0;
    each<fold>(0, fold, [&](int i) { squares += squared_size(rows[j][i]); });
    if (RowReflection<Real>::is_needless(squares)) return;
    const RowReflection<Real> reflection(gpu::real_part(r_[j][j]), squares);
    const Real head = reflection.head;
    r_[j][j] = reflection.beta;
    each<N + 1>(j + 1, N + 1, [&](int col) {
      if (col >= n_ && col < N) return;
      T sum = r_[j][col] * head;
      each<fold>(0, fold, [&](int i) { sum += conjugate(rows[j][i]) * rows[col][i]; });
      sum = sum * reflection.weight;
      r_[j][col] -= sum * head;
      each<fold>(0, fold,
                 [&](int i) { rows[col][i] = minus_product(rows[col][i], sum, rows[j][i]); });
    });
  }

  __device__ __forceinline__ void substitute(T (&x)[N], int length) const {
    each_down<N>(0, length, [&](int j) {
      x[j] = x[j] * reciprocals_[j];
      each<N>(0, j, [&](int i) { x[i] = minus_product(x[i], r_[i][j], x[j]); });
    });
  }

  int m_;
  int n_;
  T r_[N][N + 1] = {};
  Real reciprocals_[N] = {};
  Real residual_squares_ = 0;
  unsigned largest_[N + 1] = {};
};

template <class T, int N>
struct FitRows : FitJob<T> {
  __device__ void operator()(Index item) const {
    const FitJob<T>& job = *this;
    const Item<const T> right = job.b[item];
    // Without a column of B nothing would find the rank.
    bool is_plain = right.cols > 0;
#pragma unroll 1
    for (int col = 0; col < right.cols; ++col) {
      const RowFolder<T, N> folded(job.a[item], job.a.conjugated,
                                   {&right(0, col), right.rows, 1, right.row_stride, 0},
                                   job.b.conjugated);
      is_plain = is_plain && folded.is_plain(job.cutoff);
      folded.store_solution(job.x[item], col);
      if (job.squares.base != nullptr) job.squares[item](0, col) = folded.residual_squares();
    }
    job.report(item, is_plain);
  }
};

}  // namespace
}  // namespace drivers

void run(const ops::Lstsq& op, const backend::Call& call, gpu::Device& device) {
  using namespace drivers;
  if (op.factor.present()) {
    screen_fits(op, call.count, device);
  } else if (ops::is_small_lstsq(op.a, op.b)) {
    gpu::with_device_element(call.type, [&]<class T>(Type<T>) {
      constexpr int most_alone = gpu::is_cx<T> ? tiny::side : 10;
      // A thread factors A anew for each column of B.
      if (op.a.largest().cols > most_alone || op.b.largest().cols > 4)
        return fit_in_groups(op, call.count, device.stream());
      const auto fit = [&]<int N>() {
        launch_per_item(call.count, device.stream(), FitRows<T, N>{FitJob<T>(op)});
      };
      if (op.a.largest().cols <= tiny::side) return fit.template operator()<tiny::side>();
      if (op.a.largest().cols <= 8) return fit.template operator()<std::min(most_alone, 8)>();
      fit.template operator()<most_alone>();
    });
  } else {
    gpu::fill(op.status, status::undecided, status::undecided, gpu::Queue(device), call.count);
  }
  fit_with_care(op, call.count, device);
}

}  // namespace plinalg::kernels
