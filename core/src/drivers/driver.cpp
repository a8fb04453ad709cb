#include "drivers/driver.hpp"

#include <fmt/core.h>

#include <limits>
#include <numeric>

#include "calls/staging.hpp"

namespace plinalg::detail {
namespace {

template <class T>
Numbers widen(const Operand& packed) {
  const T* first = static_cast<const T*>(packed.data);
  Numbers numbers(packed.elements());
  std::transform(first, first + packed.elements(), numbers.begin(), [](T element) {
    if constexpr (ComplexElement<T>) {
      return std::complex<double>(element);
    } else {
      return std::complex<double>(static_cast<double>(element));
    }
  });
  return numbers;
}

/// LAPACK's sequence of swaps that puts row `order[i]` in place i.
void write_swaps(const std::vector<Index>& order, std::int32_t* swaps) {
  std::vector<Index> row_at(order.size());
  std::iota(row_at.begin(), row_at.end(), 0);
  std::vector<Index> place_of = row_at;
  for (Index i = 0; i < std::ssize(order); ++i) {
    const Index from = place_of[order[i]];
    swaps[i] = static_cast<std::int32_t>(from + 1);
    std::swap(row_at[i], row_at[from]);
    std::swap(place_of[row_at[i]], place_of[row_at[from]]);
  }
}

}  // namespace

double epsilon_of(DType type) {
  return is_single(type) ? std::numeric_limits<float>::epsilon()
                         : std::numeric_limits<double>::epsilon();
}

bool all_items(PairRule rule, const Operand& a) {
  if (!rule(a, {})) return true;
  for (Index i = 0; i < count_of(a); ++i) {
    if (rule(a.item(i), {})) return false;
  }
  return true;
}

Array diagonal_of(Context& context, const Operand& a) {
  const Turn turn = context.engine().take_turn();
  context.engine().check_reachable("diagonal", "A", a);
  return context.engine().arrays().diagonal(a);
}

Driver::Driver(Context& context, const char* name, Location location, Lifetime lifetime)
    : context_(context),
      turn_(context.engine().take_turn()),
      name_(name),
      location_(location),
      lifetime_(lifetime) {
  if (lifetime == Lifetime::result)
    context.engine().arrays().memory().refuse_results_while_recording(name);
}

void Driver::expect(PairRule rule, const Operand& a, const Operand& b, const char* b_name) const {
  context_.engine().check_reachable(name_, "A", a);
  context_.engine().check_reachable(name_, b_name, b);
  std::optional<Index> length;
  if (a.table != nullptr || b.table != nullptr)
    length = batch_length(Request(ops::Copy{a, b}, {name_, {"A", b_name}}));
  if (!rule(a, b)) return;
  const auto check_all = [&] {
    for (Index i = 0; i < length.value_or(1); ++i) {
      const Operand first = a.item(i);
      const Operand second = b.item(i);
      if (const ops::Mismatch mismatch = rule(first, second)) {
        throw_mismatch(name_, length ? std::optional(i) : std::nullopt, mismatch, "A", b_name);
      }
    }
  };
  if (!length) return check_all();
  context_.engine().cache().find(LayoutKey(reinterpret_cast<const void*>(rule)).add(a).add(b), [&] {
    check_all();
    return std::make_shared<bool>(true);
  });
}

void Driver::expect_both_or_neither_batched(const Operand& a, const Operand& b) const {
  if ((a.table == nullptr) == (b.table == nullptr)) return;
  throw ArgumentError(
      fmt::format("{}: A and B are both written, so both or neither must be batches", name_));
}

void Driver::fail_unless_finite(const Status& status, const Operand& result,
                                std::initializer_list<Operand> others) const {
  run(ops::CheckFinite{result, status.operand(), true});
  run(ops::Poison{status.operand(), result});
  for (const Operand& other : others) {
    if (other.present()) run(ops::Poison{status.operand(), other});
  }
}

void Driver::fail_unless_hermitian(const Status& status, const Operand& a, bool definite) const {
  const Operand& codes = status.operand();
  if (codes.rows == count_of(a)) return run(ops::CheckHermitian{a, codes, definite});
  Status shared;
  write_codes(shared, a, {backend::status::ok}, Failure::none);
  run(ops::CheckHermitian{a, shared.operand(), definite});
  if (!shared.ok()) run(ops::Fill{shared.operand(), shared.operand(), codes});
}

void Driver::settle(const Status& status, const Operand& result) const {
  if (result.table == nullptr) status.check(name_);
}

Array Driver::make(DType type, ShapeFrom rule, const Operand& a, const Operand& b) const {
  return context_.engine().arrays().make({name_, location_, type, lifetime_}, rule, a, b);
}

Array Driver::make(DType type, Shapes shapes, std::optional<Index> count) const {
  Arrays& arrays = context_.engine().arrays();
  const Spec spec{name_, location_, type, lifetime_};
  if (!count) return arrays.make(spec, Shape{shapes.rows.max(), shapes.cols.max()});
  if (!shapes.rows.each()) shapes.rows = Sizes(*count, shapes.rows.max());
  return arrays.make(spec, shapes);
}

Array Driver::output(const Operand& given, PairRule rule, DType type, ShapeFrom shape,
                     const Operand& a, const char* name) const {
  if (!given.present()) return make(type, shape, a);
  if ((a.table == nullptr) != (given.table == nullptr)) {
    throw ArgumentError(
        fmt::format("{}: both or neither of A and {} must be batches", name_, name));
  }
  expect(rule, a, given, name);
  return {.operand = given};
}

Array Driver::scalars(DType type, const Operand& like, Index columns) const {
  return context_.engine().arrays().make({name_, location_, type, lifetime_},
                                         Shape{count_of(like), columns});
}

Array Driver::rows_as_items(const Operand& scalars, const Operand& like) {
  if (like.table == nullptr) return {.operand = scalars};
  return view_within(scalars, BatchLayout::stack(scalars.block(0, 0, 1, scalars.cols), scalars.rows,
                                                 scalars.row_stride));
}

Array Driver::copy_of(const Operand& a, const Operand& other) const {
  Array copy = make(a.type, same_shape, a, other);
  if ((a.table == nullptr) == (copy.operand.table == nullptr)) {
    transfer(context_.engine(), name_, a, copy);
  } else {
    run(ops::Copy{a, copy});
  }
  return copy;
}

Array Driver::placed(const Operand& a) const {
  return a.location == location_ ? Array{.operand = a} : copy_of(a);
}

Array Driver::select(const Operand& a, const Items& items) const {
  if (std::ssize(items) == count_of(a)) return {.operand = a};
  std::vector<Operand> views;
  views.reserve(items.size());
  for (const Index i : items) views.push_back(a.item(i));
  return context_.engine().arrays().gather(a.type, views);
}

Array Driver::some_of(const Operand& x, const Items* items) const {
  return items != nullptr && x.table != nullptr ? select(x, *items) : Array{.operand = x};
}

Array Driver::product(const Operand& a, const Operand& b) const {
  Array result = make(a.type, shapes::product, a, b);
  run(ops::Gemm{number_like(a, 1), a, b, number_like(a, 0), result});
  return result;
}

Array Driver::norms(const Operand& a, ops::NormKind kind) const {
  Array result = scalars(real_of(a.type), a);
  run(ops::Nrm{a, result, kind});
  return result;
}

Array Driver::filled(double diagonal, DType type, ShapeFrom rule, const Operand& a,
                     const Operand& b) const {
  Array result = make(type, rule, a, b);
  run(ops::Fill{number_like(result, 0), number_like(result, diagonal), result});
  return result;
}

Array Driver::triangle_of(const Operand& a, ops::Part which, ShapeFrom rule) const {
  Array result = filled(0, a.type, rule, a);
  run(ops::Copy{part(a, parts::like, result), result, which});
  return result;
}

Array Driver::hermitian_of(const Operand& a, Triangle triangle, const Operand& other) const {
  Array both = copy_of(a.h(), other);
  run(ops::Copy{a, both, ops::part_of(triangle)});
  if (!is_complex(a.type)) return both;
  // Averaging drops the diagonal's imaginary parts.
  const Array diagonal = diagonal_of(context_, both);
  const Operand half = number_like(a, 0.5);
  run(ops::Add{half, diagonal, half, copy_of(diagonal.operand.conj()), diagonal});
  return both;
}

Array Driver::part(const Operand& whole, ShapeFrom rule, const Operand& guide) const {
  return context_.engine().arrays().part(whole, rule, guide);
}

Array Driver::columns(const std::vector<std::vector<double>>& entries, const Operand& like) const {
  const Array wide = context_.engine().arrays().make(
      {name_, Location::host, DType::f64, Lifetime::temporary}, same_shape, like);
  for (Index i = 0; i < std::ssize(entries); ++i) {
    std::copy(entries[i].begin(), entries[i].end(),
              static_cast<double*>(wide.operand.item(i).data));
  }
  Array result = make(real_of(like.type), same_shape, like);
  run(ops::Copy{wide, result});
  return result;
}

Array Driver::column(const Numbers& entries, DType type) const {
  Array result = context_.engine().arrays().make({name_, location_, type, lifetime_},
                                                 Shape{std::ssize(entries), 1});
  write_items({entries}, result);
  return result;
}

void Driver::write_items(const std::vector<Numbers>& items, const Operand& x) const {
  Engine& engine = context_.engine();
  const Array copy =
      engine.arrays().make({name_, Location::host, x.type, Lifetime::temporary}, same_shape, x);
  with_element(x.type, [&]<class T>(Type<T>) {
    T* next = static_cast<T*>(copy.operand.data);
    for (const Numbers& item : items) next = std::ranges::transform(item, next, narrow<T>).out;
  });
  transfer(engine, name_, copy, x);
}

void Driver::inherit_status(Status& status, const Operand& result, const Operand& source,
                            Failure pivot_failure) const {
  const Operand& codes = status.prepare(context_, result, pivot_failure);
  if (codes.rows == source.rows) {
    transfer(context_.engine(), name_, source, codes);
  } else {
    run(ops::Fill{source, source, codes});
  }
}

const Operand& Driver::clear_status(Status& status, const Operand& result) const {
  const Operand& codes = status.prepare(context_, result, Failure::none);
  const Operand ok = number_like(codes, backend::status::ok);
  run(ops::Fill{ok, ok, codes});
  return codes;
}

void Driver::write_codes(Status& status, const Operand& result, const Codes& codes,
                         Failure pivot_failure) const {
  transfer(context_.engine(), name_, col_major(codes.data(), std::ssize(codes), 1).operand(),
           status.prepare(context_, result, pivot_failure));
}

Codes Driver::read_codes(const Status& status) const {
  Codes codes(status.size());
  transfer(context_.engine(), name_, status.operand(),
           col_major(codes.data(), status.size(), 1).operand());
  return codes;
}

Items Driver::undecided(const Status& status) {
  Items items;
  const Operand& column = status.operand();
  if (column.location != Location::host) return items;
  const auto* codes = static_cast<const std::int32_t*>(column.data);
  for (Index i = 0; i < column.rows; ++i) {
    if (codes[i] == backend::status::undecided) items.push_back(i);
  }
  return items;
}

void Driver::decide(const Status& status, const Items& items, const Codes& verdicts) {
  auto* codes = static_cast<std::int32_t*>(status.operand().data);
  for (std::size_t i = 0; i < items.size(); ++i) codes[items[i]] = verdicts[i];
}

void Driver::merge_codes(Status& status, const Operand& result, const Items& items,
                         const Status& theirs, Failure pivot_failure) const {
  const Codes verdicts = read_codes(theirs);
  Codes codes(count_of(result));
  for (std::size_t i = 0; i < items.size(); ++i) codes[items[i]] = verdicts[i];
  write_codes(status, result, codes, pivot_failure);
}

void Driver::permute_rows(const Operand& x, const std::vector<std::vector<Index>>& orders,
                          const Operand& like, bool reverse) const {
  const Array swaps = context_.engine().arrays().make(
      {name_, Location::host, DType::i32, Lifetime::temporary}, same_shape, like);
  for (Index i = 0; i < std::ssize(orders); ++i) {
    write_swaps(orders[i], static_cast<std::int32_t*>(swaps.operand.item(i).data));
  }
  run(ops::Laswp{x, swaps, reverse});
}

std::vector<double> Driver::read_reals(const Operand& x) const {
  std::vector<double> reals;
  for (const std::complex<double> number : read(x)) reals.push_back(number.real());
  return reals;
}

std::vector<Numbers> Driver::read_items(const Operand& x) const {
  Engine& engine = context_.engine();
  engine.arrays().memory().refuse_while_recording(name_);
  const Array copy =
      engine.arrays().make({name_, Location::host, x.type, Lifetime::temporary}, same_shape, x);
  transfer(engine, name_, x, copy);
  std::vector<Numbers> items(count_of(x));
  for (Index i = 0; i < std::ssize(items); ++i) {
    const Operand item = copy.operand.item(i);
    if (x.type == DType::i32) {
      items[i] = widen<std::int32_t>(item);
    } else if (x.type == DType::i64) {
      items[i] = widen<std::int64_t>(item);
    } else {
      items[i] = with_element(x.type, [&]<class T>(Type<T>) { return widen<T>(item); });
    }
  }
  return items;
}

}  // namespace plinalg::detail
