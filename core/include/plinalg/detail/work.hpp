// What our backends' estimates of time are made of: a call's size, and fitted weights for it.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <plinalg/backend/ops/every.hpp>
#include <span>
#include <utility>

namespace plinalg::detail {

/// A batch is measured against its envelope: an item with the most rows and the most columns.
struct Work {
  std::uint32_t operation = 0;
  backend::ops::Family family = backend::ops::Family::elementwise;
  /// Whether it decomposes its first matrix, and does not just apply it or its factors.
  bool decomposes = false;
  /// Whether one of its matrices is Hermitian or triangular.
  bool has_triangle = false;
  DType type = DType::f64;
  bool has_scalars_per_item = false;
  /// The envelope's first matrix, and the columns of its result if that is as tall.
  Shape lead;
  double width = 0;
  double envelope_flops = 0;

  double items = 1;
  /// The mean item's size over the envelope's.
  double fill = 1;
  /// Over all items: the elements of the factors or the system, and of a result apart from those.
  double inputs = 0;
  double outputs = 0;
  double flops = 0;
  double bytes = 0;

  double largest_fill = 1;
  double largest_flops = 0;

  /// About the mean of the first matrices' shorter sides. Tall and wide items have a square
  /// envelope, but little work for their size.
  [[nodiscard]] double side() const {
    const double density = envelope_flops > 0 ? flops / (items * fill * envelope_flops) : 1;
    return static_cast<double>(std::min(lead.rows, lead.cols)) * std::min(std::sqrt(fill), density);
  }

  /// The family whose estimate it gets: solving with Cholesky's or LU's factors is triangular work.
  [[nodiscard]] backend::ops::Family cost_family() const {
    using enum backend::ops::Family;
    return !decomposes && (family == cholesky || family == lu) ? triangular : family;
  }

  [[nodiscard]] Work largest_item() const {
    Work item = *this;
    item.items = 1;
    item.fill = largest_fill;
    item.flops = largest_flops;
    for (double* sum : {&item.inputs, &item.outputs, &item.bytes}) {
      *sum *= largest_fill / (items * fill);
    }
    return item;
  }
};

/// It goes by the inputs alone, since a function asks where to run before it makes its results.
template <class Op>
double result_elements(const Op& op, Shape lead) {
  namespace ops = backend::ops;
  if constexpr (std::same_as<Op, ops::Gemm>) {
    return ops::volume(lead.rows, op.b.cols);
  } else if constexpr (std::same_as<Op, ops::Syrk> || std::same_as<Op, ops::Syr2k>) {
    return ops::volume(lead.rows, lead.rows);
  } else if constexpr (std::same_as<Op, ops::Ormqr>) {
    return ops::volume(op.c.rows, op.c.cols);
  } else if constexpr (requires { op.b.rows; }) {
    return ops::volume(op.b.rows, op.b.cols);
  } else {
    return 0;
  }
}

/// A decomposition has work to do even without right-hand sides.
template <class Op>
bool decomposes(Op op) {
  namespace ops = backend::ops;
  bool first = true;
  ops::for_each_operand(op, [&](backend::Operand& operand, const ops::Slot& slot) {
    operand.rows = 1;
    operand.cols = !slot.scalar && std::exchange(first, false) ? 1 : 0;
  });
  return (is_factorization(Op::family) || Op::family == ops::Family::spectral) && op.flops() > 0;
}

template <class Op>
concept HasTriangle = requires(Op op) {
  op.triangle;
};

/// It takes the same time for a batch of any length.
template <class Op>
Work work_of(Op op, const backend::Call& call) {
  namespace ops = backend::ops;
  Work work{.operation = Op::id,
            .family = Op::family,
            .decomposes = decomposes(op),
            .has_triangle = HasTriangle<Op>,
            .type = call.type,
            .lead = ops::lead_shape(op),
            .items = static_cast<double>(std::max<Index>(call.count, 1)),
            .flops = call.flops,
            .bytes = call.bytes};
  double envelope_bytes = 0;
  ops::for_each_operand(op, [&](backend::Operand& operand, const ops::Slot& slot) {
    if (slot.scalar) {
      work.has_scalars_per_item |= operand.table != nullptr || operand.item_stride != 0;
      return;
    }
    const Shape shape = operand.largest();
    operand.rows = shape.rows;
    operand.cols = shape.cols;
    envelope_bytes += ops::volume(shape.rows, shape.cols, size_of(operand.type));
  });
  work.largest_flops = work.envelope_flops = op.flops() * (is_complex(call.type) ? 4 : 1);
  if (call.bytes > 0 && envelope_bytes > 0) {
    work.fill = std::min(1.0, call.bytes / (work.items * envelope_bytes));
    if (call.largest_bytes > 0) {
      work.largest_fill = std::min(1.0, call.largest_bytes / envelope_bytes);
      work.largest_flops = call.largest_flops;
    }
  }
  double inputs = ops::volume(work.lead.rows, work.lead.cols);
  if constexpr (std::same_as<Op, ops::Gemm> || std::same_as<Op, ops::Syr2k>) {
    inputs += ops::volume(op.b.rows, op.b.cols);
  }
  const double outputs = result_elements(op, work.lead);
  work.width = outputs / static_cast<double>(std::max<Index>(work.lead.rows, 1));
  work.inputs = inputs * work.items * work.fill;
  work.outputs = outputs * work.items * work.fill;
  return work;
}

/// The benchmark's factorizations have no longer short side, so the weights say little beyond it.
inline constexpr double most_fitted_side = 560;

/// Amounts of work, or the microseconds that a unit of each takes.
struct Terms {
  /// These take as long in either precision.
  std::array<double, 7> steps{};
  std::array<double, 5> volumes{};
};

/// The weights for a family, or for one operation that its family's fit badly.
struct Fit {
  backend::ops::Family family{};
  /// 0 for the whole family.
  std::uint32_t operation = 0;
  /// What single precision leaves of the volumes' time, and how much longer complex numbers make
  /// the steps and the volumes.
  double single = 1;
  double complex_steps = 1;
  double complex_volumes = 1;
  Terms weights;

  [[nodiscard]] double seconds(const Terms& amounts, DType type) const {
    const auto dot = [](const auto& a, const auto& b) {
      return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
    };
    return 1e-6 * (steps_factor(type) * dot(weights.steps, amounts.steps) +
                   volumes_factor(type) * dot(weights.volumes, amounts.volumes));
  }
  [[nodiscard]] double steps_factor(DType type) const {
    return is_complex(type) ? complex_steps : 1;
  }
  [[nodiscard]] double volumes_factor(DType type) const {
    return (is_single(type) ? single : 1) * (is_complex(type) ? complex_volumes : 1);
  }
};

/// The operation's own, or else its family's; null if neither was fitted.
inline const Fit* find_fit(std::span<const Fit> fits, const Work& work) {
  const Fit* found = nullptr;
  for (const Fit& fit : fits) {
    if (fit.operation == work.operation) return &fit;
    if (fit.operation == 0 && fit.family == work.cost_family()) found = &fit;
  }
  return found;
}

}  // namespace plinalg::detail
