// Passes a large product with host operands through the GPU in tiles. While one tile is multiplied,
// the one before it is downloaded and the next is uploaded.
#pragma once

#include "calls/engine.hpp"

namespace plinalg::detail {

/// For a call on single matrices that needs staging. `run` queues a product of resident tiles on
/// the route's backend. False, with nothing done, if the call does not suit tiles or the backend
/// refuses them.
bool multiply_in_tiles(Engine& engine, const Request& request, const Route& route,
                       const std::function<void(const Request&)>& run);

}  // namespace plinalg::detail
