// Which routes the peer of each factorization takes.
#include <fmt/core.h>

#include "factorizer.hpp"
#include "runner.hpp"

namespace plinalg::bench {
namespace {

/// The spectral routines count a reduction to condensed form and its back-transformation.
Cost cost_of(Routine routine, const Extent& extent) {
  constexpr double word = sizeof(double);
  const double m = extent.m, n = extent.n, k = std::min(m, n);
  const double cube = k * k * k;
  switch (routine) {
    case Routine::cholesky:
      return {cube / 3, word * n * (n + 1)};
    case Routine::posv:
      return {cube / 3 + 2 * n * n, word * n * (n + 3)};
    case Routine::lu:
      return {2 * cube / 3, word * 2 * n * n};
    case Routine::gesv:
      return {2 * cube / 3 + 2 * n * n, word * 2 * n * (n + 1)};
    case Routine::qr:
      return {4 * cube / 3, word * 2 * n * n};
    case Routine::eigh:
      return {10 * cube / 3, word * 1.5 * n * (n + 1)};
    case Routine::svd:
      break;
  }
  return {8 * m * n * k - 4 * cube / 3, word * (m * n + (m + n + 1) * k)};
}

class Peers {
 public:
  Peers(const Factorization& work, Gpu& gpu, std::span<const Problem> problems, Contest& contest)
      : routine_(work.routine),
        sizes_(work.sizes),
        gpu_(gpu),
        problems_(problems),
        contest_(contest) {}

  void enter_for_one_matrix() {
    const VendorRoutine vendor = single_routine(routine_, false);
    contest_.peer(vendor.name, whole(vendor, unpadded_));
    if (routine_ == Routine::svd) contest_.aside(polar_svd().name, whole(polar_svd(), unpadded_));
  }

  void enter_for_equal_sizes() {
    for (const VendorRoutine& vendor : batched_routines(routine_)) {
      if (sizes_.high > vendor.batches_up_to) return enter_loop("", unpadded_);
      contest_.peer(vendor.name, whole(vendor, unpadded_));
    }
  }

  void enter_for_mixed_sizes() {
    for (const VendorRoutine& vendor : batched_routines(routine_)) {
      if (sizes_.high > vendor.batches_up_to) {
        enter_partly_batched(vendor);
        enter_loop(", padded", to_multiple_of(sizes_.high));
        continue;
      }
      contest_.peer(fmt::format("{}, padded", vendor.name),
                    whole(vendor, to_multiple_of(sizes_.high)));
      for (const int step : {sizes_.high / 4, sizes_.high / 8, sizes_.high / 16, 1}) {
        const std::string name = fmt::format("{}, buckets of {}", vendor.name, step);
        contest_.peer(name, whole(vendor, to_multiple_of(step)));
        contest_.peer(name + ", threads",
                      whole(vendor, to_multiple_of(step), Launchers::thread_per_stream));
      }
    }
    enter_loop("", unpadded_);
  }

 private:
  /// Pads what the routine can take into one bucket, and leaves the rest to single calls.
  void enter_partly_batched(const VendorRoutine& vendor) {
    const int limit = vendor.batches_up_to;
    const Padding padding = [limit](const Extent& extent) {
      return std::max(extent.m, extent.n) <= limit ? to_multiple_of(limit)(extent) : extent;
    };
    contest_.peer(fmt::format("{} to {}, then streams", vendor.name, limit),
                  whole(vendor, padding, Launchers::thread_per_stream));
  }

  void enter_loop(const char* remark, const Padding& padding) {
    const VendorRoutine vendor = single_routine(routine_, true);
    contest_.looping_peer(
        fmt::format("{} over streams{}", vendor.name, remark), sizes_.count,
        [&](int count) { return make(vendor, padding, Launchers::thread_per_stream, count); });
  }

  Contest::Factory whole(const VendorRoutine& vendor, const Padding& padding,
                         Launchers launchers = Launchers::one_thread) {
    return [=, this] { return make(vendor, padding, launchers, sizes_.count); };
  }

  std::unique_ptr<Contender> make(const VendorRoutine& vendor, const Padding& padding,
                                  Launchers launchers, int count) {
    return std::make_unique<VendorFactorizer>(
        routine_, gpu_, arranged(problems_.first(count), padding), vendor, launchers);
  }

  Routine routine_;
  Sizes sizes_;
  Gpu& gpu_;
  std::span<const Problem> problems_;
  Contest& contest_;
  Padding unpadded_ = to_multiple_of(1);
};

}  // namespace

void enter(const Factorization& work, Gpu& gpu, Context& context, Contest& contest) {
  const std::vector<Problem> problems =
      draw_problems(work.sizes, work.routine == Routine::svd ? Sides::rectangle : Sides::square);
  Cost total;
  for (const Problem& problem : problems) {
    const Cost cost = cost_of(work.routine, problem.used);
    total = {total.flops + cost.flops, total.bytes + cost.bytes};
  }
  contest.set_floor(Gpu::floor_ms(total, DType::f64));
  contest.ours(std::make_unique<OurFactorizer>(work.routine, gpu, context, problems));

  if (work.stated.name != nullptr) return contest.stated_peer(work.stated.name, work.stated.ms);
  Peers peers(work, gpu, problems, contest);
  if (work.sizes.count == 1) return peers.enter_for_one_matrix();
  if (work.sizes.mixed()) return peers.enter_for_mixed_sizes();
  peers.enter_for_equal_sizes();
}

}  // namespace plinalg::bench
