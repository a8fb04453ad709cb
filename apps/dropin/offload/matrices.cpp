#include "matrices.hpp"

#include <sched.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstring>
#include <limits>
#include <thread>

namespace plinalg::dropin {
namespace {

constexpr Index bytes_per_thread = Index{4} << 20U;
/// More cannot draw more from memory.
constexpr Index most_threads = 8;

Index usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : most_threads;
}

/// Calls `visit(col, first_row, rows)` for the part of each column.
template <class Visit>
void for_each_column(const Operand& matrix, Part part, Visit visit) noexcept {
  if (matrix.empty()) return;
  const Index column_bytes = matrix.rows * size_of(matrix.type);
  const Index turn = std::max<Index>(1, bytes_per_thread / 8 / column_bytes);
  std::atomic<Index> next = 0;
  const auto work = [&] {
    for (Index first = next.fetch_add(turn); first < matrix.cols; first = next.fetch_add(turn)) {
      for (Index col = first; col < std::min(matrix.cols, first + turn); ++col) {
        const Index top = part == Part::lower ? col : 0;
        visit(col, top, (part == Part::upper ? col + 1 : matrix.rows) - top);
      }
    }
  };
  const Index wanted = std::min(most_threads, column_bytes * matrix.cols / bytes_per_thread);
  const Index threads = wanted > 1 ? std::min(wanted, usable_cores()) : 1;
  std::array<std::jthread, most_threads> helpers;
  try {
    for (Index i = 1; i < threads; ++i) helpers.at(i) = std::jthread(work);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): fewer threads will do.
  }
  work();
}

template <class R>
bool all_finite(const void* numbers, Index count) {
  // Without an early exit the loop is vectorized.
  R any = 0;
  const auto* first = static_cast<const R*>(numbers);
  for (Index i = 0; i < count; ++i) {
    any = std::abs(first[i]) <= std::numeric_limits<R>::max() ? any : 1;
  }
  return any == 0;
}

void* element(const Operand& matrix, Index row, Index col) {
  return static_cast<char*>(matrix.data) + (row + col * matrix.col_stride) * size_of(matrix.type);
}

}  // namespace

bool is_finite(const Operand& matrix, Part part) {
  const auto check = is_single(matrix.type) ? all_finite<float> : all_finite<double>;
  std::atomic<bool> finite = true;
  for_each_column(matrix, part, [&](Index col, Index top, Index rows) {
    if (!check(element(matrix, top, col), is_complex(matrix.type) ? 2 * rows : rows))
      finite = false;
  });
  return finite;
}

void copy(const Operand& from, const Operand& to, Part part) noexcept {
  for_each_column(from, part, [&](Index col, Index top, Index rows) {
    std::memcpy(element(to, top, col), element(from, top, col), rows * size_of(from.type));
  });
}

Scratch::~Scratch() {
  if (memory_ != nullptr) munmap(memory_, bytes_);
}

char* Scratch::reserve(std::size_t bytes) {
  if (bytes > bytes_) {
    if (memory_ != nullptr) munmap(std::exchange(memory_, nullptr), std::exchange(bytes_, 0));
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    madvise(memory, bytes, MADV_HUGEPAGE);
    memory_ = memory;
    bytes_ = bytes;
  }
  in_use_ = bytes;
  return static_cast<char*>(memory_);
}

void Scratch::rest() {
  constexpr std::size_t worth_returning = std::size_t{64} << 20U;
  if (std::exchange(in_use_, 0) >= worth_returning) madvise(memory_, bytes_, MADV_FREE);
}

}  // namespace plinalg::dropin
