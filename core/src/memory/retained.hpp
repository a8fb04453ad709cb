// What a graph's calls use, which must not be freed or reused while it can run.
#pragma once

#include <plinalg/detail/submit.hpp>
#include <set>

#include "shapes/table.hpp"

namespace plinalg::detail {

class Retained {
 public:
  /// Keeps alive the request's matrices, tables and plan.
  void add(const Request& request, const std::shared_ptr<const void>& plan) {
    objects_.insert(plan);
    for (const Operand& operand : std::span(request.operands.data(), request.operand_count)) {
      objects_.insert(share_owner(operand));
      if (operand.table != nullptr) objects_.insert(table_of(operand).shared_from_this());
    }
  }

 private:
  std::set<std::shared_ptr<const void>> objects_;
};

}  // namespace plinalg::detail
