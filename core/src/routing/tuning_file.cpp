// The file of `plinalg tune` is text:
//
//     plinalg tuning 2
//     backend KEY
//     link 1.2e+10
//     ratio lu f64 batch 1.37
//     end
#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <plinalg/detail/tuning.hpp>
#include <sstream>

namespace plinalg::detail {
namespace {

namespace fs = std::filesystem;

/// The number must rise with the format, and also when the estimates that the ratios correct do.
constexpr std::string_view first_line = "plinalg tuning 2";
constexpr std::string_view backend_prefix = "backend ";
constexpr std::uintmax_t most_file_bytes = 1U << 20U;

struct Range {
  double least, most;

  [[nodiscard]] bool holds(double value) const { return value >= least && value <= most; }
  [[nodiscard]] double nearest(double value) const { return std::clamp(value, least, most); }
};
constexpr Range plausible_ratios{0.01, 100};
constexpr Range plausible_links{1e7, 1e13};

fs::path path_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text != nullptr ? text : "";
}

/// False if the line is damaged.
bool read_figure(const std::string& line, BackendTuning& backend) {
  std::istringstream words(line);
  words.imbue(std::locale::classic());
  const auto ends_with_number = [&](double& value, const Range& range) {
    return words >> value && words.eof() && range.holds(value);
  };
  std::string kind;
  words >> kind;
  if (kind == "link") return ends_with_number(backend.link_bytes_per_second, plausible_links);

  std::string name;
  std::string precision;
  std::string count;
  words >> name >> precision >> count;
  const auto* family =
      std::ranges::find_if(tuned_families, [&](const auto& entry) { return entry.second == name; });
  return kind == "ratio" && family != tuned_families.end() &&
         (precision == "f32" || precision == "f64") && (count == "one" || count == "batch") &&
         ends_with_number(backend.ratios[{family->first, precision == "f32", count == "batch"}],
                          plausible_ratios);
}

std::string text_of(const Tuning& tuning) {
  std::string text = fmt::format("{}\n", first_line);
  for (const auto& [key, backend] : tuning) {
    text += fmt::format("{}{}\n", backend_prefix, key);
    if (backend.link_bytes_per_second > 0)
      text += fmt::format("link {:.3g}\n", plausible_links.nearest(backend.link_bytes_per_second));
    for (const auto& [family, name] : tuned_families) {
      for (const auto& [calls, ratio] : backend.ratios) {
        if (calls.family != family) continue;
        text +=
            fmt::format("ratio {} {} {} {:.3g}\n", name, calls.is_single_precision ? "f32" : "f64",
                        calls.is_batch ? "batch" : "one", plausible_ratios.nearest(ratio));
      }
    }
  }
  return text + "end\n";
}

}  // namespace

fs::path tuning_path() {
  if (const fs::path chosen = path_in("PLINALG_TUNING"); !chosen.empty())
    return chosen == "off" ? fs::path() : chosen;
  // The XDG specification says to ignore a relative path.
  fs::path cache = path_in("XDG_CACHE_HOME");
  if (!cache.is_absolute()) cache = path_in("HOME") / ".cache";
  return cache.is_absolute() ? cache / "plinalg/tuning" : fs::path();
}

Tuning read_tuning(const fs::path& path) {
  // Only a regular file has a size. Opening a pipe would wait for ever.
  std::error_code error;
  if (fs::file_size(path, error) > most_file_bytes || error) return {};
  std::ifstream file(path);
  std::string line;
  if (!std::getline(file, line) || line != first_line) return {};
  Tuning tuning;
  BackendTuning* backend = nullptr;
  while (std::getline(file, line)) {
    if (line == "end") return tuning;
    if (line.starts_with(backend_prefix)) {
      backend = &tuning[line.substr(backend_prefix.size())];
    } else if (backend == nullptr || !read_figure(line, *backend)) {
      break;
    }
  }
  return {};
}

void write_tuning(const fs::path& path, const Tuning& tuning) {
  const auto failure = [&](const std::string& cause) {
    return FileError(fmt::format("{}: cannot be written: {}; PLINALG_TUNING names another file",
                                 path.string(), cause));
  };
  std::error_code error;
  // A symbolic link stays one.
  const fs::path target = fs::weakly_canonical(fs::absolute(path), error);
  if (!error) fs::create_directories(target.parent_path(), error);
  if (error) throw failure(error.message());
  if (fs::exists(target, error) && !fs::is_regular_file(target, error))
    throw failure("it is not a regular file");

  const fs::path draft = fmt::format("{}.{}.tmp", target.string(), getpid());
  std::ofstream file(draft);
  file << text_of(tuning);
  file.close();
  if (file) {
    fs::rename(draft, target, error);
  } else {
    error.assign(errno != 0 ? errno : EIO, std::generic_category());
  }
  if (!error) return;
  const std::string cause = error.message();
  fs::remove(draft, error);
  throw failure(cause);
}

}  // namespace plinalg::detail
