#include "conformance/sparse_problems.hpp"

#include <plinalg/detail/raw_arrays.hpp>

namespace plinalg::conformance {
namespace {

/// How many blocks a row has, and the most columns from one to the next.
struct RowRule {
  Index length;
  Index widest_gap;
};

SparseProblem by_rows(TestCase& test, const char* name, Shape blocks, Index side,
                      const std::function<RowRule(Index)>& rule) {
  SparseProblem problem{name, {blocks.rows * side, blocks.cols * side}};
  for (Index row = 0; row < blocks.rows; ++row) {
    const auto [length, gap] = rule(row);
    Index col = test.random.between(0, std::max<Index>(0, blocks.cols - 1 - length * gap));
    for (Index k = 0; k < length && col < blocks.cols; ++k, col += test.random.between(1, gap)) {
      for (Index cell = 0; cell < side * side; ++cell) {
        problem.entries.push_back(
            {row * side + cell % side, col * side + cell / side, random_number(test)});
      }
    }
  }
  return problem;
}

/// Every third diagonal of a band, with a few blocks missing.
SparseProblem banded(TestCase& test, const char* name, Index size, Index diagonals, Index side) {
  SparseProblem problem{name, {size * side, size * side}};
  for (Index row = 0; row < size; ++row) {
    for (Index k = 0; k < diagonals; ++k) {
      const Index col = row + 3 * (k - diagonals / 2);
      if (col < 0 || col >= size || test.random.one_in(20)) continue;
      for (Index cell = 0; cell < side * side; ++cell) {
        problem.entries.push_back(
            {row * side + cell % side, col * side + cell / side, random_number(test)});
      }
    }
  }
  return problem;
}

}  // namespace

SparseProblem SparseProblem::applied(Apply apply) const {
  if (apply == Apply::plain) return *this;
  SparseProblem result{name, {shape.cols, shape.rows}};
  for (const auto& [row, col, value] : entries) {
    result.entries.push_back({col, row, apply == Apply::adjoint ? std::conj(value) : value});
  }
  return result;
}

std::pair<Dense, Dense> SparseProblem::times(const Dense& x) const {
  std::pair<Dense, Dense> sums({shape.rows, x.cols()}, {shape.rows, x.cols()});
  for (Index j = 0; j < x.cols(); ++j) {
    for (const auto& [row, col, value] : entries) {
      sums.first(row, j) += value * x(col, j);
      sums.second(row, j) += taxicab(value) * taxicab(x(col, j));
    }
  }
  return sums;
}

Number random_number(TestCase& test) {
  const auto part = [&] { return static_cast<double>(static_cast<float>(test.random.uniform())); };
  return {part(), is_complex(test.type) ? part() : 0};
}

Dense random_dense(TestCase& test, Index rows, Index cols) {
  Dense a(rows, cols);
  for (Number& element : elements(a)) element = random_number(test);
  return a;
}

std::vector<SparseProblem> sparse_patterns(TestCase& test) {
  const auto up_to = [&test](Index most, Index gap) {
    return [&test, most, gap](Index) { return RowRule{test.random.between(0, most), gap}; };
  };
  const auto few_long = [&test](Index row) {
    constexpr Index lengths[] = {255, 256, 257, 1023, 1024, 1025, 2500};
    return RowRule{row % 10 == 3 ? lengths[row / 10] : test.random.between(0, 3), 2};
  };
  std::vector<SparseProblem> problems{
      {"no rows", {0, 5}},
      {"no columns", {5, 0}},
      {"no entries", {70, 3}},
      by_rows(test, "one entry", {1, 1}, 1,
              [](Index) {
                return RowRule{1, 1};
              }),
      by_rows(test, "short rows", {301, 290}, 1, up_to(9, 4)),
      by_rows(test, "every length", {140, 400}, 1,
              [](Index row) {
                return RowRule{row, 2};
              }),
      by_rows(test, "wide gaps", {65, 9000}, 1, up_to(11, 700)),
      by_rows(test, "very wide gaps", {33, 150000}, 1, up_to(7, 90000)),
      by_rows(test, "long rows", {70, 5100}, 1, few_long),
      by_rows(test, "long rows of blocks", {60, 2100}, 2, few_long),
      banded(test, "few diagonals", 131, 5, 1),
      banded(test, "many diagonals", 320, 37, 1)};
  for (const Index side : {2, 3, 4}) {
    problems.push_back(by_rows(test, "blocks", {45, 700}, side, up_to(9, side == 3 ? 400 : 5)));
    problems.push_back(banded(test, "diagonals of blocks", 97, 5, side));
  }
  return problems;
}

detail::SparseOperand upload(TestCase& test, const SparseProblem& problem, SparseFormat format,
                             Apply apply) {
  return with_element(test.type, [&]<class T>(Type<T>) -> detail::SparseOperand {
    std::vector<Triplet<T>> triplets;
    triplets.reserve(problem.entries.size());
    for (const auto& [row, col, value] : problem.entries)
      triplets.push_back({row, col, detail::narrow<T>(value)});
    const auto a =
        SparseMatrix<T>::from_triplets(test.session.context(), problem.shape, triplets, format);
    if (apply == Apply::plain) return a.operand();
    return (apply == Apply::adjoint ? a.h() : a.t()).operand();
  });
}

detail::Array place(TestCase& test, const Dense& a, Location location) {
  Context& context = test.session.context();
  detail::Array placed = detail::raw::allocate(context, location, test.type, a.shape());
  with_element(test.type, [&]<class T>(Type<T>) {
    HostMatrix<T> host(a.rows(), a.cols());
    std::transform(elements(a).begin(), elements(a).end(), host.data(), detail::narrow<T>);
    detail::raw::copy(context, detail::operand_of(host), placed);
  });
  return placed;
}

detail::Array place(TestCase& test, const Dense& a) {
  return place(test, a, test.session.context().location());
}

Dense fetch(TestCase& test, const detail::Operand& a) {
  const detail::Numbers numbers = detail::raw::read_items(test.session.context(), a).front();
  Dense result(a.rows, a.cols);
  std::copy(numbers.begin(), numbers.end(), result.data());
  return result;
}

}  // namespace plinalg::conformance
