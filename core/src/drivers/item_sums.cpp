// Sums across the items of a batch: of all, by segments, and of products by their targets.
#include <fmt/core.h>

#include <numeric>
#include <plinalg/indexing.hpp>

#include "calls/overlap.hpp"
#include "drivers/indexing.hpp"

namespace plinalg::detail {
namespace {

/// Which terms each item of C gets: see `ops::SumTerms`.
struct Runs {
  Operand order, first, length;
};

void sum_terms(const Driver& work, const Operand& terms, const Runs& runs, const Operand& beta,
               const Operand& c) {
  const BatchLayout& layout = table_of(terms).layout();
  work.run(ops::SumTerms{beta, whole_span(terms),
                         layout.starts ? work.column_of(*layout.starts, layout.count) : Operand{},
                         runs.order, runs.first, runs.length, c, layout.step / size_of(terms.type),
                         layout.count});
}

/// The shape that the items of each segment share. One without items gets that of `fallback`'s.
Shapes shapes_of_sums(const Driver& work, const Operand& items, const Sizes& segments,
                      const Operand& fallback) {
  if (items.is_even()) return {items.largest().rows, items.largest().cols};
  if (items.can_change())
    work.context().engine().arrays().memory().refuse_while_recording(work.name());
  std::vector<Shape> shapes;
  Index first = 0;
  for (const Index length : segments.to_host()) {
    shapes.push_back(length > 0 ? shape_of(items, first) : shape_of(fallback, std::ssize(shapes)));
    for (Index i = first + 1; i < first + length; ++i) {
      const auto [rows, cols] = shape_of(items, i);
      if (shapes.back() == Shape{rows, cols}) continue;
      throw ArgumentError(fmt::format("{}: item {} is {}x{} but item {} is {}x{}; they must agree",
                                      work.name(), first, shapes.back().rows, shapes.back().cols, i,
                                      rows, cols));
    }
    first += length;
  }
  return work.context().engine().arrays().shapes_of(std::span<const Shape>(shapes));
}

/// A new batch of `count` sums, or one matrix without a count; or the caller's, if that fits.
Array sums_like(const Driver& work, DType type, Shapes shapes, std::optional<Index> count,
                const Operand& given) {
  if (!given.present()) return work.make(type, shapes, count);
  if ((given.table != nullptr) != count.has_value() || count_of(given) != count.value_or(1)) {
    throw ArgumentError(
        count ? fmt::format("{}: the result must be a batch of {} items, one for each segment",
                            work.name(), *count)
              : fmt::format("{}: without segments, the result must be one matrix", work.name()));
  }
  if (!shapes.rows.each()) shapes.rows = Sizes(count.value_or(1), shapes.rows.max());
  const Array model =
      count ? view_within({.type = type}, BatchLayout::pack(shapes, type))
            : Array{.operand = {.rows = shapes.rows.max(), .cols = shapes.cols.max()}};
  work.expect(rules::same_sides, model, given, "the result");
  return {.operand = given};
}

/// The terms of each target. Those that have none are noted, if `notes`.
class Grouping {
 public:
  Grouping(const Driver& work, const Operand& targets, const Shapes& terms, const Operand& c,
           bool notes)
      : order_(work.make(DType::i32, same_shape, targets)), runs_(work.scalars(DType::i64, c, 2)) {
    const Array codes = work.make(DType::i64, same_shape, targets);
    work.run(ops::GroupTerms{targets, work.column_of(terms.rows), work.column_of(terms.cols),
                             work.column_of(shapes_of(c).rows), work.column_of(shapes_of(c).cols),
                             order_, codes, runs_});
    if (notes) note_bad_values(work, codes, BadValue::target);
  }

  [[nodiscard]] Runs runs() const {
    const Operand& both = runs_;
    return {order_, both.block(0, 0, both.rows, 1), both.block(0, 1, both.rows, 1)};
  }

 private:
  Array order_;
  Array runs_;
};

void add_products(const Driver& work, const Contraction& job, const Grouping& grouping) {
  const Array products = work.make(job.a.type, shapes::product, job.a, job.b);
  work.run(ops::Gemm{job.alpha, job.a, job.b, number_like(job.a, 0), products, true});
  sum_terms(work, products, grouping.runs(), job.beta, job.c);
}

/// The products are formed and added in rounds, which bounds the memory that they take.
void add_products_in_rounds(const Driver& work, const Contraction& job, Index per_round) {
  const Index count = job.targets.rows;
  for (Index first = 0; first < count; first += per_round) {
    Items items(std::min(per_round, count - first));
    std::iota(items.begin(), items.end(), first);
    const auto some_of = [&](const Operand& vector) {
      const bool is_per_item = vector.table == nullptr && vector.elements() > 1;
      return is_per_item ? Array{.operand = as_column(vector).block(first, 0, std::ssize(items), 1)}
                         : work.some_of(vector, &items);
    };
    const Array alpha = some_of(job.alpha);
    const Array a = work.some_of(job.a, &items);
    const Array b = work.some_of(job.b, &items);
    add_products(work, {alpha, a, b, first == 0 ? job.beta : number_like(job.a, 1), job.c},
                 Grouping(work, some_of(job.targets), shapes::product(shapes_of(a), shapes_of(b)),
                          job.c, false));
  }
}

}  // namespace

Array sum_items(Context& context, const Operand& items, const std::optional<Sizes>& given,
                const Operand& output) {
  return drive_into(context, "sum_items", ops::Copy{items}, output, [&](const Driver& work) {
    const Index count = count_of(items);
    context.engine().check_reachable(work.name(), "A", items);
    check_overlap(Request(ops::Gather{items, {}, {}, output}, {work.name(), {"A"}}), nullptr);
    const Sizes segments = given ? work.segments_of(*given, count, "segments") : Sizes(1, count);
    const std::optional<Index> sums = given ? segments.count() : std::nullopt;
    const bool has_fallback = output.table != nullptr && count_of(output) == sums;
    Array result = sums_like(
        work, items.type, shapes_of_sums(work, items, segments, has_fallback ? output : Operand{}),
        sums, output);

    const Driver scratch(context, work.name(), work.location(), Lifetime::temporary);
    const Array terms = packed_items(scratch, items, count);
    if (!given) {
      // Each element of the result is the sum of a column, which many threads can share.
      const Array total = scratch.make(items.type, same_shape, result);
      Operand rows = whole_span(terms);
      rows.rows = count;
      rows.cols = rows.row_stride = total.operand.elements();
      rows.col_stride = 1;
      scratch.run(ops::SumColumns{rows, {}, whole_span(total).t()});
      scratch.run(ops::Copy{total, result});
      return result;
    }
    if (sums == 0) return result;
    const Array firsts = scratch.scalars(DType::i64, result);
    Array lengths = scratch.column_of(segments);
    if (lengths.operand.is_number()) {
      const Operand each = std::exchange(lengths, scratch.scalars(DType::i32, result));
      scratch.run(ops::Fill{each, each, lengths});
    }
    context.engine().run_unwatched(ops::SumSizes{{lengths, number_like(lengths, 1), firsts}});
    sum_terms(scratch, terms, {{}, firsts, lengths}, number_like(items, 0), result);
    return result;
  });
}

Array contract(Context& context, const Contraction& given) {
  const char* name = given.c.present() ? "gemm" : "matmul";
  const ops::Gemm probe{given.alpha, given.a, given.b, number_like(given.a, 0)};
  return drive_into(context, name, probe, given.c, [&](const Driver& work) {
    work.expect(rules::product, given.a, given.b);
    const Operand targets = as_column(given.targets);
    const std::optional<Index> count = batch_length(Request(probe, {name}));
    if (!count || (targets.shape() != Shape{*count, 1} && (*count > 0 || !targets.empty()))) {
      throw ArgumentError(
          fmt::format("{}: the targets are {}x{}; A or B must be a batch, and each of its {} items "
                      "needs a target",
                      name, given.targets.rows, given.targets.cols, count.value_or(0)));
    }
    const std::optional<Index> sums = given.rows.count() ? given.rows.count() : given.cols.count();
    if (!given.c.present() && !sums)
      throw ArgumentError("matmul: both sides are numbers, so nothing tells the number of sums");
    Array c = given.c.present() ? Array{.operand = given.c}
                                : work.make(given.a.type, {given.rows, given.cols}, sums);
    context.engine().check_reachable(name, "C", c);
    check_overlap(Request(ops::Gemm{{}, given.a, given.b, {}, c}, {name}), nullptr);

    // Steps on temporaries are planned alike each time, so their bits repeat.
    const Driver scratch(context, name, work.location(), Lifetime::temporary);
    const Array list = scratch.placed(targets.block(0, 0, *count, 1));
    const Contraction job{given.alpha, given.a, given.b, given.beta, c, list};
    Shapes shapes = shapes::product(shapes_of(job.a), shapes_of(job.b));
    if (!shapes.rows.each()) shapes.rows = Sizes(*count, shapes.rows.max());
    const Grouping grouping(scratch, list, shapes, c, true);
    constexpr Index most_bytes = Index{1} << 29U;
    const Index rounds = BatchLayout::pack(shapes, job.a.type).span_bytes / most_bytes + 1;
    if (rounds == 1 || *count == 1 || job.a.can_change() || job.b.can_change()) {
      add_products(scratch, job, grouping);
    } else {
      add_products_in_rounds(scratch, job, std::max<Index>(2, *count / rounds));
    }
    return c;
  });
}

}  // namespace plinalg::detail
