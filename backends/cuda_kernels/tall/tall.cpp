#include "tall.hpp"

#include <cuda_device/glue.hpp>

#include "../products/products.hpp"
#include "../products/skinny.hpp"
#include "../solvers/solvers.hpp"

namespace plinalg::kernels::tall {
namespace {

using backend::Operand;

/// The columns of a panel that starts on the diagonal, from there down.
Operand panel_at(const Operand& a, Index first, Index count) {
  return a.block(first, first, a.rows - first, std::min<Index>(panel_width, count - first));
}

/// A panel's reflectors as I - V T V^T. T is never formed: its inverse is V^T V above the
/// diagonal and 1 / tau on it. Rows are multiplied by tau, so that a tau of 0 is harmless.
class BlockReflector {
 public:
  /// It will meet up to `most_cols` columns.
  BlockReflector(const Operand& panel, const Operand& tau, Index most_cols, gpu::Device& device)
      : queue_(device),
        width_(panel.cols),
        tau_(tau),
        below_(panel.block(width_, 0, panel.rows - width_, width_)) {
    const Operand scratch = gpu::scratch_matrices(queue_, slot::reflectors, panel.type,
                                                  {width_, 2 * width_ + most_cols});
    top_ = scratch.block(0, 0, width_, width_);
    system_ = scratch.block(0, width_, width_, width_);
    weights_ = scratch.block(0, 2 * width_, width_, most_cols);
    gpu::fill(top_, 0, 1, queue_);
    gpu::run(ops::Copy{panel.block(1, 0, width_ - 1, width_), top_.block(1, 0, width_ - 1, width_),
                       ops::Part::lower},
             1, queue_);
    project(top_, below_, system_);
  }

  /// C = Q C, or Q^T C.
  void apply(const Operand& c, bool adjoint) const {
    if (c.empty()) return;
    const Operand c_top = c.block(0, 0, width_, c.cols);
    const Operand c_below = c.block(width_, 0, below_.rows, c.cols);
    const Operand weights = weights_.block(0, 0, width_, c.cols);
    project(c_top, c_below, weights);
    solve(weights, adjoint);
    multiply(-1, top_, weights, 1, c_top);
    multiply(-1, below_, weights, 1, c_below);
  }

  /// Replaces the panel with its columns of Q.
  void form(const Operand& panel) const {
    const Operand weights = weights_.block(0, 0, width_, width_);
    gpu::run(ops::Multiply{number(1), top_.t(), tau_, weights}, 1, queue_);
    solve(weights, false);
    const Operand q_top = panel.block(0, 0, width_, width_);
    gpu::fill(q_top, 0, 1, queue_);
    multiply(-1, top_, weights, 1, q_top);
    products::multiply_tall({number(-1), below_, weights, number(0), below_}, queue_);
  }

 private:
  [[nodiscard]] Operand number(double value) const {
    return Operand::from_number(value, tau_.type);
  }

  void launch(const auto& op) const {
    kernels::run(op, {.type = tau_.type, .extent = width_}, queue_.device);
  }
  void multiply(double alpha, const Operand& a, const Operand& b, double beta,
                const Operand& c) const {
    launch(ops::Gemm{number(alpha), a, b, number(beta), c});
  }
  /// diag(tau) V^T C.
  void project(const Operand& c_top, const Operand& c_below, const Operand& result) const {
    multiply(1, below_.t(), c_below, 0, result);
    multiply(1, top_.t(), c_top, 1, result);
    gpu::run(ops::Multiply{number(1), result, tau_, result}, 1, queue_);
  }
  void solve(const Operand& weights, bool adjoint) const {
    launch(ops::Trsm{{number(1), system_, weights, Side::left,
                      adjoint ? Triangle::lower : Triangle::upper, Diagonal::unit}});
  }

  gpu::Queue queue_;
  Index width_;
  Operand tau_;
  /// V, whose top is kept apart with its ones and zeros written out.
  Operand top_;
  Operand below_;
  Operand system_;
  Operand weights_;
};

Index last_panel(Index count) { return (count - 1) / panel_width * panel_width; }

}  // namespace

void run(const ops::Geqrf& op, gpu::Device& device) {
  const gpu::Queue queue(device);
  gpu::fill(op.status, backend::status::ok, backend::status::ok, queue);
  for (Index first = 0; first < op.a.cols; first += panel_width) {
    const Operand panel = panel_at(op.a, first, op.a.cols);
    const Operand tau = op.tau.block(first, 0, panel.cols, 1);
    factor_panel({panel, tau, op.status}, queue);
    const Index last = first + panel.cols;
    if (last == op.a.cols) break;
    const Operand rest = op.a.block(first, last, panel.rows, op.a.cols - last);
    BlockReflector(panel, tau, rest.cols, device).apply(rest, true);
  }
}

void run(const ops::Orgqr& op, gpu::Device& device) {
  const gpu::Queue queue(device);
  const Operand& a = op.a;
  const Index count = op.tau.rows;
  if (count < a.cols) {
    gpu::fill(a.block(0, count, count, a.cols - count), 0, 0, queue);
    gpu::fill(a.block(count, count, a.rows - count, a.cols - count), 0, 1, queue);
  }
  for (Index first = last_panel(count); first >= 0; first -= panel_width) {
    const Operand panel = panel_at(a, first, count);
    const Index last = first + panel.cols;
    const BlockReflector reflector(panel, op.tau.block(first, 0, panel.cols, 1), a.cols, device);
    reflector.apply(a.block(first, last, panel.rows, a.cols - last), false);
    reflector.form(panel);
    if (first > 0) gpu::fill(a.block(0, first, first, panel.cols), 0, 0, queue);
  }
}

void run(const ops::Ormqr& op, gpu::Device& device) {
  if (op.c.empty()) return;
  // C Q is the transpose of Q^T C^T.
  const bool left = op.side == Side::left;
  const bool adjoint = op.adjoint == left;
  const Operand c = left ? op.c : op.c.t();
  const Index last = last_panel(op.tau.rows);
  for (Index step = 0; step <= last; step += panel_width) {
    const Index first = adjoint ? step : last - step;
    const Operand panel = panel_at(op.factor, first, op.tau.rows);
    BlockReflector(panel, op.tau.block(first, 0, panel.cols, 1), c.cols, device)
        .apply(c.block(first, 0, panel.rows, c.cols), adjoint);
  }
}

}  // namespace plinalg::kernels::tall
