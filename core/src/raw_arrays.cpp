#include <plinalg/detail/raw_arrays.hpp>

#include "calls/staging.hpp"
#include "drivers/driver.hpp"

namespace plinalg::detail::raw {
namespace {

constexpr const char* caller = "verify";

}  // namespace

Array allocate(Context& context, Location location, DType type, Shape shape) {
  return context.engine().arrays().make({caller, location, type}, shape);
}

Array gather(Context& context, DType type, std::span<const Operand> items) {
  return context.engine().arrays().gather(type, items);
}

void copy(Context& context, const Operand& from, const Operand& to) {
  transfer(context.engine(), caller, from, to);
}

std::vector<Numbers> read_items(Context& context, const Operand& x) {
  return Driver(context, caller, Location::host, Lifetime::temporary).read_items(x);
}

}  // namespace plinalg::detail::raw
