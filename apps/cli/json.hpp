// What --json prints.
#pragma once

#include "job.hpp"

namespace plinalg::cli {

/// Appends what is said of one problem. `json_of` takes the text of all of them.
void add_json(std::string& problems, const Job& job, const Problem& problem);
std::string json_of(const Job& job, bool ok, const std::string& problems);
std::string json_of(const std::string& file, const char* format, const FileInfo& info,
                    const std::optional<SparseInfo>& sparse);
std::string json_of(const std::vector<BackendInfo>& backends);
std::string json_of(const std::vector<conformance::Report>& reports);

}  // namespace plinalg::cli
