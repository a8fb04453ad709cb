// Sparse products, in chunks of rows or slices that the threads share, and the step of cg.
#include <plinalg/backend/sparse_layout.hpp>

#include "elements.hpp"
#include "operations.hpp"
#include "sparse.hpp"
#include "threads.hpp"

namespace plinalg::cpu {
namespace {

using namespace backend::sparse;

template <class T>
class SparseProduct final : public Items {
 public:
  explicit SparseProduct(const ops::Spmm& op)
      : pattern_(op),
        values_(op.values.as<const T>()),
        conjugated_(op.values.conjugated),
        x_(op.values.conjugated ? op.x.conj() : op.x),
        y_(op.y.as<T>()),
        alpha_(scalar<T>(op.alpha)),
        beta_(scalar<T>(op.beta)),
        chunks_(1 + (op.values.rows + op.y.rows) / values_per_chunk),
        pieces_(op.form.block * op.form.pieces * op.y.cols) {}

  void compute(backend::Call call, int threads) const {
    call.count = chunks_;
    // Waking the threads takes about as long as this much work.
    constexpr double worth_sharing = 1e6;
    const bool shared = chunks_ > 1 && threads > 1 && call.flops + call.bytes > worth_sharing;
    run_items(call, {.workers = shared ? threads : 0}, threads, *this);
    const Index side = pattern_.form.block;
    for (Index n = 0; side > 0 && n < pattern_.form.long_rows; ++n) {
      const LongRow row = pattern_.long_row(n);
      for (Index col = 0; col < y_.cols; ++col) {
        for (Index i = 0; i < side; ++i) {
          T sum{};
          for (Index k = 0; k < row.pieces; ++k) sum += piece(row.first_piece + k, i, col);
          finish(row.row * side + i, col, sum);
        }
      }
    }
  }

  [[nodiscard]] double flops(Index /*chunk*/) const override { return 2 * values_per_chunk; }

  void run(Index chunk) const override {
    const Index slices = pattern_.form.slices;
    for (Index col = 0; col < y_.cols; ++col) {
      if (pattern_.form.block == 0) multiply_rows(first_row(chunk), first_row(chunk + 1), col);
      for (Index s = slices * chunk / chunks_; s < slices * (chunk + 1) / chunks_; ++s) {
        multiply_slice(pattern_.slice(s), col);
      }
    }
  }

 private:
  static constexpr Index values_per_chunk = 16384;
  static constexpr Index largest_block = 4;

  /// Chunks are even in rows plus entries.
  [[nodiscard]] Index first_row(Index chunk) const {
    const std::int32_t* offsets = pattern_.body;
    return std::partition_point(offsets, offsets + y_.rows,
                                [&](const std::int32_t& offset) {
                                  return offset + (&offset - offsets) < chunk * values_per_chunk;
                                }) -
           offsets;
  }

  void multiply_rows(Index first, Index end, Index col) const {
    const std::int32_t* columns = pattern_.csr_columns();
    for (Index row = first; row < end; ++row) {
      T sum{};
      for (Index at = pattern_.body[row]; at < pattern_.body[row + 1]; ++at) {
        sum += times(values_.data[at], x_(columns[at], col));
      }
      finish(row, col, sum);
    }
  }

  void multiply_slice(const Slice& slice, Index col) const {
    const Index side = pattern_.form.block;
    T sums[largest_block][lanes] = {};
    if (side == 1) {
      pattern_.for_each_block(slice, [&](int lane, Index column, Index slot) {
        sums[0][lane] += times(values_.data[value_position(1, slot, lane)], x_(column, col));
      });
    } else {
      pattern_.for_each_block(slice, [&](int lane, Index column, Index slot) {
        for (Index j = 0; j < side; ++j) {
          const T factor = x_(column * side + j, col);
          for (Index i = 0; i < side; ++i) {
            sums[i][lane] += times(values_.data[value_position(side, slot, lane, i, j)], factor);
          }
        }
      });
    }
    for (int lane = 0; lane < lanes; lane += slice.lanes_per_row) {
      const Index row = pattern_.row_of(slice, lane);
      for (Index i = 0; i < side && row >= 0; ++i) {
        const T sum = std::accumulate(sums[i] + lane, sums[i] + lane + slice.lanes_per_row, T{});
        if (slice.is_piece()) {
          piece(slice.target, i, col) = sum;
        } else {
          finish(row * side + i, col, sum);
        }
      }
    }
  }

  T& piece(Index number, Index i, Index col) const {
    return pieces_[(number * pattern_.form.block + i) * y_.cols + col];
  }

  void finish(Index row, Index col, T sum) const {
    const T product = alpha_ == T{} ? T{} : scaled(alpha_, conjugate(sum, conjugated_));
    y_(row, col) = beta_ == T{} ? product : product + scaled(beta_, y_(row, col));
  }
  static T scaled(T factor, T value) { return factor == T{1} ? value : times(factor, value); }

  Pattern pattern_;
  Item<const T> values_;
  /// conj(A) x is taken as conj(A conj(x)).
  bool conjugated_;
  Reader<T> x_;
  Item<T> y_;
  T alpha_, beta_;
  Index chunks_;
  mutable std::vector<T> pieces_;
};

/// The real part of conj(a) b.
template <class T>
double inner(T a, T b) {
  return double{std::real(a)} * std::real(b) + double{std::imag(a)} * std::imag(b);
}

template <class T>
void step(const ops::CgStep& op, ops::CgState& state) {
  const auto* q = static_cast<const T*>(op.q.data);
  const auto* weights = static_cast<const T*>(op.weights.data);
  auto* p = static_cast<T*>(op.p.data);
  auto* r = static_cast<T*>(op.r.data);
  auto* x = static_cast<T*>(op.x.data);
  const auto weighted = [&](Index i) {
    return weights != nullptr ? times(weights[i], r[i]) : r[i];
  };

  if (op.part == ops::CgPart::direction) {
    if (state.outcome != ops::CgState::running) return;
    double rho = 0;
    for (Index i = 0; i < op.q.rows; ++i) rho += inner(r[i], q[i]);
    const auto kept = static_cast<Real<T>>(rho / std::exchange(state.rho, rho));
    for (Index i = 0; i < op.q.rows; ++i) p[i] = q[i] + kept * p[i];
    return;
  }
  double curvature = 0;
  for (Index i = 0; i < op.q.rows; ++i) curvature += inner(p[i], q[i]);
  if (!state.admits(curvature)) return;
  const auto length = static_cast<Real<T>>(state.rho / curvature);
  double rho = 0;
  double squared_residual = 0;
  for (Index i = 0; i < op.q.rows; ++i) {
    r[i] -= length * q[i];
    rho += inner(r[i], weighted(i));
    squared_residual += inner(r[i], r[i]);
  }
  const auto kept = static_cast<Real<T>>(rho / state.rho);
  const bool is_whole = op.part == ops::CgPart::whole;
  for (Index i = 0; i < op.q.rows; ++i) {
    x[i] += length * p[i];
    if (is_whole) p[i] = weighted(i) + kept * p[i];
  }
  state.advance(is_whole ? rho : state.rho, squared_residual);
}

}  // namespace

void run(const ops::Spmm& op, const backend::Call& call, int threads) {
  with_element(call.type, [&]<class T>(Type<T>) { SparseProduct<T>(op).compute(call, threads); });
}

template <>
void run(const ops::CgStep& op) {
  ops::CgState state;
  std::memcpy(&state, op.state.data, sizeof state);
  with_element(op.q.type, [&]<class T>(Type<T>) { step<T>(op, state); });
  std::memcpy(op.state.data, &state, sizeof state);
}

}  // namespace plinalg::cpu
