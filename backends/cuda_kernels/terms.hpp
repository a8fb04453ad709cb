// What each family of kernels tells the plugin about a call. A family declares, per operation,
//   Terms terms(const ops::X& op, const backend::Call& call, const gpu::Properties& gpu);
//   void run(const ops::X& op, const backend::Call& call, gpu::Device& device);
#pragma once

#include <cuda_device/device.hpp>
#include <plinalg/backend/operations.hpp>

namespace plinalg::kernels {

namespace ops = backend::ops;

struct Terms {
  /// False if there is no kernel for the call's element type.
  bool covers_type = true;
  /// The largest side of the first matrix operand that the kernels take; 0 for no limit.
  Index max_extent = 0;
  /// True if the kernels take any strides and conjugated inputs. Otherwise operands arrive in the
  /// layouts that the operation declares.
  bool any_layout = true;
};

}  // namespace plinalg::kernels
