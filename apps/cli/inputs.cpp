#include "inputs.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <unordered_map>

namespace plinalg::cli {
namespace {

namespace fs = std::filesystem;

/// Puts 9 before 10.
struct ByNumbersWithin {
  bool operator()(const std::string& a, const std::string& b) const {
    return ::strverscmp(a.c_str(), b.c_str()) < 0;
  }
};

/// Paths by their names without extension.
using Listing = std::map<std::string, std::string, ByNumbersWithin>;

Listing list_folder(const std::string& folder) {
  Listing listing;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const fs::path& path = entry.path();
    std::error_code left_to_the_reader;
    if (path.filename().string().starts_with('.') || entry.is_directory(left_to_the_reader))
      continue;
    if (!format_if_any(path) || entry.is_other(left_to_the_reader)) {
      warn(fmt::format("{} is left out: it is not a matrix file", path.string()));
      continue;
    }
    const bool packed = ::strcasecmp(path.extension().c_str(), ".gz") == 0;
    const auto [place, added] = listing.emplace(packed ? path.stem().stem() : path.stem(), path);
    if (!added) {
      throw FileError(fmt::format("{} and {} have the same name without extension; keep one",
                                  place->second, path.string()));
    }
  }
  if (error) throw FileError(fmt::format("{}: cannot be read: {}", folder, error.message()));
  if (listing.empty()) {
    throw FileError(folder + ": the folder has no .mtx, .npy, .csv or other matrix file");
  }
  return listing;
}

void read_folder(Input& input, std::optional<DType> type, const ReadOptions& reading) {
  const Listing files = list_folder(input.path);
  ProgressLine progress;
  for (const auto& [name, path] : files) {
    progress.show("reading file {} of {}", input.files.size() + 1, files.size());
    FileInfo& info = input.infos.emplace_back(FileInfo{.type = DType::f32});
    AnyMatrix& matrix = input.items.matrices.emplace_back();
    try {
      FileContents contents = read_file(path, ReadAs::matrix, type, reading);
      info = std::move(contents.info);
      matrix = std::move(contents.dense.matrices.front());
    } catch (const FileError& error) {
      input.failures[input.files.size()] = error.what();
    }
    input.files.push_back(path);
    input.items.names.push_back(name);
  }
}

std::string path_of(const Input& input, std::size_t item) {
  if (input.folder) return input.files[item];
  return input.is_batch() && !input.is_stack() ? input.path + ':' + input.items.names[item]
                                               : input.path;
}

bool could_be_decimals(const AnyMatrix& matrix) {
  for (Index i = 0; i < shape_of(matrix).rows; ++i) {
    const double decimals = element_of(matrix, i, 1).real();
    if (decimals < 0 || decimals != std::floor(decimals)) return false;
  }
  return true;
}

}  // namespace

std::string name_in_stack(const std::vector<Index>& stack_shape, std::size_t item) {
  std::string name;
  for (std::size_t i = stack_shape.size(); i-- > 0;) {
    name.insert(0, std::to_string(item % stack_shape[i]) + (name.empty() ? "" : "_"));
    item /= stack_shape[i];
  }
  return name;
}

Inputs::Inputs(const ComputeOptions& options, bool sparse)
    : options_(options), inputs_(options.inputs.size()) {
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    Input& input = inputs_[i];
    input.path = options.inputs[i];
    if (i > 0 && !sparse && input.path == inputs_[0].path &&
        options.reading[i] == options.reading[0]) {
      input = inputs_[0];
      // A command may change its A, as when it mirrors one triangle.
      if (input.shared) input.shared = std::make_shared<AnyMatrix>(*input.shared);
      continue;
    }
    read(input, sparse ? (i == 0 ? ReadAs::sparse : ReadAs::matrix) : ReadAs::batch,
         options.reading[i]);
    for (const FileInfo& info : input.infos) type_ = common_type(type_, info.type);
  }
  type_ = options.type.value_or(type_);
  if (!inputs_.front().is_batch() && inputs_.back().is_batch()) leader_ = inputs_.size() - 1;
  for (Input& input : inputs_) {
    if (input.shared) widen(*input.shared, type_);
    if (input.is_batch() && &input != &leader()) pair_with_leader(input);
  }
  if (inputs_.size() == 2) refuse_split_vectors();
}

void Inputs::read(Input& input, ReadAs as, const ReadOptions& reading) {
  std::error_code left_to_the_reader;
  input.folder = input.path != "-" && fs::is_directory(input.path, left_to_the_reader);
  if (input.folder && as != ReadAs::batch) {
    throw ArgumentError(
        fmt::format("{}: a sparse matrix and its vectors come from files, not folders",
                    options_.operation->name));
  }
  if (input.folder) return read_folder(input, options_.type, reading);
  FileContents contents = read_file(input.path, as, options_.type, reading);
  if (contents.info.items == 0) throw FileError(input.path + ": the stack holds no matrices");
  input.files = {input.path};
  input.infos = {std::move(contents.info)};
  input.items = std::move(contents.dense);
  if (as == ReadAs::sparse) {
    sparse_ = std::move(contents.sparse);
  } else if (!input.is_batch()) {
    input.shared = std::make_shared<AnyMatrix>(std::move(input.items.matrices.front()));
  }
}

void Inputs::pair_with_leader(Input& input) const {
  const Input& first = leader();
  if (input.is_stack() && first.is_stack()) {
    if (input.items.stack_shape == first.items.stack_shape) return;
    throw FileError(fmt::format("{} is a stack of {} matrices, but {} one of {}; they must agree",
                                first.path, text_of(first.items.stack_shape), input.path,
                                text_of(input.items.stack_shape)));
  }
  const auto refuse = [](const Input& has, std::size_t item, const Input& lacks) {
    throw FileError(fmt::format(
        "{} has no partner named {} in {}{}", path_of(has, item), has.name_of(item), lacks.path,
        has.folder && lacks.folder ? "" : "; FILE:NAME picks one array of an .npz"));
  };
  std::unordered_map<std::string, std::size_t> unpaired;
  for (std::size_t i = 0; i < input.items.matrices.size(); ++i) unpaired[input.name_of(i)] = i;
  for (std::size_t i = 0; i < size(); ++i) {
    const auto partner = unpaired.extract(first.name_of(i));
    if (!partner) refuse(first, i, input);
    input.order.push_back(partner.mapped());
  }
  if (!unpaired.empty()) refuse(input, unpaired.begin()->second, first);
}

/// A spreadsheet that writes decimal commas saves a vector without a semicolon, as 1,5 and 2,25.
/// Only the other input shows that these may not be two columns of integers.
void Inputs::refuse_split_vectors() const {
  const auto has_decimal_commas = [](const FileInfo& info) {
    return info.decimal == DecimalMark::comma;
  };
  for (std::size_t side = 0; side < 2; ++side) {
    const Input& input = inputs_[side];
    const ReadOptions& reading = options_.reading[side];
    if (reading.decimal || reading.separator ||
        std::ranges::none_of(inputs_[1 - side].infos, has_decimal_commas))
      continue;
    for (std::size_t i = 0; i < input.infos.size(); ++i) {
      const FileInfo& info = input.infos[i];
      if (info.separator != ',' || info.decimal || info.shape.cols != 2 ||
          (!input.shared && !input.folder) ||
          !could_be_decimals(input.shared ? *input.shared : input.items.matrices[i])) {
        continue;
      }
      throw FileError(
          fmt::format("{}: its commas may be decimal marks, as in {}; give --decimal comma if so, "
                      "or --decimal {} if it has two columns",
                      input.files[i], inputs_[1 - side].path,
                      side == 0 ? "point --decimal comma" : "comma --decimal point"));
    }
  }
}

bool Inputs::has_unreadable_items() const {
  return std::ranges::any_of(inputs_, [](const Input& input) { return !input.failures.empty(); });
}

std::string Inputs::shape_advice() const {
  const Input& b = inputs_.back();
  if (leader().is_stack() && leader_ == 0 && !b.is_batch() &&
      b.infos.front().shape.rows == static_cast<Index>(size())) {
    return "; for one vector per matrix, save B with a last dimension of 1, as b[..., None]";
  }
  if (!batch() || leader().folder || leader().is_stack()) return "";
  return fmt::format("; {0} is taken as a batch, and {0}:NAME picks one array", leader().path);
}

std::vector<Problem> Inputs::take_problems(std::size_t first, std::size_t count) {
  std::vector<Problem> problems(count);
  for (std::size_t k = 0; k < count; ++k) {
    Problem& problem = problems[k];
    problem.name = batch() ? leader().name_of(first + k) : leader().path;
    problem.paths.reserve(inputs_.size());
    problem.inputs.reserve(inputs_.size());
    for (Input& input : inputs_) {
      const std::size_t item = input.order.empty() ? first + k : input.order[first + k];
      problem.paths.push_back(path_of(input, item));
      if (input.shared) problem.inputs.push_back(input.shared);
      if (!input.is_batch()) continue;
      widen(*problem.inputs.emplace_back(
                std::make_shared<AnyMatrix>(std::move(input.items.matrices[item]))),
            type_);
      if (problem.ok() && input.failures.contains(item)) problem.failure = input.failures[item];
    }
    // Matrices without elements suit every command, so nothing more is said of this problem.
    if (!problem.ok())
      std::ranges::fill(problem.inputs, std::make_shared<AnyMatrix>(filled({}, type_, 0)));
  }
  return problems;
}

}  // namespace plinalg::cli
