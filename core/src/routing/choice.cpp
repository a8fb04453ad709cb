#include "routing/choice.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cstdlib>

namespace plinalg::detail {
namespace {

std::string requested_backend(const std::string& option) {
  if (option != "auto" && !option.empty()) return option;
  const char* variable = std::getenv("PLINALG_BACKEND");
  return variable != nullptr && *variable != '\0' ? variable : "auto";
}

std::optional<int> parse_ordinal(std::string_view text) {
  int ordinal = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, ordinal);
  if (error != std::errc() || end != last || text.starts_with('-')) return std::nullopt;
  return ordinal;
}

std::optional<int> local_rank() {
  // Open MPI; MVAPICH; MPICH and Intel MPI; Cray PALS. Slurm is last, since every rank of an mpirun
  // inside a Slurm job inherits one value of its variable.
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK",
                           "MPI_LOCALRANKID", "PALS_LOCAL_RANKID", "SLURM_LOCALID"}) {
    const char* text = std::getenv(name);
    if (const auto rank = parse_ordinal(text != nullptr ? text : "")) return rank;
  }
  return std::nullopt;
}

}  // namespace

bool is_path(const std::string& backend) {
  return backend.find('/') != std::string::npos || backend.ends_with(".so");
}

Choice choice_of(const ContextOptions& options) {
  const std::string request = requested_backend(options.backend);
  const std::size_t colon = request.rfind(':');
  if (colon == std::string::npos || is_path(request.substr(colon))) {
    const std::optional<int> rank = options.device ? std::nullopt : local_rank();
    return {request, options.device.value_or(rank.value_or(0)), rank.has_value()};
  }
  const std::optional<int> ordinal = parse_ordinal(request.substr(colon + 1));
  if (!ordinal) {
    throw ArgumentError(fmt::format("backend {}: a GPU's number must follow the colon, as in {}:1",
                                    request, request.substr(0, colon)));
  }
  if (options.device && options.device != ordinal) {
    throw ArgumentError(fmt::format("backend {} contradicts the option device = {}; name one GPU",
                                    request, *options.device));
  }
  return {request.substr(0, colon), *ordinal};
}

}  // namespace plinalg::detail
