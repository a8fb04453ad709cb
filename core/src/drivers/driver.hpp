// What a function composed of several operations works with. Every step takes single matrices and
// batches alike.
#pragma once

#include <plinalg/backend/ops/every.hpp>
#include <plinalg/detail/drivers.hpp>
#include <plinalg/detail/placement.hpp>

#include "calls/engine.hpp"

namespace plinalg::detail {

/// Shapes of results, from those of the operands.
namespace shapes {
inline Sizes least(const Shapes& a) { return least_of(a.rows, a.cols); }
inline Shapes diagonal(const Shapes& a, const Shapes&) { return {least(a), 1}; }
inline Shapes per_column(const Shapes& a, const Shapes&) { return {a.cols, 1}; }
inline Shapes row(const Shapes& a, const Shapes&) { return {1, a.cols}; }
inline Shapes thin_left(const Shapes& a, const Shapes&) { return {a.rows, least(a)}; }
inline Shapes thin_right(const Shapes& a, const Shapes&) { return {least(a), a.cols}; }
inline Shapes square_left(const Shapes& a, const Shapes&) { return {a.rows, a.rows}; }
inline Shapes square_right(const Shapes& a, const Shapes&) { return {a.cols, a.cols}; }
inline Shapes product(const Shapes& a, const Shapes& b) { return {a.rows, b.cols}; }
inline Shapes solution(const Shapes& a, const Shapes& b) { return {a.cols, b.cols}; }
}  // namespace shapes

/// Leading blocks of an item, sized by a guide.
namespace parts {
inline Shapes like(const Shapes& /*x*/, const Shapes& guide) { return guide; }
inline Shapes first_rows(const Shapes& x, const Shapes& guide) { return {guide.rows, x.cols}; }
inline Shapes first_cols(const Shapes& x, const Shapes& guide) { return {x.rows, guide.rows}; }
/// As many rows as the guide has columns: where least squares leaves R and the solution.
inline Shapes top(const Shapes& x, const Shapes& guide) { return {guide.cols, x.cols}; }
}  // namespace parts

using PairRule = ops::Mismatch (*)(const Operand& a, const Operand& b);

namespace rules {
inline ops::Mismatch square(const Operand& a, const Operand&) { return ops::require_square(a); }
inline ops::Mismatch same_rows(const Operand& a, const Operand& b) {
  return ops::require(a.height() == b.height(), "they must have as many rows", a, b);
}
inline ops::Mismatch product(const Operand& a, const Operand& b) {
  return ops::require(a.width() == b.height(), "A's columns must equal B's rows", a, b);
}
inline ops::Mismatch square_system(const Operand& a, const Operand& b) {
  return ops::require(a.height() == a.width(), "it must be square, and lstsq takes any shape", a) |
         same_rows(a, b);
}
inline ops::Mismatch tall(const Operand& a, const Operand&) {
  return ops::require(a.height() >= a.width(),
                      "it must not be wider than tall, and lstsq takes any shape", a);
}
inline ops::Mismatch same_sides(const Operand& a, const Operand& b) {
  return ops::require(a.sides() == b.sides(), "they must agree", a, b);
}
inline ops::Mismatch square_pair(const Operand& a, const Operand& b) {
  return ops::require_square(a) | same_sides(a, b);
}
}  // namespace rules

/// Whether every item of A keeps the rule.
bool all_items(PairRule rule, const Operand& a);

/// Some of a batch's items, in ascending order.
using Items = std::vector<Index>;
/// A status on the host.
using Codes = std::vector<std::int32_t>;

class Driver {
 public:
  /// For a value function. Its results go where `probe`, its main step with inputs alone, would
  /// run.
  template <class Op>
  Driver(Context& context, const char* name, const Op& probe)
      : Driver(context, name, placement(context, probe_request(name, probe)), Lifetime::result) {}
  /// For work on data that is already placed.
  Driver(Context& context, const char* name, Location location, Lifetime lifetime);

  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] const char* name() const { return name_; }
  [[nodiscard]] Location location() const { return location_; }

  template <class Op>
  void run(const Op& op) const {
    Request request(op, {name_});
    request.returns_value = lifetime_ == Lifetime::result;
    submit(context_, request);
  }

  /// Whether one of ops/drivers.hpp, given with its inputs alone, can run where the results go.
  template <class Op>
  [[nodiscard]] bool fuses(const Op& probe) const {
    return context_.engine().fuses(Request(probe, {name_}), location_);
  }
  /// The same, where the results go to the host.
  template <class Op>
  [[nodiscard]] bool fuses_on_host(const Op& probe) const {
    return location_ == Location::host && fuses(probe);
  }

  /// Throws `ArgumentError` for the first item of A and B that breaks the rule.
  void expect(PairRule rule, const Operand& a, const Operand& b = {},
              const char* b_name = "B") const;
  /// For an in-place function, which writes both.
  void expect_both_or_neither_batched(const Operand& a, const Operand& b) const;
  /// Fails each item in which `result` is not finite, then fills failed items with NaN, in
  /// `result` and in those `others` that are present.
  void fail_unless_finite(const Status& status, const Operand& result,
                          std::initializer_list<Operand> others = {}) const;
  /// Fails each item whose A is not the Hermitian matrix that its lower triangle stands for. One A
  /// may stand for all. See `ops::CheckHermitian`.
  void fail_unless_hermitian(const Status& status, const Operand& a, bool definite) const;
  /// Throws `NumericalError` if `result` is a single matrix whose status is a failure.
  void settle(const Status& status, const Operand& result) const;

  [[nodiscard]] Array make(DType type, ShapeFrom rule, const Operand& a,
                           const Operand& b = {}) const;
  /// A batch of `count` items, or one matrix without a count.
  [[nodiscard]] Array make(DType type, Shapes shapes, std::optional<Index> count) const;
  /// The caller's output, which must keep the rule with A; or a new one if that is absent.
  [[nodiscard]] Array output(const Operand& given, PairRule rule, DType type, ShapeFrom shape,
                             const Operand& a, const char* name = "the result") const;
  /// A row per item of `like`.
  [[nodiscard]] Array scalars(DType type, const Operand& like, Index columns = 1) const;
  /// Those rows as items, if `like` is a batch.
  [[nodiscard]] static Array rows_as_items(const Operand& scalars, const Operand& like);
  /// A copy of `a`, for every item if `other` is a batch.
  [[nodiscard]] Array copy_of(const Operand& a, const Operand& other = {}) const;
  /// `a` itself, or a copy if it is elsewhere, for an input that several steps read.
  [[nodiscard]] Array placed(const Operand& a) const;
  /// A view of some items of a batch; of a single matrix, itself.
  [[nodiscard]] Array select(const Operand& a, const Items& items) const;
  /// The same, but X itself if `items` is null or X is one matrix that serves them all.
  [[nodiscard]] Array some_of(const Operand& x, const Items* items) const;
  [[nodiscard]] Array product(const Operand& a, const Operand& b) const;
  /// A row per item.
  [[nodiscard]] Array norms(const Operand& a, ops::NormKind kind) const;
  /// Zeros, with `diagonal` on the diagonal.
  [[nodiscard]] Array filled(double diagonal, DType type, ShapeFrom rule, const Operand& a,
                             const Operand& b = {}) const;
  /// The leading block of one triangle of `a` that the rule gives, with zeros elsewhere.
  [[nodiscard]] Array triangle_of(const Operand& a, ops::Part part, ShapeFrom rule) const;
  [[nodiscard]] Array part(const Operand& whole, ShapeFrom rule, const Operand& guide) const;
  /// The Hermitian matrix that one triangle of `a` stands for, for every item if `other` is a
  /// batch.
  [[nodiscard]] Array hermitian_of(const Operand& a, Triangle triangle,
                                   const Operand& other = {}) const;
  /// Real columns shaped as those of `like`, with these entries.
  [[nodiscard]] Array columns(const std::vector<std::vector<double>>& entries,
                              const Operand& like) const;
  /// One column, with these entries.
  [[nodiscard]] Array column(const Numbers& entries, DType type) const;
  /// A guide whose item i has `lengths[i]` rows, and which is a batch if `like` is.
  [[nodiscard]] Array guide(const std::vector<Index>& lengths, const Operand& like) const;
  [[nodiscard]] static Array guide(const Sizes& lengths, const Operand& like);
  /// The sizes in an i32 column, none of which is above `most`. Unless they are to be `read`, they
  /// stay on the GPU.
  [[nodiscard]] Sizes sizes_from(const Operand& column, Index most, bool read) const;

  /// The other way round: an i32 column where the work is, or a number if the sizes are all equal.
  [[nodiscard]] Array column_of(const Sizes& sizes) const;
  /// The i64 column of `count` starts. Whatever they belong to must outlive it.
  [[nodiscard]] Operand column_of(const Starts& starts, Index count) const;
  /// Fixed sizes with a count, for `segments` that must add up to A's `total` of `units`. A plain
  /// number stands for as many as that takes.
  [[nodiscard]] Sizes segments_of(const Sizes& segments, Index total, const char* what,
                                  const char* units = "items") const;

  /// A status for `result`, which starts with the failures in `source`: the status of the same
  /// items, or of the one matrix that served them all.
  void inherit_status(Status& status, const Operand& result, const Operand& source,
                      Failure pivot_failure) const;
  /// The same, for items of which none has failed.
  const Operand& clear_status(Status& status,
                              const Operand& result) const;  // NOLINT(modernize-use-nodiscard)
  void write_codes(Status& status, const Operand& result, const Codes& codes,
                   Failure pivot_failure) const;
  /// Reorders the rows of each item of `x`, so that row i is what row `orders[item][i]` was; or
  /// the other way round. `like` has an item per order, of as many rows.
  void permute_rows(const Operand& x, const std::vector<std::vector<Index>>& orders,
                    const Operand& like, bool reverse = false) const;

  /// The elements of each item by columns, or of a single matrix. These wait.
  [[nodiscard]] std::vector<Numbers> read_items(const Operand& x) const;
  [[nodiscard]] Numbers read(const Operand& x) const { return read_items(x).front(); }
  [[nodiscard]] std::vector<double> read_reals(const Operand& x) const;
  void write_items(const std::vector<Numbers>& items, const Operand& x) const;
  [[nodiscard]] Codes read_codes(const Status& status) const;
  /// The items that a fused driver on the host has left to the core. A GPU settles its own.
  [[nodiscard]] static Items undecided(const Status& status);
  static void decide(const Status& status, const Items& items, const Codes& verdicts);
  /// Of a status in which only `items` can have failed, with the codes in `theirs`.
  void merge_codes(Status& status, const Operand& result, const Items& items, const Status& theirs,
                   Failure pivot_failure) const;

 private:
  /// A probe holds its inputs in any slots that suit it, so they are named by their order.
  template <class Op>
  static Request probe_request(const char* name, const Op& probe) {
    Request request(probe, {name});
    const char* next = "A";
    for (std::size_t i = 0; i < request.operand_count; ++i) {
      if (in_memory(request.operands[i])) request.caller.operands[i] = std::exchange(next, "B");
    }
    return request;
  }

  Context& context_;
  Turn turn_;
  const char* name_;
  Location location_;
  Lifetime lifetime_;
};

/// Runs a value function's `steps` where `probe` places it. If the GPU has no room for host data
/// that `auto` sent there, they start over on the host.
template <class Op, class Steps>
auto drive(Context& context, const char* name, const Op& probe, Steps steps) {
  const Driver placed(context, name, probe);
  try {
    return steps(placed);
  } catch (const OutOfMemoryError&) {
    if (placed.location() == Location::host ||
        !context.engine().leaves_full_gpu(Request(probe, {name}))) {
      throw;
    }
  }
  return steps(Driver(context, name, Location::host, Lifetime::result));
}

/// The same if `output` is absent. Otherwise the steps run where that is, as an in-place call.
template <class Op, class Steps>
auto drive_into(Context& context, const char* name, const Op& probe, const Operand& output,
                Steps steps) {
  if (!output.present()) return drive(context, name, probe, steps);
  return steps(Driver(context, name, output.location, Lifetime::temporary));
}

double epsilon_of(DType type);

/// The SVD of a matrix that may be overwritten. A failure is left in the status.
Decomposition decompose(const Driver& work, const Operand& destroyed, SvdVectors vectors);

}  // namespace plinalg::detail
