// Rounding of sizes, for kernels and for plans that are built without CUDA.
#pragma once

#include <plinalg/types.hpp>
#include <type_traits>

namespace plinalg::gpu {

template <class Integer>
PLINALG_HOST_DEVICE constexpr Integer ceil_div(Integer value, std::type_identity_t<Integer> step) {
  return (value + step - 1) / step;
}

template <class Integer>
PLINALG_HOST_DEVICE constexpr Integer round_up(Integer value, std::type_identity_t<Integer> step) {
  return ceil_div(value, step) * step;
}

}  // namespace plinalg::gpu
