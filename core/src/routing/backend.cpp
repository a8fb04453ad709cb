#include "routing/backend.hpp"

#include <fmt/core.h>

#include <plinalg/context.hpp>
#include <plinalg/detail/fork_safety.hpp>

#include "routing/unusable_gpu.hpp"

namespace plinalg {
namespace detail {

std::shared_ptr<Backend> Backend::start(const PluginFile& file,
                                        const backend::StartOptions& options, Refusal& refusal) {
  if (file.plugin == nullptr) {
    refusal = {file.refusal};
    return nullptr;
  }
  backend::LinAlgBackend* instance = nullptr;
  const char* reason = nullptr;
  // A plugin, and the driver under it, take locks even to find that there is no GPU.
  const ForkDelay delay;
  const backend::Code code = file.plugin->start(&options, &instance, &reason);
  if (code != backend::Code::ok || instance == nullptr) {
    refusal = {reason != nullptr ? reason : "it did not start, and gave no reason",
               code != backend::Code::unavailable};
    return nullptr;
  }
  return std::make_shared<Backend>(file, instance);
}

backend::Identity Backend::identity() const {
  backend::Identity identity;
  instance_->identify(&identity);
  return identity;
}

std::optional<Index> Backend::bytes_at(const void* address) const {
  Index bytes = 0;
  const backend::Code code = instance_->locate(address, &bytes);
  if (code == backend::Code::unsupported) return std::nullopt;
  check(code, "testing a pointer");
  return bytes;
}

void Backend::mark(const char* name) const { instance_->mark(name); }

std::shared_ptr<void> Backend::adopt(void* object) {
  return {object, [self = shared_from_this()](void* made) { self->abi().discard(made); }};
}

const char* Backend::last_error() const {
  const char* cause = instance_->last_error();
  return cause != nullptr ? cause : "it gave no reason";
}

void Backend::fail(backend::Code code, const char* operation) const {
  const std::string message =
      fmt::format("{}: backend {} failed: {}", operation, name(), last_error());
  if (code == backend::Code::out_of_memory) throw OutOfMemoryError(message);
  if (code == backend::Code::lost) throw DeviceLostError(message);
  throw BackendError(message);
}

}  // namespace detail

std::vector<BackendInfo> list_backends() {
  std::vector<BackendInfo> list;
  for (const detail::PluginFile* file : detail::all_plugins()) {
    BackendInfo info{file->name, file->path.string()};
    if (file->plugin != nullptr) info.domain = file->plugin->domain;
    detail::Refusal refusal;
    if (const auto started = detail::Backend::start(*file, {}, refusal)) {
      const backend::Identity identity = started->identity();
      info.available = true;
      if (identity.description != nullptr) info.description = identity.description;
      if (identity.advice != nullptr) info.advice = identity.advice;
    } else {
      info.description = refusal.reason;
    }
    list.push_back(std::move(info));
  }
  if (list.empty()) {
    throw BackendError(
        fmt::format("no plugin was found in {}; add their folder to "
                    "PLINALG_PLUGIN_PATH",
                    detail::searched_folders()));
  }
  // Any other fault of a GPU has its plugin's entry to show it.
  const auto is_on_host = [](const BackendInfo& one) { return one.domain == backend::host_domain; };
  if (std::ranges::all_of(list, is_on_host) && detail::has_nvidia_gpu("/")) {
    std::string& advice = list.back().advice;
    advice += (advice.empty() ? "" : "; ") + detail::unusable_gpu_warning({}, true);
  }
  return list;
}

}  // namespace plinalg
