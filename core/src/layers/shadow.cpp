#include "layers/shadow.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <cstring>
#include <plinalg/backend/sparse_layout.hpp>
#include <plinalg/io.hpp>

#include "layers/describe.hpp"
#include "layers/judge.hpp"

namespace plinalg::detail {
namespace {

namespace fs = std::filesystem;

/// The call on a snapshot's copies, which this overwrites with their magnitudes.
Request on_magnitudes(Request request) {
  for (Operand& operand : std::span(request.operands.data(), request.operand_count)) {
    if (operand.is_number())
      operand = Operand::from_number(std::abs(element_of(operand, 0, 0)), operand.type);
    if (!in_memory(operand) || operand.type == DType::i32 || operand.type == DType::i64) continue;
    with_element(operand.type, [&]<class T>(Type<T>) {
      for (T& x : std::span(static_cast<T*>(operand.data), span_bytes(operand) / sizeof(T)))
        x = std::abs(x);
    });
  }
  return request;
}

void save(const fs::path& folder, std::string name, const Operand& matrix) {
  if (name.starts_with("the ")) name.erase(0, std::strlen("the "));
  std::replace(name.begin(), name.end(), ' ', '_');
  PendingFile(folder / (name + ".npy"), matrix).commit();
}

void save_number(const fs::path& folder, const char* name, const Operand& number) {
  const std::complex<double> value = element_of(number, 0, 0);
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

void Shadow::run_on_cpu(const Request& request) {
  if (!cpu_) cpu_ = std::make_unique<Engine>(ContextOptions{.backend = "cpu"}, Modes{});
  Request own = request;
  cpu_->submit(own);
}

std::string Shadow::save_inputs(const Snapshot& before, Index item) const {
  const Request& request = before.request();
  const fs::path parent = engine_.modes().shadow_folder;
  std::error_code ignored;
  fs::create_directories(parent, ignored);
  std::string folder = parent / "plinalg-shadow-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) {
    return fmt::format("its inputs cannot be saved in {}: {}", parent.string(),
                       std::strerror(errno));
  }
  try {
    const bool sparse = request.operation == ops::Spmm::id;
    if (sparse) save_sparse(folder, ops::decode<ops::Spmm>(as_call(request, {})));
    for (std::size_t i = 0; i < request.operand_count; ++i) {
      const Operand input = before.item(i, item);
      const ops::Slot& slot = request.slots[i];
      if (slot.role == ops::Role::written || (sparse && std::string_view(slot.name) == "A"))
        continue;
      if (input.is_number()) save_number(folder, slot.name, input);
      if (in_memory(input)) save(folder, slot.name, input);
    }
  } catch (const FileError& error) {
    return fmt::format("its inputs cannot be saved: {}", error.what());
  }
  return "its inputs are saved in " + folder;
}

void Shadow::compare(const std::string& call, const std::string& backends, const Snapshot& before,
                     Snapshot& after) {
  Memory& memory = engine_.arrays().memory();
  Snapshot reference(memory, before.request());
  reference.take(Snapshot::all);
  try {
    run_on_cpu(reference.request());
  } catch (const UnsupportedError& error) {
    return engine_.report(fmt::format("shadow: {}: not compared: {}", call, error.what()));
  }
  after.take(Snapshot::all);
  ++compared_;

  std::optional<Snapshot> weights;
  const auto weigh = [&]() -> const Snapshot& {
    if (weights) return *weights;
    weights.emplace(memory, before.request()).take(Snapshot::all);
    run_on_cpu(on_magnitudes(weights->request()));
    return *weights;
  };
  const Evidence evidence{before, after, reference, weigh, engine_.router().math()};
  for (Index item = 0; item < before.count(); ++item) {
    const std::string wrong = judge(evidence, item);
    if (wrong.empty()) continue;
    reported_ = true;
    return engine_.report(fmt::format("shadow: {}: backend {} differs from the CPU: {}{}; {}", call,
                                      backends, item_prefix(before.request(), item), wrong,
                                      save_inputs(before, item)));
  }
}

}  // namespace plinalg::detail
