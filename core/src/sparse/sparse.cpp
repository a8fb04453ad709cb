#include "sparse/sparse.hpp"

#include <fmt/core.h>

#include "calls/engine.hpp"
#include "calls/plan_slots.hpp"

namespace plinalg::detail {
namespace {

using backend::sparse::Pattern;
using backend::sparse::Unpacked;
using Bytes = std::vector<std::byte>;

/// Calls `function(to, from)` with both as pointers to the elements of `type`.
template <class Function>
void with_values(DType type, Bytes& to, const void* from, Function function) {
  with_element(type, [&]<class T>(Type<T>) {
    function(reinterpret_cast<T*>(to.data()), static_cast<const T*>(from));
  });
}

Bytes zeros(DType type, Index count) {
  Bytes result = room_for<std::byte>(count * size_of(type));
  result.resize(count * size_of(type));
  return result;
}

/// `count` values, of which number `places[i]` is the sum of the `values[i]` that go there.
template <class Place>
Bytes scatter(DType type, const void* values, const std::vector<Place>& places, Index count) {
  Bytes result = zeros(type, count);
  with_values(type, result, values, [&](auto* to, auto* from) {
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (places[i] >= 0) to[places[i]] += from[i];
    }
  });
  return result;
}

/// Fills `array` from the host, or the other way round.
void move_bytes(const Array& array, void* to, const void* from) {
  const Index bytes = array.operand.rows * size_of(array.operand.type);
  if (bytes == 0) return;
  if (array.operand.location == Location::host) {
    std::memcpy(to, from, bytes);
    return;
  }
  const Location destination = to == array.operand.data ? Location::device : Location::host;
  array.storage->memory().transfer(
      {.destination = destination, .to = to, .from = from, .run_bytes = bytes, .runs = 1});
}

Unpacked unpack(const Sparse::Stored& stored) {
  Indices words(stored.pattern.operand.rows);
  move_bytes(stored.pattern, words.data(), stored.pattern.operand.data);
  return Unpacked(Pattern(words.data(), stored.shape.rows, stored.form));
}

/// Whether the backend that would multiply has to convert ELL first, going by what it charges.
bool ell_is_foreign(Context& context, DType type) {
  const auto seconds = [&](Index block) {
    constexpr Index nominal_entries = Index{1} << 24U;
    const Operand values{.rows = nominal_entries,
                         .cols = 1,
                         .type = type,
                         .kind = backend::OperandKind::memory,
                         .location = context.location()};
    const Request probe(ops::Spmm{.values = values, .form = {.block = block}});
    const Need need{.name = ops::Spmm::name, .resident = values.location == Location::device};
    return context.engine().router().choose(as_call(probe, measure(probe, {})), need).offer.seconds;
  };
  return seconds(1) > 2 * seconds(0);
}

/// The conversion costs as much as ELL saves in about so many products. A program that has made
/// them is likely to make as many more.
constexpr Index products_that_repay_ell = 16384;

SparseInfo describe(const Structure& structure, const Sparse::Stored& stored) {
  const Operand& values = stored.values;
  SparseInfo info{.format = stored.form.block == 0 ? SparseFormat::csr : SparseFormat::ell,
                  .block = std::max<Index>(stored.form.block, 1),
                  .entries = structure.entries(),
                  .padding = values.rows - structure.entries(),
                  .bytes = span_bytes(values) + span_bytes(stored.pattern),
                  .csr_bytes = structure.csr_bytes(values.type),
                  .shortest_row = structure.entries()};
  for (Index i = 0; i < structure.shape.rows; ++i) {
    info.shortest_row = std::min(info.shortest_row, std::ssize(structure.row(i)));
    info.longest_row = std::max(info.longest_row, std::ssize(structure.row(i)));
  }
  return info;
}

void expect_product(const char* operation, const SparseOperand& a, const Operand& x,
                    const Operand& y) {
  const Operand shape{.rows = a.shape.rows, .cols = a.shape.cols};
  if (const auto wrong =
          ops::require(shape.cols == x.rows, "X must have a row per column of A", shape, x)) {
    throw_mismatch(operation, {}, wrong, "A", "X");
  }
  if (const auto wrong =
          ops::require(!y.present() || shape.rows == y.rows, "Y must have A's rows", shape, y)) {
    throw_mismatch(operation, {}, wrong, "A", "Y");
  }
}

void multiply(Context& context, const char* name, const Operand& alpha, const SparseOperand& a,
              const Operand& x, const Operand& beta, const Operand& y) {
  const Turn turn = context.engine().take_turn();
  const Sparse::Stored& stored = matrix_of(a, name).for_product(a.transposed);
  const Operand& values = stored.values;
  run(context,
      ops::Spmm{alpha, a.conjugated ? values.conj() : values, stored.pattern, x, beta, y,
                stored.form},
      {name});
}

}  // namespace

Sparse::Sparse(Context& context, Assembly assembly, const Operand& given, SparseFormat format)
    : wanted_(format), given_(given.rows), entry_of_(std::move(assembly.entry_of)) {
  Arrays& arrays = context.engine().arrays();
  const Turn turn = context.engine().take_turn();
  arrays.memory().refuse_while_recording("SparseMatrix");
  const Location place = context.location();
  memory_ =
      (place == Location::device ? arrays.device_memory() : arrays.memory()).shared_from_this();
  if (format == SparseFormat::automatic &&
      (place == Location::host || ell_is_foreign(context, given.type))) {
    wanted_ = SparseFormat::csr;
  }
  const Structure& structure = assembly.structure;
  const auto* values = static_cast<const std::byte*>(given.data);
  Bytes summed;
  if (!entry_of_.empty()) {
    summed = scatter(given.type, values, entry_of_, structure.entries());
    values = summed.data();
  }
  own_ = store(structure, values, given.type, place, wanted_);
  info_ = describe(structure, own_);
}

Array Sparse::upload(const void* data, Index count, DType type, Location location) const {
  Array array;
  try {
    array.storage = memory_->allocate(location, count * size_of(type));
  } catch (const OutOfMemoryError& error) {
    throw OutOfMemoryError(fmt::format("SparseMatrix: no room for {} numbers of {}; {}", count,
                                       name_of(type), error.what()));
  }
  array.operand = borrow(array.storage->data(), type, {count, 1}, 1, count, location);
  array.operand.owner = array.storage->as_owner();
  if (location == Location::host) prefer_huge_pages(array.operand.data, count * size_of(type));
  move_bytes(array, array.operand.data, data);
  return array;
}

Sparse::Stored Sparse::store(const Structure& structure, const std::byte* values, DType type,
                             Location location, SparseFormat format) const {
  const Encoding encoding =
      format == SparseFormat::ell ? encode_ell(structure, type) : encode_csr(structure);
  Bytes padded;
  if (encoding.form.block != 0) {
    padded = zeros(type, encoding.values);
    Indices next = structure.offsets;
    with_values(type, padded, values, [&](auto* to, auto* from) {
      Pattern(encoding.words.data(), structure.shape.rows, encoding.form)
          .for_each_entry([&](Index row, Index, Index at) { to[at] = from[next[row]++]; });
    });
    values = padded.data();
  }
  Stored stored{structure.shape, encoding.form,
                upload(encoding.words.data(), std::ssize(encoding.words), DType::i32, location),
                upload(values, encoding.values, type, location)};
  if (location == Location::device) stored.pattern.storage->plans = std::make_shared<PlanSlots>();
  return stored;
}

Turn Sparse::take_turn() const {
  return location() == Location::device ? Turn(memory_->lock) : Turn();
}

Sparse::Contents Sparse::contents(const char* operation) const {
  const Turn turn = take_turn();
  memory_->refuse_while_recording(operation);
  return contents_of(own_);
}

Sparse::Contents Sparse::contents_of(const Stored& stored) const {
  Unpacked unpacked = unpack(stored);
  Bytes padded(span_bytes(stored.values));
  move_bytes(stored.values, padded.data(), stored.values.operand.data);
  Bytes values(info_.entries * size_of(type()));
  with_values(type(), values, padded.data(), [&](auto* to, auto* from) {
    for (const Index position : unpacked.positions) *to++ = from[position];
  });
  return {{stored.shape, std::move(unpacked.offsets), std::move(unpacked.columns)},
          std::move(values)};
}

void Sparse::convert(Stored& stored) {
  const auto [structure, values] = contents_of(stored);
  Stored ell = store(structure, values.data(), type(), location(), SparseFormat::ell);
  const SparseInfo info = describe(structure, ell);
  // Padding is never loaded, so ELL may be somewhat larger and still move fewer bytes.
  if (4 * info.bytes > 5 * info.csr_bytes) return;
  ell.entry_of = stored.entry_of;
  ell.products = stored.products;
  if (stored.values.storage.use_count() > 1) former_.push_back(stored);
  stored = std::move(ell);
  if (&stored == &own_) info_ = info;
}

const Sparse::Stored& Sparse::for_product(bool transposed) {
  const Stored& present = stored(transposed);
  if (wanted_ != SparseFormat::automatic) return present;
  const Turn turn = take_turn();
  Stored& counted = transposed && transpose_ ? *transpose_ : own_;
  if (memory_->defers_calls() || ++counted.products != products_that_repay_ell) return present;
  try {
    convert(counted);
  } catch (const OutOfMemoryError&) {
    wanted_ = SparseFormat::csr;
  }
  return present;
}

const Sparse::Stored& Sparse::stored(bool transposed) {
  if (!transposed) return own_;
  const Turn turn = take_turn();
  const std::lock_guard lock(making_);
  if (transpose_) return *transpose_;
  const char* name = "the first product with a sparse matrix's transpose";
  check_sparse_size(name, {shape().cols, shape().rows}, info_.entries);
  const Contents own = contents(name);
  Assembly flipped = transpose(own.structure);
  const Bytes values = scatter(type(), own.values.data(), flipped.entry_of, info_.entries);
  transpose_ = store(flipped.structure, values.data(), type(), location(), wanted_);
  transpose_->entry_of = std::move(flipped.entry_of);
  return *transpose_;
}

Array Sparse::inverse_diagonal(const char* operation) {
  const std::lock_guard lock(making_);
  if (inverse_diagonal_.storage) return inverse_diagonal_;
  const Contents own = contents(operation);
  Bytes inverse(shape().rows * size_of(type()));
  with_values(type(), inverse, own.values.data(), [&]<class T>(T* to, const T* from) {
    for (Index i = 0; i < shape().rows; ++i) {
      const T entry = own.structure.element(from, i, i);
      if (entry == T{}) {
        throw NumericalError(
            fmt::format(
                "{}: A({}, {}) is zero, so the Jacobi preconditioner is singular; turn it off",
                operation, i, i),
            {Failure::singular, i + 1});
      }
      to[i] = T{1} / entry;
    }
  });
  return inverse_diagonal_ = upload(inverse.data(), shape().rows, type(), location());
}

void Sparse::expect_values(Index count) const {
  if (count == given_) return;
  throw ArgumentError(fmt::format(
      "set_values: there are {} values, but the matrix was made from {}", count, given_));
}

void Sparse::for_each_stored(const std::function<void(Stored&)>& visit) {
  std::erase_if(former_,
                [](const Stored& stored) { return stored.values.storage.use_count() == 1; });
  for (Stored& stored : former_) visit(stored);
  visit(own_);
  if (transpose_) visit(*transpose_);
}

const std::vector<Index>& Sparse::positions_in(Stored& stored) {
  if (stored.positions.empty()) {
    std::vector<Index> positions = unpack(stored).positions;
    for (const Index entry : stored.entry_of) stored.positions.push_back(positions[entry]);
    if (stored.entry_of.empty()) stored.positions = std::move(positions);
  }
  return stored.positions;
}

void Sparse::set_values(const Operand& given) {
  expect_values(given.rows);
  const Turn turn(memory_->lock);
  memory_->refuse_while_recording("set_values");
  const Bytes summed =
      scatter(type(), given.data, entry_of_, entry_of_.empty() ? 0 : info_.entries);
  const void* values = entry_of_.empty() ? given.data : summed.data();
  for_each_stored([&](Stored& stored) {
    const Bytes placed = scatter(type(), values, positions_in(stored), stored.values.operand.rows);
    move_bytes(stored.values, stored.values.operand.data, placed.data());
  });
  inverse_diagonal_ = {};
}

Sparse& matrix_of(const SparseOperand& a, const char* operation) {
  if (a.matrix) return *a.matrix;
  throw ArgumentError(fmt::format("{}: the sparse matrix has been moved from", operation));
}

void spmm(Context& context, const Operand& alpha, const SparseOperand& a, const Operand& x,
          const Operand& beta, const Operand& y) {
  expect_product("spmm", a, x, y);
  multiply(context, "spmm", alpha, a, x, beta, y);
}

Array matmul(Context& context, const SparseOperand& a, const Operand& x) {
  Sparse& matrix = matrix_of(a, "matmul");
  expect_product("matmul", a, x, {});
  Engine& engine = context.engine();
  const Turn turn = engine.take_turn();
  engine.arrays().memory().refuse_while_recording("matmul");
  engine.check_reachable("matmul", "A", matrix.stored(false).values);
  Array y =
      engine.arrays().make({"matmul", matrix.location(), x.type}, Shape{a.shape.rows, x.cols});
  multiply(context, "matmul", number_like(x, 1), a, x, number_like(x, 0), y);
  return y;
}

}  // namespace plinalg::detail
