// What planning knows of a GPU. It needs no CUDA, so plans are tested without a toolkit.
#pragma once

#include <string>

namespace plinalg::gpu {

struct Properties {
  std::string name;
  int multiprocessors = 0;
  /// 90 for an H100.
  int capability = 0;
  /// The __CUDA_ARCH__ / 10 of the code that runs, which is lower for portable PTX.
  int code_architecture = 0;
  /// The most that a block may ask for under `code_architecture`.
  int shared_bytes = 0;
  /// How many times as fast FP32 is as FP64, without tensor cores.
  int single_to_double = 2;
  double cycles_per_second = 0;
  double bytes_per_second = 0;
  /// Whether the plugins' estimates of cost were measured on this kind of GPU.
  bool measured = false;
};

}  // namespace plinalg::gpu
