// The core's side of a started plugin: codes become exceptions, and handles become owners.
#pragma once

#include <memory>
#include <optional>

#include "routing/plugins.hpp"

namespace plinalg::detail {

/// Why a plugin did not start.
struct Refusal {
  std::string reason;
  /// It gave a code other than `unavailable`, which says that it found its hardware.
  bool had_hardware = false;
};

class Backend : public std::enable_shared_from_this<Backend> {
 public:
  /// Null if the plugin cannot work here, and then `refusal` says why.
  static std::shared_ptr<Backend> start(const PluginFile& file,
                                        const backend::StartOptions& options, Refusal& refusal);

  Backend(const PluginFile& file, backend::LinAlgBackend* instance)
      : file_(file), instance_(instance), on_host_(file.on_host()) {}
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  ~Backend() { instance_->destroy(); }

  [[nodiscard]] const PluginFile& file() const { return file_; }
  [[nodiscard]] const std::string& name() const { return file_.name; }
  [[nodiscard]] Location location() const { return on_host_ ? Location::host : Location::device; }
  /// `other` must have loaded.
  [[nodiscard]] bool shares_memory_with(const PluginFile& other) const {
    return std::string_view(other.plugin->domain) == file_.plugin->domain;
  }
  [[nodiscard]] backend::LinAlgBackend& abi() const { return *instance_; }
  [[nodiscard]] backend::Identity identity() const;
  [[nodiscard]] const char* last_error() const;

  /// Throws the error that `code` stands for, naming `operation`.
  void check(backend::Code code, const char* operation) const {
    if (code != backend::Code::ok) fail(code, operation);
  }

  /// See `LinAlgBackend::locate`. Nothing if the backend cannot tell.
  [[nodiscard]] std::optional<Index> bytes_at(const void* address) const;
  void mark(const char* name) const;

  /// Takes over an event or a graph that this backend made.
  std::shared_ptr<void> adopt(void* object);

  Index calls = 0;
  double flops = 0;

 private:
  [[noreturn]] void fail(backend::Code code, const char* operation) const;

  const PluginFile& file_;
  backend::LinAlgBackend* instance_;
  bool on_host_;
};

}  // namespace plinalg::detail
