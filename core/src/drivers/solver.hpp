// A factorization, with the means to give right solutions and determinants or to say why not.
//
// LU with partial pivoting is accurate in each row's own scale if its elements have not grown far
// beyond that row's (Wilkinson). An item whose elements have is factored again: scaled, if it was
// not, and otherwise by QR. An item is singular to working precision if its estimated reciprocal
// condition number is below epsilon under every scaling that is tried.
#pragma once

#include "drivers/scaling.hpp"

namespace plinalg::detail {

/// A determinant is `sign` exp(`log_abs`). Its `value` may have left the range of its type.
struct DeterminantParts {
  std::complex<double> value;
  std::complex<double> sign;
  double log_abs = 0;
};

inline DType type_of(DeterminantPart part, DType matrix) {
  return part == DeterminantPart::log_abs ? real_of(matrix) : matrix;
}

/// Of `ops::Det` or `ops::Determinant`.
Operand& output_of(auto& op, DeterminantPart part) {
  return part == DeterminantPart::value  ? op.value
         : part == DeterminantPart::sign ? op.sign
                                         : op.log_abs;
}

class Solver {
 public:
  struct Plan {
    Method method = Method::lu;
    /// Only with `none` are the factors those of A itself.
    Scaling scaling = Scaling::none;
    /// With `allow` no condition number is estimated, and `verdicts` must be asked likewise.
    NearSingular near_singular = NearSingular::fail;
    /// For Cholesky, an item fails unless it is the Hermitian matrix that its lower triangle is of.
    bool checks_symmetry = false;
    /// Quick tests pass most items first, if that saves time.
    bool screens = false;
  };

  /// Cholesky reads A's lower triangle. For square items LU and QR wait, unless the backend settles
  /// doubtful items by itself.
  Solver(const Driver& work, const Operand& a, const Plan& plan);
  /// Adopts the Cholesky factor of `a`, and the failures in `codes`.
  Solver(const Driver& work, const Operand& a, Array lower, const Operand& codes);

  [[nodiscard]] Method method() const { return plan_.method; }
  [[nodiscard]] Failure pivot_failure() const;
  [[nodiscard]] const Array& packed() const { return packed_; }
  [[nodiscard]] const Array& pivots_or_tau() const { return pivots_or_tau_; }
  [[nodiscard]] bool has_zeros_above() const { return scaled_determinants_.operand.present(); }
  /// As LAPACK reports it.
  [[nodiscard]] const Status& status() const { return status_; }
  /// The items that have no factors. A zero pivot does not stop LU.
  [[nodiscard]] const Status& failures() const {
    return method() == Method::lu ? not_finite_ : status_;
  }

  /// Why each item has no solution. The first call waits, unless a backend judges by itself.
  const Status& verdicts(const Driver& work, NearSingular near_singular) const;
  /// Whether verdicts that are found now hold later too. They do not if a graph or a recording
  /// finds them, or writes the factors anew.
  [[nodiscard]] bool has_lasting_verdicts(const Driver& work) const {
    return !is_replayed_ && !defers_calls(work);
  }
  /// The solution, for which `b` may be overwritten. It means nothing where the verdict is a
  /// failure.
  [[nodiscard]] Array solve(const Driver& work, const Array& b, Apply apply) const;
  /// For Cholesky, the checked solution. B is left as it is.
  [[nodiscard]] Array solve_definite(const Driver& work, const Operand& b,
                                     NearSingular near_singular, Status& status) const;
  [[nodiscard]] bool all_passed_screen() const { return is_screened_ && retries_.empty(); }
  /// The items that the host has not seen pass a screen.
  [[nodiscard]] Items doubtful_items() const;
  /// Whether the backend settles the doubtful items, from a copy of them.
  [[nodiscard]] bool is_settled_by_backend() const { return kept_.operand.present(); }
  /// If so, this overwrites X, which holds B, with the solution. B is absent for the identity. A
  /// failed item is NaN.
  void solve_on_backend(const Driver& work, const Operand& b, Array& x, Apply apply,
                        NearSingular near_singular, Status& status) const;
  /// NaN for a failed item; a singular one has the sign 0.
  [[nodiscard]] std::vector<DeterminantParts> determinants(const Driver& work) const;
  /// Whether the backend can find every item's determinant.
  [[nodiscard]] bool has_resident_determinants() const {
    return method() == Method::cholesky || all_passed_screen() || is_settled_by_backend();
  }
  /// A row per item, if that is so. It does not wait.
  [[nodiscard]] Array resident_determinants(const Driver& work, DeterminantPart part,
                                            Status& status) const;
  /// A row per item, for A as it was given; for QR, for R.
  [[nodiscard]] Array rconds(const Driver& work) const;

 private:
  /// Some items, factored in another way.
  struct Retry {
    Items items;
    std::unique_ptr<Solver> solver;
    /// The places among `items` for which it is the better one, and the items at those places.
    Items places;
    Items served;
  };

  static bool defers_calls(const Driver& work) {
    return work.context().engine().arrays().memory().defers_calls();
  }
  void forget_stale_verdicts(const Driver& work) const;
  void factor(const Driver& work);
  void factor_definite(const Driver& work, const Operand& a);
  [[nodiscard]] Codes definite_codes(const Driver& work, const Operand& factor,
                                     const Status& status) const;
  /// Empty if every item needs an estimate of its condition.
  [[nodiscard]] Status quick_definite_verdicts(const Driver& work,
                                               NearSingular near_singular) const;
  void factor_square_lu(const Driver& work, const Operand& a);
  void factor_screened_lu(const Driver& work, const Operand& a);
  void factor_fused_lu(const Driver& work, const Operand& a);
  /// The items that the screen has not passed get factors of their own, with full care.
  void redo_doubtful(const Driver& work, const Operand& a, Items doubtful);
  void factor_on_backend(const Driver& work, const Operand& given);
  [[nodiscard]] Status judge_qr(const Driver& work, const Status& earlier,
                                NearSingular near_singular) const;
  [[nodiscard]] const Status& screen(const Driver& work, NearSingular near_singular) const;
  [[nodiscard]] Status verdicts_on_backend(const Driver& work, NearSingular near_singular) const;
  void factor_square_qr(const Driver& work, const Operand& a);
  void factor_fused_qr(const Driver& work, const Operand& a);
  /// `row_scales` are those of the suspects alone.
  void retry_graded(const Driver& work, const Operand& a, const Items& suspects,
                    const Operand& row_scales);
  void keep_suspects(const Driver& work, const Operand& a);
  Codes judge_lu(const Driver& work, const Scales& unapplied, const Operand& norms);
  void retry(const Driver& work, const Operand& a, Items items, Plan plan, bool always_better);
  void try_other_scaling(const Driver& work, const Operand& a, const Scales& tried,
                         const Items& redone);
  [[nodiscard]] Codes own_codes(const Driver& work) const;
  [[nodiscard]] Codes qr_codes(const Driver& work) const;
  [[nodiscard]] Codes codes(const Driver& work) const;
  [[nodiscard]] double least_rcond() const;
  void keep_if_graded(const Driver& work, const Operand& a);
  [[nodiscard]] Array substitute(const Driver& work, const Array& b, Apply apply) const;
  [[nodiscard]] Array solve_with_factors(const Driver& work, const Array& b, Apply apply) const;
  [[nodiscard]] std::vector<DeterminantParts> own_determinants(const Driver& work) const;

  Plan plan_;
  bool is_replayed_ = false;
  Scales scales_;
  Array packed_;
  Array pivots_or_tau_;
  Status status_;
  /// For Cholesky, A's own.
  Array diagonal_;
  /// Those of `ops::Cholesky`, if it has run.
  Array scaled_determinants_;
  /// These are LU's. `norms_` are those of A over `units_`, in which they cannot overflow.
  /// There is a unit for each row, or with `kept_` for each item. An item that has passed the
  /// screen needs none.
  Status not_finite_;
  Array units_;
  Array norms_;
  /// Of the matrices as they were judged; 1 where nothing was estimated.
  std::vector<double> scaled_rconds_;
  /// A itself, if its scales may call for refinement: those of its columns, or for a transposed
  /// solve those of its rows.
  Array original_;
  bool has_graded_columns_ = false;
  bool has_graded_rows_ = false;
  /// The items that no retry serves have passed the screen.
  bool is_screened_ = false;
  /// Of `ops::KeepUndecided`.
  Status screen_;
  Array kept_;
  /// For QR, `screen_` with the verdicts on the items that it passes.
  mutable std::array<Status, 2> judged_screens_;
  /// Copies of the items that may be exactly singular although they have no zero pivot.
  Items suspect_items_;
  Array suspects_;
  /// The verdicts on these very factors, once they are known.
  mutable std::optional<Codes> codes_;
  std::vector<Retry> retries_;
  mutable std::array<Status, 2> verdicts_;
  mutable bool has_stale_verdicts_ = false;
};

}  // namespace plinalg::detail
