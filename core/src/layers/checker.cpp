#include "layers/checker.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "layers/describe.hpp"

namespace plinalg::detail {
namespace {

constexpr const char* not_on_device =
    "is passed as GPU memory, but the GPU cannot reach it; upload it, or leave out "
    "Location::device";
constexpr const char* not_on_host =
    "is passed as host memory, but the host cannot read it; if it is GPU memory, pass "
    "Location::device";

Guards& install_guards(Memory& memory) {
  memory.guards = std::make_shared<Guards>();
  return *memory.guards;
}

bool is_finite(std::complex<double> x) {
  return std::isfinite(x.real()) && std::isfinite(x.imag());
}

/// The other triangle may hold anything.
ops::Part part_used(const Request& request, std::size_t operand) {
  const Settings settings = settings_of(request);
  if (settings.part) return *settings.part;
  if (operand != (settings.is_rank_update ? request.operand_count - 1 : first_matrix(request)))
    return ops::Part::all;
  return settings.triangle ? ops::part_of(*settings.triangle) : ops::Part::all;
}

/// Some outputs count as inputs only because their other triangle is kept.
bool is_read(const Snapshot& before, std::size_t operand, Index item) {
  const Request& request = before.request();
  const ops::Role role = request.slots[operand].role;
  if (role != ops::Role::both) return role == ops::Role::read;
  const Settings settings = settings_of(request);
  // Beta comes just before C.
  if (settings.is_rank_update) return element_of(before.item(operand - 1, item), 0, 0) != 0.0;
  return !settings.part;
}

/// "C(2, 1) is NaN", for the first element of the item that is not finite and `counts`; or nothing.
template <class Counts>
std::string first_not_finite(const Snapshot& snapshot, std::size_t operand, Index item,
                             Counts counts) {
  const Operand matrix = snapshot.item(operand, item);
  for (Index col = 0; col < matrix.cols && matrix.rows > 0; ++col) {
    for (Index row = 0; row < matrix.rows; ++row) {
      const std::complex<double> x = element_of(matrix, row, col);
      if (is_finite(x) || !counts(row, col)) continue;
      const bool fresh = in_memory(matrix) && Guards::is_poison(matrix.block(row, col, 1, 1).data);
      const bool nan = std::isnan(x.real()) || std::isnan(x.imag());
      return fmt::format("{}({}, {}) is {}", operand_name(snapshot.request(), operand), row, col,
                         fresh ? "the NaN of memory that was never written"
                         : nan ? "NaN"
                               : "infinite");
    }
  }
  return {};
}

std::string new_in_outputs(const Snapshot& before, const Snapshot& after, Index item) {
  const Request& request = after.request();
  std::string found;
  for (std::size_t i = 0; i < request.operand_count && found.empty(); ++i) {
    const ops::Role role = request.slots[i].role;
    if (role == ops::Role::read) continue;
    const ops::Part part = part_used(request, i);
    found = first_not_finite(after, i, item, [&](Index row, Index col) {
      return role == ops::Role::written ||
             (!request.slots[i].may_be_kept && ops::contains(part, row, col)) ||
             is_finite(element_of(before.item(i, item), row, col));
    });
  }
  return found;
}

std::string first_in_inputs(const Snapshot& before, Index item) {
  const Request& request = before.request();
  std::string found;
  for (std::size_t i = 0; i < request.operand_count && found.empty(); ++i) {
    if (!is_read(before, i, item)) continue;
    const ops::Part part = part_used(request, i);
    const bool unit = part != ops::Part::all && settings_of(request).diagonal == Diagonal::unit;
    found = first_not_finite(before, i, item, [&](Index row, Index col) {
      return ops::contains(part, row, col) && (!unit || row != col);
    });
  }
  return found;
}

}  // namespace

Checker::Checker(Engine& engine)
    : engine_(engine), guards_(install_guards(engine.arrays().memory())) {
  if (pipe2(pipe_.data(), O_CLOEXEC | O_NONBLOCK) != 0) pipe_ = {-1, -1};
}

Checker::~Checker() {
  for (const int end : pipe_) {
    if (end >= 0) close(end);
  }
}

bool Checker::host_can_read(const void* address) const {
  if (write(pipe_[1], address, 1) != 1) return errno != EFAULT;
  char byte = 0;
  [[maybe_unused]] const ssize_t drained = read(pipe_[0], &byte, 1);
  return true;
}

std::string Checker::fault_of_borrowed(const Operand& matrix) const {
  const Index needed = span_bytes(matrix);
  if (needed == 0) return {};
  const char* first = static_cast<const char*>(matrix.data);
  const bool on_host = matrix.location == Location::host;
  const Storage* holder = guards_.holder_of(first);
  Index left = needed;
  if (holder != nullptr) {
    if (holder->location() != matrix.location) return on_host ? not_on_host : not_on_device;
    left = holder->data() + holder->bytes() - first;
  } else if (on_host) {
    if (!host_can_read(first)) return not_on_host;
    if (!host_can_read(first + needed - 1)) {
      return fmt::format(
          "reaches past its allocation: it spans {} bytes, and the last cannot be read", needed);
    }
  } else if (const Backend* device = engine_.router().device()) {
    left = device->bytes_at(first).value_or(needed);
    if (left == 0) return not_on_device;
  }
  if (left >= needed) return {};
  return fmt::format(
      "reaches past its allocation: as {}x{} with strides {} and {} it spans {} bytes, but {} are "
      "left",
      matrix.rows, matrix.cols, matrix.row_stride, matrix.col_stride, needed, left);
}

void Checker::admit(const char* operation, const char* name, const Operand& operand) {
  if (!in_memory(operand) || operand.data == nullptr) return;
  const auto refuse = [&](const std::string& item, const std::string& fault) {
    throw ArgumentError(fmt::format("{}: {}{} {}", operation, item, name, fault));
  };
  // A view of a Matrix cannot leave it.
  if (storage_of(operand) != nullptr) return;
  if (operand.is_device_only() && engine_.arrays().memory().defers_calls()) return;
  for (Index i = 0; i < count_of(operand); ++i) {
    const std::string fault = fault_of_borrowed(operand.item(i));
    if (!fault.empty())
      refuse(operand.table != nullptr ? fmt::format("item {} of ", i) : "", fault);
  }
}

std::string Checker::damage(const Request& request) const {
  std::set<const Storage*> seen{nullptr};
  // Outputs first: an allocation that holds inputs as well is then named after the likely cause.
  for (std::size_t i = request.operand_count; i-- > 0;) {
    const Operand& operand = request.operands[i];
    if (!in_memory(operand)) continue;
    const Index parts = storage_of(operand) != nullptr ? 1 : count_of(operand);
    for (Index part = 0; part < parts; ++part) {
      const Storage* holder = guards_.holder_of(
          storage_of(operand) != nullptr ? operand.data : operand.item(part).data);
      if (!seen.insert(holder).second) continue;
      const std::string where = Guards::mend(*holder);
      if (!where.empty())
        return fmt::format("wrote outside {}, {}", operand_name(request, i), where);
    }
  }
  return {};
}

void Checker::scan(const std::string& call, Snapshot& before, Snapshot& after) {
  const Request& request = before.request();
  after.take(Snapshot::outputs);
  for (Index item = 0; item < after.count() && scans(); ++item) {
    const std::string found = new_in_outputs(before, after, item);
    if (found.empty()) continue;
    // The other inputs are as they were, and may be large.
    before.take(Snapshot::all);
    const std::string source = first_in_inputs(before, item);
    after.take([](const ops::Slot& slot) { return slot.scalar; });
    const bool failed = after.status(item) != backend::status::ok;
    const Origin origin = !source.empty() ? passed_on : failed ? failed_item : made;
    // A copy also carries the triangle that nothing will read.
    if (origin == passed_on && settings_of(request).part) continue;
    if (std::exchange(reported_.at(origin), true)) continue;
    const std::string cause = origin == passed_on     ? "it stems from the input, where " + source
                              : origin == failed_item ? "the item's status is a failure"
                                                      : "every input was finite";
    engine_.report(
        fmt::format("check: {}: {}{}; {}", call, item_prefix(request, item), found, cause));
  }
}

}  // namespace plinalg::detail
