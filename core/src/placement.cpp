#include <plinalg/detail/placement.hpp>

#include "calls/engine.hpp"

namespace plinalg::detail {

Location placement(Context& context, const Request& request) {
  const Turn turn = context.engine().take_turn();
  return context.engine().place(request);
}

}  // namespace plinalg::detail
