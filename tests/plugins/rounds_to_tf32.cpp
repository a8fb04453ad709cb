#include "planted_gemm.hpp"

const plinalg::backend::Plugin* plinalg_plugin() noexcept {
  return plinalg::planted::plugin<plinalg::planted::Flaw::rounds_to_tf32>("rounds-to-tf32");
}
