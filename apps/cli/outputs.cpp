#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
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

void check_folder(const fs::path& path, const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    std::error_code absent;
    if (is_directory(path) && fs::equivalent(path, input, absent)) {
      throw ArgumentError(path.string() +
                          " holds the inputs, which the results would replace or "
                          "share names with; choose another folder");
    }
  }
  if (!is_directory(path) && (has_matrix_extension(path) || exists(path))) {
    throw ArgumentError(path.string() + " must be a folder, since the input is a folder");
  }
}

fs::path place_in_folder(const std::string& folder, const Problem& problem) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw FileError(fmt::format("{}: cannot be created: {}", folder, error.message()));
  return fs::path(folder) / (problem.name + ".npy");
}

/// Each pending file stays open, so this takes all the descriptors that the system allows.
std::size_t most_pending_files() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  if (::setrlimit(RLIMIT_NOFILE, &raised) == 0) limit = raised;
  return limit.rlim_cur / 2;
}

void prepare_files(const Job& job, const Problem& problem, std::vector<PendingFile>& files) {
  for (std::size_t i = 0; i < job.options.outputs.size(); ++i) {
    const std::string& output = job.options.outputs[i];
    if (output.empty()) continue;
    const fs::path path = job.batch ? place_in_folder(output, problem) : fs::path(output);
    std::visit([&](const auto& result) { files.emplace_back(path, result); }, problem.results[i]);
  }
}

}  // namespace

void check_outputs(const Job& job) {
  std::set<fs::path> seen;
  for (const std::string& output : job.options.outputs) {
    if (output.empty()) continue;
    job.batch ? check_folder(output, job.options.inputs) : check_file(output);
    if (!seen.insert(fs::weakly_canonical(fs::absolute(output)) / "").second) {
      throw ArgumentError(output + " is named for two results");
    }
  }
}

void write_outputs(const Job& job) {
  // The files replace the old ones only once all of them, and the text, are written.
  const std::size_t most_pending = most_pending_files();
  std::vector<PendingFile> files;
  const auto commit = [&] {
    for (PendingFile& file : files) file.commit();
    files.clear();
  };
  for (const Problem& problem : job.problems) {
    if (!problem.ok()) continue;
    if (files.size() >= most_pending) commit();
    prepare_files(job, problem, files);
    if (job.options.wants(0) || job.options.json) continue;
    if (job.batch) print(fmt::format("# {}\n", problem.name));
    write_or_print("", problem.results.front());
  }
  if (job.options.json) print(json_of(job));
  commit();
}

}  // namespace plinalg::cli
