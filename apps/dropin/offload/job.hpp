// A valid call, as one of plinalg's operations on the program's memory.
#pragma once

#include <plinalg/detail/submit.hpp>

#include "call.hpp"
#include "matrices.hpp"

namespace plinalg::dropin {

/// Its outputs may share memory, and then the later one counts.
struct Job {
  explicit Job(const auto& operation) : request(operation) {}

  detail::Request request;
  /// How much of each operand is read, and how much is written.
  std::array<Part, detail::max_operands> read{}, written{};
  /// False if an output counts as an input only because its other triangle is kept.
  bool reads_outputs = true;
};

/// `call` comes from `by_columns`. A factorization writes its status to `status`.
Job job_of(const Call& call, std::int32_t& status);

}  // namespace plinalg::dropin
