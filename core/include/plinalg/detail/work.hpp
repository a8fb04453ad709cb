// What our backends' estimates of time are made of: a call's size, and fitted weights for it.
#pragma once

#include <array>
#include <cmath>
#include <numeric>
#include <plinalg/backend/operations.hpp>
#include <span>

namespace plinalg::detail {

struct Work {
  std::uint32_t operation = 0;
  DType type = DType::f64;
  /// Of the largest item: its first matrix, and the columns of its result if that is as tall.
  Shape lead;
  double width = 0;
  double largest_flops = 0;

  double items = 1;
  /// The mean item's size over the largest one's.
  double fill = 1;
  /// Over all items: the elements of the first matrix and the other inputs, and of the rest.
  double inputs = 0;
  double outputs = 0;
  double flops = 0;
  double bytes = 0;
  bool has_scalars_per_item = false;

  [[nodiscard]] double largest_side() const {
    return static_cast<double>(std::min(lead.rows, lead.cols));
  }
  /// About the mean of the first matrices' shorter sides.
  [[nodiscard]] double side() const { return largest_side() * std::sqrt(fill); }

  [[nodiscard]] Work largest_item() const {
    Work item = *this;
    item.items = item.fill = 1;
    item.flops = largest_flops;
    for (double* sum : {&item.inputs, &item.outputs, &item.bytes}) *sum /= items * fill;
    return item;
  }
};

/// It takes the same time for a batch of any length.
template <class Op>
Work work_of(Op op, const backend::Call& call) {
  namespace ops = backend::ops;
  Work work{.operation = Op::id,
            .type = call.type,
            .lead = ops::lead_shape(op),
            .items = static_cast<double>(std::max<Index>(call.count, 1)),
            .flops = call.flops,
            .bytes = call.bytes};
  double largest_bytes = 0;
  bool is_lead = true;
  ops::for_each_operand(op, [&](backend::Operand& operand, const ops::Slot& slot) {
    if (slot.scalar) {
      work.has_scalars_per_item |= operand.table != nullptr || operand.item_stride != 0;
      return;
    }
    const Shape shape = operand.largest();
    operand.rows = shape.rows;
    operand.cols = shape.cols;
    const double elements = ops::volume(shape.rows, shape.cols);
    largest_bytes += elements * static_cast<double>(size_of(operand.type));
    const bool is_input = std::exchange(is_lead, false) || slot.role == ops::Role::read;
    (is_input ? work.inputs : work.outputs) += elements;
    if (!is_input && operand.type != DType::i32 && work.width == 0 && work.lead.rows > 0) {
      work.width = elements / static_cast<double>(work.lead.rows);
    }
  });
  work.largest_flops = op.flops() * (is_complex(call.type) ? 4 : 1);
  if (call.bytes > 0) work.fill = std::min(1.0, call.bytes / (work.items * largest_bytes));
  work.inputs *= work.items * work.fill;
  work.outputs *= work.items * work.fill;
  return work;
}

/// Amounts of work, or the microseconds that a unit of each takes.
struct Terms {
  /// These take as long in either precision.
  std::array<double, 7> steps{};
  std::array<double, 5> volumes{};
};

/// The weights for one operation on real or on complex numbers.
struct Fit {
  std::uint32_t operation = 0;
  bool complex = false;
  /// What single precision leaves of the volumes' time.
  double single = 1;
  Terms weights;

  [[nodiscard]] double seconds(const Terms& amounts, DType type) const {
    const auto dot = [](const auto& a, const auto& b) {
      return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
    };
    return 1e-6 * (dot(weights.steps, amounts.steps) +
                   (is_single(type) ? single : 1) * dot(weights.volumes, amounts.volumes));
  }
};

/// Null if the operation was not fitted.
inline const Fit* find_fit(std::span<const Fit> fits, const Work& work) {
  const auto found = std::find_if(fits.begin(), fits.end(), [&](const Fit& fit) {
    return fit.operation == work.operation && fit.complex == is_complex(work.type);
  });
  return found != fits.end() ? &*found : nullptr;
}

}  // namespace plinalg::detail
