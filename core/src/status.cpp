#include <fmt/core.h>

#include <numeric>
#include <plinalg/status.hpp>

#include "calls/staging.hpp"
#include "calls/tape.hpp"

namespace plinalg {
namespace {

ItemStatus decode(std::int32_t code, Failure pivot_failure) {
  if (code > 0) return {pivot_failure, code};
  switch (code) {
    case backend::status::ok:
      return {};
    case backend::status::not_finite:
      return {Failure::not_finite};
    case backend::status::not_hermitian:
      return {Failure::not_symmetric};
    case backend::status::near_singular:
      return {Failure::singular};
    case backend::status::out_of_range:
      return {Failure::out_of_range};
    case backend::status::ill_conditioned:
      return {Failure::ill_conditioned};
    case backend::status::unstable:
      return {Failure::unstable};
    case backend::status::indefinite:
      return {Failure::not_positive_definite};
    default:
      return {Failure::not_converged};
  }
}

HostMatrix<std::int32_t> downloaded(const detail::Array& codes) {
  HostMatrix<std::int32_t> copy(codes.operand.rows, 1);
  const detail::Operand destination = detail::operand_of(copy);
  detail::read_back(codes, {&destination, 1});
  return copy;
}

bool are_ok(const std::int32_t* codes, Index count) {
  static_assert(backend::status::ok == 0);
  return std::reduce(codes, codes + count, 0, std::bit_or()) == 0;
}

bool are_ok_on_device(detail::Memory& memory, const detail::Operand& codes) {
  const detail::Turn turn(memory.lock);
  memory.refuse_while_recording("status");
  // NOLINTNEXTLINE(*-avoid-c-arrays): a vector would touch pages that are seldom needed
  const auto copy = std::make_unique_for_overwrite<std::int32_t[]>(codes.rows);
  const Index bytes = codes.rows * size_of(codes.type);
  bool is_all_zero = false;
  memory.transfer({.destination = Location::host,
                   .to = copy.get(),
                   .from = codes.data,
                   .run_bytes = bytes,
                   .runs = 1,
                   .to_pitch = bytes,
                   .from_pitch = bytes,
                   .is_all_zero = &is_all_zero});
  return is_all_zero || are_ok(copy.get(), codes.rows);
}

/// Without decoding each item. It is false for a status that must not be read now.
bool is_plainly_ok(const detail::StatusState* state) {
  if (state == nullptr || !state->codes.storage || state->awaits_replay) return false;
  detail::Memory& memory = state->codes.storage->memory();
  if (memory.recording) return false;
  const detail::Operand& codes = state->codes.operand;
  return codes.location == Location::device && codes.rows > 0
             ? are_ok_on_device(memory, codes)
             : are_ok(static_cast<const std::int32_t*>(codes.data), codes.rows);
}

[[noreturn]] void refuse_unwritten() {
  throw ArgumentError(
      "the status belongs to a recorded call that has not run yet; replay it first");
}

}  // namespace

std::string ItemStatus::message() const {
  switch (failure) {
    case Failure::none:
      break;
    case Failure::singular:
      return fmt::format("the matrix is singular {}; lstsq takes a matrix of any rank",
                         column > 0 ? fmt::format("at column {}", column)
                                    : "to working precision, so no digit of a solution is sure");
    case Failure::not_positive_definite:
      if (column == 0) return "the matrix has a negative eigenvalue";
      return fmt::format("the matrix is not positive definite at column {}", column);
    case Failure::not_finite:
      return "the input is not finite (it holds a NaN or an infinity), or the result overflowed";
    case Failure::not_converged:
      return "the iteration did not converge";
    case Failure::not_symmetric:
      return "the matrix is not symmetric (if complex, Hermitian); Cholesky's method and eigh can "
             "use one triangle alone if you name it, as in Triangle::lower";
    case Failure::negligible_column:
      return fmt::format(
          "column {} is no larger than rounding errors; give an rcond: 0 if the column is data in "
          "tiny units, or one above its relative size to drop it",
          column);
    case Failure::out_of_range:
      return "the result is beyond the range of its type; use a wider type, or slogdet for a "
             "determinant";
    case Failure::ill_conditioned:
      return "the matrix is so large that rounding would leave no digit of its exponential";
    case Failure::unstable:
      return "elimination has lost a row of the matrix to rounding, so its factors would give "
             "wrong solutions; use solve, or scale the rows to a like size";
  }
  return "ok";
}

std::vector<ItemStatus> Status::read() const {
  if (size() == 0) return {};
  if (state_->awaits_replay) refuse_unwritten();
  const HostMatrix<std::int32_t> codes = downloaded(state_->codes);
  std::vector<ItemStatus> items(size());
  for (Index i = 0; i < size(); ++i) items[i] = decode(codes(i, 0), state_->pivot_failure);
  return items;
}

bool Status::ok() const {
  if (is_plainly_ok(state_.get())) return true;
  const std::vector<ItemStatus> items = read();
  return std::all_of(items.begin(), items.end(), std::mem_fn(&ItemStatus::ok));
}

void Status::check(const std::string& operation) const {
  if (is_plainly_ok(state_.get())) return;
  const std::vector<ItemStatus> items = read();
  const auto failed = std::find_if_not(items.begin(), items.end(), std::mem_fn(&ItemStatus::ok));
  if (failed == items.end()) return;
  const std::string item = size() > 1 ? fmt::format("item {}: ", failed - items.begin()) : "";
  throw NumericalError(fmt::format("{}: {}{}", operation, item, failed->message()), *failed);
}

detail::StatusState& Status::state() {
  if (!state_) state_ = std::make_shared<detail::StatusState>();
  return *state_;
}

const detail::Operand& Status::prepare(Context& context, const detail::Operand& a,
                                       Failure pivot_failure) {
  detail::Engine& engine = context.engine();
  const detail::Turn turn = engine.take_turn();
  // The call itself refuses an operand that the context cannot reach, under its own name.
  const Location location = a.location == Location::host ? a.location : context.location();
  const Index count = detail::count_of(a);
  detail::StatusState& own = state();
  if (!own.codes.storage || size() != count || own.codes.operand.location != location ||
      &own.codes.storage->memory() != &engine.arrays().memory()) {
    own.codes = engine.arrays().make({"status", location, DType::i32}, Shape{count, 1});
    own.awaits_replay = true;
  }
  own.pivot_failure = pivot_failure;
  if (engine.tape() != nullptr) {
    engine.tape()->watch(state_);
  } else {
    own.awaits_replay = false;
  }
  return own.codes.operand;
}

const detail::Operand& Status::operand() const {
  if (!state_ || !state_->codes.storage) {
    throw ArgumentError("the status is empty; pass the one that the factorization filled");
  }
  if (state_->awaits_replay && !state_->codes.storage->memory().recording) refuse_unwritten();
  return state_->codes.operand;
}

void Status::adopt(const Status& other) {
  state() = other.state_ ? *other.state_ : detail::StatusState{};
}

}  // namespace plinalg
