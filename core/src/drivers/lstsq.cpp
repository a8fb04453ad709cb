// `lstsq`: by a backend's fused driver where there is one, and otherwise by least_squares.hpp.
#include "drivers/least_squares.hpp"
#include "drivers/regression.hpp"
#include "layers/allow_non_finite.hpp"

namespace plinalg::detail {
namespace {

/// Solves the items that the fused `op` has left undecided.
void redo_undecided(const Driver& work, const ops::Lstsq& op, const Status& status,
                    const Cutoff& cutoff) {
  const Items left = Driver::undecided(status);
  if (left.empty()) return;
  const Array a = work.select(op.a, left);
  const Array b = work.some_of(op.b, &left);
  const Decomposition fit = solve_least_squares(work, a, b, cutoff);
  work.run(ops::Copy{fit.values, work.select(op.x, left)});
  work.run(ops::Copy{residual_squares(work, a, b, fit.values), work.select(op.squares, left)});
  const std::vector<Index> ranks = fit.ranks.to_host();
  for (std::size_t i = 0; i < left.size(); ++i)
    static_cast<std::int32_t*>(op.rank.data)[left[i]] = static_cast<std::int32_t>(ranks[i]);
  Driver::decide(status, left, work.read_codes(fit.status));
}

Decomposition solve_fused(const Driver& work, const Operand& a, const Operand& b,
                          const Cutoff& cutoff, RanksAs form) {
  const AllowNonFinite doubtful_items_are_redone(work.context());
  Decomposition result;
  const Array ranks = work.scalars(DType::i32, a);
  ops::Lstsq op{.a = a, .b = b, .rank = ranks, .cutoff = cutoff.number()};
  FullRankFit factored;
  // Sizes that can change would have to be read.
  const auto is_tall = [&] {
    return a.can_change() ? !rules::tall(a, {}) : all_items(rules::tall, a);
  };
  if (work.location() == Location::device && !ops::is_small_lstsq(a, b) && is_tall()) {
    factored = fit_full_rank(work, a, b, result.status);
    result.values = factored.x;
    op.factor = factored.factor;
    op.scales = factored.scales;
  } else {
    result.values = work.make(a.type, shapes::solution, a, b);
    op.squares = result.left = work.make(real_of(a.type), shapes::row, result.values);
  }
  op.x = result.values;
  op.status = result.status.prepare(work.context(), op.x, Failure::negligible_column);
  work.run(op);
  redo_undecided(work, op, result.status, cutoff);
  const Index most = std::min(a.largest().rows, a.largest().cols);
  if (form == RanksAs::column && most > 0) {
    result.rank_column = ranks;
  } else {
    result.ranks = work.sizes_from(ranks, most, form == RanksAs::host_sizes);
  }
  return result;
}

/// One A has one rank for all items.
Array column_of_ranks(const Driver& work, const Operand& a, const Decomposition& fit) {
  const Array given = work.column_of(a.table != nullptr ? fit.ranks : fit.ranks.max());
  if (!given.operand.is_number()) return work.copy_of(given);
  Array column = work.scalars(DType::i32, fit.values);
  work.run(ops::Fill{given, given, column});
  return column;
}

}  // namespace

Decomposition lstsq(Context& context, const Operand& a, const Operand& b,
                    std::optional<double> rcond, Covariance covariance, RanksAs ranks) {
  return drive(context, "lstsq", ops::Geqrf{.a = a, .tau = b}, [&](const Driver& work) {
    const Cutoff cutoff("lstsq", a, rcond);
    work.expect(rules::same_rows, a, b);
    if (covariance == Covariance::compute) {
      work.expect(
          [](const Operand& /*a*/, const Operand& sides) {
            return ops::require(sides.width() == 1, "the covariance needs a single column", sides);
          },
          a, b);
    }
    const bool is_fused = a.table != nullptr && work.fuses(ops::Lstsq{a, b});
    const Array design = is_fused ? work.placed(a) : Array{.operand = a};
    const Array sides = is_fused ? work.placed(b) : Array{.operand = b};
    Decomposition fit = is_fused ? solve_fused(work, design, sides, cutoff, ranks)
                                 : solve_least_squares(work, a, b, cutoff);
    if (!fit.left.operand.present()) fit.left = residual_squares(work, design, sides, fit.values);
    if (covariance == Covariance::compute)
      fit.right = covariance_of(work, design, fit.left, fit.ranks);
    if (ranks == RanksAs::column && !fit.rank_column.operand.present())
      fit.rank_column = column_of_ranks(work, a, fit);
    return fit;
  });
}

}  // namespace plinalg::detail
