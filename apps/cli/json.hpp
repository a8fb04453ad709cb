// What --json prints.
#pragma once

#include "job.hpp"

namespace plinalg::cli {

std::string json_of(const Job& job);
std::string json_of(const std::string& file, const char* format, const FileInfo& info,
                    const std::optional<SparseInfo>& sparse);
std::string json_of(const std::vector<BackendInfo>& backends);
std::string json_of(const std::vector<conformance::Report>& reports);

}  // namespace plinalg::cli
