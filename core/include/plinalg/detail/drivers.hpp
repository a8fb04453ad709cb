// The value functions without their types. The core composes each once, from operations.
#pragma once

#include <plinalg/detail/submit.hpp>
#include <plinalg/status.hpp>

namespace plinalg {

/// Which singular values `truncated_svd` keeps. Zeros are never kept.
struct Truncation {
  /// The most that a group keeps: its largest.
  std::optional<Index> max_rank;
  /// Those up to this fraction of their group's largest are dropped.
  double cutoff = 0;
  /// How many items, one after another, make up each group.
  Sizes groups = 1;
};

/// Whether `lstsq` gives its coefficients' covariance.
enum class Covariance { none, compute };

}  // namespace plinalg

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

/// Downloads a column of T with a row per item.
template <class T, class... Inputs>
PerItem<T, Inputs...> per_item(const Array& column) {
  std::vector<T> values(column.operand.rows);
  const Operand destination = col_major(values.data(), std::ssize(values), 1).operand();
  read_back(column, {&destination, 1});
  if constexpr ((Batched<Inputs> || ...)) {
    return values;
  } else {
    return values.front();
  }
}

PLINALG_API Array copied(Context& context, const Operand& a, ops::Part part, const char* name);
PLINALG_API Array astype(Context& context, const Operand& a, DType type, Status* outcome = nullptr);
PLINALG_API Array matmul(Context& context, const Operand& a, const Operand& b);
PLINALG_API Array add(Context& context, const Operand& a, double beta, const Operand& b);
PLINALG_API Array multiply(Context& context, const Operand& a, const Operand& b,
                           bool divides = false);
PLINALG_API Array line_sums(Context& context, const Operand& a, bool of_rows);
PLINALG_API Array dot(Context& context, const Operand& x, const Operand& y, const char* name);
PLINALG_API Array trace(Context& context, const Operand& a);
PLINALG_API Array norm(Context& context, const Operand& a, ops::NormKind kind);
PLINALG_API Array iamax(Context& context, const Operand& x);
PLINALG_API Numbers all_finite(Context& context, const Operand& a);

class Driver;
class Solver;

enum class Method { cholesky, lu, qr };
enum class DeterminantPart { value, sign, log_abs };

/// A factored matrix or batch. Its functions throw for a failure on a single matrix. An `outcome`
/// receives the failures of the factorization and of the call.
class PLINALG_API Factors {
 public:
  /// `name` is that of the function the user called.
  Factors(Context& context, Method method, const Operand& a, const char* name,
          std::optional<Triangle> triangle = {});

  /// Throws if a single matrix has no factors.
  void check() const;
  [[nodiscard]] Array solve(const Operand& b, Apply apply, NearSingular near_singular = {},
                            Status* outcome = nullptr) const;
  [[nodiscard]] Array inverse(NearSingular near_singular = {}, Status* outcome = nullptr) const;
  [[nodiscard]] Array determinant(DeterminantPart part, Status* outcome = nullptr) const;
  [[nodiscard]] Array rcond() const;

  [[nodiscard]] Array lower() const;
  /// The same, without a copy where the factor already has its zeros.
  [[nodiscard]] Array into_lower() &&;
  [[nodiscard]] Array upper() const;
  [[nodiscard]] Array permutation() const;
  [[nodiscard]] Array q(bool full) const;
  void apply_q(Side side, Apply apply, const Operand& c) const;

  [[nodiscard]] const Array& packed() const;
  [[nodiscard]] const Array& pivots() const;
  [[nodiscard]] const Status& status() const { return status_; }

 private:
  [[nodiscard]] const Solver& solver(const char* name) const;
  [[nodiscard]] Driver driver(const char* name) const;
  [[nodiscard]] Array poisoned(Array result) const;
  /// Without B, the inverse.
  [[nodiscard]] Array solution(const Driver& work, const Operand& b, Apply apply,
                               NearSingular near_singular, Status* outcome) const;

  mutable Context context_;
  const char* name_;
  std::shared_ptr<const Solver> solver_;
  mutable Status status_;
};

PLINALG_API Array solve(Context& context, const Operand& a, const Operand& b,
                        NearSingular near_singular, Status* outcome);
PLINALG_API Array inverse(Context& context, const Operand& a, NearSingular near_singular,
                          Status* outcome);
PLINALG_API std::vector<Array> determinant(Context& context, const Operand& a,
                                           std::initializer_list<DeterminantPart> parts,
                                           Status* outcome);

/// The outputs of a driver; those that it does not have stay empty.
struct Decomposition {
  Array values;
  Array left;
  Array right;
  Sizes ranks;
  Status status;
  /// The ranks as i32 numbers, a row per item.
  Array rank_column;
};

struct Refinement {
  Array x;
  Numbers errors;
  Numbers steps;
  Numbers rconds;
  Status status;
};

PLINALG_API Refinement solve_spd(Context& context, const Operand& a, const Operand& b,
                                 std::optional<Triangle> named, NearSingular near_singular);

/// The packed factors in `values`, and the pivots from 0 in `left`, to be solved with where no
/// check can follow. So an item fails, and is NaN, if `solve` would refuse it, or if its factors
/// have overflowed or are unstable.
PLINALG_API Decomposition lu_factor(Context& context, const Operand& given);

enum class SvdVectors { none, thin, full };

PLINALG_API Decomposition eigh(Context& context, const Operand& a, const Operand& b,
                               Vectors vectors, std::optional<Triangle> named);
PLINALG_API Decomposition eig(Context& context, const Operand& a, Vectors vectors);
PLINALG_API Decomposition svd(Context& context, const Operand& a, SvdVectors vectors);
/// `sizes` may stay on the GPU. With `column`, only `Decomposition::rank_column` has the ranks, and
/// there can be no covariance.
enum class RanksAs { host_sizes, sizes, column };
/// Its `left` has the residual sums of squares, and its `right` the covariance.
PLINALG_API Decomposition lstsq(Context& context, const Operand& a, const Operand& b,
                                std::optional<double> rcond, Covariance covariance = {},
                                RanksAs ranks = RanksAs::host_sizes);
/// Its `values` are the columns' order.
PLINALG_API Decomposition pivoted_qr(Context& context, const Operand& a);

struct Truncated {
  Decomposition kept;
  Array discarded;
};

PLINALG_API Truncated truncated_svd(Context& context, const Operand& a,
                                    const Truncation& truncation);
PLINALG_API Decomposition pinv(Context& context, const Operand& a, std::optional<double> rcond);

/// The main result alone, with the status passed on if the user wants it.
inline Array values_of(Decomposition result, Status* outcome) {
  if (outcome != nullptr) outcome->adopt(result.status);
  return result.values;
}

}  // namespace plinalg::detail
