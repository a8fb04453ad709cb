#include "calls/overlap.hpp"

#include <fmt/core.h>

#include "calls/inspect.hpp"
#include "shapes/table.hpp"

namespace plinalg::detail {
namespace {

Index address_of(const Operand& operand) { return reinterpret_cast<Index>(operand.data); }

/// The matrix with its smaller stride down the columns.
Operand by_columns(const Operand& matrix) {
  const bool flip = matrix.rows == 1 || (matrix.cols > 1 && matrix.col_stride < matrix.row_stride);
  return flip ? matrix.t() : matrix;
}

bool same_view(const Operand& first, const Operand& second) {
  if (first.data != second.data || first.type != second.type ||
      (first.table == nullptr) != (second.table == nullptr)) {
    return false;
  }
  if (first.table != nullptr) return layout_of(first).has_same_items(layout_of(second));
  return first.shape() == second.shape() &&
         (first.rows <= 1 || first.row_stride == second.row_stride) &&
         (first.cols <= 1 || first.col_stride == second.col_stride);
}

bool spans_meet(const Operand& first, const Operand& second) {
  const Index first_bytes = span_bytes(first);
  const Index second_bytes = span_bytes(second);
  return first.location == second.location && first_bytes > 0 && second_bytes > 0 &&
         address_of(first) < address_of(second) + second_bytes &&
         address_of(second) < address_of(first) + first_bytes;
}

/// A stretch of bytes that an operand covers.
struct Run {
  Index begin;
  Index end;
  Index item;
  bool written;
};

void append_runs(const Operand& matrix, Index item, bool written, std::vector<Run>& runs) {
  if (matrix.empty()) return;
  const Operand columns = by_columns(matrix);
  const Index size = size_of(matrix.type);
  const Index length = columns.row_stride == 1 ? columns.rows : 1;
  for (Index j = 0; j < columns.cols; ++j) {
    for (Index i = 0; i < columns.rows; i += length) {
      const Index begin =
          address_of(matrix) + size * (i * columns.row_stride + j * columns.col_stride);
      if ((i > 0 || j > 0) && runs.back().end == begin) {
        runs.back().end += size * length;
      } else {
        runs.push_back({begin, begin + size * length, item, written});
      }
    }
  }
}

/// The item of a written run, and that of a run which it meets.
using Collision = std::optional<std::pair<Index, Index>>;

Collision find_collision(std::vector<Run>& runs) {
  std::sort(runs.begin(), runs.end(), [](auto& a, auto& b) { return a.begin < b.begin; });
  Run furthest{};
  Run furthest_written{};
  for (const Run& run : runs) {
    if (run.begin < furthest_written.end) return {{furthest_written.item, run.item}};
    if (run.written && run.begin < furthest.end) return {{run.item, furthest.item}};
    if (run.end > furthest.end) furthest = run;
    if (run.written) furthest_written = run;
  }
  return std::nullopt;
}

/// Proves at once that two blocks of one matrix, whose spans interleave, lie in different rows.
bool in_separate_bands(const Operand& first, const Operand& second) {
  const auto pitch_of = [](const Operand& matrix) {
    const Operand columns = by_columns(matrix);
    const Index stride = columns.cols > 1 ? columns.col_stride : columns.row_stride;
    return stride * size_of(matrix.type);
  };
  const Index pitch = std::max(pitch_of(first), pitch_of(second));
  // The width of the band that holds the matrix when memory is wrapped at `pitch`.
  const auto width_of = [&](const Operand& matrix) {
    if (pitch_of(matrix) != pitch) return span_bytes(matrix);
    const Operand columns = by_columns(matrix);
    return span_bytes(columns.block(0, 0, columns.cols > 1 ? columns.rows : 1, 1));
  };
  if (pitch == 0) return false;
  const Index gap = ((address_of(second) - address_of(first)) % pitch + pitch) % pitch;
  return gap >= width_of(first) && gap + width_of(second) <= pitch;
}

/// Whether two stacks repeat one pattern, as blocks of the same stack do.
bool only_first_items_matter(const Operand& first, const Operand& second) {
  if (first.table == nullptr || second.table == nullptr || !first.is_uniform() ||
      !second.is_uniform()) {
    return false;
  }
  const Operand a = first.item(0);
  const Operand b = second.item(0);
  const Index reach = std::max(address_of(a) + span_bytes(a), address_of(b) + span_bytes(b)) -
                      std::min(address_of(a), address_of(b));
  const Index step = table_of(first).layout().step;
  return step == table_of(second).layout().step && reach <= step;
}

Collision collision_between(const Operand& output, const Operand& other, bool may_alias) {
  if (output.table == nullptr && other.table == nullptr && in_separate_bands(output, other)) {
    return std::nullopt;
  }
  const bool first_tells = only_first_items_matter(output, other);
  std::vector<Run> runs;
  for (Index i = 0; i < (first_tells ? 1 : count_of(output)); ++i)
    append_runs(output.item(i), i, true, runs);
  for (Index i = 0; i < (first_tells ? 1 : count_of(other)); ++i) {
    const bool aliased = may_alias && count_of(other) == count_of(output) &&
                         same_view(output.item(i), other.item(i));
    if (!aliased) append_runs(other.item(i), i, false, runs);
  }
  return find_collision(runs);
}

Collision collision_within(const Operand& output) {
  if (output.table == nullptr) {
    if (is_nested(output)) return std::nullopt;
  } else if (table_of(output).layout().disjoint) {
    return std::nullopt;
  }
  std::vector<Run> runs;
  for (Index i = 0; i < count_of(output); ++i) append_runs(output.item(i), i, true, runs);
  return find_collision(runs);
}

[[noreturn]] void refuse(const Request& request, std::size_t output, Index item,
                         const std::string& other, const char* advice = "") {
  const bool batched = request.operands[output].table != nullptr;
  throw ArgumentError(fmt::format(
      "{}: {}{} would be written but overlaps {}; give it memory of its own, or a disjoint block{}",
      request.caller.name, batched ? fmt::format("item {} of ", item) : "",
      operand_name(request, output), other, advice));
}

}  // namespace

void check_overlap(const Request& request, OverlapMemo* memo) {
  OverlapMemo now{.outputs_are_disjoint = true};
  for (std::size_t i = 0; i < request.operand_count; ++i) now.bases[i] = request.operands[i].data;
  const bool seen = memo != nullptr && memo->outputs_are_disjoint;
  if (seen && memo->bases == now.bases) return;

  for (std::size_t i = 0; i < request.operand_count; ++i) {
    const Operand& output = request.operands[i];
    if (request.slots[i].role == ops::Role::read || !in_memory(output)) continue;
    if (const Collision items = seen ? std::nullopt : collision_within(output)) {
      const auto [first, second] = std::minmax(items->first, items->second);
      if (first == second) refuse(request, i, first, "itself");
      refuse(request, i, first, fmt::format("item {}", second),
             std::string_view(request.caller.name) == "gemm"
                 ? "; to add up products, pass their targets"
                 : "");
    }
    for (std::size_t j = 0; j < request.operand_count; ++j) {
      const Operand& other = request.operands[j];
      const bool may_alias = request.slots[j].may_alias;
      if (j == i || !in_memory(other) || !spans_meet(output, other) ||
          (may_alias && same_view(output, other))) {
        continue;
      }
      if (const Collision items = collision_between(output, other, may_alias)) {
        refuse(request, i, items->first, operand_name(request, j));
      }
    }
  }
  if (memo != nullptr) *memo = now;
}

}  // namespace plinalg::detail
