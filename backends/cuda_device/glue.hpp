// The operations that no vendor library has, which both CUDA plugins offer and build on. Each
// takes `count` items of any sizes and strides, and needs no plan.
#pragma once

#include <plinalg/backend/operations.hpp>
#include <plinalg/backend/ops/sizes.hpp>

#include "cg_step.hpp"
#include "device.hpp"

namespace plinalg::gpu {

namespace ops = backend::ops;
using backend::Operand;

PLINALG_API void run(const ops::Copy& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::Fill& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::Add& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::Multiply& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::Select& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::DropValues& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::Poison& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::Laswp& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::Probe& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::Dot& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::Nrm& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::Iamax& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::CheckFinite& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::CheckRange& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::ColumnScales& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::Determinant& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::CheckHermitian& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::MapValues& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::Truncate& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::Geqp3& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::SumColumns& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::Map& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::Random& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::Distances& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::Deviation& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::CheckIndices& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::Gather& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::Locate& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::AddRows& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::GroupTerms& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::SumTerms& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::BoundSizes& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::LeastSizes& op, Index count, const Queue& queue);
PLINALG_API void run(const ops::SumSizes& op, Index count, const Queue& queue);

template <class Op>
concept Glue = requires(const Op& op, const Queue& queue) {
  gpu::run(op, 1, queue);
};

/// An absent operand is passed over.
inline void fill(const Operand& a, double value, double diagonal, const Queue& queue,
                 Index count = 1) {
  if (!a.present()) return;
  run(ops::Fill{Operand::from_number(value, a.type), Operand::from_number(diagonal, a.type), a},
      count, queue);
}

/// `count` column-major matrices of one shape, end to end in a workspace of the queue's lane.
inline Operand scratch_matrices(const Queue& queue, int slot, DType type, Shape shape,
                                Index count = 1) {
  const Index elements = shape.rows * shape.cols;
  return {.data = queue.workspace<std::byte>(count * elements * size_of(type), slot),
          .rows = shape.rows,
          .cols = shape.cols,
          .col_stride = shape.rows,
          .item_stride = count > 1 ? elements : 0,
          .type = type,
          .kind = backend::OperandKind::memory,
          .location = Location::device};
}

}  // namespace plinalg::gpu
