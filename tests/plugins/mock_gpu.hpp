// A backend with memory of its own, so that staging, routing and recording are tested without a
// GPU. It computes with the cpu plugin. Its addresses are shifted, and fault if the host uses them.
#pragma once

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <list>
#include <plinalg/backend/ops/every.hpp>
#include <plinalg/backend/plugin_base.hpp>
#include <vector>

namespace plinalg::test {

class MockGpu : public backend::HostBackend {
 public:
  using Code = backend::Code;

  explicit MockGpu(const backend::StartOptions& options) : limit_(options.memory_limit) {
    void* library = dlopen(PLINALG_CPU_PLUGIN, RTLD_NOW);
    if (library == nullptr) throw backend::Fault(Code::unavailable, dlerror());
    const auto entry =
        reinterpret_cast<decltype(&plinalg_plugin)>(dlsym(library, backend::entry_point_name));
    const char* reason = nullptr;
    entry()->start(&options, &cpu_, &reason);
  }
  ~MockGpu() override { cpu_->destroy(); }

  void identify(backend::Identity* identity) noexcept override {
    identity->allocations = allocations_;
  }

  Code allocate(backend::MemoryKind /*kind*/, Index bytes, void** memory) noexcept override {
    return attempt([&] {
      constexpr Index capacity = Index{1} << 31U;
      if (bytes > capacity || (limit_ > 0 && held_ + bytes > limit_)) {
        throw backend::Fault(Code::out_of_memory, "out of mock memory");
      }
      char* block = static_cast<char*>(std::malloc(header + bytes + 1));
      std::memcpy(block, &bytes, sizeof bytes);
      held_ += bytes;
      *memory = block + header + shift;
      ++allocations_;
    });
  }
  void release(backend::MemoryKind /*kind*/, void* memory) noexcept override {
    char* block = on_host(memory) - header;
    Index bytes = 0;
    std::memcpy(&bytes, block, sizeof bytes);
    held_ -= bytes;
    std::free(block);
  }

  Code transfer(const backend::Transfer* copy) noexcept override {
    if (copy->packer != nullptr) return transfer_packed(*copy);
    const bool uploading = copy->destination == Location::device;
    char* to = uploading ? on_host(copy->to) : static_cast<char*>(copy->to);
    const char* from = uploading ? static_cast<const char*>(copy->from) : on_host(copy->from);
    // This shortcut is optional. As on a GPU, short downloads go without it.
    if (copy->is_all_zero != nullptr && copy->run_bytes > 64 &&
        std::count(from, from + copy->run_bytes, 0) == copy->run_bytes) {
      *copy->is_all_zero = true;
      return Code::ok;
    }
    for (Index run = 0; run < copy->runs; ++run) {
      std::memcpy(to + run * copy->to_pitch, from + run * copy->from_pitch, copy->run_bytes);
    }
    return Code::ok;
  }

  Code offer(const backend::Call* call, backend::Offer* offer) noexcept override {
    const Code code = cpu_->offer(call, offer);
    offer->seconds = call->operation == backend::ops::Geev::id && call->count > 1 ? 1 : 0;
    offer->waits = backend::ops::family_of(call->operation) == backend::ops::Family::spectral;
    return code;
  }

  Code run(const backend::Call* call) noexcept override {
    Step step{*call,
              {call->operands, call->operands + call->operand_count},
              {call->options, call->options + call->option_count}};
    for (backend::Operand& operand : step.operands) {
      if (operand.data != nullptr) operand.data = on_host(operand.data);
      if (operand.table != nullptr)
        operand.table = &step.tables.emplace_back(as_on_device(*operand.table));
    }
    if (!graph_) return perform(step);
    graph_->steps.push_back(std::move(step));
    return Code::ok;
  }

  Code begin_capture() noexcept override {
    graph_ = std::make_unique<Graph>();
    return Code::ok;
  }
  Code end_capture(void** graph) noexcept override {
    *graph = static_cast<backend::Prepared*>(graph_.release());
    return Code::ok;
  }
  Code replay(void* graph) noexcept override {
    for (Step& step : static_cast<Graph*>(static_cast<backend::Prepared*>(graph))->steps) {
      perform(step);
    }
    return Code::ok;
  }

 protected:
  static char* on_host(const void* address) {
    return const_cast<char*>(static_cast<const char*>(address)) - shift;
  }
  /// Computes. The operands have their addresses on the host.
  virtual Code compute(const backend::Call& call) { return cpu_->run(&call); }

 private:
  static constexpr Index shift = Index{1} << 52U;
  /// Holds a block's size.
  static constexpr Index header = alignof(std::max_align_t);

  struct Step {
    backend::Call call;
    std::vector<backend::Operand> operands;
    std::vector<Index> options;
    std::list<backend::ShapeTable> tables;
  };
  struct Graph : backend::Prepared {
    std::vector<Step> steps;
  };

  /// In small parts and backwards, so that they begin and end anywhere in an item.
  static Code transfer_packed(const backend::Transfer& copy) {
    const backend::Packer* packer = copy.packer;
    const Index part = 16 * (3 + copy.run_bytes / 1000);
    for (Index run = 0; run < copy.runs; ++run) {
      for (Index at = (copy.run_bytes - 1) / part * part; at >= 0; at -= part) {
        const Index offset = run * copy.run_bytes + at;
        const Index bytes = std::min(part, copy.run_bytes - at);
        if (copy.destination == Location::device) {
          char* to = on_host(copy.to) + run * copy.to_pitch + at;
          const void* from = nullptr;
          const Index direct = std::min(bytes, packer->find_packed(packer, offset, &from));
          if (direct > 0) std::memcpy(to, from, direct);
          packer->pack(packer, offset + direct, bytes - direct, to + direct);
        } else {
          packer->unpack(packer, offset, bytes, on_host(copy.from) + run * copy.from_pitch + at);
        }
      }
    }
    return Code::ok;
  }

  /// A table that reads the device's arrays, as a kernel would.
  static backend::ShapeTable as_on_device(backend::ShapeTable table) {
    const auto unshift = []<class T>(const T*& array) {
      if (array != nullptr) array = reinterpret_cast<const T*>(on_host(array));
    };
    table.prepare_host = nullptr;
    table.host = table.device;
    unshift(table.host.starts);
    for (PerItemIndex* each :
         {&table.host.rows, &table.host.cols, &table.host.row_stride, &table.host.col_stride}) {
      unshift(each->each);
    }
    return table;
  }

  Code perform(Step& step) {
    step.call.operands = step.operands.data();
    step.call.options = step.options.data();
    return compute(step.call);
  }

  backend::LinAlgBackend* cpu_ = nullptr;
  std::unique_ptr<Graph> graph_;
  Index allocations_ = 0;
  Index limit_;
  std::atomic<Index> held_ = 0;
};

template <class Backend>
constexpr backend::Plugin mock_plugin(const char* name, std::int32_t priority) {
  return {.name = name,
          .domain = "mock",
          .priority = priority,
          .startup_seconds = 1e-3,
          .transfer_bytes_per_second = 1e12,
          .start = backend::start<Backend>};
}

}  // namespace plinalg::test
