// It goes by the name of one of our plugins, but has only the product.
#include "planted_gemm.hpp"

const plinalg::backend::Plugin* plinalg_plugin() noexcept {
  return plinalg::planted::plugin<plinalg::planted::Flaw::none>("cuda-kernels");
}
