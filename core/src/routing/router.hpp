// Starts a context's backends at first need, and picks one for each call.
#pragma once

#include <map>
#include <optional>
#include <plinalg/backend/ops/declaration.hpp>
#include <plinalg/context.hpp>
#include <set>

#include "routing/backend.hpp"
#include "routing/corrections.hpp"

namespace plinalg::detail {

/// What routing knows of a call besides the call itself.
struct Need {
  const char* name = "";
  /// The extent of the smallest item; `Call::extent` is the largest's.
  Index least_extent = 0;
  /// Whether any operand is in device memory.
  bool resident = false;
  /// The core's own copies and fills stay where their data is, whatever the options say.
  bool internal = false;
  /// How the call uses each operand, which tells what staging would move. Null if unknown.
  const backend::ops::Slot* slots = nullptr;
  /// A backend that waits would spoil the recording.
  bool recorded = false;
  /// The GPU has turned out to have no room for this call on host data.
  bool gpu_is_full = false;
  /// As in `Request`.
  bool awaited = false;
};

struct Route {
  Backend* backend = nullptr;
  backend::Offer offer;
  /// The backend takes only the items up to `offer.max_extent`.
  bool partial = false;

  explicit operator bool() const { return backend != nullptr; }
};

/// Why a call went where it did.
struct Reason {
  std::string text;
  /// The backend that should have run it could not.
  bool fallback = false;
};

/// To standard error.
void print_warning(const std::string& message);

class Router {
 public:
  Router(ContextOptions options, Index guard_bytes);

  /// Throws `UnsupportedError` if no backend may run the call.
  Route choose(const backend::Call& call, const Need& need);

  /// Whether a backend that may run this fused driver, in `location`, takes all of its items.
  bool fuses(const backend::Call& call, const Need& need, Location location);
  /// Whether `choose` would give this call on resident data to the CPU, to save time.
  bool prefers_cpu(const backend::Call& call, const Need& need);
  /// Whether host data that the GPU has no room for may stay on the CPU. If so, this warns once.
  bool leaves_full_gpu(const char* operation);

  /// For a route that `choose` has given.
  Reason explain(const backend::Call& call, const Need& need, const Route& route);

  /// The backend that supplies device memory; null if the context has none.
  Backend* device();
  /// Like `device`, but starts nothing.
  [[nodiscard]] Backend* started_device() const { return device_; }
  [[nodiscard]] bool automatic() const { return named_ == nullptr; }
  /// Null under `auto`.
  [[nodiscard]] const Backend* named() const { return named_; }
  [[nodiscard]] bool adopts_stream() const { return start_options_.adopt_stream; }
  [[nodiscard]] std::string name() const { return automatic() ? "auto" : named_->name(); }
  [[nodiscard]] std::vector<const Backend*> started() const;
  [[nodiscard]] Math math() const { return options_.math; }
  [[nodiscard]] Index memory_limit() const { return options_.memory_limit; }

  void warn(const std::string& message) const;

 private:
  struct Attempt {
    std::shared_ptr<Backend> backend;
    Refusal refusal;
  };

  void start_named(const std::string& name);
  const Attempt& start(const PluginFile& file);
  Backend& cpu();
  /// Null if it is missing, or the context has asked for another backend and got it.
  Backend* host_kernels();
  const std::vector<const PluginFile*>& plugins();
  const std::vector<Backend*>& device_backends();
  /// Null if it does not start, or its memory is not the context's.
  Backend* start_beside_device(const PluginFile& file);
  void look_for_gpu_without_plugin(double host_seconds);
  void warn_of_unusable_gpu();
  void warn_of_set_up(const std::string& message);

  Route best_on_host(const backend::Call& call, const Need& need);
  Route choose_on_host(const backend::Call& call, const Need& need);
  Route choose_on_device(const backend::Call& call, const Need& need);
  Route cheapest_for_host_data(const backend::Call& call, const Need& need);
  double moving_seconds(const PluginFile& file, const backend::Call& call, const Need& need);
  bool repays_starting(const PluginFile& file, double saving);
  Backend& refuser_on_device(const backend::Call& call, const Need& need);
  bool cpu_is_faster(const Route& on_device, const backend::Call& call, const Need& need);
  Route leave_device(const backend::Call& call, const Need& need);

  ContextOptions options_;
  backend::StartOptions start_options_;
  std::map<const PluginFile*, Attempt> attempts_;
  Backend* named_ = nullptr;
  /// Why the CPU stands in for the backend that was asked for; empty if it does not.
  std::string unavailable_;
  Backend* cpu_ = nullptr;
  std::optional<Backend*> host_kernels_;
  Backend* device_ = nullptr;
  bool looked_for_device_ = false;
  std::optional<std::vector<const PluginFile*>> plugins_;
  std::optional<std::vector<Backend*>> device_backends_;
  /// The time that each plugin not yet started might have saved so far.
  std::map<const PluginFile*, double> forgone_seconds_;
  /// The time that calls have taken on the CPU, in a context with no GPU plugin to start.
  double seconds_without_plugin_ = 0;
  Corrections corrections_;
  std::set<std::string> warned_;
};

}  // namespace plinalg::detail
