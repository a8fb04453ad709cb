// The cuda backend's front. cuBLAS and cuSOLVER take up to a second to load, so the library that
// links them is opened only once a GPU has answered.
#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <cuda_device/device_backend.hpp>

namespace plinalg::cuda {
namespace {

using backend::Code;

const backend::Plugin& vendor_plugin() {
  namespace mode = boost::dll::load_mode;
  try {
    const boost::dll::shared_library library(
        boost::dll::this_line_location().parent_path() / "libplinalg_cuda_vendor.so",
        mode::rtld_now | static_cast<mode::type>(RTLD_NODELETE));
    return *library.get<const backend::Plugin*()>(backend::entry_point_name)();
  } catch (const std::system_error& error) {
    const std::string major = std::to_string(CUDART_VERSION / 1000);
    throw backend::Fault(Code::unsupported,
                         "NVIDIA's libraries did not load: " + std::string(error.what()) +
                             "; install cuBLAS, cuSOLVER and cuSPARSE for CUDA " + major +
                             ", or add their folder to LD_LIBRARY_PATH");
  }
}

Code start(const backend::StartOptions* options, backend::LinAlgBackend** started,
           const char** reason) noexcept {
  thread_local std::string message;
  const backend::Plugin* vendor = nullptr;
  const Code code = backend::guarded(message, [&] {
    gpu::require_gpu(*options);
    vendor = &vendor_plugin();
  });
  *reason = message.c_str();
  return code == Code::ok ? vendor->start(options, started, reason) : code;
}

}  // namespace
}  // namespace plinalg::cuda

const plinalg::backend::Plugin* plinalg_plugin() noexcept {
  static const plinalg::backend::Plugin plugin{
      .name = "cuda",
      .domain = plinalg::gpu::domain,
      .priority = 10,
      .startup_seconds = 1.2,
      .transfer_bytes_per_second = plinalg::gpu::host_link_bytes_per_second(),
      .start = plinalg::cuda::start};
  return &plugin;
}
