#include "threads.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <numeric>
#include <span>

namespace plinalg::simd {
namespace {

/// Enough for the groups of a ragged chunk to be of nearly one size each.
constexpr Index most_in_chunk = 1024;
constexpr double waking_seconds = 1.5e-5;
constexpr double seconds_per_thread = 6e-6;

/// Under a limit on address space, a thread must leave the program room beyond its stack and arena.
bool has_room_for_thread(int /*started*/) {
  constexpr std::size_t bytes = std::size_t{400} << 20U;
  void* memory =
      mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return memory != MAP_FAILED && munmap(memory, bytes) == 0;
}

/// A forked child inherits no threads, so it makes a pool of its own.
detail::ThreadPool& pool() {
  struct Owned {
    pid_t process = getpid();
    detail::ThreadPool pool{has_room_for_thread};
  };
  static constinit std::atomic<Owned*> current = nullptr;
  Owned* known = current;
  if (known == nullptr || known->process != getpid()) {
    auto own = std::make_unique<Owned>();
    if (current.compare_exchange_strong(known, own.get())) known = own.release();
  }
  return known->pool;
}

bool may_go_by_rows(const Call& call) {
  return ops::with_operation(ScreenedLuDrivers{}, call.operation, [](auto /*operation*/) {});
}

/// Enough for the tiles of any call that terms.hpp lets through, and for a large LU's rows.
std::size_t scratch_bytes(const Call& call) {
  const Index side = may_go_by_rows(call) ? call.extent + solved_columns + 3 * most_lanes : 0;
  return std::max<Index>(Index{3} << 20U, side * side * size_of(call.type));
}

/// A counting sort, which keeps items of one extent in the order of their memory.
void sort_by_extent(const Operand& lead, Index first, Index end, Index* order) {
  if (lead.is_even()) return std::iota(order, order + (end - first), first);
  const ItemLayouts& layouts = lead.table->on_host();
  const auto extent = [&](Index i) {
    return std::min<Index>(std::max(layouts.rows[i], layouts.cols[i]), most_side);
  };
  std::array<int, most_side + 2> starts{};
  for (Index i = first; i < end; ++i) ++starts.at(extent(i) + 1);
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (Index i = first; i < end; ++i) order[starts.at(extent(i))++] = i;
}

}  // namespace

struct Threads::Scratch {
  struct alignas(64) Line {
    std::array<char, 64> bytes;
  };

  /// Only the pages that the tiles reach are ever touched.
  void reserve(std::size_t bytes) {
    if (bytes <= capacity) return;
    tiles.reset(new Line[bytes / sizeof(Line) + 1]);
    capacity = bytes;
  }

  std::unique_ptr<Line[]> tiles;
  std::size_t capacity = 0;
  std::array<Index, most_in_chunk> order;
};

Threads::Threads(int most) : most_(most > 0 ? most : std::max(1, CPU_COUNT(&cores_))) {}

// This number makes the sum of the waking and of each thread's share least.
int Threads::count_for(const Call& call, double seconds) const {
  if (seconds < 4 * (waking_seconds + seconds_per_thread)) return 1;
  const double best = std::min<double>(std::sqrt(seconds / seconds_per_thread), most_);
  return static_cast<int>(std::min(best, static_cast<double>(call.count)));
}

double Threads::seconds_for(const Call& call, double seconds) const {
  const int threads = count_for(call, seconds);
  if (threads == 1) return seconds;
  constexpr double shared_bytes_per_second = 6e10;
  return waking_seconds + seconds_per_thread * threads +
         std::max(1.3 * seconds / threads, call.bytes / shared_bytes_per_second);
}

template <class Work>
void Threads::share(const Call& call, int threads, Index unit, const Work& work) {
  const Index count = call.count;
  constexpr Index turns_per_thread = 4;
  const Index wanted = threads == 1 ? count : count / (turns_per_thread * threads);
  const Index chunk = std::min((wanted + unit) / unit * unit, most_in_chunk);
  std::atomic<Index> next = 0;
  std::atomic<int> numbers = 0;
  const auto take_turns = [&] {
    const int own = numbers++;
    for (Index first = next.fetch_add(chunk); first < count; first = next.fetch_add(chunk))
      work(first, std::min(first + chunk, count), own);
  };
  if (count <= chunk) return work(0, count, 0);
  if (threads == 1) return take_turns();
  // Layouts are made at first need, which must not come on several threads at once.
  for (const Operand& operand : std::span(call.operands, call.operand_count)) {
    if (operand.table != nullptr) std::ignore = operand.table->on_host();
  }
  pool().run(cores_, threads - 1, std::cref(take_turns), std::cref(take_turns));
}

void Threads::run(const Call& call, const Operand& lead, double seconds,
                  const std::function<void(const Chunk&)>& work) {
  const int threads = count_for(call, seconds);
  while (std::ssize(scratch_) < threads) scratch_.emplace_back(new Scratch);
  for (int i = 0; i < threads; ++i) scratch_[i]->reserve(scratch_bytes(call));
  const Index lanes = most_lanes / (is_single(call.type) ? 1 : 2);
  share(call, threads, may_go_by_rows(call) && call.extent > most_in_lanes ? 1 : lanes,
        [&](Index first, Index end, int thread) {
          Scratch& scratch = *scratch_[thread];
          Index* last = scratch.order.data() + (end - first);
          sort_by_extent(lead, first, end, scratch.order.data());
          work({call, scratch.order.data(), last, scratch.tiles.get()});
        });
}

void Threads::run(const Call& call, double seconds, const std::function<void(Index, Index)>& work) {
  share(call, count_for(call, seconds), 1,
        [&](Index first, Index end, int /*thread*/) { work(first, end); });
}

}  // namespace plinalg::simd
