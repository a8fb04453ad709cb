// The results of a computing command, on their way to the screen and to files.
#pragma once

#include "output_paths.hpp"

namespace plinalg::cli {

class Outputs {
 public:
  Outputs(const ComputeOptions& options, const Inputs& inputs);

  /// Takes the results of the job's problems, which follow those taken before.
  void take(Job& job);
  /// Writes all the files or none, and prints `json`.
  void write(const std::string& json);

 private:
  [[nodiscard]] PendingFile write_file(const Destination& file,
                                       FileBatch<AnyMatrix>& results) const;
  void write_folder(const Destination& folder, const FileBatch<AnyMatrix>& results,
                    std::vector<PendingFile>& files) const;
  void set_old_files_aside(const Destination& folder) const;

  const ComputeOptions& options_;
  const Inputs& inputs_;
  std::vector<Destination> destinations_;
  /// For each destination. A failed problem has a matrix without elements.
  std::vector<FileBatch<AnyMatrix>> results_;
  std::vector<bool> failed_;
  /// One matrix is printed only once its files are written.
  std::optional<AnyMatrix> to_print_;
};

}  // namespace plinalg::cli
