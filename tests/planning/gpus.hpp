// GPUs as their datasheets describe them, each with code for its own architecture.
#pragma once

#include <cuda_device/properties.hpp>

namespace plinalg::test {

struct Card {
  gpu::Properties gpu;
  /// Of each of its 16 PCIe lanes.
  double gigatransfers_per_second = 0;
};

inline Card t4() { return {{"T4", 40, 75, 75, 64 << 10, 32, 1.59e9, 3.2e11}, 8}; }
inline Card rtx_4090() { return {{"RTX 4090", 128, 89, 89, 99 << 10, 64, 2.52e9, 1.008e12}, 16}; }
inline Card a100() { return {{"A100", 108, 80, 80, 163 << 10, 2, 1.41e9, 1.555e12}, 16}; }
inline Card h100() { return {{"H100", 132, 90, 90, 227 << 10, 2, 1.98e9, 3.35232e12, true}, 32}; }
inline Card b200() { return {{"B200", 148, 100, 100, 227 << 10, 2, 1.98e9, 7.7e12}, 32}; }

}  // namespace plinalg::test
