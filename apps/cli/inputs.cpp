#include <fmt/core.h>

#include <cmath>
#include <map>

#include "job.hpp"

namespace plinalg::cli {
namespace {

namespace fs = std::filesystem;

/// Paths by their names without extension.
using Listing = std::map<std::string, std::string>;

Listing list_folder(const std::string& folder) {
  Listing listing;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const fs::path& path = entry.path();
    std::error_code left_to_the_reader;
    if (path.filename().string().starts_with('.') || entry.is_directory(left_to_the_reader))
      continue;
    if (!has_matrix_extension(path)) {
      warn(fmt::format("{} is left out: it is not .mtx, .npy, .csv or .txt", path.string()));
      continue;
    }
    const auto [place, added] = listing.emplace(path.stem(), path);
    if (!added) {
      throw FileError(fmt::format("{} and {} have the same name without extension; keep one",
                                  place->second, path.string()));
    }
  }
  if (error) throw FileError(fmt::format("{}: cannot be read: {}", folder, error.message()));
  if (listing.empty())
    throw FileError(folder + ": the folder has no .mtx, .npy, .csv or .txt file");
  return listing;
}

bool is_stored_with(const std::string& path, std::string_view words) {
  return format_of(path) != FileFormat::matrix_market &&
         describe_file(path, [](const std::string&) {}).storage.find(words) != std::string::npos;
}

/// A spreadsheet that writes decimal commas saves a vector without a semicolon, as 1,5 and 2,25.
/// That file alone cannot be told from two columns of integers.
void warn_of_split_vector(const Problem& problem) {
  const AnyMatrix& b = *problem.inputs.back();
  if (problem.inputs.size() != 2 || shape_of(b).cols != 2) return;
  for (Index i = 0; i < shape_of(b).rows; ++i) {
    const double decimals = element_of(b, i, 1).real();
    if (decimals < 0 || decimals != std::floor(decimals)) return;
  }
  if (is_stored_with(problem.paths[1], "','") &&
      is_stored_with(problem.paths[0], "decimal commas")) {
    warn(
        fmt::format("{} is read as two columns; if it has decimal commas like {}, begin it with a "
                    "line sep=;",
                    problem.paths[1], problem.paths[0]));
  }
}

}  // namespace

void find_problems(Job& job) {
  const std::vector<std::string>& inputs = job.options.inputs;
  std::vector<Listing> listings;
  Listing all;
  for (const std::string& input : inputs) {
    std::error_code left_to_the_reader;
    listings.push_back(fs::is_directory(input, left_to_the_reader) ? list_folder(input)
                                                                   : Listing());
    all.insert(listings.back().begin(), listings.back().end());
  }
  job.batch = !all.empty();
  if (!job.batch) job.problems.push_back({.name = inputs.front(), .paths = inputs});
  for (const auto& [name, path] : all) {
    Problem& problem = job.problems.emplace_back(Problem{.name = name, .paths = inputs});
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (listings[i].empty()) continue;
      if (!listings[i].contains(name)) {
        throw FileError(fmt::format("{} has no partner named {} in {}", path, name, inputs[i]));
      }
      problem.paths[i] = listings[i][name];
    }
  }
}

void read_inputs(Job& job) {
  std::map<std::string, std::shared_ptr<AnyMatrix>> matrices;
  bool single = true;
  bool complex = false;
  for (Problem& problem : job.problems) {
    for (const std::string& path : problem.paths) {
      std::shared_ptr<AnyMatrix>& matrix = matrices[path];
      if (!matrix) matrix = std::make_shared<AnyMatrix>(read_matrix(path, job.options.type, warn));
      problem.inputs.push_back(matrix);
      single = single && is_single(type_of(*matrix));
      complex = complex || is_complex(type_of(*matrix));
    }
    warn_of_split_vector(problem);
  }
  job.type = single ? DType::f32 : DType::f64;
  if (complex) job.type = complex_of(job.type);
  for (auto& [path, matrix] : matrices) {
    if (type_of(*matrix) != job.type) *matrix = widened(*matrix, job.type);
  }
}

}  // namespace plinalg::cli
