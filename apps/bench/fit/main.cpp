// Rewrites the backends' fitted_costs.hpp from recorded runs of the benchmark's auto suite. The
// GPU must be the one that cuda_device/rates.hpp scales from; `plinalg tune` serves any other.
#include <fmt/core.h>

#include <cpu/cost_plan.hpp>
#include <cuda_device/cost.hpp>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "calls.hpp"
#include "fitting.hpp"

namespace plinalg::fit {
namespace {

using detail::Fit;
using detail::Work;

constexpr unsigned most_seed = 2000;

struct Timing {
  RoutedCall call;
  /// By backend.
  std::map<std::string, double> seconds;

  /// A call counts for more the closer the CPU and the GPU are on it.
  [[nodiscard]] double importance() const {
    if (seconds.size() < 3) return 1;
    const double gpu = std::min(seconds.at("cuda"), seconds.at("cuda-kernels"));
    return 1 / (0.7 + std::abs(std::log(seconds.at("cpu") / gpu)));
  }
};

/// By their words, which are all that a recorded run has of them.
std::map<std::string, bench::Draw> host_draws() {
  std::map<std::string, bench::Draw> draws;
  for (unsigned seed = 0; seed <= most_seed; ++seed) {
    for (const bench::Draw& draw : bench::draw_sweep(seed)) {
      if (draw.on_host) draws.emplace(in_words(draw), draw);
    }
  }
  return draws;
}

/// The cases on host data in a file of any number of outputs of `plinalg bench auto --json`.
std::vector<Timing> read_timings(const std::string& path) {
  static const std::map<std::string, bench::Draw> draws = host_draws();
  std::ifstream file(path);
  std::vector<Timing> timings;
  for (nlohmann::json run; (file >> std::ws).peek() != EOF;) {
    file >> run;
    for (const nlohmann::json& outcome : run) {
      const auto draw = draws.find(outcome.at("work"));
      if (draw == draws.end() || outcome.at("status") != "ok") continue;
      Timing& timing = timings.emplace_back(Timing{call_of(draw->second)});
      for (const nlohmann::json& route : outcome.at("routes")) {
        timing.seconds[route.at("name")] = route.at("ms").get<double>() / 1e3;
      }
    }
  }
  if (timings.empty()) {
    throw std::runtime_error(fmt::format("{} has no run of a seed up to {}", path, most_seed));
  }
  return timings;
}

/// `make` completes a sample, or returns false to leave it out.
template <class Make>
std::vector<Fit> fit_backend(const std::vector<Timing>& timings, const char* backend, Make make) {
  std::vector<Sample> samples;
  for (const Timing& timing : timings) {
    if (!timing.seconds.contains(backend)) continue;
    Sample sample{timing.call.work, {}, timing.seconds.at(backend), 0, timing.importance()};
    // Quicker calls are never given to a GPU.
    if (sample.seconds > 1e-5 && make(sample, timing.call)) samples.push_back(sample);
  }
  return fit_families(samples);
}

void write_header(const std::string& folder, const char* space, const std::string& tables) {
  const std::string path = folder + "/fitted_costs.hpp";
  std::ofstream file(path);
  file << fmt::format(
      R"(// Written by apps/bench/fit, as docs/architecture.md describes. Do not edit.
#pragma once

#include <plinalg/detail/work.hpp>

namespace plinalg::{0} {{

using backend::ops::Family;

// clang-format off
{1}// clang-format on

}}  // namespace plinalg::{0}
)",
      space, tables);
  if (!file.flush()) throw std::runtime_error(path + " cannot be written");
}

std::string cpu_tables(std::vector<Timing> one_thread, const std::vector<Timing>& timings,
                       int threads) {
  std::ranges::copy_if(timings, std::back_inserter(one_thread), [&](const Timing& timing) {
    const Work& work = timing.call.work;
    return work.items == 1 && !cpu::threaded_terms(work, 0, threads);
  });
  const auto serial = fit_backend(one_thread, "cpu", [](Sample& sample, const RoutedCall&) {
    sample.amounts = cpu::serial_terms(sample.work);
    return true;
  });
  const auto threaded = fit_backend(timings, "cpu", [&](Sample& sample, const RoutedCall&) {
    const Work& work = sample.work;
    const Fit* alone = find_fit(serial, work);
    if (alone == nullptr || work.items > 1) return false;
    const auto terms =
        cpu::threaded_terms(work, alone->seconds(cpu::serial_terms(work), work.type), threads);
    if (terms) sample.amounts = *terms;
    return terms.has_value();
  });
  return fmt::format("inline constexpr int fitted_threads = {};\n\n", threads) +
         definition("serial_fits", serial) + '\n' + definition("threaded_fits", threaded);
}

std::string gpu_tables(const std::vector<Timing>& timings) {
  const auto complete = [](Sample& sample, const RoutedCall& call, bool loops) {
    sample.amounts = gpu::waiting_terms(sample.work, loops);
    sample.known_seconds = call.transfer_seconds + gpu::least_seconds(sample.work);
    return true;
  };
  const auto own =
      fit_backend(timings, "cuda-kernels", [&](Sample& sample, const RoutedCall& call) {
        return call.has_kernels && sample.work.family != backend::ops::Family::spectral &&
               complete(sample, call, false);
      });
  const auto vendor = fit_backend(timings, "cuda", [&](Sample& sample, const RoutedCall& call) {
    return complete(sample, call, !gpu::is_one_vendor_call(sample.work));
  });
  return definition("own_fits", own) + '\n' + definition("vendor_fits", vendor);
}

}  // namespace
}  // namespace plinalg::fit

int main(int argc, char** argv) {
  namespace fit = plinalg::fit;
  if (argc != 4) {
    fmt::print(stderr, "usage, in the sources' root: fit-costs ONE_THREAD.json ALL.json THREADS\n");
    return 2;
  }
  try {
    const auto timings = fit::read_timings(argv[2]);
    const std::string cpu =
        fit::cpu_tables(fit::read_timings(argv[1]), timings, std::stoi(argv[3]));
    fit::write_header("backends/cpu", "cpu", cpu);
    fit::write_header("backends/cuda_device", "gpu", fit::gpu_tables(timings));
  } catch (const std::exception& error) {
    fmt::print(stderr, "fit-costs: {}\n", error.what());
    return 2;
  }
}
