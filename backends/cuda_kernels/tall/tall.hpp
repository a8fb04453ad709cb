// QR of one real matrix with far more rows than columns, in LAPACK's storage. It is worked in
// panels, each of which is read only a few times.
#pragma once

#include <cuda_device/device.hpp>
#include <cuda_kernels/terms_plan.hpp>

namespace plinalg::kernels::tall {

inline constexpr int panel_width = 64;
inline constexpr int narrow_width = 8;

/// A larger panel takes some thirty launches, which then no longer matter.
constexpr bool runs_in_one_launch(Shape panel) {
  return panel.cols <= narrow_width && panel.rows <= Index{1} << 19U;
}

/// The workspaces in use besides the products' own, which is 0.
namespace slot {
enum : int { rounds = 1, reflectors };
}  // namespace slot

void run(const ops::Geqrf& op, gpu::Device& device);
void run(const ops::Orgqr& op, gpu::Device& device);
void run(const ops::Ormqr& op, gpu::Device& device);

/// One panel's `Geqrf`. A failure goes into the status, which is otherwise left as it is.
void factor_panel(const ops::Geqrf& op, const gpu::Queue& queue);

}  // namespace plinalg::kernels::tall
