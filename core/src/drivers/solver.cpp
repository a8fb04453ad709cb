// Factoring, and deciding which factors to trust.
#include "drivers/solver.hpp"

#include <cmath>
#include <limits>
#include <utility>

#include "drivers/condition.hpp"
#include "drivers/exact_singularity.hpp"
#include "drivers/refinement.hpp"
#include "drivers/screening.hpp"
#include "layers/allow_non_finite.hpp"

namespace plinalg::detail {
namespace {

namespace status = backend::status;

/// Whether elimination on elements of these sizes stays clear of underflow and overflow.
bool in_safe_range(Range rows, Range cols, DType type) {
  const double epsilon = epsilon_of(type);
  const double least =
      is_single(type) ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
  return rows.least * cols.least >= least / (epsilon * epsilon) && rows.most <= epsilon / least;
}

/// A matrix that the screen does not pass is factored twice. In single precision, that is the fate
/// of most large ones.
bool repays_screening(const Driver& work, const Operand& a) {
  constexpr Index most_in_single = 512;
  return count_of(a) > 1 || (work.location() == Location::host &&
                             (!is_single(a.type) || a.largest().rows <= most_in_single));
}

bool is_singular(std::int32_t code) { return code > 0 || code == status::near_singular; }

}  // namespace

Solver::Solver(const Driver& work, const Operand& a, const Plan& plan)
    : plan_(plan), is_replayed_(defers_calls(work)) {
  if (method() == Method::cholesky) {
    factor_definite(work, a);
    return;
  }
  const bool screens = plan.screens && repays_screening(work, a);
  if (screens && count_of(a) > 1 && all_items(rules::square, a) &&
      work.fuses(ops::KeepUndecided{a})) {
    factor_on_backend(work, a);
    return;
  }
  if (method() == Method::lu && screens && all_items(rules::square, a) &&
      work.fuses_on_host(ops::ScreenedGetrf{a})) {
    factor_fused_lu(work, a);
    return;
  }
  if (method() == Method::qr && plan.scaling == Scaling::none && work.fuses_on_host(ops::Qr{a})) {
    factor_fused_qr(work, a);
    return;
  }
  packed_ = work.copy_of(a);
  if (plan.scaling != Scaling::none) scales_ = equilibrate(work, packed_, plan.scaling);
  if (!all_items(rules::square, packed_)) {
    factor(work);
  } else if (method() == Method::lu) {
    screens ? factor_screened_lu(work, a) : factor_square_lu(work, a);
  } else {
    factor_square_qr(work, a);
  }
  if (plan.scaling != Scaling::none && plan.near_singular == NearSingular::fail)
    keep_if_graded(work, a);
}

void Solver::keep_if_graded(const Driver& work, const Operand& a) {
  const auto is_graded = [&](const Operand& scales) {
    return std::ranges::any_of(ranges_of(work, scales), [&](const Range& range) {
      return may_lose_unknowns(range.ratio(), 0, a.type);
    });
  };
  has_graded_columns_ = is_graded(scales_.cols);
  has_graded_rows_ = is_graded(scales_.rows);
  if (has_graded_columns_ || has_graded_rows_) original_ = work.copy_of(a);
  scaled_rconds_.resize(count_of(a), 1);
}

Failure Solver::pivot_failure() const {
  return method() == Method::cholesky ? Failure::not_positive_definite : Failure::singular;
}

void Solver::factor(const Driver& work) {
  const Operand& codes = status_.prepare(work.context(), packed_, pivot_failure());
  const bool is_lu = method() == Method::lu;
  pivots_or_tau_ = work.make(is_lu ? DType::i32 : packed_.operand.type, shapes::diagonal, packed_);
  const bool shows_lu = is_lu && plan_.scaling == Scaling::none;
  if (shows_lu) work.run(ops::CheckFinite{packed_, not_finite_.prepare(work.context(), packed_)});
  is_lu ? work.run(ops::Getrf{packed_, pivots_or_tau_, codes})
        : work.run(ops::Geqrf{packed_, pivots_or_tau_, codes});
  // Unlike Cholesky, these can overflow and still succeed. Scaled LU shows that as growth.
  if (shows_lu) work.run(ops::CheckFinite{packed_, not_finite_.operand(), true});
  if (shows_lu || !is_lu) work.run(ops::CheckFinite{packed_, codes, true});
}

void Solver::factor_square_lu(const Driver& work, const Operand& a) {
  const AllowNonFinite growth_may_overflow(work.context());
  const DType type = packed_.operand.type;
  const bool is_scaled = plan_.scaling != Scaling::none;
  // Unscaled factors are measured by the scales that A would have had.
  Array measured = is_scaled ? packed_ : work.copy_of(packed_);
  if (!is_scaled && plan_.near_singular == NearSingular::fail) {
    units_ = common_scale(work, measured);
    divide_rows(work, measured, units_);
    norms_ = work.norms(measured, ops::NormKind::one);
    work.run(ops::Copy{packed_, measured});
  }
  const Scales unapplied = is_scaled ? Scales{} : equilibrate(work, measured, Scaling::rows_first);
  const Array resident_norms = work.norms(measured, ops::NormKind::one);
  factor(work);
  std::vector<Range> rows;
  std::vector<Range> cols;
  if (!is_scaled) {
    work.run(ops::Fill{number_like(a, 0), number_like(a, 0), measured});
    work.run(ops::Copy{packed_, measured, ops::Part::upper});
    divide_rows(work, measured.operand.t(), unapplied.cols);
    rows = ranges_of(work, unapplied.rows);
    cols = ranges_of(work, unapplied.cols);
  }
  const Numbers largest = work.read(work.norms(measured, ops::NormKind::max));
  measured = {};
  const Numbers norms = work.read(resident_norms);
  const Codes& verdicts = codes_.emplace(judge_lu(work, unapplied, resident_norms));

  Items unstable;
  for (Index i = 0; i < std::ssize(norms); ++i) {
    const Index side = packed_.operand.item(i).rows;
    if (side == 0 || !std::isfinite(norms[i].real())) continue;
    const double growth = largest[i].real() / (is_scaled ? 1 : rows[i].least);
    // A small row takes on the rounding errors of the large ones, which can hide a singularity. And
    // only scaled factors refine their solutions.
    const auto needs_scaling = [&](double rcond) {
      return rcond < least_rcond() * rows[i].ratio() ||
             may_lose_unknowns(cols[i].ratio(), rcond, type);
    };
    const bool safe = is_scaled || (in_safe_range(rows[i], cols[i], type) &&
                                    (verdicts[i] != status::ok || scaled_rconds_.empty() ||
                                     !needs_scaling(scaled_rconds_[i])));
    if (!safe || !(growth <= ops::most_growth(side))) unstable.push_back(i);
  }
  Plan stable{plan_.method, plan_.scaling, plan_.near_singular};
  if (is_scaled) {
    stable.method = Method::qr;
  } else {
    stable.scaling = Scaling::rows_first;
  }
  try_other_scaling(work, a, is_scaled ? scales_ : unapplied, unstable);
  retry(work, a, std::move(unstable), stable, true);
  if (!is_scaled) keep_suspects(work, a);
}

void Solver::keep_suspects(const Driver& work, const Operand& a) {
  const Codes verdicts = codes(work);
  for (Index i = 0; i < std::ssize(verdicts); ++i) {
    if (verdicts[i] == status::near_singular && a.item(i).rows <= most_exact_side) {
      suspect_items_.push_back(i);
    }
  }
  if (!suspect_items_.empty()) suspects_ = work.copy_of(work.select(a, suspect_items_));
}

Codes Solver::judge_lu(const Driver& work, const Scales& unapplied, const Operand& norms) {
  Codes verdicts = work.read_codes(status_);
  if (plan_.near_singular == NearSingular::allow) return verdicts;
  const bool scales = unapplied.rows.operand.present();
  const auto inverse = [&](const Operand& x, bool adjoint) {
    if (scales) multiply_rows(work, x, adjoint ? unapplied.cols : unapplied.rows);
    work.run(ops::Getrs{packed_, pivots_or_tau_, x, status_.operand(),
                        adjoint ? Apply::adjoint : Apply::plain});
    if (scales) multiply_rows(work, x, adjoint ? unapplied.rows : unapplied.cols);
  };
  scaled_rconds_ = work.read_reals(estimate_rcond(work, packed_, norms, inverse, Effort::rough));
  for (std::size_t i = 0; i < scaled_rconds_.size(); ++i) {
    std::int32_t& code = verdicts[i];
    if (code == status::ok && scaled_rconds_[i] < least_rcond()) code = status::near_singular;
  }
  return verdicts;
}

void Solver::factor_square_qr(const Driver& work, const Operand& a) {
  if (plan_.scaling != Scaling::none) {
    factor(work);
    codes_ = own_codes(work);
    return try_other_scaling(work, a, scales_, {});
  }
  // Householder's method keeps the accuracy of each column, but not of a small row.
  const Array row_scales = column_scales(work, packed_.operand.t());
  factor(work);
  const Items suspects = graded_items(work, row_scales);
  if (!suspects.empty()) retry_graded(work, a, suspects, work.select(row_scales, suspects));
}

void Solver::factor_fused_qr(const Driver& work, const Operand& a) {
  packed_ = work.make(a.type, same_shape, a);
  pivots_or_tau_ = work.make(a.type, shapes::diagonal, a);
  ops::Qr op{a, packed_, pivots_or_tau_, status_.prepare(work.context(), packed_, pivot_failure())};
  if (!all_items(rules::square, a)) return work.run(op);
  Status screen;
  op.screen = screen.prepare(work.context(), packed_);
  work.run(op);
  const Items suspects = Driver::undecided(screen);
  if (suspects.empty()) return;
  retry_graded(work, a, suspects, column_scales(work, work.select(a, suspects).operand.t()));
}

void Solver::retry_graded(const Driver& work, const Operand& a, const Items& suspects,
                          const Operand& row_scales) {
  const std::vector<Range> rows = ranges_of(work, row_scales);
  Items graded;
  for (Index i = 0; i < std::ssize(rows); ++i) {
    const Index side = shape_of(packed_, suspects[i]).rows;
    if (side > 0 && (rows[i].ratio() > ops::most_growth(side) ||
                     !in_safe_range(rows[i], {}, packed_.operand.type))) {
      graded.push_back(suspects[i]);
    }
  }
  retry(work, a, std::move(graded), {Method::lu, Scaling::rows_first, plan_.near_singular}, true);
}

/// A singular item may only have been scaled the wrong way, unless it had hardly any scales.
void Solver::try_other_scaling(const Driver& work, const Operand& a, const Scales& tried,
                               const Items& redone) {
  const Codes verdicts = codes(work);
  if (plan_.scaling == Scaling::geometric || std::ranges::none_of(verdicts, is_singular)) return;
  const std::vector<Range> rows = ranges_of(work, tried.rows);
  const std::vector<Range> cols = ranges_of(work, tried.cols);
  constexpr double hardly_scaled = 256;
  Items items;
  for (Index i = 0; i < std::ssize(rows); ++i) {
    if (is_singular(verdicts[i]) && rows[i].ratio() * cols[i].ratio() > hardly_scaled &&
        !std::ranges::binary_search(redone, i)) {
      items.push_back(i);
    }
  }
  const bool is_last = plan_.scaling == Scaling::columns_first;
  retry(work, a, std::move(items),
        {Method::lu, is_last ? Scaling::geometric : Scaling::columns_first}, false);
}

void Solver::retry(const Driver& work, const Operand& a, Items items, Plan plan,
                   bool always_better) {
  if (items.empty()) return;
  auto solver = std::make_unique<Solver>(work, work.select(a, items), plan);
  const Codes verdicts = solver->codes(work);
  Retry next{std::move(items), std::move(solver)};
  for (Index place = 0; place < std::ssize(verdicts); ++place) {
    if (!always_better && verdicts[place] != status::ok) continue;
    next.places.push_back(place);
    next.served.push_back(next.items[place]);
  }
  if (!next.served.empty()) retries_.push_back(std::move(next));
}

double Solver::least_rcond() const {
  // Each further scaling gives a singular matrix's rounding errors another chance to pass.
  constexpr double margin = 16;
  return epsilon_of(packed_.operand.type) * (plan_.scaling > Scaling::rows_first ? margin : 1);
}

Codes Solver::qr_codes(const Driver& work) const {
  const AllowNonFinite failed_items_hold_anything(work.context());
  Codes codes = work.read_codes(status_);
  const double epsilon = epsilon_of(packed_.operand.type);
  const Array r = work.triangle_of(packed_, ops::Part::upper, shapes::thin_right);
  const Array column_sizes = equilibrate_columns(work, r);
  const Shape most = packed_.operand.largest();
  if (plan_.scaling == Scaling::none && all_items(rules::tall, packed_) &&
      is_plainly_of_full_rank(work, r, column_sizes, most)) {
    return codes;
  }
  const std::vector<Range> scales = ranges_of(work, column_sizes);
  const std::vector<double> rconds = work.read_reals(triangular_rcond(work, r, Effort::rough));
  std::vector<Numbers> diagonals;
  for (Index i = 0; i < std::ssize(codes); ++i) {
    const Shape shape = packed_.operand.item(i).shape();
    if (codes[i] != status::ok || shape.cols == 0) continue;
    const double least =
        std::max(2 * least_rcond(), ops::least_rcond_of_r(shape.rows, shape.cols, epsilon));
    const bool has_noise = shape.rows > shape.cols &&
                           ops::is_negligible(scales[i].least / std::sqrt(shape.rows),
                                              scales[i].most / std::sqrt(shape.rows), epsilon);
    if (rconds[i] >= least && !has_noise) continue;
    if (diagonals.empty()) diagonals = work.read_items(diagonal_of(work.context(), r));
    const auto zero = std::ranges::find(diagonals[i], 0.0);
    codes[i] = zero == diagonals[i].end()
                   ? status::near_singular
                   : static_cast<std::int32_t>(zero - diagonals[i].begin() + 1);
  }
  return codes;
}

Codes Solver::own_codes(const Driver& work) const {
  if (is_screened_) return Codes(count_of(packed_));
  return method() == Method::qr ? qr_codes(work) : definite_codes(work, packed_, status_);
}

Codes Solver::codes(const Driver& work) const {
  if (!codes_) codes_ = own_codes(work);
  Codes all = *codes_;
  for (const Retry& retry : retries_) {
    const Codes better = retry.solver->codes(work);
    for (const Index place : retry.places) all[retry.items[place]] = better[place];
  }
  return all;
}

void Solver::forget_stale_verdicts(const Driver& work) const {
  if (std::exchange(has_stale_verdicts_, !has_lasting_verdicts(work))) {
    verdicts_ = {};
    judged_screens_ = {};
    if (is_replayed_) codes_.reset();
  }
}

const Status& Solver::verdicts(const Driver& work, NearSingular near_singular) const {
  forget_stale_verdicts(work);
  Status& known = verdicts_.at(static_cast<std::size_t>(near_singular));
  if (known.size() == 0 && all_passed_screen()) known.adopt(status_);
  if (known.size() == 0 && is_settled_by_backend())
    known = verdicts_on_backend(work, near_singular);
  if (known.size() == 0 && method() == Method::qr && count_of(packed_) > 1 && retries_.empty() &&
      work.fuses(ops::JudgeQr{packed_})) {
    known = judge_qr(work, status_, near_singular);
  }
  if (known.size() == 0 && method() == Method::cholesky)
    known = quick_definite_verdicts(work, near_singular);
  if (known.size() == 0) {
    Codes all = codes(work);
    if (near_singular == NearSingular::allow) {
      std::ranges::replace(all, status::near_singular, status::ok);
    }
    Status written;
    work.write_codes(written, packed_, all, pivot_failure());
    known = std::move(written);
  }
  return known;
}

}  // namespace plinalg::detail
