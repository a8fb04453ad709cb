// What the kernels for `Expm` share.
#pragma once

#include "../exponents.cuh"
#include "../launch.cuh"
#include "../wide_table.cuh"
#include "general.hpp"

namespace plinalg::kernels::general {

template <class W>
struct ExpmJob {
  explicit ExpmJob(const ops::Expm& op) : a(op.a), result(op.result), status(op.status) {}

  WideTable<W> a, result;
  gpu::Scalars<std::int32_t> status;
};

/// From the largest `size_bits` of an item's elements.
__device__ inline std::int32_t status_of_size(unsigned bits) {
  if (!Exponents<double>::is_finite(bits)) return backend::status::not_finite;
  const bool is_huge = Exponents<double>::of(bits) >= ops::Taylor::most_exponent;
  return is_huge ? backend::status::ill_conditioned : backend::status::ok;
}

/// From the largest `size_bits` of each thread's elements. It is a barrier for the whole block.
__device__ inline std::int32_t status_of_input(unsigned bits) {
  const std::int32_t own = status_of_size(bits);
  if (__syncthreads_or(own == backend::status::not_finite) != 0) return backend::status::not_finite;
  return __syncthreads_or(own) != 0 ? backend::status::ill_conditioned : backend::status::ok;
}

void launch_tiny_expm(const ops::Expm& op, const Members& members, cudaStream_t stream);
void launch_expm_in_memory(const ops::Expm& op, const Members& members, const gpu::Queue& queue);

}  // namespace plinalg::kernels::general
