// A loop makes the same calls again and again. What validation and routing found is a function of
// the request alone, so a repeat can skip both.
#pragma once

#include <cstddef>
#include <cstring>

#include "calls/inspect.hpp"
#include "routing/backend.hpp"

namespace plinalg::detail {

/// No function of such a matrix repays a transfer, wherever it lies in the host's memory.
inline bool is_tiny_on_host(const Operand& operand) {
  return operand.location == Location::host && operand.table == nullptr && operand.rows <= 16 &&
         operand.cols <= 16;
}

/// With `anywhere`, operands at other addresses count as the same.
class RecentCalls {
 public:
  class Entry {
   public:
    [[nodiscard]] bool matches(const Request& request, bool anywhere) const {
      if (operation_ != request.operation || extra_rule_ != request.extra_rule ||
          options_ != request.options)
        return false;
      for (std::size_t i = 0; i < request.operand_count; ++i) {
        // Operands have no padding, and numbers count as equal only if their bits are.
        const auto agree = [&](std::size_t first, std::size_t end) {
          return std::memcmp(&operands_[i * sizeof(Operand) + first],
                             reinterpret_cast<const std::byte*>(&request.operands[i]) + first,
                             end - first) == 0;
        };
        const bool is_same = anywhere ? agree(offsetof(Operand, rows), offsetof(Operand, owner)) &&
                                            agree(offsetof(Operand, number), sizeof(Operand))
                                      : agree(0, sizeof(Operand));
        if (!is_same) return false;
      }
      return true;
    }

    /// It serves nothing until it is given a backend.
    void assign(const Request& request, const Workload& size) {
      backend = nullptr;
      workload = size;
      operation_ = request.operation;
      extra_rule_ = request.extra_rule;
      options_ = request.options;
      std::memcpy(operands_.data(), request.operands.data(),
                  request.operand_count * sizeof(Operand));
    }

    /// The one that ran the call on its operands as they lie.
    Backend* backend = nullptr;
    Workload workload;

   private:
    std::uint32_t operation_ = 0;
    void (*extra_rule_)() = nullptr;
    std::array<Index, max_options> options_{};
    std::array<std::byte, max_operands * sizeof(Operand)> operands_{};
  };

  /// The only place where the request may be.
  Entry& place_of(const Request& request, bool anywhere) {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15U;
    std::uint64_t hash = request.operation;
    for (std::size_t i = 0; i < request.operand_count; ++i) {
      const Operand& operand = request.operands[i];
      hash += anywhere ? operand.elements() : reinterpret_cast<std::uintptr_t>(operand.data);
      hash *= golden_ratio;
    }
    return entries_[hash >> (64 - place_bits)];
  }

 private:
  static constexpr unsigned place_bits = 5;
  std::array<Entry, std::size_t{1} << place_bits> entries_;
};

}  // namespace plinalg::detail
