#include "planted_gemm.hpp"

const plinalg::backend::Plugin* plinalg_plugin() noexcept {
  return plinalg::planted::plugin<plinalg::planted::Flaw::reads_c>("reads-c");
}
