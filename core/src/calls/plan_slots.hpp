// Where backends leave their plans for a batch or a sparse matrix: see `backend::Call::plan`.
#pragma once

#include <list>

#include "routing/backend.hpp"

namespace plinalg::detail {

class PlanSlots {
 public:
  PlanSlots() = default;
  PlanSlots(const PlanSlots&) = delete;
  PlanSlots& operator=(const PlanSlots&) = delete;
  ~PlanSlots() {
    for (const Slot& slot : slots_) {
      if (slot.prepared != nullptr) slot.backend->abi().discard(slot.prepared);
    }
  }

  void** slot_of(Backend& backend) {
    for (Slot& slot : slots_) {
      if (slot.backend.get() == &backend) return &slot.prepared;
    }
    return &slots_.emplace_back(Slot{backend.shared_from_this()}).prepared;
  }

 private:
  struct Slot {
    std::shared_ptr<Backend> backend;
    void* prepared = nullptr;
  };

  std::list<Slot> slots_;
};

}  // namespace plinalg::detail
