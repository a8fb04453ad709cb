// QR and its Q in every type and for any height, on matrices that stay in global memory.
#pragma once

#include <cuda_kernels/launch.cuh>
#include <cuda_kernels/terms_plan.hpp>

#include "reflectors_plan.hpp"

namespace plinalg::kernels::reflectors {

/// C = Q C, for the Q of the reflectors in the columns of V. A kernel writes it for another to
/// read.
template <class T>
struct Application {
  Item<const T> v;
  const T* taus;
  Item<T> c;
};

struct Applications {
  /// Of `Application`, in device memory.
  const void* list;
  Index count;
  /// No V and no C has more columns.
  Index most_reflectors, most_cols;
  bool adjoint = false;
  /// C stands for the conjugate of its elements.
  bool conjugated = false;
  /// C starts as the identity, so a column needs no reflector to its right.
  bool forms_q = false;
};

/// The workspace for each application.
Index triangle_bytes(DType type, Index most_reflectors);
void apply(DType type, const Applications& applications, void* workspace, cudaStream_t stream);

/// These use their queue's workspace. After the `leading` columns, which are whole panels, the QR
/// leaves any others to `factor_rest`.
void launch(const ops::Geqrf& op, const Members& members, const gpu::Queue& queue, int leading,
            const std::function<void(const Members&)>& factor_rest);
void launch(const ops::Orgqr& op, const Members& members, const gpu::Queue& queue);
void launch(const ops::Ormqr& op, const Members& members, const gpu::Queue& queue);

/// Returns false, and launches nothing, unless Q meets only a few columns that fit in a block.
bool launch_on_few_columns(const ops::Ormqr& op, const Members& members, cudaStream_t stream);

}  // namespace plinalg::kernels::reflectors
