#include "shapes/size_list.hpp"

#include <algorithm>
#include <span>

#include "memory/memory.hpp"

namespace plinalg::detail {
namespace {

[[gnu::always_inline]] inline SizeSummary extended(SizeSummary summary,
                                                   std::span<const std::int32_t> sizes) {
  for (const std::int32_t size : sizes) {
    summary.least = std::min(summary.least, size);
    summary.most = std::max(summary.most, size);
    const std::uint64_t wide = static_cast<std::uint32_t>(size);
    summary.sum += wide;
    summary.squares += wide * wide;
  }
  return summary;
}

#ifdef __x86_64__
/// The base instruction set has no vector minimum of 32 bits.
[[gnu::target("avx2")]] SizeSummary extended_with_avx2(SizeSummary summary,
                                                       std::span<const std::int32_t> sizes) {
  return extended(summary, sizes);
}
#endif

void extend(SizeSummary& summary, std::span<const std::int32_t> sizes) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) {
    summary = extended_with_avx2(summary, sizes);
    return;
  }
#endif
  summary = extended(summary, sizes);
}

template <class T>
SizeList narrowed(const Item<const T>& given, Index most) {
  // So many stay in the nearest cache from their copy to their summary.
  constexpr Index chunk = 2048;
  SizeList list;
  list.values.reserve(given.rows);
  std::uint64_t high_bits = 0;
  for (Index first = 0; first < given.rows; first += chunk) {
    const Index end = std::min(first + chunk, given.rows);
    if (given.row_stride == 1) {
      list.values.insert(list.values.end(), given.data + first, given.data + end);
    } else {
      for (Index i = first; i < end; ++i)
        list.values.push_back(static_cast<std::int32_t>(given(i, 0)));
    }
    for (Index i = first; sizeof(T) > sizeof(std::int32_t) && i < end; ++i) {
      high_bits |= static_cast<std::uint64_t>(given(i, 0)) >> 31U;
    }
    extend(list.summary, std::span(list.values).subspan(first));
  }
  if (high_bits == 0 && list.summary.least >= 0 && list.summary.most <= most) return list;
  Index bad = 0;
  while (given(bad, 0) >= 0 && given(bad, 0) <= most) ++bad;
  refuse_size({bad + 1, given(bad, 0), most});
}

}  // namespace

SizeList::SizeList(std::vector<std::int32_t> sizes) : values(std::move(sizes)) {
  extend(summary, values);
}

SizeList checked_sizes(const Operand& column_on_host, Index most) {
  return column_on_host.type == DType::i32 ? narrowed(column_on_host.as<const std::int32_t>(), most)
                                           : narrowed(column_on_host.as<const Index>(), most);
}

}  // namespace plinalg::detail
