// Hermitian eigenvalues and the SVD by Jacobi's rotations, with a thread per item. At these sizes
// they take no more arithmetic than a reduction and QR sweeps, and neighbouring threads stay in
// step.
#include "../solvers/symmetry.cuh"
#include "reflectors.cuh"

namespace plinalg::kernels::tiny {
namespace {

/// Convergence is quadratic, and takes about five. A column that should be zero may take twenty
/// more, in each of which it loses a rounding error's factor.
constexpr int most_sweeps = 60;

/// Beside a largest element near 1, a number with a smaller exponent has lost digits to underflow.
template <class T>
constexpr int least_rotated =
    std::numeric_limits<RealOf<T>>::min_exponent + std::numeric_limits<RealOf<T>>::digits;

/// Whether an element off the diagonal counts beside the two on it. Squares near underflow have too
/// few digits to rotate by, so small numbers must have been scaled.
template <class T>
__device__ __forceinline__ bool matters(T element, RealOf<T> first, RealOf<T> second, int ulps) {
  using Real = RealOf<T>;
  constexpr Real least = std::numeric_limits<Real>::min() / epsilon<T>;
  const Real rounding = static_cast<Real>(ulps) * epsilon<T>;
  return squared_size(element) > fma(rounding * rounding, fabs(first * second), least);
}

/// The unitary J = [c, s; -conj(s), c] for which J^H [p, g; conj(g), q] J is diagonal.
template <class T>
struct Rotation {
  using Real = RealOf<T>;

  __device__ __forceinline__ Rotation(Real p, Real q, T g) {
    const Real half_gap = (q - p) / 2;
    const Real squared = squared_size(g);
    // The tangent, over |g|.
    const Real ratio = 1 / (half_gap + copysign(sqrt(fma(half_gap, half_gap, squared)), half_gap));
    shift = ratio * squared;
    c = solvers::inverse_root(fma(shift, ratio, Real{1}));
    s = g * (ratio * c);
  }

  /// (x, y) = (x, y) J.
  __device__ __forceinline__ void apply(T& x, T& y) const {
    const T old = x;
    x = minus_product(x * c, conjugate(s), y);
    y = y * c + s * old;
  }
  __device__ __forceinline__ void apply(Column<T>& x, Column<T>& y) const {
    each(0, side, [&](int i) { apply(x[i], y[i]); });
  }

  Real c;
  T s;
  /// The new diagonal is p - shift and q + shift.
  Real shift;
};

/// Calls `rotate(p, q)` for all pairs until none does anything. False if that never happens.
template <class Rotate>
__device__ __forceinline__ bool sweep_pairs(int n, Rotate rotate) {
  bool rotated = true;
#pragma unroll 1
  for (int sweep = 0; rotated && sweep < most_sweeps; ++sweep) {
    rotated = false;
    each(1, n, [&](int q) { each(0, q, [&](int p) { rotated = rotate(p, q) || rotated; }); });
  }
  return !rotated;
}

/// Sorts the first `n` keys upwards, and calls `swap(wanted, i, j)` to move what goes with them.
template <class Real, class Swap>
__device__ __forceinline__ void sort(Column<Real>& keys, int n, Swap swap) {
  each(1, n, [&](int j) {
    each(0, j, [&](int i) {
      const bool wanted = keys[j] < keys[i];
      swap_if(wanted, keys[i], keys[j]);
      swap(wanted, i, j);
    });
  });
}

template <class T>
__device__ __forceinline__ Square<T> identity(int n) {
  Square<T> result(n, n);
  each(0, side, [&](int j) { result.column[j] = Column<T>::unit(j); });
  return result;
}

/// Brings the largest element near 1, and gives the exponent that undoes it.
template <class T>
__device__ __forceinline__ int normalize(Square<T>& a) {
  int total = 0;
  // One step is too short for subnormal numbers.
#pragma unroll 1
  for (int step = 0; step == 0 || (step == 1 && total == 1 - ExponentsOf<T>::most); ++step) {
    const int exponent = ExponentsOf<T>::safe_of(a.largest());
    each(0, side, [&](int j) { a.column[j].scale(ExponentsOf<T>::power(-exponent)); });
    total += exponent;
  }
  return total;
}

/// The in-place operations let a value overflow, and the drivers do not.
template <class Real>
__device__ __forceinline__ std::int32_t status_of(bool finite, bool converged,
                                                  const Column<Real>& values, bool is_driver) {
  if (!finite) return backend::status::not_finite;
  if (!converged) return backend::status::not_converged;
  const bool overflows = is_driver && !Exponents<Real>::is_finite(values.largest());
  return overflows ? backend::status::not_finite : backend::status::ok;
}

template <class T>
struct Eigenpairs {
  using Real = RealOf<T>;

  __device__ void operator()(Index item) const {
    const std::int32_t asymmetry =
        checks_symmetry ? solvers::symmetry_code(lower, item, 1, false) : backend::status::ok;
    Square<T> a = Square<T>::lower_of(lower[item], lower.conjugated);
    const bool finite = a.is_finite();
    const int exponent = normalize(a);
    Square<T> v = identity<T>(a.rows);
    Column<Real> diagonal;
    each(0, side, [&](int i) { diagonal[i] = gpu::real_part(a(i, i)); });
    const bool converged = sweep_pairs(a.rows, [&](int p, int q) {
      using Powers = ExponentsOf<T>;
      const unsigned bits = size_bits(a(q, p));
      if (Powers::of(bits) < least_rotated<T>) return false;
      const int unit =
          Powers::safe_of(max(bits, max(size_bits(diagonal[p]), size_bits(diagonal[q]))));
      const Real first = diagonal[p] * Powers::power(-unit);
      const Real second = diagonal[q] * Powers::power(-unit);
      const T element = conjugate(a(q, p)) * Powers::power(-unit);
      if (!matters(element, first, second, 1)) return false;
      const Rotation<T> rotation(first, second, element);
      diagonal[p] -= rotation.shift * Powers::power(unit);
      diagonal[q] += rotation.shift * Powers::power(unit);
      a(q, p) = 0;
      each(0, side, [&](int i) {
        if (i == p || i == q) return;
        T x = i > p ? a(i, p) : conjugate(a(p, i));
        T y = i > q ? a(i, q) : conjugate(a(q, i));
        rotation.apply(x, y);
        a(max(i, p), min(i, p)) = conjugate(x, i < p);
        a(max(i, q), min(i, q)) = conjugate(y, i < q);
      });
      if (vectors.base != nullptr) rotation.apply(v.column[p], v.column[q]);
      return true;
    });
    sort(diagonal, a.rows,
         [&](bool wanted, int i, int j) { swap_if(wanted, v.column[i], v.column[j]); });

    each(0, side, [&](int j) { diagonal[j] = scalbn(diagonal[j], exponent); });
    const std::int32_t code =
        asymmetry != 0 ? asymmetry : status_of(finite, converged, diagonal, is_driver);
    status.store(item, code);
    each(0, side, [&](int j) { v.column[j].poison_if(code != 0); });
    diagonal.poison_if(code != 0);
    diagonal.store(values[item], 0);
    v.store(vectors[item]);
  }

  BatchTable<const T> lower;
  BatchTable<T> vectors;
  BatchTable<Real> values;
  Scalars<std::int32_t> status;
  bool checks_symmetry, is_driver;
};

/// Rotations make the columns of B = A V orthogonal. U then comes from a QR of B, which keeps it
/// orthonormal where B has columns of zeros.
template <class T>
struct SingularTriples {
  using Real = RealOf<T>;

  __device__ void operator()(Index item) const {
    const Item<const T> given = matrices[item];
    const bool is_wide = given.cols > given.rows;
    Square<T> b(is_wide ? transposed(given) : given, matrices.conjugated);
    const bool finite = b.is_finite();
    const int exponent = normalize(b);
    Square<T> v = identity<T>(b.cols);
    const bool converged = sweep_pairs(b.cols, [&](int p, int q) {
      Gram gram(b.column[p], b.column[q]);
      if (!(gram.is_small() ? gram.rescale(b.column[p], b.column[q]) : gram.is_skew()))
        return false;
      const Rotation<T> rotation(gram.first, gram.second, gram.overlap);
      rotation.apply(b.column[p], b.column[q]);
      if (wants_vectors) rotation.apply(v.column[p], v.column[q]);
      return true;
    });
    Column<Real> sizes;
    each(0, b.cols, [&](int j) { sizes[j] = -length_of(b.column[j]); });
    sort(sizes, b.cols, [&](bool wanted, int i, int j) {
      swap_if(wanted, b.column[i], b.column[j]);
      swap_if(wanted, v.column[i], v.column[j]);
    });

    each(0, b.cols, [&](int j) { sizes[j] = scalbn(-sizes[j], exponent); });
    const std::int32_t code = status_of(finite, converged, sizes, is_driver);
    status.store(item, code);
    sizes.poison_if(code != 0);
    sizes.store(values[item], 0);
    if (!wants_vectors) return;
    // For a wide A this has decomposed its transpose, so the two sets of vectors change places.
    const Item<T> u = is_wide ? transposed(right[item]) : left[item];
    const Item<T> conjugate_of_v = is_wide ? left[item] : transposed(right[item]);
    const Column<T> taus = factor_qr(b);
    each(0, static_cast<int>(u.cols), [&](int j) {
      Column<T> column = column_of_q(b, taus, b.cols, j);
      if (gpu::real_part(b(j, j)) < 0) column.scale(-1);
      column.poison_if(code != 0);
      column.store(u, j);
    });
    each(0, side, [&](int j) { v.column[j].poison_if(code != 0); });
    v.store(conjugate_of_v, true);
  }

  __device__ __forceinline__ static Real squared_length(const Column<T>& x) {
    Real sum = 0;
    each(0, side, [&](int i) { sum += squared_size(x[i]); });
    return sum;
  }
  /// Brings the largest entry near 1, and gives the exponent that undoes it.
  __device__ __forceinline__ static int normalize_column(Column<T>& x) {
    const int exponent = ExponentsOf<T>::safe_of(x.largest());
    x.scale(ExponentsOf<T>::power(-exponent));
    return exponent;
  }
  __device__ __forceinline__ static Real length_of(Column<T> x) {
    const int exponent = normalize_column(x);
    return sqrt(squared_length(x)) * ExponentsOf<T>::power(exponent);
  }

  /// Two columns' products with themselves and each other.
  struct Gram {
    __device__ __forceinline__ Gram(const Column<T>& x, const Column<T>& y)
        : first(squared_length(x)), second(squared_length(y)) {
      each(0, side, [&](int i) { overlap += conjugate(x[i]) * y[i]; });
    }

    /// The overlap has rounding errors of its own, which no rotation removes.
    [[nodiscard]] __device__ __forceinline__ bool is_skew() const {
      return matters(overlap, first, second, side);
    }
    /// Whether the products in that test could underflow.
    [[nodiscard]] __device__ __forceinline__ bool is_small() const {
      constexpr auto small = static_cast<Real>(sizeof(Real) == sizeof(float) ? 0x1p-28 : 0x1p-200);
      return fmin(first, second) < small;
    }
    /// Gives `is_skew` for the columns scaled alike, and takes the larger one as the unit.
    __device__ __forceinline__ bool rescale(Column<T> x, Column<T> y) {
      const int of_x = normalize_column(x);
      const int of_y = normalize_column(y);
      *this = Gram(x, y);
      if (min(of_x, of_y) < least_rotated<T> || !is_skew()) return false;
      const Real x_unit = ExponentsOf<T>::power(min(0, of_x - of_y));
      const Real y_unit = ExponentsOf<T>::power(min(0, of_y - of_x));
      first *= x_unit * x_unit;
      second *= y_unit * y_unit;
      overlap = overlap * (x_unit * y_unit);
      return true;
    }

    Real first, second;
    T overlap = 0;
  };

  BatchTable<const T> matrices;
  BatchTable<T> left, right;
  BatchTable<Real> values;
  Scalars<std::int32_t> status;
  bool wants_vectors, is_driver;
};

void find_eigenpairs(const ops::Eigh& op, bool is_driver, Index count, cudaStream_t stream) {
  const backend::Operand lower = op.triangle == Triangle::lower ? op.a : op.a.h();
  gpu::with_device_element(op.a.type, [&]<class T>(Type<T>) {
    launch_per_item(count, stream,
                    Eigenpairs<T>{lower.as_table<const T>(count), op.vectors.as_table<T>(count),
                                  op.values.as_table<RealOf<T>>(count),
                                  Scalars<std::int32_t>(op.status), op.checks_symmetry, is_driver});
  });
}

void find_singular_triples(const ops::Gesvd& op, bool is_driver, Index count, cudaStream_t stream) {
  gpu::with_device_element(op.a.type, [&]<class T>(Type<T>) {
    launch_per_item(
        count, stream,
        SingularTriples<T>{op.a.as_table<const T>(count), op.u.as_table<T>(count),
                           op.vh.as_table<T>(count), op.values.as_table<RealOf<T>>(count),
                           Scalars<std::int32_t>(op.status), op.u.present(), is_driver});
  });
}

}  // namespace

void run(const ops::Syevd& op, Index count, cudaStream_t stream) {
  const backend::Operand vectors = op.vectors == Vectors::compute ? op.a : backend::Operand{};
  find_eigenpairs({op.a, op.values, vectors, op.status, op.triangle}, false, count, stream);
}

void run(const ops::Eigh& op, Index count, cudaStream_t stream) {
  find_eigenpairs(op, true, count, stream);
}

void run(const ops::Gesvd& op, Index count, cudaStream_t stream) {
  find_singular_triples(op, false, count, stream);
}

void run(const ops::Svd& op, Index count, cudaStream_t stream) {
  find_singular_triples(op.problem, true, count, stream);
}

}  // namespace plinalg::kernels::tiny
