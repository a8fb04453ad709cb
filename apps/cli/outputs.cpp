#include "outputs.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <limits>

#include "deferred_signals.hpp"

namespace plinalg::cli {
namespace {

namespace fs = std::filesystem;

/// A pending file has no name while it stays open, so that even a killed process leaves nothing
/// behind. This takes all the descriptors that the system allows.
std::size_t most_open_files() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  if (::setrlimit(RLIMIT_NOFILE, &raised) == 0) limit = raised;
  return limit.rlim_cur / 2;
}

}  // namespace

Outputs::Outputs(const ComputeOptions& options, const Inputs& inputs)
    : options_(options),
      inputs_(inputs),
      destinations_(find_destinations(options, inputs)),
      results_(destinations_.size()) {
  for (FileBatch<AnyMatrix>& results : results_) results.matrices.reserve(inputs.size());
}

void Outputs::take(Job& job) {
  for (Problem& problem : job.problems) {
    failed_.push_back(!problem.ok());
    if (problem.ok() && !options_.wants(0) && !options_.json) {
      if (job.batch) print(fmt::format("# {}\n", problem.name));
      if (job.batch) write_or_print("", problem.results.front());
      if (!job.batch) to_print_ = std::move(problem.results.front());
    }
    for (std::size_t i = 0; i < destinations_.size(); ++i) {
      AnyMatrix& kept = results_[i].matrices.emplace_back();
      if (problem.ok()) kept = std::move(problem.results[destinations_[i].result]);
    }
  }
}

PendingFile Outputs::write_file(const Destination& file, FileBatch<AnyMatrix>& results) const {
  const FileBatch<AnyMatrix>& given = inputs_.leader().items;
  const bool named = format_of(file.path) == FileFormat::npz;
  if (!inputs_.batch() && !named) return {file.path, results.matrices.front()};
  results.stack_shape = given.stack_shape;
  for (std::size_t i = 0; i < failed_.size() && named && (inputs_.batch() || !given.names.empty());
       ++i) {
    results.names.push_back(inputs_.leader().name_of(i));
  }
  // A failed item keeps its place, as NaN.
  const AnyMatrix& sound = results.matrices[std::ranges::find(failed_, false) - failed_.begin()];
  for (std::size_t i = 0; i < failed_.size(); ++i) {
    if (!failed_[i]) continue;
    results.matrices[i] = filled(named ? Shape{1, 1} : shape_of(sound), type_of(sound),
                                 std::numeric_limits<double>::quiet_NaN());
  }
  return {file.path, results};
}

void Outputs::write_folder(const Destination& folder, const FileBatch<AnyMatrix>& results,
                           std::vector<PendingFile>& files) const {
  std::error_code error;
  fs::create_directories(folder.path, error);
  if (error)
    throw FileError(
        fmt::format("{}: cannot be created: {}", folder.path.string(), error.message()));
  const std::size_t most_open = most_open_files();
  ProgressLine progress;
  for (std::size_t i = 0; i < failed_.size() && !DeferredSignals::any(); ++i) {
    progress.show("writing file {} of {}", i + 1, failed_.size());
    if (failed_[i]) continue;
    files.emplace_back(folder.file_for(inputs_.leader().name_of(i)), results.matrices[i]);
    if (files.size() > most_open) files.back().close();
  }
}

void Outputs::set_old_files_aside(const Destination& folder) const {
  for (std::size_t i = 0; i < failed_.size(); ++i) {
    if (!failed_[i]) continue;
    const fs::path old = folder.file_for(inputs_.leader().name_of(i));
    std::error_code error;
    if (!fs::is_regular_file(old, error)) continue;
    fs::rename(old, set_aside(old), error);
    warn(fmt::format("{} is from an earlier run, {}", old.string(),
                     error ? "and cannot be moved: " + error.message()
                           : "so it is now " + set_aside(old).string()));
  }
}

void Outputs::write(const std::string& json) {
  // Declared first, so that pending files are removed before a signal ends the process.
  std::optional<DeferredSignals> deferred;
  std::vector<PendingFile> files;
  const bool any_result = std::ranges::count(failed_, false) > 0;
  for (std::size_t i = 0; i < destinations_.size() && any_result; ++i) {
    if (!destinations_[i].folder) files.push_back(write_file(destinations_[i], results_[i]));
  }
  // From here on, files may wait under hidden names.
  if (std::ranges::any_of(destinations_, &Destination::folder)) deferred.emplace();
  for (std::size_t i = 0; i < destinations_.size() && any_result; ++i) {
    if (destinations_[i].folder) write_folder(destinations_[i], results_[i], files);
  }
  if (DeferredSignals::any()) return;
  if (to_print_) write_or_print("", *to_print_);
  print(json);
  if (!deferred) deferred.emplace();
  // A full disk can refuse a new name, but not the move onto an old one.
  for (PendingFile& file : files) file.close();
  if (DeferredSignals::any()) return;
  for (PendingFile& file : files) file.commit();
  for (const Destination& destination : destinations_) {
    if (destination.folder) set_old_files_aside(destination);
  }
}

}  // namespace plinalg::cli
