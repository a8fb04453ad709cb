#pragma once

#include "job.hpp"

namespace plinalg::cli {

/// Takes the place of the steps from `check_inputs` to `measure`.
void compute_sparse(Job& job, AnyCoo a);

/// How a sparse file would be stored; nothing for another file, or for one too large.
std::optional<SparseInfo> describe_sparse(const std::string& file, const ReadOptions& reading,
                                          const FileInfo& info);

const char* name_of(SparseFormat format);
/// The lines that `info` adds.
std::string text_of(const SparseInfo& info, Index rows);

}  // namespace plinalg::cli
