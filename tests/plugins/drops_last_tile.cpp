#include "planted_gemm.hpp"

const plinalg::backend::Plugin* plinalg_plugin() noexcept {
  return plinalg::planted::plugin<plinalg::planted::Flaw::drops_last_tile>("drops-last-tile");
}
