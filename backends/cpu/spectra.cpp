// What is worked out from eigenvalues and singular values.
#include <numeric>
#include <vector>

#include "elements.hpp"

namespace plinalg::cpu {
namespace {

/// Sets the ranks of the items from `first` to `end`, which are one group.
template <class R>
void share_budget(const ops::Truncate& op, Index first, Index end) {
  const Item<const R> values = op.values.as<const R>();
  const Item<std::int32_t> ranks = op.ranks.as<std::int32_t>();
  double largest = 0;
  for (Index item = first; item < end && values.rows > 0; ++item)
    largest = std::fmax(largest, values(0, item));
  // The greater value comes first, and then the earlier item.
  std::vector<std::pair<R, Index>> candidates;
  for (Index item = first; item < end; ++item) {
    ranks(item, 0) = 0;
    for (Index i = 0; i < values.rows && values(i, item) > op.cutoff.number[0] * largest; ++i) {
      candidates.emplace_back(-values(i, item), item);
    }
  }
  const auto last = candidates.begin() + std::min(op.budget, std::ssize(candidates));
  std::ranges::nth_element(candidates, last);
  std::for_each(candidates.begin(), last, [&](const auto& kept) { ++ranks(kept.second, 0); });
}

template <class R>
void truncate(const ops::Truncate& op) {
  const Index items = op.values.cols;
  const auto* starts = static_cast<const Index*>(op.starts.data);
  for (Index group = 0, first = 0; first < items; ++group) {
    const Index end = starts == nullptr            ? std::min(items, first + op.group_length)
                      : group + 1 < op.starts.rows ? starts[group + 1]
                                                   : items;
    share_budget<R>(op, std::exchange(first, end), end);
  }
  const Item<const R> values = op.values.as<const R>();
  for (Index item = 0; item < items; ++item) {
    double squares = 0;
    for (Index i = values.rows - 1; i >= op.ranks.as<std::int32_t>()(item, 0); --i) {
      squares += double{values(i, item)} * values(i, item);
    }
    op.discarded.as<R>()(item, 0) = static_cast<R>(squares);
  }
}

template <class R>
void map_values(const ops::MapValues& op) {
  const Item<const R> w = op.values.as<const R>();
  std::int32_t least = backend::status::ok;
  for (Index i = 0; i < w.rows; ++i) {
    const auto [value, code] = op.function()(w(i, 0), w(0, 0), w(w.rows - 1, 0), w.rows,
                                             std::numeric_limits<R>::epsilon());
    op.results.as<R>()(i, 0) = static_cast<R>(value);
    least = std::min(least, code);
  }
  if (scalar<std::int32_t>(op.status) == backend::status::ok) store<std::int32_t>(op.status, least);
}

}  // namespace

template <>
void run(const ops::MapValues& op) {
  is_single(op.values.type) ? map_values<float>(op) : map_values<double>(op);
}

template <>
void run(const ops::Truncate& op) {
  is_single(op.values.type) ? truncate<float>(op) : truncate<double>(op);
}

}  // namespace plinalg::cpu
