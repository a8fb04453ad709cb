// What plans must know of these kernels. It needs no CUDA.
#pragma once

namespace plinalg::kernels::reflectors {

/// The reflectors that are applied together.
constexpr int panel_width(bool complex) { return complex ? 16 : 32; }

}  // namespace plinalg::kernels::reflectors
