// A loop makes the same calls on the same resident matrices again and again. What validation and
// routing found is a function of the request alone, so an exact repeat can skip both.
#pragma once

#include <cstring>

#include "calls/inspect.hpp"
#include "routing/backend.hpp"

namespace plinalg::detail {

class RecentCalls {
 public:
  class Entry {
   public:
    [[nodiscard]] bool serves(const Request& request) const {
      // Operands have no padding, and numbers count as equal only if their bits are.
      return backend != nullptr && operation_ == request.operation &&
             extra_rule_ == request.extra_rule && options_ == request.options &&
             std::memcmp(operands_.data(), request.operands.data(),
                         request.operand_count * sizeof(Operand)) == 0;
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
  Entry& place_of(const Request& request) {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15U;
    std::uint64_t hash = request.operation;
    for (std::size_t i = 0; i < request.operand_count; ++i) {
      hash = (hash + reinterpret_cast<std::uintptr_t>(request.operands[i].data)) * golden_ratio;
    }
    return entries_[hash >> (64 - place_bits)];
  }

 private:
  static constexpr unsigned place_bits = 5;
  std::array<Entry, std::size_t{1} << place_bits> entries_;
};

}  // namespace plinalg::detail
