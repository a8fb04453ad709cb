#include <fmt/core.h>

#include <set>

#include "job.hpp"
#include "json.hpp"

namespace plinalg::cli {
namespace {

namespace fs = std::filesystem;

void check_file(const fs::path& path) {
  format_of(path);
  const fs::path folder = path.parent_path();
  if (!folder.empty() && !is_directory(folder)) {
    throw FileError(fmt::format("{}: cannot be written: there is no folder {}", path.string(),
                                folder.string()));
  }
}

void check_folder(const fs::path& path) {
  if (is_directory(path)) return;
  bool named_like_a_file = true;
  try {
    format_of(path);
  } catch (const FileError&) {
    named_like_a_file = false;
  }
  if (named_like_a_file || exists(path)) {
    throw ArgumentError(path.string() + " must be a folder, since the input is a folder");
  }
}

fs::path place_in_folder(const std::string& folder, const Problem& problem) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw FileError(fmt::format("{}: cannot be created: {}", folder, error.message()));
  return fs::path(folder) / (problem.name + ".npy");
}

std::vector<PendingFile> prepare_files(const Job& job, const Problem& problem) {
  std::vector<PendingFile> files;
  for (std::size_t i = 0; i < job.options.outputs.size(); ++i) {
    const std::string& output = job.options.outputs[i];
    if (output.empty()) continue;
    const fs::path path = job.batch ? place_in_folder(output, problem) : fs::path(output);
    std::visit([&](const auto& result) { files.emplace_back(path, result); }, problem.results[i]);
  }
  return files;
}

}  // namespace

void check_outputs(const Job& job) {
  std::set<fs::path> seen;
  for (const std::string& output : job.options.outputs) {
    if (output.empty()) continue;
    job.batch ? check_folder(output) : check_file(output);
    if (!seen.insert(fs::weakly_canonical(fs::absolute(output)) / "").second) {
      throw ArgumentError(output + " is named for two results");
    }
  }
}

void write_outputs(const Job& job) {
  // A problem's files replace the old ones only once all of them, and its text, are written.
  std::vector<PendingFile> files;
  const auto commit = [&] {
    for (PendingFile& file : files) file.commit();
  };
  for (const Problem& problem : job.problems) {
    if (!problem.ok()) continue;
    commit();
    files = prepare_files(job, problem);
    if (job.options.wants(0) || job.options.json) continue;
    if (job.batch) print(fmt::format("# {}\n", problem.name));
    write_or_print("", problem.results.front());
  }
  if (job.options.json) print(json_of(job));
  commit();
}

}  // namespace plinalg::cli
