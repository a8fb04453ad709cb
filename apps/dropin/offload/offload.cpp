// Runs a call on the backend. Its outputs are drafted in scratch memory, and copied to the
// program's only once nothing can fail any more.
#include <atomic>
#include <cfenv>
#include <cstdio>
#include <list>
#include <mutex>
#include <plinalg/detail/placement.hpp>

#include "arguments.hpp"
#include "job.hpp"
#include "offload_min.hpp"

namespace plinalg::dropin {
namespace {

using backend::ops::Role;

void say(Verdict& verdict, const char* text) {
  std::snprintf(verdict.text.data(), verdict.text.size(), "%s", text);
}

bool in_memory(const Operand& operand) { return operand.kind == backend::OperandKind::memory; }

bool reads_only_finite(const Job& job) {
  for (std::size_t i = 0; i < job.request.operand_count; ++i) {
    const Operand& x = job.request.operands[i];
    if (x.is_number() && !(std::isfinite(x.number[0]) && std::isfinite(x.number[1]))) return false;
    if (!in_memory(x) || job.request.slots[i].role == Role::written) continue;
    if (!is_finite(x.row_stride == 1 ? x : x.t(), job.read[i])) return false;
  }
  return true;
}

bool is_drafted(const Job& job, std::size_t i) {
  const backend::ops::Slot& slot = job.request.slots[i];
  return in_memory(job.request.operands[i]) && slot.role != Role::read && !slot.scalar;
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
    verdict.taken = status == backend::status::ok;
    say(verdict, verdict.taken ? context_.last_backend().c_str() : "the factorization failed");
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
      if (request.slots[i].role == Role::both) copy(job.request.operands[i], operand, job.read[i]);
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

PLINALG_DROPIN_EXPORT void plinalg_offload(const Call& original, Verdict& verdict) noexcept {
  const Call call = by_columns(original);
  verdict.is_invalid = !is_valid(call);
  if (verdict.is_invalid) return say(verdict, "a bad argument");
  if (is_query(call)) return say(verdict, "a workspace query");
  if (exiting) return say(verdict, "the process is exiting");
  // The program may trap floating-point exceptions, or report them as NumPy does.
  std::fenv_t environment;
  std::feholdexcept(&environment);
  attempt(call, verdict);
  std::fesetenv(&environment);
}

}  // namespace plinalg::dropin
