#include "planted_gemm.hpp"

const plinalg::backend::Plugin* plinalg_plugin() noexcept {
  return plinalg::planted::plugin<plinalg::planted::Flaw::writes_past_edge>("writes-past-edge");
}
