// Least squares of any rank.
//
// The rank is judged on A with its columns scaled, A = S D, so that units cannot hide a column.
// S = Q R, and for full column rank x = inv(D) inv(R) Q^H b. Otherwise R = U diag(s) V^H is cut to
// its rank, which leaves the wide system (V^H D) x = inv(s) U^H Q^H b. Its solution of least norm,
// by a QR of D V, is least in the unscaled x.
//
// A cutoff that the user gives is for A's own singular values, which are those of R D.
#include "drivers/least_squares.hpp"

#include <cmath>
#include <numeric>

#include "drivers/condition.hpp"
#include "drivers/scaling.hpp"
#include "drivers/screening.hpp"

namespace plinalg::detail {
namespace {

/// For each item, the factors by which the solution's norm weighs its columns.
using Weights = std::vector<std::vector<double>>;

std::vector<Index> ranks_of(const Driver& work, const Operand& values, const Cutoff& cutoff) {
  std::vector<Index> ranks;
  for (const Numbers& item : work.read_items(values)) {
    const double fraction = cutoff(std::ssize(ranks));
    ranks.push_back(std::count_if(item.begin(), item.end(), [&](std::complex<double> value) {
      return value.real() > fraction * item.front().real();
    }));
  }
  return ranks;
}

/// inv(D) inv(R) Q^H b.
Array triangular_solution(const Driver& work, const Operand& factor, const Operand& rotated,
                          const Operand& scales) {
  Array x = work.copy_of(work.part(rotated, parts::top, factor));
  work.run(ops::Trsm{
      {number_like(x, 1), work.part(factor, parts::top, factor), x, Side::left, Triangle::upper}});
  divide_rows(work, x, scales);
  return x;
}

/// A column outside every dependency has the same coefficient in all solutions, whatever its
/// weight. It gets the largest of the others', or else a tiny column's huge coefficient would be
/// traded against rounding errors in the null space: the rows of the square `vh` from `rank` on.
void level_independent(std::vector<double>& weights, const Numbers& vh, Index rank, double noise) {
  const Index n = std::ssize(weights);
  const auto is_independent = [&](Index j) {
    const auto column = vh.begin() + j * n;
    return std::all_of(column + rank, column + n, [&](auto x) { return std::abs(x) <= noise; });
  };
  double largest = 0;
  for (Index j = 0; j < n; ++j) {
    if (!is_independent(j)) largest = std::max(largest, weights[j]);
  }
  for (Index j = 0; j < n; ++j) {
    if (weights[j] > 0 && is_independent(j)) weights[j] = largest > 0 ? largest : 1;
  }
}

/// Only the weights' ratios matter, so the largest becomes 1.
void normalize(std::vector<double>& weights, DType type) {
  if (weights.empty()) return;
  const double largest = std::ranges::max(weights);
  const double least = std::ldexp(1, ops::least_weight_exponent(epsilon_of(type)));
  for (double& weight : weights) {
    if (weight > 0) weight = std::max(weight / largest, least);
  }
}

/// Householder QR keeps small rows accurate only if they come after the large ones.
std::vector<std::vector<Index>> descending_orders(const Weights& items) {
  std::vector<std::vector<Index>> orders;
  for (const std::vector<double>& weights : items) {
    std::vector<Index>& order = orders.emplace_back(weights.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](Index i, Index j) { return weights[i] > weights[j]; });
  }
  return orders;
}

bool is_centred_constant(const Numbers& column, double epsilon) {
  return std::ranges::count(column, column.front()) == std::ssize(column) && column.size() > 1 &&
         ops::has_few_digits(column.front().real(), epsilon) &&
         ops::has_few_digits(column.front().imag(), epsilon);
}

class LeastSquaresProblem {
 public:
  LeastSquaresProblem(const Driver& work, const Operand& a, const Operand& b)
      : work_(work),
        a_(a),
        factor_(work.copy_of(a)),
        scales_(equilibrate_columns(work, factor_)),
        tau_(work.make(a.type, shapes::diagonal, factor_)),
        rotated_(work.copy_of(b, a)) {
    work.run(ops::Geqrf{factor_, tau_, status_.prepare(work.context(), factor_)});
    work.run(ops::Ormqr{factor_, tau_, rotated_, Side::left, true});
  }

  [[nodiscard]] FullRankFit fit_full_rank(Status& status) const {
    const Array x = full_rank_solution();
    work_.inherit_status(status, x, status_.operand(), Failure::negligible_column);
    return {x, factor_, scales_};
  }

  Decomposition solve(const Cutoff& cutoff) {
    const bool all_tall = all_items(rules::tall, factor_);
    if (all_tall && !cutoff.is_given() &&
        is_plainly_of_full_rank(work_, factor_, scales_, factor_.operand.largest()) &&
        status_.ok()) {
      return finish(full_rank_solution(), shapes_of(factor_).cols);
    }
    const Array r = work_.triangle_of(factor_, ops::Part::upper, shapes::thin_right);
    const std::vector<Range> ranges = ranges_of(work_, scales_);
    Codes codes = work_.read_codes(status_);
    if (!cutoff.is_given()) fail_negligible_columns(r, ranges, codes);
    std::vector<Index> full(codes.size());
    for (Index i = 0; i < std::ssize(full); ++i) {
      full[i] = codes[i] == backend::status::ok ? factor_.operand.item(i).cols : 0;
    }
    if (all_tall && clearly_of_full_rank(r, cutoff, ranges, full)) {
      return finish(full_rank_solution(), full, codes);
    }

    work_.run(ops::Poison{status_.operand(), r});
    Weights weights = column_weights(r);
    if (cutoff.is_given()) multiply_rows(work_, r.operand.t(), scales_);
    const Decomposition svd = decompose(work_, r, SvdVectors::thin);
    const Codes later = work_.read_codes(svd.status);
    std::vector<Index> ranks = ranks_of(work_, svd.values, cutoff);
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      if (codes[i] == backend::status::ok) codes[i] = later[i];
      ranks[i] = std::min(ranks[i], std::ssize(weights[i]) - std::ranges::count(weights[i], 0));
    }
    if (ranks == full && all_tall) return finish(full_rank_solution(), ranks, codes);
    if (cutoff.is_given()) return finish(truncated_solution(svd, ranks), ranks, codes);
    make_safe(weights, svd, ranks);
    return finish(least_norm_solution(svd, ranks, weights), ranks, codes);
  }

 private:
  void fail_negligible_columns(const Operand& r, const std::vector<Range>& ranges, Codes& codes) {
    const double epsilon = epsilon_of(r.type);
    Weights weights;
    for (std::size_t i = 0; i < codes.size(); ++i) {
      const double largest = ranges[i].most;
      if (codes[i] != backend::status::ok ||
          !ops::may_be_centred_constant(ranges[i].least, largest, epsilon)) {
        continue;
      }
      if (weights.empty()) weights = column_weights(r);
      const Operand a = a_.item(static_cast<Index>(i));
      for (Index j = 0; j < a.cols && codes[i] == backend::status::ok; ++j) {
        const double scale = weights[i][j];
        if (scale == 0 || !ops::may_be_centred_constant(scale, largest, epsilon)) continue;
        if (ops::is_negligible(scale, largest, epsilon) ||
            is_centred_constant(work_.read(a.block(0, j, a.rows, 1)), epsilon)) {
          codes[i] = static_cast<std::int32_t>(j + 1);
        }
      }
    }
    if (!weights.empty()) work_.write_codes(status_, factor_, codes, Failure::negligible_column);
  }

  /// Spares the SVD when an estimate of R's condition leaves no doubt.
  [[nodiscard]] bool clearly_of_full_rank(const Operand& r, const Cutoff& cutoff,
                                          const std::vector<Range>& ranges,
                                          const std::vector<Index>& columns) const {
    // An estimate is seldom off by 10.
    constexpr double estimate_slack = 10;
    const auto all_exceed_cutoff = [&](const auto& least_rcond) {
      for (Index i = 0; i < std::ssize(columns); ++i) {
        const double least = estimate_slack * cutoff(i);
        const double worsening = cutoff.is_given() && least > 0 ? ranges[i].ratio() : 1;
        if (columns[i] > 0 && least_rcond(i) <= least * worsening) return false;
      }
      return true;
    };
    // The 2-norm condition is at most n times the 1-norm's, which is too rough for a large n in
    // single precision. It is also at most the larger of those of R and its adjoint.
    const std::vector<double> own = work_.read_reals(triangular_rcond(work_, r, Effort::rough));
    if (all_exceed_cutoff([&](Index i) { return own[i] / static_cast<double>(columns[i]); }))
      return true;
    const std::vector<double> adjoints =
        work_.read_reals(triangular_rcond(work_, r, Effort::rough, true));
    return all_exceed_cutoff([&](Index i) { return std::min(own[i], adjoints[i]); });
  }

  [[nodiscard]] Array full_rank_solution() const {
    return triangular_solution(work_, factor_, rotated_, scales_);
  }

  /// The scales, but 0 for a column of zeros, whose coefficient is then exactly 0.
  [[nodiscard]] Weights column_weights(const Operand& r) const {
    const std::vector<Numbers> scales = work_.read_items(scales_);
    const std::vector<Numbers> scaled = work_.read_items(column_scales(work_, r));
    // Even a subnormal column has been scaled to epsilon or more.
    const double negligible = epsilon_of(r.type) * epsilon_of(r.type);
    Weights weights(scales.size());
    for (std::size_t i = 0; i < scales.size(); ++i) {
      for (std::size_t j = 0; j < scales[i].size(); ++j) {
        weights[i].push_back(scaled[i][j].real() < negligible ? 0 : scales[i][j].real());
      }
    }
    return weights;
  }

  void make_safe(Weights& weights, const Decomposition& svd,
                 const std::vector<Index>& ranks) const {
    const std::vector<Numbers> values = work_.read_items(svd.values);
    const std::vector<Numbers> vh = work_.read_items(svd.right);
    for (std::size_t i = 0; i < weights.size(); ++i) {
      // The thin SVD of a wide matrix lacks part of the null space.
      if (ranks[i] == 0 || values[i].size() < weights[i].size()) continue;
      const double condition = values[i].front().real() / values[i][ranks[i] - 1].real();
      level_independent(weights[i], vh[i], ranks[i],
                        ops::null_space_noise(condition, epsilon_of(factor_.operand.type)));
    }
    for (std::vector<double>& item : weights) normalize(item, factor_.operand.type);
  }

  /// inv(s) U^H Q^H b, as far as the rank goes.
  [[nodiscard]] Array coefficients(const Decomposition& svd, const Operand& rank) const {
    const Array u = work_.part(svd.left, parts::first_cols, rank);
    Array c = work_.product(u.operand.h(), work_.part(rotated_, parts::first_rows, tau_));
    divide_rows(work_, c, work_.part(svd.values, parts::first_rows, rank));
    return c;
  }

  /// From the SVD of R D. An item of full rank takes the triangular solve, which unlike that SVD
  /// keeps the digits of small columns.
  [[nodiscard]] Array truncated_solution(const Decomposition& svd,
                                         const std::vector<Index>& ranks) const {
    const Array rank = work_.guide(ranks, factor_);
    Array x = work_.product(work_.part(svd.right, parts::first_rows, rank).operand.h(),
                            coefficients(svd, rank));
    Items full;
    for (Index i = 0; i < std::ssize(ranks); ++i) {
      if (ranks[i] > 0 && ranks[i] == factor_.operand.item(i).cols) full.push_back(i);
    }
    if (full.empty()) return x;
    work_.run(
        ops::Copy{triangular_solution(work_, work_.select(factor_, full),
                                      work_.select(rotated_, full), work_.select(scales_, full)),
                  work_.select(x, full)});
    return x;
  }

  [[nodiscard]] Array least_norm_solution(const Decomposition& svd, const std::vector<Index>& ranks,
                                          const Weights& weights) const {
    const DType type = factor_.operand.type;
    const Array rank = work_.guide(ranks, factor_);
    const Array c = coefficients(svd, rank);
    // Near 1, it can be divided by any of the weights.
    const Array magnitudes = equilibrate_columns(work_, c);

    const Array w = work_.copy_of(work_.part(svd.right, parts::first_rows, rank).operand.h());
    const Array weighing = work_.columns(weights, scales_);
    multiply_rows(work_, w, weighing);
    const auto orders = descending_orders(weights);
    work_.permute_rows(w, orders, scales_);
    const Array tau = work_.make(type, shapes::diagonal, w);
    work_.run(
        ops::Geqrf{.a = w, .tau = tau, .status = work_.scalars(DType::i32, w), .graded = true});

    work_.run(ops::Trsm{{number_like(w, 1), work_.part(w, parts::top, w).operand.h(), c, Side::left,
                         Triangle::lower}});
    Array x = work_.filled(0, type, shapes::solution, factor_, rotated_);
    work_.run(ops::Copy{c, work_.part(x, parts::first_rows, rank)});
    work_.run(ops::Ormqr{w, tau, x, Side::left, false});
    work_.permute_rows(x, orders, scales_, true);
    multiply_rows(work_, x, weighing);
    multiply_rows(work_, x.operand.t(), magnitudes);
    divide_rows(work_, x, scales_);
    return x;
  }

  [[nodiscard]] Decomposition finish(const Array& x, const std::vector<Index>& ranks,
                                     const Codes& codes) {
    work_.write_codes(status_, factor_, codes, Failure::negligible_column);
    return finish(x, work_.context().sizes(ranks));
  }

  [[nodiscard]] Decomposition finish(const Array& x, const Sizes& ranks) const {
    Decomposition result{.values = x, .ranks = ranks};
    work_.inherit_status(result.status, x, status_.operand(), Failure::negligible_column);
    work_.run(ops::CheckFinite{rotated_, result.status.operand(), true});
    work_.fail_unless_finite(result.status, x);
    work_.settle(result.status, x);
    return result;
  }

  const Driver& work_;
  Operand a_;
  Array factor_;
  Array scales_;
  Array tau_;
  /// Q^H B.
  Array rotated_;
  Status status_;
};

}  // namespace

Decomposition solve_least_squares(const Driver& work, const Operand& a, const Operand& b,
                                  const Cutoff& cutoff) {
  return LeastSquaresProblem(work, a, b).solve(cutoff);
}

FullRankFit fit_full_rank(const Driver& work, const Operand& a, const Operand& b, Status& status) {
  return LeastSquaresProblem(work, a, b).fit_full_rank(status);
}

}  // namespace plinalg::detail
