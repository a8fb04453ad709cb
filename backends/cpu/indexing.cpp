// The operations that go by indices. Each sum takes its terms in their order.
#include <numeric>
#include <vector>

#include "elements.hpp"

namespace plinalg::cpu {

template <>
void run(const ops::CheckIndices& op) {
  const Index limit = integer_at(op.limit);
  Index code = 0;
  for_each_element(op.indices, ops::Part::all, [&](Index row, Index col) {
    const Index index = integer_at(op.indices, row, col);
    if (code == 0 && (index < 0 || index >= limit)) code = ops::CheckIndices::code_of(index);
  });
  store<Index>(op.code, code);
}

template <>
void run(const ops::Gather& op) {
  with_element(op.table.type, [&]<class T>(Type<T>) {
    constexpr double nan = std::numeric_limits<double>::quiet_NaN();
    const Reader<T> table(op.table);
    assign<T>(op.result, [&](Index i, Index j) {
      const Index row = integer_at(op.rows, i);
      const Index col = op.cols.present() ? integer_at(op.cols, j) : j;
      const bool exists = row >= 0 && row < op.table.rows && col >= 0 && col < op.table.cols;
      return exists ? table(row, col) : from_parts<T>(nan, nan);
    });
  });
}

template <>
void run(const ops::Locate& op) {
  assign<Index>(op.places, [&, place = op.rule()](Index i, Index j) {
    return place(integer_at(op.rows, i), integer_at(op.cols, j));
  });
}

template <>
void run(const ops::AddRows& op) {
  with_element(op.table.type, [&]<class T>(Type<T>) {
    const Reader<T> values(op.values);
    const Item<T> table = op.table.as<T>();
    for (Index i = 0; i < op.values.rows; ++i) {
      const Index place = integer_at(op.places, i);
      if (place < 0 || place >= op.end_of_places()) continue;
      const Index first_col = op.by_elements ? place / table.rows : 0;
      for (Index j = 0; j < op.values.cols; ++j)
        table(place - first_col * table.rows, first_col + j) += values(i, j);
    }
  });
}

template <>
void run(const ops::GroupTerms& op) {
  const Index count = op.runs.rows;
  const auto run_of = [&, rule = op.rule()](Index term) {
    return rule(term, integer_at(op.targets, term));
  };
  std::vector<Index> next(count + 2);
  for (Index term = 0; term < op.targets.rows; ++term) {
    ++next[run_of(term) + 1];
    op.codes.as<Index>()(term, 0) =
        run_of(term) < count ? 0 : ops::CheckIndices::code_of(integer_at(op.targets, term));
  }
  std::partial_sum(next.begin(), next.end(), next.begin());
  assign<Index>(op.runs,
                [&](Index t, Index col) { return col == 0 ? next[t] : next[t + 1] - next[t]; });
  for (Index term = 0; term < op.targets.rows; ++term)
    op.order.as<std::int32_t>()(next[run_of(term)]++, 0) = static_cast<std::int32_t>(term);
}

template <>
void run(const ops::SumTerms& op) {
  with_element(op.c.type, [&]<class T>(Type<T>) {
    std::vector<Wide<T>> sums(op.c.elements());
    const Index first = integer_at(op.first);
    for (Index place = first; place < first + integer_at(op.length); ++place) {
      const T* term = static_cast<const T*>(op.terms.data) + op.rule().start_of(place);
      for (Index i = 0; i < std::ssize(sums); ++i) sums[i] += Wide<T>(term[i]);
    }
    const T beta = scalar<T>(op.beta);
    assign<T>(op.c, [&, c = op.c.as<T>()](Index row, Index col) {
      const Wide<T> sum = sums[row + col * c.rows];
      return static_cast<T>(beta == T(0) ? sum : sum + times(Wide<T>(beta), Wide<T>(c(row, col))));
    });
  });
}

}  // namespace plinalg::cpu
