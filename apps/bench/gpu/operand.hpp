#pragma once

#include "gpu.hpp"
#include "kernels.hpp"
#include "problems.hpp"

namespace plinalg::bench {

using ShapeOf = std::function<Shape(const Extent&)>;

/// A matrix for each problem, on the GPU, which starts out as NaN if it can.
template <class T>
class Operand {
 public:
  Operand() = default;
  /// A `Batch` of `context`. If that is null, it is laid out for the vendor: each group aligned,
  /// its items back to back, with an array of pointers to them.
  Operand(Gpu& gpu, Context* context, std::span<const Problem> problems, const ShapeOf& shape_of)
      : stream_(gpu.stream()) {
    for (const Problem& problem : problems) {
      const auto [rows, cols] = shape_of(problem.stored);
      const Shape used = shape_of(problem.used);
      slots_.push_back(
          {nullptr, int(rows), int(cols), int(rows), int(used.rows), int(used.cols), problem.id});
    }
    if (context != nullptr) {
      place_in_batch(*context);
    } else {
      place_for_vendor(gpu, problems);
    }
    table_ = gpu.upload(slots_);
    if constexpr (Element<T>) fill(Pattern::not_a_number, 0);
  }

  [[nodiscard]] bool present() const { return !slots_.empty(); }
  Batch<T>& batch() { return batch_; }
  /// An item, and the device array of pointers from that item on. Null for an absent operand.
  [[nodiscard]] T* data(Index item) const {
    return present() ? static_cast<T*>(slots_[item].data) : nullptr;
  }
  [[nodiscard]] T** pointers(Index item) const {
    return present() ? pointers_.get() + item : nullptr;
  }
  [[nodiscard]] Slots slots() const { return {table_.get(), static_cast<int>(slots_.size())}; }

  void fill(Pattern pattern, int seed) {
    if (present())
      check(generate<Real<T>>(slots(), ComplexElement<T> ? 2 : 1, pattern, seed, stream_));
  }

  [[nodiscard]] HostMatrix<T> fetch(Index item, Index row, Index col, Shape shape) const {
    HostMatrix<T> block(shape.rows, shape.cols);
    const Index ld = slots_[item].ld;
    const std::size_t column_bytes = shape.rows * sizeof(T);
    check(cudaMemcpy2DAsync(block.data(), column_bytes, data(item) + row + col * ld, ld * sizeof(T),
                            column_bytes, shape.cols, cudaMemcpyDeviceToHost, stream_));
    check(cudaStreamSynchronize(stream_));
    return block;
  }
  /// An item without its padding, or nothing from an absent operand.
  [[nodiscard]] HostMatrix<T> fetch(Index item) const {
    if (!present()) return {};
    return fetch(item, 0, 0, {slots_[item].used_rows, slots_[item].used_cols});
  }

 private:
  void place_in_batch(Context& context) {
    std::vector<Shape> shapes;
    shapes.reserve(slots_.size());
    for (const Slot& slot : slots_) shapes.push_back({slot.rows, slot.cols});
    batch_ = context.zeros<T>(shapes);
    const BatchView<T> items = batch_;
    for (Index i = 0; i < items.size(); ++i) {
      const MatrixView<T> item = items[i];
      slots_[i].data = item.data();
      if (item.cols() > 1) slots_[i].ld = static_cast<int>(item.col_stride());
    }
  }

  void place_for_vendor(Gpu& gpu, std::span<const Problem> problems) {
    constexpr std::size_t alignment = 256 / sizeof(T);
    std::vector<std::size_t> offsets;
    std::size_t end = 0;
    for (const Group& group : groups_of(problems)) {
      end = (end + alignment - 1) / alignment * alignment;
      for (const Slot& slot : std::span(slots_).subspan(group.first, group.count)) {
        offsets.push_back(std::exchange(end, end + std::size_t(slot.rows) * slot.cols));
      }
    }
    memory_ = device_array<T>(end);
    std::vector<T*> pointers(slots_.size());
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      slots_[i].data = pointers[i] = memory_.get() + offsets[i];
    }
    pointers_ = gpu.upload(pointers);
  }

  cudaStream_t stream_ = nullptr;
  std::vector<Slot> slots_;
  std::shared_ptr<Slot> table_;
  Batch<T> batch_;
  std::shared_ptr<T> memory_;
  std::shared_ptr<T*> pointers_;
};

}  // namespace plinalg::bench
