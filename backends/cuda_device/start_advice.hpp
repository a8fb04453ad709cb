// What to tell a user whose GPU cannot be used. Versions are CUDA's numbers, such as 12040
// for 12.4.
#pragma once

#include <algorithm>
#include <string>

namespace plinalg::gpu {

inline constexpr int least_capability = 75;
inline constexpr int least_cuda_version = 12040;

inline std::string cuda_name(int version) {
  return "CUDA " + std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

inline std::string old_driver_advice(int driver, int toolkit) {
  std::string advice = "the NVIDIA driver is for " + cuda_name(driver) +
                       ", but plinalg was built with " + cuda_name(toolkit) + "; update the driver";
  // A driver runs the machine code of any toolkit of its major version.
  const bool older_toolkit_helps =
      driver / 1000 >= least_cuda_version / 1000 && driver / 1000 < toolkit / 1000;
  if (older_toolkit_helps)
    advice += ", or build plinalg with " + cuda_name(std::max(driver, least_cuda_version));
  return advice;
}

inline std::string old_gpu_advice(int capability) {
  return "the GPU is sm_" + std::to_string(capability) + ", and plinalg needs sm_" +
         std::to_string(least_capability) +
         " (Turing) or later; choose another with CUDA_VISIBLE_DEVICES, or set that to nothing";
}

/// The build has no machine code for the GPU, and no PTX that this driver can compile.
inline std::string missing_code_advice(int capability, int driver, int toolkit) {
  const std::string number = std::to_string(capability);
  std::string advice = "this build has no machine code for the GPU (sm_" + number +
                       "); build plinalg with -DCMAKE_CUDA_ARCHITECTURES=" + number;
  if (driver < toolkit) advice += ", or update the driver to one for " + cuda_name(toolkit);
  return advice;
}

}  // namespace plinalg::gpu
