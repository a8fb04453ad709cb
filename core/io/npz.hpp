#pragma once

#include "io/archive.hpp"

namespace plinalg::io {

/// The arrays of an .npz file. One of the two ways to read them may be used, once.
class NpzArchive {
 public:
  using Use = std::function<void(const std::string& name, InputFile& member)>;

  NpzArchive(const InputFile& file, const ReadOptions& options);

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  void read_each(const Use& use);
  FileContents read_one(const Request& request);

 private:
  const InputFile& file_;
  const ReadOptions& options_;
  ArchiveReader archive_;
  /// Each array's place among the archive's members.
  std::vector<std::size_t> numbers_;
  std::vector<std::string> names_;
};

bool is_scipy_sparse(const NpzArchive& npz);
FileContents read_scipy_sparse(const InputFile& file, NpzArchive& npz, const Request& request);

}  // namespace plinalg::io
