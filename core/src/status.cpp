#include <fmt/core.h>

#include <plinalg/status.hpp>

#include "calls/engine.hpp"

namespace plinalg {

std::string ItemStatus::message() const {
  switch (failure) {
    case Failure::none:
      break;
    case Failure::singular:
      return fmt::format("the matrix is singular at column {}; lstsq takes a matrix of any rank",
                         column);
    case Failure::not_positive_definite:
      return fmt::format("the matrix is not positive definite at column {}", column);
    case Failure::not_finite:
      return "the input is not finite (it holds a NaN or an infinity), or the result overflowed";
    case Failure::not_converged:
      return "the iteration did not converge";
  }
  return "ok";
}

std::vector<ItemStatus> Status::read() const {
  HostMatrix<std::int32_t> codes(size(), 1);
  const detail::Operand destination = detail::operand_of(codes);
  detail::read_back(codes_, {&destination, 1});
  std::vector<ItemStatus> items(size());
  for (Index i = 0; i < size(); ++i) {
    const std::int32_t code = codes(i, 0);
    if (code > 0) items[i] = {pivot_failure_, code};
    if (code == backend::status::not_finite) items[i] = {Failure::not_finite};
    if (code < backend::status::not_finite) items[i] = {Failure::not_converged};
  }
  return items;
}

bool Status::ok() const {
  const std::vector<ItemStatus> items = read();
  return std::all_of(items.begin(), items.end(), std::mem_fn(&ItemStatus::ok));
}

void Status::check(const std::string& operation) const {
  const std::vector<ItemStatus> items = read();
  const auto failed = std::find_if_not(items.begin(), items.end(), std::mem_fn(&ItemStatus::ok));
  if (failed == items.end()) return;
  const std::string item = size() > 1 ? fmt::format("item {}: ", failed - items.begin()) : "";
  throw NumericalError(fmt::format("{}: {}{}", operation, item, failed->message()), *failed);
}

const detail::Operand& Status::prepare(Context& context, const detail::Operand& a,
                                       Failure pivot_failure) {
  detail::Engine& engine = context.engine();
  // The call itself refuses an operand that the context cannot reach, under its own name.
  const Location location = a.location == Location::host ? a.location : context.location();
  const Index count = detail::count_of(a);
  if (!codes_.storage || size() != count || codes_.operand.location != location ||
      &codes_.storage->memory() != &engine.arrays().memory()) {
    codes_ = engine.arrays().make({"status", location, DType::i32}, Shape{count, 1});
  }
  pivot_failure_ = pivot_failure;
  return codes_.operand;
}

const detail::Operand& Status::operand() const {
  if (!codes_.storage) {
    throw ArgumentError("the status is empty; pass the one that the factorization filled");
  }
  return codes_.operand;
}

}  // namespace plinalg
