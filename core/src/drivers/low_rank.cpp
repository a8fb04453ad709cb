// The decompositions that show a matrix's rank: the truncated SVD, and QR with column pivoting.
#include <fmt/core.h>

#include <cmath>

#include "drivers/driver.hpp"
#include "layers/allow_non_finite.hpp"
#include "shapes/starts.hpp"

namespace plinalg::detail {
namespace {

constexpr const char* truncation_name = "truncated_svd";

void check(const Truncation& truncation) {
  const auto refuse = [](const std::string& cause) {
    throw ArgumentError(fmt::format("{}: {}", truncation_name, cause));
  };
  if (const Index most = truncation.max_rank.value_or(0); most < 0)
    refuse(fmt::format("max_rank is {}; it must be 0 or more", most));
  if (std::isnan(truncation.cutoff) || truncation.cutoff < 0 || truncation.cutoff > 1) {
    refuse(fmt::format("cutoff is {}; it must be from 0 to 1", truncation.cutoff));
  }
}

/// A column for each item's values, with zeros below them.
Array padded(const Driver& work, const Operand& values) {
  if (values.table == nullptr) return {.operand = values};
  const Array table = work.scalars(values.type, values, values.largest().rows);
  const Operand zero = number_like(values, 0);
  work.run(ops::Fill{zero, zero, table});
  const Array rows = Driver::rows_as_items(table, values);
  work.run(ops::Copy{values, work.part(rows.operand.t(), parts::like, values)});
  Array columns = table;
  columns.operand = table.operand.t();
  return columns;
}

}  // namespace

Truncated truncated_svd(Context& context, const Operand& a, const Truncation& truncation) {
  return drive(context, truncation_name, ops::Gesvd{a}, [&](const Driver& work) {
    check(truncation);
    const Sizes groups = work.segments_of(truncation.groups, count_of(a), "groups");
    Decomposition svd = decompose(work, work.copy_of(a), SvdVectors::thin);
    work.settle(svd.status, svd.values);

    const AllowNonFinite failed_items_hold_anything(context);
    const Array ranks = work.scalars(DType::i32, a);
    Truncated result{.discarded = work.scalars(real_of(a.type), a)};
    const Index budget = truncation.max_rank.value_or(std::numeric_limits<Index>::max());
    work.run(ops::Truncate{
        padded(work, svd.values),
        groups.each() ? work.column_of(*groups.each()->starts_with(nullptr), groups.each()->count())
                      : Operand{},
        Operand::from_number(truncation.cutoff, DType::f64), ranks, result.discarded, budget,
        std::max<Index>(groups.max(), 1)});
    const Sizes kept = work.sizes_from(ranks, std::min(budget, svd.values.operand.largest().rows),
                                       a.table == nullptr);
    const Array guide = Driver::guide(kept, a);
    result.kept = {.values = work.copy_of(work.part(svd.values, parts::first_rows, guide)),
                   .left = work.copy_of(work.part(svd.left, parts::first_cols, guide)),
                   .right = work.copy_of(work.part(svd.right, parts::first_rows, guide)),
                   .ranks = kept,
                   .status = std::move(svd.status)};
    return result;
  });
}

Decomposition pivoted_qr(Context& context, const Operand& a) {
  return drive(context, "pivoted_qr", ops::Geqp3{a}, [&](const Driver& work) {
    const Array factor = work.copy_of(a);
    const Array tau = work.make(a.type, shapes::diagonal, factor);
    Decomposition result{.values = work.make(DType::i32, shapes::per_column, factor)};
    work.run(ops::Geqp3{factor, result.values, tau, result.status.prepare(context, factor)});
    const AllowNonFinite failed_items_hold_anything(context);
    result.right = work.triangle_of(factor, ops::Part::upper, shapes::thin_right);
    result.left = work.copy_of(work.part(factor, parts::first_cols, tau));
    work.run(ops::Orgqr{result.left, tau});
    work.fail_unless_finite(result.status, result.right, {result.left});
    work.settle(result.status, result.right);
    return result;
  });
}

}  // namespace plinalg::detail
