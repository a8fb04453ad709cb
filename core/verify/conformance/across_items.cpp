// Scenarios for the functions whose items do not stand alone: scatters, sums across items, products
// by targets, and random numbers.
#include <fmt/core.h>

#include <numbers>
#include <plinalg/detail/raw_arrays.hpp>
#include <plinalg/random.hpp>

#include "conformance/sparse_problems.hpp"

namespace plinalg::conformance {
namespace {

namespace ops = backend::ops;
using detail::Array;
using detail::Operand;
using List = std::vector<Index>;

/// A batch, and the column in which its items lie.
struct Placed {
  Array elements;
  Array batch;

  operator const Operand&() const { return batch.operand; }
};

Array place_list(TestCase& test, const List& list) {
  Context& context = test.session.context();
  const std::vector<std::int32_t> narrow(list.begin(), list.end());
  const Index length = std::ssize(list);
  const Operand given = is_single(test.type) ? col_major(narrow.data(), length, 1).operand()
                                             : col_major(list.data(), length, 1).operand();
  Array placed = detail::raw::allocate(context, context.location(), given.type, given.shape());
  detail::raw::copy(context, given, placed);
  return placed;
}

Placed place_lists(TestCase& test, const std::vector<List>& lists) {
  List all;
  List lengths;
  for (const List& list : lists) {
    all.insert(all.end(), list.begin(), list.end());
    lengths.push_back(std::ssize(list));
  }
  const Array column = place_list(test, all);
  return {column, detail::split_rows(column, test.session.context().sizes(lengths))};
}

/// By rows and by columns in turn.
Placed place_items(TestCase& test, const std::vector<Dense>& items) {
  const Order order = test.variant++ % 2 == 0 ? Order::col_major : Order::row_major;
  std::vector<Number> all;
  List rows;
  List cols;
  for (const Dense& item : items) {
    const Dense lines = order == Order::col_major ? item : transpose(item);
    std::ranges::copy(elements(lines), std::back_inserter(all));
    rows.push_back(item.rows());
    cols.push_back(item.cols());
  }
  Dense values(std::ssize(all), 1);
  std::ranges::copy(all, values.data());
  const Array column = place(test, values);
  Context& context = test.session.context();
  return {column, detail::packed(column.operand.data, test.type, context.sizes(rows),
                                 context.sizes(cols), order, context.location())};
}

List random_list(TestCase& test, Index length, Index limit) {
  List list(length);
  for (Index& index : list) index = test.random.between(0, limit - 1);
  return list;
}

/// `compute` gives a matrix or a batch. It runs twice, and must give the same bits.
void require_sums(TestCase& test, const std::function<Array()>& compute,
                  const std::vector<Sum>& expected, Index roundings) {
  Context& context = test.session.context();
  const std::vector<detail::Numbers> found = detail::raw::read_items(context, compute());
  require(found.size() == expected.size(), "the number of sums is wrong");
  for (std::size_t i = 0; i < found.size(); ++i) {
    Dense item = expected[i].value;
    require(found[i].size() == elements(item).size(), "a sum has the wrong shape");
    std::ranges::copy(found[i], item.data());
    require_near(fmt::format("sum {}", i).c_str(), item, expected[i],
                 sum_tolerance(test.type, roundings));
  }
  require(found == detail::raw::read_items(context, compute()), "a second run gave other bits");
}

/// With a table of one row, every index is the same.
template <bool ByElements>
void scatters(TestCase& test) {
  for (const auto& [count, height] : {std::pair{1, 1}, {5, 1000}, {40, 17}, {3000, 3}, {700, 1}}) {
    if (test.quick && count > 40) break;
    const Dense before = random_dense(test, height, test.random.between(1, 7));
    Sum expected = term(1, before);
    std::vector<Dense> items;
    std::vector<List> rows;
    std::vector<List> cols;
    for (Index item = 0; item < count; ++item) {
      const List& down = rows.emplace_back(random_list(test, test.random.between(0, 9), height));
      const Index width = ByElements ? test.random.between(0, 4) : before.cols();
      const List& across = cols.emplace_back(random_list(test, width, before.cols()));
      const Dense& a = items.emplace_back(random_dense(test, std::ssize(down), width));
      for (Index j = 0; j < width; ++j) {
        for (Index i = 0; i < a.rows(); ++i) {
          expected.value(down[i], ByElements ? across[j] : j) += a(i, j);
          expected.weight(down[i], ByElements ? across[j] : j) += magnitude(a(i, j));
        }
      }
    }
    const Placed values = place_items(test, items);
    const Placed row_lists = place_lists(test, rows);
    const Placed col_lists = place_lists(test, cols);
    const auto compute = [&] {
      Array table = place(test, before);
      detail::scatter_add(test.session.context(), values, row_lists,
                          ByElements ? col_lists.batch.operand : Operand{}, table);
      return table;
    };
    require_sums(test, compute, {expected}, Index{5} * count + 40);
  }
}

void sums_of_all(TestCase& test) {
  for (const auto& [count, side] : {std::pair{1, 3}, {33, 40}, {2, 0}, {5000, 2}}) {
    std::vector<Dense> items;
    Sum expected = term(0, Dense(side, side + 1));
    while (std::ssize(items) < count)
      expected = expected + term(1, items.emplace_back(random_dense(test, side, side + 1)));
    const Placed placed = place_items(test, items);
    require_sums(
        test, [&] { return detail::sum_items(test.session.context(), placed, {}, {}); }, {expected},
        count);
  }
}

void sums_by_segments(TestCase& test) {
  Context& context = test.session.context();
  for (const List& lengths : {List{3, 3, 3}, List{1, 700, 2, 33, 1}, List(300, 1)}) {
    std::vector<Dense> items;
    std::vector<Sum> expected;
    for (const Index length : lengths) {
      const Shape shape{test.random.between(0, 9), test.random.between(1, 9)};
      Sum& sum = expected.emplace_back(term(0, Dense(shape.rows, shape.cols)));
      for (Index i = 0; i < length; ++i)
        sum = sum + term(1, items.emplace_back(random_dense(test, shape.rows, shape.cols)));
    }
    const Placed placed = place_items(test, items);
    require_sums(
        test, [&] { return detail::sum_items(context, placed, context.sizes(lengths), {}); },
        expected, std::ranges::max(lengths));
  }
}

/// Some outputs get no product. Where beta is 0, they start as NaN.
void products_by_targets(TestCase& test) {
  for (const auto& [count, outputs, side] :
       {std::array<Index, 3>{1, 1, 3}, {30, 20, 70}, {600, 2, 5}}) {
    const Number beta = count == 30 ? 0 : random_number(test);
    std::vector<Dense> before;
    std::vector<Sum> expected;
    while (std::ssize(before) < outputs) {
      const Dense c =
          random_dense(test, test.random.between(1, side), test.random.between(1, side));
      before.push_back(beta == 0.0 ? Dense(c.rows(), c.cols(), not_a_number) : c);
      expected.push_back(term(beta, c));
    }
    const List targets = random_list(test, count, outputs);
    const Dense alpha = random_dense(test, count, 1);
    std::vector<Dense> a;
    std::vector<Dense> b;
    for (const Index target : targets) {
      const Index inner = test.random.between(0, side);
      a.push_back(random_dense(test, before[target].rows(), inner));
      b.push_back(random_dense(test, inner, before[target].cols()));
      expected[target] = expected[target] + product(alpha.data()[a.size() - 1], a.back(), b.back());
    }
    const Placed left = place_items(test, a);
    const Placed right = place_items(test, b);
    Placed c;
    const auto compute = [&] {
      c = place_items(test, before);
      detail::contract(test.session.context(),
                       {place(test, alpha), left, right, Operand::from_number(beta, test.type), c,
                        place_list(test, targets)});
      return c.batch;
    };
    require_sums(test, compute, expected, count + side + 4);
  }
}

/// The error names the index, no memory is touched, and the context goes on working.
void bad_index(TestCase& test) {
  Context& context = test.session.context();
  const Dense ones(3, 3, 1);
  for (const Index bad : {3, -1, 2'000'000'000}) {
    const Array table = place(test, ones);
    const Placed items = place_items(test, {ones, ones, ones});
    const Placed lists = place_lists(test, {{0, 1, 2}, {2, bad, 0}, {1, 1, 1}});
    const Operand one = detail::number_like(table, 1);
    std::string refusal;
    try {
      if (is_one_of(test.function, {"gather"})) {
        detail::gather(context, table, lists, {}, {});
      } else if (is_one_of(test.function, {"scatter_add"})) {
        detail::scatter_add(context, items, lists, {}, table);
      } else {
        detail::contract(context, {one, items, table, one, place_items(test, {ones, ones, ones}),
                                   place_list(test, {0, bad, 2})});
      }
      context.wait();
    } catch (const ArgumentError& error) {
      refusal = error.what();
    }
    if (refusal.find(fmt::format(" {}", bad)) == std::string::npos)
      throw Wrong(fmt::format("the index {} was not named; the error was \"{}\"", bad, refusal));
    require(fetch(test, items.elements) == Dense(27, 1, 1), "a bad index changed an input");
  }
}

/// The numbers are those of the suite's own SplitMix64, two draws to an element.
void random_numbers(TestCase& test) {
  Context& context = test.session.context();
  for (const auto distribution :
       {ops::Distribution::uniform, ops::Distribution::normal, ops::Distribution::integers}) {
    const ops::RandomNumbers numbers{test.random.next(), distribution, 1000};
    const bool is_normal = distribution == ops::Distribution::normal;
    const bool is_integer = distribution == ops::Distribution::integers;
    const DType type = !is_integer ? test.type : is_single(test.type) ? DType::i32 : DType::i64;
    const int digits = is_single(type) && !is_normal ? 24 : 53;
    const auto fraction = [&](std::uint64_t bits) {
      return std::ldexp(static_cast<double>(bits >> static_cast<unsigned>(64 - digits)), -digits);
    };
    Random stream(Random(numbers.seed).next());
    const Array batch = detail::random(context, type, context.sizes({3, 0, 700, 1}), 5, numbers);
    for (const detail::Numbers& item : detail::raw::read_items(context, batch)) {
      for (const Number found : item) {
        const std::uint64_t first = stream.next();
        Number expected(fraction(first), fraction(stream.next()));
        if (is_normal) {
          expected =
              std::polar(std::sqrt((is_complex(type) ? -1 : -2) * std::log(1 - expected.real())),
                         2 * std::numbers::pi * expected.imag());
        }
        const double size = magnitude(expected);
        if (!is_complex(type)) expected.imag(0);
        if (is_integer) expected = static_cast<double>(first % 1000);
        require_near("a number", scalar(found), {scalar(expected), scalar(size)},
                     is_normal ? sum_tolerance(type, 8) : 0);
      }
    }
  }
}

bool is_scatter(const Function& function, DType /*type*/) {
  return is_one_of(function, {"scatter_add"});
}
bool is_sum(const Function& function, DType /*type*/) { return is_one_of(function, {"sum_items"}); }

constexpr Scenario scenarios[] = {
    {"rows", is_scatter, scatters<false>, Cost::quick},
    {"elements", is_scatter, scatters<true>, Cost::quick},
    {"all", is_sum, sums_of_all, Cost::quick},
    {"segments", is_sum, sums_by_segments, Cost::quick},
    {"ragged", [](const Function& f, DType) { return is_one_of(f, {"gemm.targets"}); },
     products_by_targets, Cost::quick},
    {"bad-index",
     [](const Function& f, DType) {
       return is_one_of(f, {"gather", "scatter_add", "gemm.targets"});
     },
     bad_index, Cost::quick},
    {"same-numbers", [](const Function& f, DType) { return is_one_of(f, {"random"}); },
     random_numbers, Cost::quick},
};

/// No normal number from 53 bits is larger than 9.
Dense largest_normal(const detail::Evidence& call, std::size_t /*operand*/) {
  return {call.lead.rows, call.lead.cols, 9};
}

constexpr Function functions[] = {
    {.name = "scatter_add",
     .family = Family::elementwise,
     .shadow = {ops::AddRows::id, [](const auto& call) { return call.lead.rows + 2; }}},
    {.name = "sum_items",
     .family = Family::elementwise,
     .shadow = {ops::SumTerms::id,
                [](const auto& call) {
                  return detail::decode<ops::SumTerms>(call.given).term_count + 2;
                }}},
    {"gemm.targets", Family::elementwise},
    {.name = "random",
     .family = Family::elementwise,
     .shadow = {ops::Random::id, [](const auto&) { return Index{8}; }, largest_normal}}};

}  // namespace

std::span<const Function> across_item_functions() { return functions; }
std::span<const Scenario> across_item_scenarios() { return scenarios; }

}  // namespace plinalg::conformance
