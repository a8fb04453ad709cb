// NumPy's archives of named arrays.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "io/compression.hpp"
#include "io/npz.hpp"

namespace plinalg::io {
namespace {

FileContents read_all(NpzArchive& npz, const Request& request) {
  FileContents all{{.type = DType::f32, .storage = "named arrays", .items = npz.names().size()}};
  npz.read_each([&](const std::string& /*name*/, InputFile& member) {
    FileContents one = read_npy(member, request);
    if (one.info.items) {
      member.fail(0, "this array is a batch within a batch; to take it alone, give this name");
    }
    all.info.shape = {std::max(all.info.shape.rows, one.info.shape.rows),
                      std::max(all.info.shape.cols, one.info.shape.cols)};
    all.info.type = common_type(all.info.type, one.info.type);
    all.info.stored = all.info.entries += one.info.entries;
    for (AnyMatrix& matrix : one.dense.matrices) all.dense.matrices.push_back(std::move(matrix));
  });
  all.dense.names = npz.names();
  return all;
}

}  // namespace

NpzArchive::NpzArchive(const InputFile& file, const ReadOptions& options)
    : file_(file), options_(options), archive_(file, FileFormat::npz) {
  std::set<std::string_view> seen;
  for (std::size_t i = 0; i < archive_.members().size(); ++i) {
    std::string_view name = archive_.members()[i].name;
    if (!name.ends_with(".npy") || name.starts_with("__MACOSX/")) continue;
    name.remove_suffix(4);
    if (printable(name) != name) file.fail(0, excerpt(name) + " cannot be an array's name");
    if (!seen.insert(name).second) file.fail(0, "two of its arrays are named " + excerpt(name));
    numbers_.push_back(i);
    names_.emplace_back(name);
  }
}

void NpzArchive::read_each(const Use& use) {
  double total = 0;
  for (const std::size_t i : numbers_) total += static_cast<double>(archive_.members()[i].size);
  check_unpacked(file_, options_, total, file_.packed_size());
  for (std::size_t i = 0; i < names_.size(); ++i) {
    archive_.read(numbers_[i], file_.name() + ':' + names_[i],
                  [&](InputFile& member) { use(names_[i], member); });
  }
}

FileContents NpzArchive::read_one(const Request& request) {
  const std::size_t chosen = choose_array(file_, names_, request.name);
  check_unpacked(file_, options_, static_cast<double>(archive_.members()[numbers_[chosen]].size),
                 file_.packed_size());
  FileContents contents;
  archive_.read(numbers_[chosen], file_.name(),
                [&](InputFile& member) { contents = read_npy(member, request); });
  if (!contents.info.items) contents.dense.names = {names_[chosen]};
  return contents;
}

FileContents read_npz(const InputFile& file, const Request& request) {
  NpzArchive npz(file, request.options);
  if (request.name.empty() && is_scipy_sparse(npz)) return read_scipy_sparse(file, npz, request);
  const bool one = request.as == ReadAs::matrix || request.as == ReadAs::sparse ||
                   !request.name.empty() || npz.names().size() < 2;
  return one ? npz.read_one(request) : read_all(npz, request);
}

}  // namespace plinalg::io
