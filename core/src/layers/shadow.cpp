#include "layers/shadow.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <plinalg/detail/fork_safety.hpp>

#include "layers/describe.hpp"
#include "routing/backend_names.hpp"
#include "routing/plugins.hpp"

namespace plinalg::detail {
namespace {

namespace fs = std::filesystem;

/// The call on a snapshot's copies, which this overwrites with their magnitudes.
Request on_magnitudes(Request request) {
  for (Operand& operand : std::span(request.operands.data(), request.operand_count)) {
    if (operand.is_number())
      operand = Operand::from_number(std::abs(element_of(operand, 0, 0)), operand.type);
    if (!in_memory(operand) || operand.type == DType::i32 || operand.type == DType::i64) continue;
    with_element(operand.type, [&]<class T>(Type<T>) {
      for (T& x : std::span(static_cast<T*>(operand.data), span_bytes(operand) / sizeof(T)))
        x = std::abs(x);
    });
  }
  return request;
}

const ShadowJudge& open_judge() {
  const fs::path path = library_folder() / PLINALG_VERIFY_LIBRARY;
  const ForkDelay delay;
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, shadow_judge_symbol) : nullptr;
  if (entry == nullptr)
    throw BackendError(fmt::format("shadow: {}; install plinalg's libraries together", dlerror()));
  return *reinterpret_cast<const ShadowJudge* (*)()>(entry)();
}

bool same_bits(const Snapshot& found, const Snapshot& reference, std::size_t i, Index item) {
  const Operand operand = found.item(i, item);
  if (!in_memory(operand) || operand.empty()) return true;
  // An input that all items share is compared once.
  const Request& request = found.request();
  const bool shared = request.operands[i].table == nullptr && !request.slots[i].scalar;
  return (shared && item > 0) ||
         std::memcmp(operand.data, reference.item(i, item).data, span_bytes(operand)) == 0;
}

/// What is wrong whatever the operation: an input or the status. Nothing if the results differ and
/// must be judged, and empty if they are identical.
std::optional<std::string> compare_bits(const Snapshot& found, const Snapshot& reference,
                                        Index item) {
  const Request& request = found.request();
  bool identical = true;
  for (std::size_t i = 0; i < request.operand_count; ++i) {
    if (request.slots[i].may_alias || same_bits(found, reference, i, item)) continue;
    if (request.slots[i].role == ops::Role::read)
      return fmt::format("the input {} was changed", operand_name(request, i));
    identical = false;
  }
  if (identical) return "";
  if (found.status(item) == reference.status(item)) return std::nullopt;
  return fmt::format("the status is {} but should be {}", found.status(item),
                     reference.status(item));
}

}  // namespace

Shadow::Shadow(Engine& engine) : engine_(engine), judge_(open_judge()) {}

void Shadow::run_on_cpu(const Request& request) {
  if (!cpu_) cpu_ = std::make_unique<Engine>(ContextOptions{.backend = reference_backend}, Modes{});
  Request own = request;
  cpu_->submit(own);
}

std::string Shadow::save_inputs(const Snapshot& before, Index item) const {
  const fs::path parent = engine_.modes().shadow_folder;
  std::error_code ignored;
  fs::create_directories(parent, ignored);
  std::string folder = parent / "plinalg-shadow-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) {
    return fmt::format("its inputs cannot be saved in {}: {}", parent.string(),
                       std::strerror(errno));
  }
  try {
    judge_.save_inputs(before.item(item), folder);
  } catch (const FileError& error) {
    return fmt::format("its inputs cannot be saved: {}", error.what());
  }
  return "its inputs are saved in " + folder;
}

void Shadow::compare(const std::string& call, const std::string& backends, const Snapshot& before,
                     Snapshot& after) {
  Memory& memory = engine_.arrays().memory();
  Snapshot reference(memory, before.request());
  reference.take(Snapshot::all);
  try {
    run_on_cpu(reference.request());
  } catch (const UnsupportedError& error) {
    return engine_.report(fmt::format("shadow: {}: not compared: {}", call, error.what()));
  }
  after.take(Snapshot::all);
  ++compared_;

  std::optional<Snapshot> weights;
  const auto weigh = [&]() -> const Snapshot& {
    if (weights) return *weights;
    weights.emplace(memory, before.request()).take(Snapshot::all);
    run_on_cpu(on_magnitudes(weights->request()));
    return *weights;
  };
  const Settings settings = settings_of(before.request());
  for (Index item = 0; item < before.count(); ++item) {
    std::optional<std::string> wrong = compare_bits(after, reference, item);
    if (!wrong) {
      wrong = judge_.judge({.given = before.item(item),
                            .found = after.item(item),
                            .reference = reference.item(item),
                            .weights = [&] { return weigh().item(item); },
                            .lead = before.item(first_matrix(before.request()), item),
                            .settings = settings,
                            .failed = after.status(item) != backend::status::ok,
                            .math = engine_.router().math()});
    }
    if (wrong->empty()) continue;
    reported_ = true;
    return engine_.report(fmt::format("shadow: {}: backend {} differs from the CPU: {}{}; {}", call,
                                      backends, item_prefix(before.request(), item), *wrong,
                                      save_inputs(before, item)));
  }
}

}  // namespace plinalg::detail
