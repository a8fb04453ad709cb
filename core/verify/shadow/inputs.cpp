#include "shadow/inputs.hpp"

#include <cstring>
#include <plinalg/backend/ops/every.hpp>
#include <plinalg/backend/sparse_layout.hpp>
#include <plinalg/detail/shadow_judge.hpp>
#include <plinalg/io.hpp>

namespace plinalg::conformance {
namespace {

namespace fs = std::filesystem;
namespace ops = backend::ops;
using detail::borrow;
using detail::Operand;

void save(const fs::path& folder, std::string name, const Operand& matrix) {
  if (name.starts_with("the ")) name.erase(0, std::strlen("the "));
  std::replace(name.begin(), name.end(), ' ', '_');
  PendingFile(folder / (name + ".npy"), matrix).commit();
}

void save_number(const fs::path& folder, const char* name, const Operand& number) {
  const std::complex<double> value = detail::element_of(number, 0, 0);
  save(folder, name,
       borrow(&value, is_complex(number.type) ? DType::c128 : DType::f64, {1, 1}, 1, 1,
              Location::host));
}

/// As coordinates and values, which any program can read.
void save_sparse(const fs::path& folder, const ops::Spmm& op) {
  const Index size = size_of(op.values.type);
  std::vector<Index> rows;
  std::vector<Index> cols;
  std::vector<char> values;
  backend::sparse::Pattern(op).for_each_entry([&](Index row, Index col, Index at) {
    rows.push_back(row);
    cols.push_back(col);
    std::copy_n(static_cast<const char*>(op.values.data) + at * size, size,
                std::back_inserter(values));
  });
  const auto column = [&](const void* data, DType type) {
    return borrow(data, type, {std::ssize(rows), 1}, 1, std::ssize(rows), Location::host);
  };
  save(folder, "A rows", column(rows.data(), DType::i64));
  save(folder, "A cols", column(cols.data(), DType::i64));
  save(folder, "A values", column(values.data(), op.values.type));
}

}  // namespace

void save_inputs(const detail::Request& item, const std::string& folder) {
  bool sparse = false;
  ops::with_operation(ops::Every{}, item.operation, [&]<class Op>(Type<Op>) {
    if constexpr (requires(Op op) { op.form; }) {
      save_sparse(folder, detail::decode<Op>(item));
      sparse = true;
    }
  });
  for (std::size_t i = 0; i < item.operand_count; ++i) {
    const Operand& input = item.operands[i];
    const ops::Slot& slot = item.slots[i];
    if (slot.role == ops::Role::written || (sparse && std::string_view(slot.name) == "A")) continue;
    if (input.is_number()) save_number(folder, slot.name, input);
    if (input.kind == backend::OperandKind::memory) save(folder, slot.name, input);
  }
}

}  // namespace plinalg::conformance
