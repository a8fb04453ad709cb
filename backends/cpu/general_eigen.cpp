// The general eigenproblem. LAPACK balances A first, which keeps the small eigenvalues of a badly
// scaled matrix accurate, but can leave their vectors with large residuals. Solving again without
// balancing would lose those values, so it comes last, after two ways to mend the vectors alone.
#include <numeric>

#include "libraries.hpp"
#include "spectral.hpp"

namespace plinalg::cpu {
namespace {

/// Returns LAPACK's info. `balance` is 'B' to permute and scale, or 'P' to permute only.
template <class T>
lapack_int geevx(const ops::Geev& op, char balance, bool& was_scaled) {
  const Index n = op.a.rows;
  auto* scales = scratch<Real<T>>(Scratch::real_work, 3 * n);
  Real<T>* const no_conditions = nullptr;
  Real<T> norm = 0;
  lapack_int first = 1;
  lapack_int last = 0;
  const auto solve = [&](T* vectors, Index ld, auto* other_work, auto*... values) {
    return with_workspace<T>([&](T* work, lapack_int length) {
      return PLINALG_LAPACK(T, geevx)(
          LAPACK_COL_MAJOR, balance, 'N', op.vectors.present() ? 'V' : 'N', 'N', n, data<T>(op.a),
          op.a.ld(), values..., nullptr, 1, vectors, ld, &first, &last, scales, &norm,
          no_conditions, no_conditions, work, length, other_work);
    });
  };
  if constexpr (ComplexElement<T>) {
    const lapack_int info =
        solve(data<T>(op.vectors), op.vectors.ld(), scales + n, data<T>(op.values));
    if (info != 0) return info;
  } else {
    T* real = scales + n;
    T* imaginary = real + n;
    const Item<T> packed{scratch<T>(Scratch::matrix, op.vectors.elements()), n, n, 1, n};
    const lapack_int info =
        solve(packed.data, n, scratch<lapack_int>(Scratch::integer_work, 2 * n), real, imaginary);
    if (info != 0) return info;
    for (Index i = 0; i < n; ++i) data<Complex<T>>(op.values)[i] = {real[i], imaginary[i]};
    // A conjugate pair shares two columns: the real parts, then the first one's imaginary parts.
    const Item<Complex<T>> vectors = op.vectors.as<Complex<T>>();
    for (Index col = 0; col < vectors.cols; ++col) {
      const bool pair = imaginary[col] != 0;
      for (Index row = 0; row < n; ++row) {
        vectors(row, col) = {packed(row, col), pair ? packed(row, col + 1) : 0};
        if (pair) vectors(row, col + 1) = std::conj(vectors(row, col));
      }
      if (pair) ++col;
    }
  }
  was_scaled = std::any_of(scales + first - 1, scales + last, [](auto x) { return x != 1; });
  return 0;
}

/// Judges and recomputes the vectors of `op`, in complex arithmetic whatever A's type.
template <ComplexElement T>
class Eigenvectors {
 public:
  Eigenvectors(const ops::Geev& op, const Operand& original)
      : op_(op),
        original_(original),
        n_(original.rows),
        a_(scratch_like(op.vectors, Scratch::matrix)),
        work_(scratch_like(op.vectors, Scratch::right)),
        values_(scratch<T>(Scratch::values, 2 * n_)),
        is_wrong_(scratch<lapack_logical>(Scratch::integer_work, 2 * n_)) {}

  /// If the residual is beyond rounding, marks and counts the vectors with more than their share.
  Index find_wrong() {
    load();
    const Item<T> a = a_.as<T>();
    const Item<T> vectors = op_.vectors.as<T>();
    const Item<T> product = work_.as<T>();
    multiply(a_, op_.vectors, work_);
    const auto squares = [](const T* first, Index count) {
      return std::transform_reduce(first, first + count, 0.0, std::plus(),
                                   [](T x) { return std::norm(std::complex<double>(x)); });
    };
    // In the Frobenius norm, a third of what LAPACK's tests allow.
    const double ratio = 10.0 * n_ * epsilon;
    size_ = std::sqrt(squares(a.data, n_ * n_));
    const double allowed = std::pow(ratio * size_, 2);
    for (Index col = 0; col < n_; ++col) {
      for (Index row = 0; row < n_; ++row) product(row, col) -= values_[col] * vectors(row, col);
      is_wrong_[col] = squares(&product(0, col), n_) <= allowed / n_ ? 0 : 1;
    }
    return squares(product.data, n_ * n_) <= allowed ? 0 : std::count(is_wrong_, is_wrong_ + n_, 1);
  }

  /// A Newton step on the vectors that `find_wrong` has just marked: it writes each residual as a
  /// sum of eigenvectors, and takes out what caused the terms that are beyond rounding.
  void refine() {
    run(ops::Copy{op_.vectors, a_});
    const Item<T> terms = work_.as<T>();
    if (checked(PLINALG_LAPACK(T, gesv)(LAPACK_COL_MAJOR, n_, n_, data<T>(a_), n_, is_wrong_ + n_,
                                        terms.data, n_)) != 0)
      return;
    for_each_element(work_, ops::Part::all, [&](Index row, Index col) {
      const T gap = values_[col] - values_[row];
      const double term = std::abs(terms(row, col));
      // The step holds only to first order, and so not between close eigenvalues.
      const bool counts = term > epsilon * size_ && term < 0.1 * std::abs(gap);
      terms(row, col) = row == col ? T(1) : counts ? terms(row, col) / gap : T(0);
    });
    multiply(op_.vectors, work_, a_);
    for (Index col = 0; col < n_; ++col) {
      if (is_wrong_[col] != 0) store_vector(col, &a_.as<T>()(0, col));
    }
  }

  /// Replaces the `count` vectors that `find_wrong` has just marked, by inverse iteration. That
  /// cannot tell apart those of eigenvalues that are close beside A's norm.
  void recompute(Index count) {
    T* tau = values_ + n_;
    with_workspace<T>([&](T* work, lapack_int length) {
      return PLINALG_LAPACK(T, gehrd)(LAPACK_COL_MAJOR, n_, 1, n_, data<T>(a_), n_, tau, work,
                                      length);
    });
    // The caller judges the results, so a vector that did not converge needs no notice here.
    lapack_int found = 0;
    lapack_int* failures = is_wrong_ + n_;
    checked(pick<T>(0, 0, LAPACKE_chsein_work, LAPACKE_zhsein_work)(
        LAPACK_COL_MAJOR, 'R', 'N', 'N', is_wrong_, n_, data<T>(a_), n_, values_, nullptr, 1,
        data<T>(work_), n_, count, &found, scratch<T>(Scratch::work, n_ * (n_ + 1)),
        scratch<Real<T>>(Scratch::real_work, n_), failures, failures));
    with_workspace<T>([&](T* work, lapack_int length) {
      return pick<T>(0, 0, LAPACKE_cunmhr_work, LAPACKE_zunmhr_work)(
          LAPACK_COL_MAJOR, 'L', 'N', n_, count, 1, n_, data<T>(a_), n_, tau, data<T>(work_), n_,
          work, length);
    });
    T* vector = data<T>(work_);
    for (Index col = 0; col < n_; ++col) {
      if (is_wrong_[col] != 0) store_vector(col, std::exchange(vector, vector + n_));
    }
  }

 private:
  static constexpr double epsilon = std::numeric_limits<Real<T>>::epsilon();

  static void multiply(const Operand& a, const Operand& b, const Operand& c) {
    run(ops::Gemm{Operand::from_number(1, c.type), a, b, Operand::from_number(0, c.type), c});
  }

  /// A and its eigenvalues, scaled alike so that nothing overflows or underflows.
  void load() {
    run(ops::Copy{original_, a_});
    T* elements = data<T>(a_);
    Real<T> largest = std::numeric_limits<Real<T>>::min();
    for (Index i = 0; i < n_ * n_; ++i) largest = std::max(largest, abs1(elements[i] / Real<T>(2)));
    const Real<T> factor = std::scalbn(Real<T>(1), -std::ilogb(largest));
    for (Index i = 0; i < n_ * n_; ++i) elements[i] *= factor;
    for (Index i = 0; i < n_; ++i) values_[i] = data<T>(op_.values)[i] * factor;
  }

  /// As geev leaves it: of length 1, with its largest element real. For a real A, a real value has
  /// a real vector, and a conjugate pair has conjugate ones.
  void store_vector(Index col, const T* vector) const {
    const auto smaller = [](T x, T y) { return std::norm(x) < std::norm(y); };
    const T* largest = std::max_element(vector, vector + n_, smaller);
    const Real<T> length = pick<T>(0, 0, cblas_scnrm2, cblas_dznrm2)(n_, vector, 1);
    const T factor = std::conj(*largest) / (std::abs(*largest) * length);
    const Real<T> imaginary = data<T>(op_.values)[col].imag();
    const bool is_real = !is_complex(original_.type);
    const Item<T> vectors = op_.vectors.as<T>();
    for (Index row = 0; row < n_; ++row) {
      const T x = vector[row] * factor;
      vectors(row, col) = vector + row == largest || (is_real && imaginary == 0) ? x.real() : x;
      if (is_real && imaginary != 0)
        vectors(row, col + (imaginary > 0 ? 1 : -1)) = std::conj(vectors(row, col));
    }
  }

  const ops::Geev& op_;
  Operand original_;
  Index n_;
  Operand a_;
  Operand work_;
  /// The eigenvalues, then the reflectors' tau.
  T* values_;
  /// A flag for each vector, then as many integers for LAPACK.
  lapack_logical* is_wrong_;
  /// The norm of the scaled A.
  double size_ = 0;
};

template <class T>
lapack_int geev(const ops::Geev& op) {
  bool was_scaled = false;
  if (!op.vectors.present()) return geevx<T>(op, 'B', was_scaled);
  const Operand original = scratch_copy(op.a, Scratch::left);
  const lapack_int info = geevx<T>(op, 'B', was_scaled);
  if (info != 0 || !was_scaled || !all_finite(op.values)) return info;
  Eigenvectors<Complex<T>> vectors(op, original);
  Index wrong = vectors.find_wrong();
  for (int step = 0; step < 3 && wrong > 0; ++step) {
    vectors.refine();
    wrong = vectors.find_wrong();
  }
  if (wrong == 0) return 0;
  vectors.recompute(wrong);
  if (vectors.find_wrong() == 0) return 0;
  run(ops::Copy{original, op.a});
  return geevx<T>(op, 'P', was_scaled);
}

}  // namespace

template <>
void run(const ops::Geev& op) {
  decompose(op.a, ops::Part::all, op.status, {op.values, op.vectors},
            [&]<class T>(Type<T>) { return geev<T>(op); });
}

}  // namespace plinalg::cpu
