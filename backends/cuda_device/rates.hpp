// A GPU's peak rates, and how they compare with those of the H100 that the estimates were fitted
// on.
#pragma once

#include <plinalg/types.hpp>

#include "properties.hpp"
#include "tensor_cores.hpp"

namespace plinalg::gpu {

/// The datasheets' operations per second, of the whole GPU.
struct Rates {
  double fp32 = 0;
  /// With tensor cores, where they are faster.
  double fp64 = 0;
  /// The same for our kernels, whose portable code has no tensor cores.
  double own_fp64 = 0;
  double int8 = 0;
  /// Our code for FP64 tensor cores sums floats in double, even on a GPU that is slow at that.
  double own_fp32 = 0;

  [[nodiscard]] double vendor(DType type) const { return is_single(type) ? fp32 : fp64; }
  [[nodiscard]] double own(DType type) const { return is_single(type) ? own_fp32 : own_fp64; }
};

inline Rates rates_of(const Properties& gpu) {
  const double cycles = gpu.cycles_per_second * gpu.multiprocessors;
  const double fp32 = (gpu.capability <= 80 ? 128 : 256) * cycles;
  const double plain_fp64 = fp32 / gpu.single_to_double;
  // A B200 has FP64 tensor cores too, but they are no faster than its other units.
  const double fp64 = (gpu.capability == 80 || gpu.capability == 90 ? 2 : 1) * plain_fp64;
  const int int8_per_cycle = gpu.capability == 80    ? 4096
                             : gpu.capability == 90  ? 8192
                             : gpu.capability == 100 ? 16384
                                                     : 2048;
  const bool uses_tensor_cores = has_double_tensor_cores(gpu.code_architecture);
  return {fp32, fp64, uses_tensor_cores ? fp64 : plain_fp64, int8_per_cycle * cycles,
          uses_tensor_cores ? fp64 : fp32};
}

/// The H100 SXM, as its driver describes it.
inline Properties fitted_gpu() {
  return {.multiprocessors = 132,
          .capability = 90,
          .code_architecture = 90,
          .cycles_per_second = 1.98e9,
          .bytes_per_second = 3.35232e12,
          .measured = true};
}

/// How many times as long as the fitted GPU another takes, for work that each of these bounds.
struct Slowdown {
  /// Steps that wait for one another.
  double clock = 1;
  /// Instructions of any kind, on all multiprocessors.
  double instructions = 1;
  double memory = 1;
  Rates arithmetic{1, 1, 1, 1, 1};
};

inline Slowdown slowdown_of(const Properties& gpu) {
  // A driver may report no clock.
  const auto ratio = [](double fitted, double own) { return own > 0 ? fitted / own : 1; };
  const Properties h100 = fitted_gpu();
  const Rates fitted = rates_of(h100);
  const Rates rates = rates_of(gpu);
  const double clock = ratio(h100.cycles_per_second, gpu.cycles_per_second);
  return {clock,
          clock * ratio(h100.multiprocessors, gpu.multiprocessors),
          ratio(h100.bytes_per_second, gpu.bytes_per_second),
          {ratio(fitted.fp32, rates.fp32), ratio(fitted.fp64, rates.fp64),
           ratio(fitted.own_fp64, rates.own_fp64), ratio(fitted.int8, rates.int8),
           ratio(fitted.own_fp32, rates.own_fp32)}};
}

}  // namespace plinalg::gpu
