// `plinalg tune` measures how far each backend's estimates are off on this machine.
#include <fmt/core.h>

#include "commands.hpp"
#include "stopwatch.hpp"
#include "tune_timings.hpp"

namespace plinalg::cli {
namespace {

using detail::BackendTuning;
using detail::CallClass;
using detail::tuned_families;

/// One row for each precision, of single matrices and of batches.
constexpr std::size_t table_rows = 4;

CallClass class_at(std::size_t row, backend::ops::Family family) {
  return {family, row >= 2, row % 2 == 1};
}

std::string label_of(std::size_t row) {
  const CallClass calls = class_at(row, {});
  return fmt::format("{} {}", calls.is_single_precision ? "f32" : "f64",
                     calls.is_batch ? "batch" : "one");
}

std::vector<BackendInfo> working_backends() {
  std::vector<BackendInfo> working;
  for (const BackendInfo& backend : list_backends()) {
    if (backend.available) {
      working.push_back(backend);
    } else {
      tell(fmt::format("{}: unavailable: {}", backend.name, backend.description));
    }
    if (!backend.advice.empty()) warn(backend.advice);
  }
  if (working.empty()) throw BackendError("tune: no backend is available");
  return working;
}

/// What one class of calls leaves of its share of `seconds` goes to the later ones.
BackendTuning measure_backend(Context& context, double seconds, int least_sizes) {
  const Stopwatch watch;
  ProgressLine progress;
  BackendTuning measured{measure_link(context)};
  constexpr std::size_t total = table_rows * tuned_families.size();
  std::size_t done = 0;
  for (const auto& [family, name] : tuned_families) {
    for (std::size_t row = 0; row < table_rows; ++row, ++done) {
      progress.show("{}: {}/{}, {} {}", context.backend(), done + 1, total, name, label_of(row));
      const double share = (seconds - watch.seconds()) / static_cast<double>(total - done);
      const CallClass calls = class_at(row, family);
      if (const auto ratio =
              measure_ratio(context, calls, measured.link_bytes_per_second, share, least_sizes))
        measured.ratios[calls] = *ratio;
    }
  }
  return measured;
}

/// Other work on the machine explains such a ratio better than any hardware does.
void drop_disturbed(BackendTuning& measured, const std::string& backend) {
  constexpr double most_ratio = 20;
  const auto dropped =
      std::erase_if(measured.ratios, [](const auto& entry) { return entry.second > most_ratio; });
  if (dropped == 0) return;
  warn(
      fmt::format("{} of {}'s times were over {} times the estimate, and are left out; if the "
                  "machine is busy, run tune again when it is idle",
                  dropped, backend, most_ratio));
}

std::string table_of(const BackendTuning& measured) {
  std::string text;
  if (measured.link_bytes_per_second > 0)
    text += fmt::format("  link {:.1f} GB/s\n", measured.link_bytes_per_second / 1e9);
  text += fmt::format("  {:<9}", "");
  for (const auto& [family, name] : tuned_families) text += fmt::format("{:>11}", name);
  for (std::size_t row = 0; row < table_rows; ++row) {
    text += fmt::format("\n  {:<9}", label_of(row));
    for (const auto& [family, name] : tuned_families) {
      const auto found = measured.ratios.find(class_at(row, family));
      text += found != measured.ratios.end() ? fmt::format("{:>11.2f}", found->second)
                                             : fmt::format("{:>11}", "-");
    }
  }
  return text + '\n';
}

}  // namespace

Exit run_tune(double seconds) {
  const Stopwatch watch;
  const std::filesystem::path path = detail::tuning_path();
  if (path.empty()) {
    throw ArgumentError(
        "tune: the results have nowhere to go, since PLINALG_TUNING is off or HOME is not set; set "
        "PLINALG_TUNING to a file's path");
  }
  // A file that cannot be written should fail before the wait.
  detail::write_tuning(path, detail::read_tuning(path));

  const std::vector<BackendInfo> backends = working_backends();
  print("Measured over estimated time, on host data; - where auto does not use the backend.\n");
  // With fewer, one disturbed measurement could decide. Only a very short run does without.
  const int least_sizes = seconds >= 10 ? 3 : 1;
  detail::Tuning results;
  for (std::size_t i = 0; i < backends.size(); ++i) {
    Context context(
        {.backend = backends[i].path, .strict = true, .fallback = false, .on_warning = warn});
    const std::string key = detail::tuning_key(context);
    const double share = (seconds - watch.seconds()) / static_cast<double>(backends.size() - i);
    results[key] = measure_backend(context, share, least_sizes);
    drop_disturbed(results[key], backends[i].name);
    print(fmt::format("\n{}\n{}", key, table_of(results[key])));
  }
  // Those of other machines and thread counts stay.
  results.merge(detail::read_tuning(path));
  detail::write_tuning(path, results);

  print(fmt::format("\nMeasured in {:.1f} s, and saved in {}\n", watch.seconds(), path.string()));
  if (std::ranges::all_of(backends, [](auto& one) { return one.domain == backend::host_domain; }))
    print("No GPU works here, so auto keeps every call on the CPU.\n");
  return Exit::done;
}

}  // namespace plinalg::cli
