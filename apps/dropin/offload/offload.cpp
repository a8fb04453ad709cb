// Runs a call on the backend. Its outputs are drafted in scratch memory, and copied to the
// program's only once nothing can fail any more.
#include <algorithm>
#include <atomic>
#include <cfenv>
#include <cstdio>
#include <list>
#include <mutex>
#include <plinalg/detail/placement.hpp>

#include "job.hpp"
#include "offload_min.hpp"

namespace plinalg::dropin {
namespace {

using backend::ops::Role;

void say(Verdict& verdict, const char* text) {
  std::snprintf(verdict.text.data(), verdict.text.size(), "%s", text);
}

bool in_memory(const Operand& operand) { return operand.kind == backend::OperandKind::memory; }

bool is_read(const Job& job, std::size_t i) {
  const Role role = job.request.slots[i].role;
  return role == Role::read || (role == Role::both && job.reads_outputs);
}

bool reads_only_finite(const Job& job) {
  for (std::size_t i = 0; i < job.request.operand_count; ++i) {
    const Operand& x = job.request.operands[i];
    if (x.is_number() && !(std::isfinite(x.number[0]) && std::isfinite(x.number[1]))) return false;
    if (!in_memory(x) || !is_read(job, i)) continue;
    if (!is_finite(x.row_stride == 1 ? x : x.t(), job.read[i])) return false;
  }
  return true;
}

bool is_drafted(const Job& job, std::size_t i) {
  const backend::ops::Slot& slot = job.request.slots[i];
  return in_memory(job.request.operands[i]) && slot.role != Role::read && !slot.scalar;
}

bool divides(const Call& call) {
  using enum Family;
  return std::ranges::count(std::array{trsm, potrf, posv, getrf, gesv, geqrf}, call.family) != 0;
}

/// A backend may multiply by a pivot's reciprocal, which overflows where LAPACK's division does
/// not.
bool wrote_only_finite(const Job& job, const detail::Request& drafted) {
  for (std::size_t i = 0; i < drafted.operand_count; ++i) {
    const Operand& x = drafted.operands[i];
    if (is_drafted(job, i) && x.type != DType::i32 && !is_finite(x, job.written[i])) return false;
  }
  return true;
}

std::size_t draft_bytes(const Job& job, std::size_t i) {
  constexpr std::size_t cache_line = 64;
  const Operand& operand = job.request.operands[i];
  return is_drafted(job, i)
             ? (operand.elements() * size_of(operand.type) / cache_line + 1) * cache_line
             : 0;
}

/// What one caller at a time works with.
class Worker {
 public:
  void run(const Call& call, Verdict& verdict) {
    std::int32_t status = backend::status::ok;
    const Job job = job_of(call, status);
    if (only_for_gpu_ && detail::placement(context_, job.request) == Location::host) {
      return say(verdict, "no GPU would save time");
    }
    if (!reads_only_finite(job)) return say(verdict, "the input is not finite");
    const detail::Request drafted = draft(job);
    detail::Request submitted = drafted;
    detail::submit(context_, submitted);
    // Only the program's own LAPACK leaves what its callers expect of a failure.
    if (status != backend::status::ok) {
      say(verdict, "the factorization failed");
    } else if (divides(call) && !wrote_only_finite(job, drafted)) {
      say(verdict, "the result is not finite");
    } else {
      say(verdict, context_.last_backend().c_str());
      verdict.taken = true;
    }
    for (std::size_t i = 0; verdict.taken && i < drafted.operand_count; ++i) {
      if (is_drafted(job, i)) copy(drafted.operands[i], job.request.operands[i], job.written[i]);
    }
    if (verdict.taken && call.info != nullptr) *call.info = 0;
    scratch_.rest();
  }

 private:
  detail::Request draft(const Job& job) {
    detail::Request request = job.request;
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < request.operand_count; ++i) bytes += draft_bytes(job, i);
    char* next = scratch_.reserve(bytes);
    for (std::size_t i = 0; i < request.operand_count; ++i) {
      if (!is_drafted(job, i)) continue;
      Operand& operand = request.operands[i];
      operand.data = std::exchange(next, next + draft_bytes(job, i));
      operand.col_stride = std::max<Index>(1, operand.rows);
      if (is_read(job, i)) copy(job.request.operands[i], operand, job.read[i]);
    }
    return request;
  }

  // Strict, since what a GPU cannot do is for the program's own library, not for the cpu backend.
  Context context_{ContextOptions{.strict = true}};
  bool only_for_gpu_ = context_.backend() == "auto" && offload_min() != 0;
  Scratch scratch_;
};

/// Lists, so that taking and returning a worker cannot fail.
struct Idle {
  std::mutex mutex;
  std::list<Worker> workers;
};

Idle& idle() {
  // Never destroyed, since other threads may call BLAS while the process exits.
  static Idle& all = *new Idle;
  return all;
}

std::atomic<bool> exiting = false;

void hire(std::list<Worker>& mine) {
  {
    const std::lock_guard lock(idle().mutex);
    std::list<Worker>& workers = idle().workers;
    if (!workers.empty()) return mine.splice(mine.begin(), workers, workers.begin());
  }
  mine.emplace_back();
  [[maybe_unused]] static const int registered = std::atexit([] { exiting = true; });
}

void attempt(const Call& call, Verdict& verdict) {
  std::list<Worker> mine;
  try {
    hire(mine);
    mine.front().run(call, verdict);
  } catch (const UnsupportedError& error) {
    say(verdict, error.what());
  } catch (const std::exception& error) {
    // The worker is dropped, which frees its memory. If the GPU is lost, no other will start.
    const bool is_exhaustion = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
    say(verdict, is_exhaustion ? "out of host memory" : error.what());
    verdict.is_fault = true;
    verdict.is_final = mine.empty() && !is_exhaustion;
    return;
  }
  const std::lock_guard lock(idle().mutex);
  idle().workers.splice(idle().workers.begin(), mine);
}

}  // namespace

PLINALG_DROPIN_EXPORT void plinalg_offload(const Call& call, Verdict& verdict) noexcept {
  if (exiting) return say(verdict, "the process is exiting");
  // The program may trap floating-point exceptions, or report them as NumPy does.
  std::fenv_t environment;
  std::feholdexcept(&environment);
  attempt(call, verdict);
  std::fesetenv(&environment);
}

}  // namespace plinalg::dropin
