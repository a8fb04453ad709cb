// The value functions without their types. The core composes each once, from operations.
#pragma once

#include <plinalg/detail/submit.hpp>
#include <plinalg/status.hpp>

namespace plinalg::detail {

/// One number per item, wide enough for any result.
using Numbers = std::vector<std::complex<double>>;

template <class T>
T narrow(std::complex<double> number) {
  if constexpr (ComplexElement<T>) {
    return T(number);
  } else {
    return static_cast<T>(number.real());
  }
}

template <class T, class... Inputs>
PerItem<T, Inputs...> per_item(const Numbers& numbers) {
  if constexpr ((Batched<Inputs> || ...)) {
    std::vector<T> result;
    result.reserve(numbers.size());
    for (const std::complex<double> number : numbers) result.push_back(narrow<T>(number));
    return result;
  } else {
    return narrow<T>(numbers.front());
  }
}

PLINALG_API Array converted(Context& context, const Operand& a, DType type, ops::Part part,
                            const char* name);
PLINALG_API Array matmul(Context& context, const Operand& a, const Operand& b);
PLINALG_API Array add(Context& context, const Operand& a, double beta, const Operand& b);
PLINALG_API Array multiply(Context& context, const Operand& a, const Operand& b);
PLINALG_API Numbers dot(Context& context, const Operand& x, const Operand& y, const char* name);
PLINALG_API Numbers norm(Context& context, const Operand& a, ops::NormKind kind);
PLINALG_API Numbers iamax(Context& context, const Operand& x);
PLINALG_API Numbers all_finite(Context& context, const Operand& a);

class Driver;

enum class Method { cholesky, lu, qr };
enum class DeterminantPart { value, sign, log_abs };

/// A factored matrix or batch. Its functions throw for a failure on a single matrix.
class PLINALG_API Factors {
 public:
  /// `name` is that of the function the user called.
  Factors(Context& context, Method method, const Operand& a, const char* name,
          Triangle triangle = Triangle::lower);
  /// Where `work` keeps its results.
  Factors(const Driver& work, Method method, const Operand& a, Triangle triangle = Triangle::lower);
  /// Adopts a Cholesky factor, and the failures in `codes`.
  Factors(const Driver& work, Array lower, const Operand& codes);

  /// Throws if the factorization of a single matrix failed.
  void check() const;
  /// `outcome`, if given, receives the factorization's failures and those of the solve.
  [[nodiscard]] Array solve(const Operand& b, Apply apply, Status* outcome = nullptr) const;
  [[nodiscard]] Array inverse(Status* outcome = nullptr) const;
  [[nodiscard]] Numbers determinant(DeterminantPart part) const;
  [[nodiscard]] Numbers rcond() const;
  /// Returns the rough `rcond` that it went by.
  Numbers warn_if_nearly_singular() const;  // NOLINT(modernize-use-nodiscard)

  [[nodiscard]] Array lower() const;
  [[nodiscard]] Array upper() const;
  [[nodiscard]] Array permutation() const;
  [[nodiscard]] Array q(bool full) const;
  void apply_q(Side side, Apply apply, const Operand& c) const;

  [[nodiscard]] const Array& packed() const { return packed_; }
  [[nodiscard]] const Array& pivots() const { return reflectors_or_pivots_; }
  [[nodiscard]] const Status& status() const { return status_; }

 private:
  [[nodiscard]] Driver driver(const char* name) const;
  [[nodiscard]] Failure pivot_failure() const;
  [[nodiscard]] Array poisoned(Array result) const;
  void solve_in_place(const Operand& b, Apply apply) const;
  [[nodiscard]] Array solve_least_squares(const Operand& b) const;
  [[nodiscard]] Array finish_solve(Array b, Apply apply, const char* name, Status* outcome) const;
  [[nodiscard]] std::vector<double> original_norms(int ascents) const;
  [[nodiscard]] Numbers estimate_rcond(int ascents) const;
  [[nodiscard]] Numbers qr_determinant(DeterminantPart part) const;

  mutable Context context_;
  Method method_;
  const char* name_;
  Array packed_;
  Array reflectors_or_pivots_;
  /// For LU, the 1-norm of each matrix, taken before it was factored.
  Array norms_;
  Status status_;
};

PLINALG_API Array solve(Context& context, const Operand& a, const Operand& b, Status* outcome);
PLINALG_API Array inverse(Context& context, const Operand& a, Status* outcome);

/// The outputs of a driver; those that it does not have stay empty.
struct Decomposition {
  Array values;
  Array left;
  Array right;
  Numbers ranks;
  Status status;
};

struct Refinement {
  Array x;
  Numbers errors;
  Numbers steps;
  Numbers rconds;
  Status status;
};

PLINALG_API Refinement solve_spd(Context& context, const Operand& a, const Operand& b,
                                 Triangle triangle);

enum class SvdVectors { none, thin, full };

PLINALG_API Decomposition eigh(Context& context, const Operand& a, const Operand& b,
                               Vectors vectors, Triangle triangle);
PLINALG_API Decomposition eig(Context& context, const Operand& a, Vectors vectors);
PLINALG_API Decomposition svd(Context& context, const Operand& a, SvdVectors vectors);
PLINALG_API Decomposition lstsq(Context& context, const Operand& a, const Operand& b,
                                std::optional<double> rcond);
PLINALG_API Decomposition pinv(Context& context, const Operand& a, std::optional<double> rcond);

/// The main result alone, with the status passed on if the user wants it.
inline Array values_of(Decomposition result, Status* outcome) {
  if (outcome != nullptr) *outcome = std::move(result.status);
  return result.values;
}

}  // namespace plinalg::detail
