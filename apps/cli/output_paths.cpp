#include "output_paths.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <set>

namespace plinalg::cli {
namespace {

namespace fs = std::filesystem;

/// The path that `path` leads to once its folders are made. Unlike weakly_canonical, this follows
/// links that lead nowhere yet, and those that come after "new/..".
fs::path resolved(const fs::path& path) {
  constexpr int most_links = 40;
  const fs::path whole = fs::absolute(path);
  std::vector<fs::path> ahead(whole.begin(), whole.end());
  std::ranges::reverse(ahead);
  fs::path result;
  for (int links = 0; !ahead.empty();) {
    const fs::path part = std::move(ahead.back());
    ahead.pop_back();
    std::error_code absent;
    if (part == "..") {
      result = result.parent_path();
    } else if (fs::is_symlink(result / part, absent) && !part.empty() && part != ".") {
      if (++links > most_links) throw FileError(path.string() + ": its symbolic links form a loop");
      const fs::path target = fs::read_symlink(result / part);
      const std::vector<fs::path> parts(target.begin(), target.end());
      ahead.insert(ahead.end(), parts.rbegin(), parts.rend());
    } else if (!part.empty() && part != ".") {
      result /= part;
    }
  }
  return result;
}

/// The same for every path that leads to one file or folder.
using Identity = std::pair<dev_t, ino_t>;

std::optional<Identity> identity_of(const fs::path& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return Identity(status.st_dev, status.st_ino);
}

/// Follows the files that a run is to write.
class Plan {
 public:
  explicit Plan(const Inputs& inputs) {
    for (const Input& input : inputs.all()) {
      if (const auto folder = identity_of(input.path); folder && input.folder)
        folders_.insert(*folder);
      for (const std::string& file : input.files) {
        const auto found = identity_of(file == "-" ? "/dev/stdin" : file_of(file));
        if (found && inputs.batch()) files_.emplace(*found, file);
      }
    }
  }

  /// `place` is what `shown` resolves to.
  void add_file(const fs::path& shown, const fs::path& place) {
    keep_off(shown, place);
    if (!written_.insert(place).second)
      throw ArgumentError(shown.string() + " is named for two results");
  }

  void keep_off(const fs::path& shown, const fs::path& place) const {
    const auto identity = identity_of(place);
    if (identity && files_.contains(*identity)) {
      throw ArgumentError(fmt::format("{} would replace the input {}; choose another output",
                                      shown.string(), files_.at(*identity)));
    }
  }

  void keep_out_of_inputs(const fs::path& shown, const fs::path& folder) const {
    if (const auto identity = identity_of(folder); identity && folders_.contains(*identity)) {
      throw ArgumentError(shown.string() +
                          " holds the inputs, which the results would replace or "
                          "share names with; choose another folder");
    }
  }

 private:
  std::set<Identity> folders_;
  std::map<Identity, std::string> files_;
  std::set<std::string> written_;
};

void check_file(const fs::path& path, const Inputs& inputs, Plan& plan) {
  const FileFormat format = format_of(path);
  if (inputs.batch() && format != FileFormat::npy && format != FileFormat::npz) {
    throw ArgumentError(path.string() +
                        " must be a folder, .npy or .npz, since the input is a batch");
  }
  const fs::path folder = path.parent_path();
  if (!folder.empty() && !is_directory(folder)) {
    throw FileError(fmt::format("{}: cannot be written: there is no folder {}", path.string(),
                                folder.string()));
  }
  const fs::path place = resolved(path);
  plan.add_file(path, place);
  plan.keep_out_of_inputs(folder.empty() ? "." : folder, folder.empty() ? "." : folder);
  plan.keep_out_of_inputs(place.parent_path(), place.parent_path());
  for (const Input& input : inputs.all()) {
    if (!inputs.batch()) check_replacement(path, input.path, input.infos.front().format);
  }
}

void check_folder(Destination& folder, const Inputs& inputs, Plan& plan) {
  const fs::path place = resolved(folder.path);
  if (exists(place) && !is_directory(place)) {
    throw ArgumentError(folder.path.string() +
                        " must be a folder, .npy or .npz, since the input is a batch");
  }
  plan.keep_out_of_inputs(folder.path, place);
  plan.add_file(folder.path, place);
  // Making the folders as they are spelled would leave "new" behind for "new/../out".
  if (std::ranges::count(folder.path, "..") > 0) folder.path = place;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::string name = inputs.leader().name_of(i);
    if (name.empty() || name.starts_with('.') || name.find('/') != std::string::npos) {
      throw ArgumentError(fmt::format("the item '{}' cannot name a file in {}; write an .npz", name,
                                      folder.path.string()));
    }
    const fs::path file = folder.file_for(name);
    std::error_code absent;
    const bool link = fs::is_symlink(file, absent);
    const fs::path target = link ? resolved(file) : place / file.filename();
    plan.add_file(file, target);
    if (link) plan.keep_out_of_inputs(target.parent_path(), target.parent_path());
    plan.keep_off(set_aside(file), set_aside(file));
  }
}

}  // namespace

fs::path set_aside(fs::path file) { return file += ".old"; }

std::vector<Destination> find_destinations(const ComputeOptions& options, const Inputs& inputs) {
  std::vector<Destination> destinations;
  Plan plan(inputs);
  for (std::size_t i = 0; i < options.outputs.size(); ++i) {
    if (!options.wants(i)) continue;
    const fs::path path = options.outputs[i];
    std::error_code absent;
    const bool folder = inputs.batch() && (fs::is_directory(path, absent) || !format_if_any(path));
    Destination& destination = destinations.emplace_back(Destination{i, path, folder});
    folder ? check_folder(destination, inputs, plan) : check_file(path, inputs, plan);
  }
  return destinations;
}

void check_replacement(const std::string& output, const std::string& input, FileFormat format) {
  const fs::path file = file_of(input);
  const auto identity = identity_of(output);
  if (input == "-" || !identity || identity != identity_of(file)) return;
  // A .mat file may hold text and the like beside its one array.
  if (file != input || format == FileFormat::matlab) {
    throw ArgumentError(fmt::format(
        "{} is an input, and its other contents would be lost; choose another output", output));
  }
  if (fs::absolute(output).lexically_normal() != fs::absolute(input).lexically_normal()) {
    throw ArgumentError(
        fmt::format("{} is another name for the input {}; choose another output", output, input));
  }
}

}  // namespace plinalg::cli
