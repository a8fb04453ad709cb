#include <plinalg/detail/placement.hpp>

#include "calls/engine.hpp"

namespace plinalg::detail {

Location placement(Context& context, const Request& request) {
  return context.engine().place(request);
}

}  // namespace plinalg::detail
