#include "runner.hpp"

#include <chrono>

#ifdef PLINALG_BENCH_CUDA
#include "gpu/gpu.hpp"
#endif

namespace plinalg::bench {
namespace {

double time_on_host(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  const std::chrono::duration<double, std::milli> elapsed =
      std::chrono::steady_clock::now() - start;
  return elapsed.count();
}

}  // namespace

template <class Work>
void Runner::measure_on_host(const Work& work, int threads, const Case& chosen, Outcome& outcome) {
  outcome.hardware = describe_host();
  Context context(ContextOptions{.backend = chosen.backend, .strict = true, .threads = threads});
  Contest contest(outcome, context, time_on_host, with_peers_);
  enter(work, context, contest);
  contest.finish();
}

template <class Work>
void Runner::measure_by_wall_clock(const Work& work, const Case& chosen, Outcome& outcome) {
  const bool is_auto = chosen.backend == "auto";
  for (const BackendInfo& backend : list_backends()) {
    if (backend.name != (is_auto ? "cuda-kernels" : chosen.backend)) continue;
    if (!backend.available) return outcome.reject(Verdict::unavailable, backend.description);
    outcome.hardware = backend.description;
    Context context(ContextOptions{.backend = chosen.backend, .strict = !is_auto});
    Contest contest(outcome, context, time_on_host, with_peers_);
    enter(work, context, contest);
    return contest.finish();
  }
  outcome.reject(Verdict::unavailable, "plinalg was built without CUDA");
}

#ifdef PLINALG_BENCH_CUDA
template <class Work>
void Runner::measure_on_gpu(const Work& work, const Case& chosen, Outcome& outcome) {
  if (const std::optional<std::string> obstacle = Gpu::obstacle()) {
    outcome.reject(Verdict::unavailable, *obstacle);
    return;
  }
  if (!gpu_) gpu_ = std::make_shared<Gpu>();
  outcome.hardware = gpu_->description();
  Context& context = gpu_->context(chosen.backend, chosen.math);
  Contest contest(outcome, context, std::bind_front(&Gpu::time, gpu_.get()), with_peers_);
  if (chosen.math == Math::always_emulated) contest.compare_errors();
  enter(work, *gpu_, context, contest);
  contest.finish();
}
#else
template <class Work>
void Runner::measure_on_gpu(const Work& /*work*/, const Case& /*chosen*/, Outcome& outcome) {
  outcome.reject(Verdict::unavailable, "plinalg was built without CUDA");
}
#endif

Outcome Runner::measure(const Case& chosen) {
  Outcome outcome{chosen.name, describe(chosen), chosen.must, chosen.goal};
  const auto by_kind = [&]<class Work>(const Work& work) {
    if constexpr (std::same_as<Work, HostProduct>) {
      measure_on_host(work, 0, chosen, outcome);
    } else if constexpr (std::same_as<Work, HostBatch>) {
      measure_on_host(work, work.on_all_cores ? 0 : 1, chosen, outcome);
    } else if constexpr (requires(Context context, Contest contest) {
                           enter(work, context, contest);
                         }) {
      measure_by_wall_clock(work, chosen, outcome);
    } else {
      measure_on_gpu(work, chosen, outcome);
    }
  };
  try {
    std::visit(by_kind, chosen.workload);
  } catch (const NumericalError& error) {
    outcome.reject(Verdict::wrong, error.what());
  } catch (const std::exception& error) {
    outcome.reject(Verdict::failed, error.what());
  }
  return outcome;
}

}  // namespace plinalg::bench
