// Least squares for the items that the screens leave undecided, by the rules of the core's driver,
// so that the host need not look. [A B] has its columns scaled and is reduced to [R C]. Unless R is
// plainly regular, rotations turn it into diag(s) V^H, and the rows that the rank keeps form a wide
// system. Its solution of least norm in A's own units comes from a QR of V with weighted rows.
//
// Thread j answers for unknown j, and for row j of R.
#include "block_orthogonal.cuh"
#include "lstsq.cuh"

namespace plinalg::kernels::drivers {
namespace {

using gpu::shifted;

/// Stands for the exponent of a column of zeros.
constexpr int no_exponent = -(1 << 20);

template <class T>
struct FitScratch {
  static Index bytes_for(Index m, Index n, Index sides) {
    return sizeof(Reflection<T>) * n + sizeof(T) * (m + n) * (n + sides) +
           sizeof(double) * (n + 1) + sizeof(int) * (3 * n + sides);
  }

  __device__ FitScratch(char* memory, Index m, Index n, Index sides)
      : values(reinterpret_cast<double*>(memory)),
        reflections(reinterpret_cast<Reflection<T>*>(values + n + n % 2)),
        system{reinterpret_cast<T*>(reflections + n), m, n + sides, 1, m},
        basis{system.data + m * (n + sides), n, n, 1, n},
        unknowns{basis.data + n * n, n, sides, 1, n},
        exponents(reinterpret_cast<int*>(unknowns.data + n * sides)),
        rows(exponents + n + sides),
        weights(rows + n) {}

  double* values;
  Reflection<T>* reflections;
  Item<T> system, basis, unknowns;
  /// Of the columns of A and B.
  int* exponents;
  /// R's rows by descending value.
  int* rows;
  /// As exponents.
  int* weights;
};

template <class T>
class CarefulFit {
 public:
  using Real = RealOf<T>;

  __device__ CarefulFit(const FitJob<T>& job, Index item, char* memory)
      : job_(job),
        item_(item),
        x_(job.x[item]),
        m_(static_cast<int>(job.a[item].rows)),
        n_(static_cast<int>(x_.rows)),
        own_(own_row()),
        scratch_(memory, m_, n_, x_.cols) {}

  __device__ std::int32_t settle() {
    std::int32_t code = fit();
    bool finite = is_b_finite_;
    for_each_unknown([&](T& entry, int /*col*/) { finite &= gpu::is_finite(entry); });
    if (__syncthreads_and(finite) == 0 && code == status::ok) code = status::not_finite;
    if (code != status::ok) {
      for_each_unknown([](T& entry, int /*col*/) { entry = gpu::not_a_number<T>(); });
    }
    if (own_ == 0) job_.rank.store(item_, rank_);
    if (job_.squares.base != nullptr) store_squares(code == status::ok);
    return code;
  }

 private:
  __device__ void store_squares(bool is_solved) const {
    const Item<const T> a = job_.a[item_];
    const Item<const T> b = job_.b[item_];
    __syncthreads();
    for (int col = 0; col < b.cols; ++col) {
      double sum = 0;
      for (int row = own_; row < m_; row += static_cast<int>(blockDim.x)) {
        T residual = conjugate(b(row, col), job_.b.conjugated);
        for (int k = 0; k < n_; ++k)
          residual = minus_product(residual, conjugate(a(row, k), job_.a.conjugated), x_(k, col));
        sum += squared_size(gpu::convert<gpu::Doubled<T>>(residual));
      }
      sum = block_sum(sum);
      if (own_ == 0)
        job_.squares[item_](0, col) =
            is_solved ? static_cast<RealOf<T>>(sum) : gpu::not_a_number<RealOf<T>>();
    }
  }

  template <class Visit>
  __device__ void for_each_unknown(Visit visit) const {
    for (int col = 0; own_ < n_ && col < x_.cols; ++col) visit(x_(own_, col), col);
  }
  __device__ bool has_cutoff() const { return job_.cutoff >= 0; }
  __device__ Item<const T> triangle_of(const Item<T>& a, int side) const {
    return {a.data, side, side, 1, a.col_stride};
  }

  __device__ std::int32_t fit() {
    is_b_finite_ = load(job_.b, n_);
    if (!load(job_.a, 0)) return status::not_finite;
    exponent_ = own_ < n_ ? scratch_.exponents[own_] : no_exponent;
    const int highest = block_max(exponent_);
    if (const int col = has_cutoff() ? 0 : negligible_column(highest); col > 0) return col;
    const int steps = min(m_, n_);
    reflect_columns(scratch_.system, steps, scratch_.reflections);
    if (m_ >= n_) {
      const Item<const T> r = triangle_of(scratch_.system, n_);
      for_each_unknown([&](T& /*entry*/, int col) {
        scratch_.unknowns(own_, col) = scratch_.system(own_, n_ + col);
      });
      solve_triangle(r, {.backward = true});
      store_solution(own_, 0);
      const double spread = scalbn(1.0, highest + block_max(own_ < n_ ? -exponent_ : -highest));
      rank_ = n_;
      if (is_plainly_regular(r, job_.least_rcond(item_, spread))) return status::ok;
    }

    const Item<T> r{scratch_.system.data, steps, scratch_.system.cols, 1, m_};
    __syncthreads();
    // A cutoff that the user gives is for A's own singular values.
    for (int row = 0; own_ < n_ && row < steps; ++row) {
      r(row, own_) =
          row > own_ ? T(0) : shifted(r(row, own_), has_cutoff() ? exponent_ - highest : 0);
    }
    if (has_cutoff() && exponent_ != no_exponent) exponent_ = highest;
    const double fraction = has_cutoff() ? job_.cutoff : ops::rank_cutoff(m_, n_, epsilon<T>);
    // The largest singular value is at least 1.
    const double negligible =
        fmax(fmin(fraction, double{epsilon<T>}) / 16, double{epsilon<T>} * epsilon<T>);
    if (!orthogonalize_rows(r, n_, negligible)) return status::not_converged;
    find_rank(r, fraction, negligible);
    if (rank_ < n_ || m_ < n_) solve_for_least_norm();
    return status::ok;
  }

  /// Copies the columns of A or B to those from `first`, each with its largest part in [1, 2).
  /// Gives whether they are finite. Those that are not become zeros.
  __device__ bool load(const BatchTable<const T>& table, int first) const {
    const Item<const T> source = table[item_];
    bool finite = true;
    for_each_column_of_warp(0, source.cols, [&](int col) {
      Real most = 0;
      for (int row = solvers::lane_index(); row < m_; row += gpu::warp_size) {
        most = gpu::is_finite(source(row, col)) ? fmax(most, largest_part(source(row, col)))
                                                : HUGE_VAL;
      }
      for (int step = 1; step < gpu::warp_size; step *= 2)
        most = fmax(most, shuffle_xor(most, step));
      finite &= isfinite(most);
      const bool is_used = most > 0 && isfinite(most);
      const int exponent = is_used ? ilogb(most) : no_exponent;
      if (solvers::lane_index() == 0) scratch_.exponents[first + col] = exponent;
      for (int row = solvers::lane_index(); row < m_; row += gpu::warp_size) {
        scratch_.system(row, first + col) =
            is_used ? shifted(conjugate(source(row, col), table.conjugated), -exponent) : T(0);
      }
    });
    return __syncthreads_and(finite) != 0;
  }

  /// The first, counted from 1; or 0.
  __device__ int negligible_column(int highest) const {
    const double scale = scalbn(1.0, exponent_);
    const double largest = scalbn(1.0, highest);
    bool is_noise = scale > 0 && ops::may_be_centred_constant(scale, largest, epsilon<T>);
    if (is_noise && !ops::is_negligible(scale, largest, epsilon<T>)) {
      const T first = scratch_.system(0, own_);
      is_noise = m_ > 1 && ops::has_few_digits(gpu::real_part(first), epsilon<T>) &&
                 ops::has_few_digits(gpu::imaginary_part(first), epsilon<T>);
      for (int row = 1; is_noise && row < m_; ++row) is_noise = scratch_.system(row, own_) == first;
    }
    const int from_end = block_max(is_noise ? n_ - own_ : 0);
    return from_end > 0 ? n_ - from_end + 1 : 0;
  }

  /// Solves for the first rows of the unknowns, and sets the rest to zero.
  __device__ __noinline__ void solve_triangle(Item<const T> r, solvers::Sweep sweep) const {
#pragma unroll 1
    for (int col = 0; col < x_.cols; col += row_vectors) {
      Entries<T> y;
      y.each([&](T& entry, int k) {
        entry = own_ < r.rows && col + k < x_.cols ? scratch_.unknowns(own_, col + k) : T(0);
      });
      substitute(r, sweep, y);
      y.each([&](T& entry, int k) {
        if (own_ < n_ && col + k < x_.cols) scratch_.unknowns(own_, col + k) = entry;
      });
    }
    __syncthreads();
  }

  /// This thread's unknown is in row `place`, in units of 2^`weight` besides its column's.
  __device__ void store_solution(int place, int weight) const {
    for_each_unknown([&](T& entry, int col) {
      const int shift = weight + scratch_.exponents[n_ + col] - exponent_;
      entry = exponent_ == no_exponent ? T(0) : shifted(scratch_.unknowns(place, col), shift);
    });
  }

  /// This thread's place if the first `count` keys are sorted downwards.
  template <class Key>
  __device__ int place_among(const Key* keys, int count) const {
    int place = 0;
    for (int i = 0; own_ < count && i < count; ++i) {
      place += keys[i] > keys[own_] || (keys[i] == keys[own_] && i < own_) ? 1 : 0;
    }
    return place;
  }

  __device__ void find_rank(const Item<T>& r, double fraction, double negligible) {
    double squares = 0;
    for (int col = 0; own_ < r.rows && col < n_; ++col) {
      squares += squared_size(gpu::convert<gpu::Doubled<T>>(r(own_, col)));
    }
    const double value = sqrt(squares);
    if (own_ < r.rows) scratch_.values[own_] = value;
    const double least = fmax(fraction * block_max(value), negligible);
    rank_ = min(block_sum(value > least ? 1 : 0), block_sum(exponent_ != no_exponent ? 1 : 0));
    const int place = place_among(scratch_.values, static_cast<int>(r.rows));
    if (own_ < r.rows) scratch_.rows[place] = own_;
    __syncthreads();
  }

  /// Column `col` of [R C] in the row of singular value p, over that value.
  __device__ T normalized(int p, int col) const {
    const int row = scratch_.rows[p];
    return scratch_.system(row, col) / static_cast<Real>(scratch_.values[row]);
  }

  /// Whether this thread's column is outside every dependency: then the projection on the null
  /// space has no part in it.
  __device__ bool is_independent() const {
    const double condition =
        scratch_.values[scratch_.rows[0]] / scratch_.values[scratch_.rows[rank_ - 1]];
    const double noise = ops::null_space_noise(condition, epsilon<T>) + n_ * epsilon<T>;
    for (int col = 0; col < n_; ++col) {
      T part = col == own_ ? 1 : 0;
      for (int p = 0; p < rank_; ++p) {
        part = minus_product(part, conjugate(normalized(p, col)), normalized(p, own_));
      }
      if (gpu::abs1(part) > noise) return false;
    }
    return true;
  }

  /// The exponent of this thread's weight, the largest being 0. An independent column has the same
  /// coefficient whatever its weight. It gets the largest, so that it is not traded against
  /// rounding.
  __device__ int weight() const {
    const bool is_zero = exponent_ == no_exponent;
    const bool is_dependent = !is_zero && (has_cutoff() || !is_independent());
    const int highest = block_max(is_dependent ? exponent_ : no_exponent);
    if (!is_dependent) return is_zero ? no_exponent : 0;
    return max(exponent_ - highest, ops::least_weight_exponent(epsilon<T>));
  }

  __device__ __noinline__ void solve_for_least_norm() const {
    if (rank_ == 0) return for_each_unknown([](T& entry, int /*col*/) { entry = 0; });
    const int own_weight = weight();
    if (own_ < n_) scratch_.weights[own_] = own_weight;
    __syncthreads();
    // Householder's method keeps small rows accurate only if they come after the large ones.
    const int place = place_among(scratch_.weights, n_);
    const Item<T> basis{scratch_.basis.data, n_, rank_, 1, n_};
    for (int p = 0; own_ < n_ && p < rank_; ++p) {
      basis(place, p) = shifted(conjugate(normalized(p, own_)), own_weight);
    }
    for (int col = 0; own_ < rank_ && col < x_.cols; ++col) {
      scratch_.unknowns(own_, col) = normalized(own_, n_ + col);
    }
    reflect_columns(basis, rank_, scratch_.reflections);
    solve_triangle(triangle_of(basis, rank_), {.transposed = true, .conjugated = true});
    for_each_column_of_warp(0, x_.cols, [&](int col) {
      for (int p = rank_ - 1; p >= 0; --p) {
        scratch_.reflections[p].apply(basis, p, &scratch_.unknowns(0, col));
        __syncwarp();
      }
    });
    __syncthreads();
    store_solution(place, own_weight);
  }

  const FitJob<T>& job_;
  Index item_;
  Item<T> x_;
  int m_;
  int n_;
  int own_;
  FitScratch<T> scratch_;
  /// Of this thread's column of A.
  int exponent_ = no_exponent;
  int rank_ = 0;
  bool is_b_finite_ = true;
};

template <class T>
struct CarefulFitJob : FitJob<T> {
  __device__ std::int32_t settle(Index item, char* memory) const {
    return CarefulFit<T>(*this, item, memory).settle();
  }
};

}  // namespace

void fit_with_care(const ops::Lstsq& op, Index count, gpu::Device& device) {
  const Shape a = op.a.largest();
  gpu::with_device_element(op.a.type, [&]<class T>(Type<T>) {
    // A warp takes a column, so long ones repay more warps.
    const int threads = threads_for(a.rows > 256 ? std::max<Index>(a.cols, 128) : a.cols);
    launch_settling(CarefulFitJob<T>{FitJob<T>(op)}, count, threads,
                    FitScratch<T>::bytes_for(a.rows, a.cols, op.b.largest().cols), device);
  });
}

}  // namespace plinalg::kernels::drivers
