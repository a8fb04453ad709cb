#include <plinalg/detail/raw_arrays.hpp>

#include "calls/staging.hpp"
#include "drivers/driver.hpp"

namespace plinalg::detail::raw {
namespace {

constexpr const char* caller = "copy";

}  // namespace

Array allocate(Context& context, Location location, DType type, Shape shape) {
  const Turn turn = context.engine().take_turn();
  return context.engine().arrays().make({caller, location, type}, shape);
}

Array allocate_batch(Context& context, Location location, DType type, const Sizes& rows,
                     const Sizes& cols) {
  const Turn turn = context.engine().take_turn();
  return context.engine().arrays().make({caller, location, type}, Shapes{rows, cols});
}

Array gather(Context& context, DType type, std::span<const Operand> items) {
  const Turn turn = context.engine().take_turn();
  return context.engine().arrays().gather(type, items);
}

void copy(Context& context, const Operand& from, const Operand& to) {
  const Turn turn = context.engine().take_turn();
  context.engine().check_reachable(caller, "the source", from);
  transfer(context.engine(), caller, from, to);
}

std::vector<Numbers> read_items(Context& context, const Operand& x) {
  return Driver(context, caller, Location::host, Lifetime::temporary).read_items(x);
}

}  // namespace plinalg::detail::raw
