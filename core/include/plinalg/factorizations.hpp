// Factorizations as objects that are reused. M is the Matrix or Batch type of the factors.
// A failure throws `NumericalError` for one matrix. In a batch it goes into `status()`, and what
// is computed from that item is NaN.
#pragma once

#include <plinalg/detail/drivers.hpp>

namespace plinalg {

/// det A = sign * exp(log_abs).
template <class Sign, class Logarithm>
struct SignedLogarithm {
  Sign sign;
  Logarithm log_abs;
};

/// What all factorizations offer. Each keeps its context alive.
template <class M>
class Factorization {
 public:
  using T = ElementOf<M>;

  explicit Factorization(detail::Factors factors) : factors_(std::move(factors)) {}

  /// The X with A X = B; for the QR of a tall A, in the least-squares sense. It fails if A is
  /// singular to working precision. `status` receives that, and any failure that is due to B.
  template <detail::Holding<T> B>
  [[nodiscard]] Result<T, M, B> solve(const B& b, Status* status = nullptr) const {
    return solve(b, NearSingular::fail, status);
  }
  template <detail::Holding<T> B>
  [[nodiscard]] Result<T, M, B> solve(const B& b, NearSingular near_singular,
                                      Status* status = nullptr) const {
    return Result<T, M, B>(
        factors_.solve(detail::operand_of(b), Apply::plain, near_singular, status));
  }
  [[nodiscard]] M inverse(Status* status = nullptr) const {
    return inverse(NearSingular::fail, status);
  }
  [[nodiscard]] M inverse(NearSingular near_singular, Status* status = nullptr) const {
    return M(factors_.inverse(near_singular, status));
  }

  /// It fails if T cannot hold it; `slogdet` can.
  [[nodiscard]] PerItem<T, M> det(Status* status = nullptr) const {
    return detail::per_item<T, M>(factors_.determinant(detail::DeterminantPart::value, status));
  }
  /// log |det A|.
  [[nodiscard]] PerItem<Real<T>, M> logdet() const {
    return part<Real<T>>(detail::DeterminantPart::log_abs);
  }
  [[nodiscard]] SignedLogarithm<PerItem<T, M>, PerItem<Real<T>, M>> slogdet() const {
    return {part<T>(detail::DeterminantPart::sign), logdet()};
  }
  /// An estimate, from above, of 1 / (|A| |inv(A)|) in the 1-norm. For QR it is R's.
  [[nodiscard]] PerItem<Real<T>, M> rcond() const {
    return detail::per_item<Real<T>, M>(factors_.rcond());
  }
  [[nodiscard]] Matrix<T> det(Resident /*form*/, Status* status = nullptr) const {
    return Matrix<T>(factors_.determinant(detail::DeterminantPart::value, status));
  }
  [[nodiscard]] Matrix<Real<T>> logdet(Resident /*form*/) const {
    return Matrix<Real<T>>(factors_.determinant(detail::DeterminantPart::log_abs));
  }
  [[nodiscard]] SignedLogarithm<Matrix<T>, Matrix<Real<T>>> slogdet(Resident form) const {
    return {Matrix<T>(factors_.determinant(detail::DeterminantPart::sign)), logdet(form)};
  }
  [[nodiscard]] Matrix<Real<T>> rcond(Resident /*form*/) const {
    return Matrix<Real<T>>(factors_.rcond());
  }

  /// The factorization's outcome. After a solve or an inverse, it also has the items that were too
  /// near to singular for that.
  [[nodiscard]] const Status& status() const& { return factors_.status(); }
  [[nodiscard]] Status status() const&& {
    Status kept;
    kept.adopt(factors_.status());
    return kept;
  }
  /// The factors as LAPACK stores them.
  [[nodiscard]] auto packed() const { return read_only<T>(factors_.packed()); }

 protected:
  [[nodiscard]] const detail::Factors& factors() const { return factors_; }

  template <class U>
  static auto read_only(const detail::Array& array) {
    if constexpr (Batched<M>) {
      return BatchView<const U>(array.table, array.operand);
    } else {
      return MatrixView<const U>(array.operand);
    }
  }

 private:
  template <class U>
  [[nodiscard]] PerItem<U, M> part(detail::DeterminantPart which) const {
    return detail::per_item<U, M>(factors_.determinant(which));
  }

  detail::Factors factors_;
};

/// A = L L^H.
template <class M>
class Cholesky : public Factorization<M> {
 public:
  using Factorization<M>::Factorization;

  [[nodiscard]] M l() const { return M(this->factors().lower()); }
};

/// P A = L U. For an m x n A with k = min(m, n), L is m x k and U is k x n. A singular A has
/// these factors too; only a solve with them fails.
template <class M>
class Lu : public Factorization<M> {
 public:
  using T = ElementOf<M>;
  using Factorization<M>::Factorization;
  using Factorization<M>::solve;

  /// Solves with A's transpose or adjoint.
  template <detail::Holding<T> B>
  [[nodiscard]] Result<T, M, B> solve(const B& b, Apply apply,
                                      NearSingular near_singular = NearSingular::fail,
                                      Status* status = nullptr) const {
    return Result<T, M, B>(
        this->factors().solve(detail::operand_of(b), apply, near_singular, status));
  }

  [[nodiscard]] M l() const { return M(this->factors().lower()); }
  [[nodiscard]] M u() const { return M(this->factors().upper()); }
  [[nodiscard]] M p() const { return M(this->factors().permutation()); }
  /// Row i was swapped with row pivots[i] - 1, for each i in turn.
  [[nodiscard]] auto pivots() const {
    return Factorization<M>::template read_only<std::int32_t>(this->factors().pivots());
  }
};

/// `thin` factors have min(m, n) columns or rows; `full` ones are square.
enum class Extent { thin, full };

/// A = Q R. For an m x n A with k = min(m, n), R is k x n. Its diagonal may be negative.
template <class M>
class Qr : public Factorization<M> {
 public:
  using Factorization<M>::Factorization;

  [[nodiscard]] M q(Extent extent = Extent::thin) const {
    return M(this->factors().q(extent == Extent::full));
  }
  [[nodiscard]] M r() const { return M(this->factors().upper()); }
  /// C = Q C or C Q, or the same with Q's adjoint, for the full Q and without forming it.
  void apply_q(Side side, Apply apply, OutputLike<M> c) const {
    this->factors().apply_q(side, apply, c);
  }
};

namespace detail {

template <template <class> class Kind, class A>
auto factor(Context& context, Method method, const A& a, const char* name,
            std::optional<Triangle> triangle = {}) {
  Factors factors(context, method, operand_of(a), name, triangle);
  factors.check();
  return Kind<Result<ElementOf<A>, A>>(std::move(factors));
}

}  // namespace detail

/// Of a positive definite A, which must be Hermitian or zero above its diagonal. If a triangle is
/// named, it alone is read.
template <Input A>
auto cholesky(Context& context, const A& a, std::optional<Triangle> triangle = {}) {
  return detail::factor<Cholesky>(context, detail::Method::cholesky, a, "cholesky", triangle);
}

template <Input A>
auto lu(Context& context, const A& a) {
  return detail::factor<Lu>(context, detail::Method::lu, a, "lu");
}

template <Input A>
auto qr(Context& context, const A& a) {
  return detail::factor<Qr>(context, detail::Method::qr, a, "qr");
}

}  // namespace plinalg
