// No test of this program loads a plugin itself, so that each child makes its first call.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include "unit/fixtures.hpp"

namespace plinalg::test {

/// Whether a forked child ends in time, with `work` having returned true.
inline bool succeeds_in_child(const std::function<bool()>& work, unsigned seconds = 120) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(seconds);
    try {
      _exit(work() ? 0 : 1);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s\n", error.what());
      _exit(1);
    }
  }
  int outcome = -1;
  waitpid(child, &outcome, 0);
  return outcome == 0;
}

/// Large enough for OpenBLAS's threads.
inline bool solves_one_system(Context& ctx) {
  constexpr Index n = 150;
  Host a(n, n, 1);
  for (Index i = 0; i < n; ++i) a(i, i) += n;
  const Host x = solve(ctx, a, matmul(ctx, a, Host(n, n, 1))).to_host();
  return std::ranges::all_of(entries(x), [](double value) { return std::abs(value - 1) < 1e-12; });
}

/// Large enough for the plugin's own threads.
inline bool multiplies_a_batch(Context& ctx) {
  const Batch<double> batch = ctx.upload(std::vector<Host>(64, Host(40, 40, 1)));
  return matmul(ctx, batch, batch).to_host() == std::vector<Host>(64, Host(40, 40, 40));
}

inline bool computes_in_a_new_context(const ContextOptions& options = {.backend = "cpu"}) {
  Context ctx(options);
  return solves_one_system(ctx) && multiplies_a_batch(ctx);
}

}  // namespace plinalg::test
