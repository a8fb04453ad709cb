// The singular value decomposition. A team of lanes keeps a matrix, transposed if it is wide, in
// shared memory: it reduces it to bidiagonal form, multiplies out both sets of reflectors and runs
// Golub and Kahan's implicit QR sweeps. U and V are products of reflectors and rotations alone, so
// they are orthonormal whatever the rank, and the arithmetic is a fraction of Jacobi's.
#include "orthogonal.hpp"
#include "team_reflectors.cuh"
#include "team_sweeps.cuh"

namespace plinalg::kernels {
namespace orthogonal {
namespace {

/// Something that the left and the right vectors each have.
template <class Thing>
struct Sides {
  Thing left, right;
};

/// Leaves the left reflectors in the columns of `a` and the right ones in its rows.
template <class T>
__device__ void bidiagonalize(const Team& team, Local<T> a, Band<T> band, Sides<T*> taus) {
  const auto clear_first_column = [&](Local<T> rest, T* beta, T* tau) {
    const Reflector<T> reflector = make_reflector(team, rest);
    if (team.leads() && rest.rows > 0 && rest.cols > 0) {
      *beta = reflector.beta;
      *tau = reflector.tau;
    }
    reflect_columns(team, rest, reflector.tau);
  };
  for (int k = 0; in_any_team(k < a.cols); ++k) {
    clear_first_column(a.from(k, k), band.d + k, taus.left + k);
    clear_first_column(a.from(k, k + 1).t(), band.e + k, taus.right + k);
  }
}

/// Multiplies out what `bidiagonalize` left in `vectors.left`.
template <class T>
__device__ void form_vectors(const Team& team, Sides<Local<T>> vectors, Sides<T*> taus) {
  const int n = vectors.right.cols;
  team.for_each(n, [&](int row) {
    for (int col = 1; col <= row; ++col) vectors.right(row, col) = vectors.left(col - 1, row);
  });
  team.sync();
  multiply_out_bordered(team, vectors.right, taus.right);
  multiply_out(team, vectors.left, taus.left, n);
}

/// The first diagonal entry of B^T B over `block`, less Wilkinson's shift. Squares are subtracted
/// as products of a sum and a difference, without which clusters would not converge.
template <class T>
__device__ T shifted_head(Band<T> band, Unreduced block) {
  const auto square_gap = [](T x, T y) { return (x - y) * (x + y); };
  const auto [first, last] = block;
  const T corner = band.d[last];
  const T before = band.d[last - 1];
  const T coupling = band.e[last - 1];
  const T above = last - 1 > first ? band.e[last - 2] : 0;
  const T difference = square_gap(before, corner) + square_gap(above, coupling);
  return square_gap(band.d[first], corner) - coupling * coupling +
         wilkinson_offset(difference, before * coupling);
}

template <class T>
__device__ void sweep_shifted(Band<T> band, Unreduced block, Sides<Rotation<T>*> turns) {
  T* const d = band.d;
  T* const e = band.e;
  const auto [first, last] = block;
  T diagonal = d[first];
  T coupling = e[first];
  T head = shifted_head(band, block);
  T bulge = diagonal * coupling;
#pragma unroll 2
  for (int i = first; i < last; ++i) {
    const T next_diagonal = d[i + 1];
    const T next_coupling = e[i + 1];
    T length;
    const Rotation<T> right = rotation_for(head, bulge, length);
    if (i > first) e[i - 1] = length;
    const T upper = right.c * coupling - right.s * diagonal;
    const T lower = right.c * next_diagonal;
    const Rotation<T> left =
        rotation_for(right.c * diagonal + right.s * coupling, right.s * next_diagonal, d[i]);
    head = left.c * upper + left.s * lower;
    diagonal = left.c * lower - left.s * upper;
    bulge = left.s * next_coupling;
    coupling = left.c * next_coupling;
    turns.right[i] = right;
    turns.left[i] = left;
  }
  d[last] = diagonal;
  e[last - 1] = head;
}

/// Demmel and Kahan's sweep without a shift. A zero on the diagonal would stop a shifted sweep;
/// this one moves it to the end of the block and splits it off.
template <class T>
__device__ void sweep_singular(Band<T> band, Unreduced block, Sides<Rotation<T>*> turns) {
  T* const d = band.d;
  T* const e = band.e;
  const auto [first, last] = block;
  Rotation<T> right{1, 0};
  Rotation<T> left{1, 0};
#pragma unroll 1
  for (int i = first; i < last; ++i) {
    T length;
    right = rotation_for(d[i] * right.c, e[i], length);
    if (i > first) e[i - 1] = left.s * length;
    left = rotation_for(left.c * length, d[i + 1] * right.s, d[i]);
    turns.right[i] = right;
    turns.left[i] = left;
  }
  e[last - 1] = d[last] * right.c * left.s;
  d[last] *= right.c * left.c;
}

template <class T>
__device__ void sweep_bidiagonal(const Team& team, Band<T> band, Unreduced block, T negligible,
                                 Sides<Rotation<T>*> turns) {
  const int zero = team.find_last(block.last > 0 ? block.last + 1 : 0,
                                  [&](int i) { return fabs(band.d[i]) <= negligible; });
  __syncwarp();
  if (team.leads() && block.last > 0) {
    if (zero >= block.first) {
      band.d[zero] = 0;
      sweep_singular(band, block, turns);
    } else {
      sweep_shifted(band, block, turns);
    }
  }
}

template <class T>
__device__ Item<T> transposed_if(bool wanted, Item<T> a) {
  return wanted ? Item<T>{a.data, a.cols, a.rows, a.col_stride, a.row_stride} : a;
}

template <class T>
struct SvdOperands {
  BatchTable<T> a, values, u, v;
  gpu::Scalars<std::int32_t> statuses;
};

/// Writes an item's results in descending order. V takes the signs of the diagonal.
template <class T>
__device__ void store_svd(const Team& team, const SvdOperands<T>& out, Band<T> band,
                          Sides<Local<T>> vectors, const int* order, int exponent,
                          std::int32_t status, bool wide, bool with_vectors) {
  if (team.leads()) out.statuses.store(team.item, status);
  store_result(team, out.values[team.item], status,
               [&](int i, int) { return scalbn(fabs(band.d[order[i]]), exponent); });
  if (!with_vectors) return;
  const Item<T> u = out.u[team.item];
  const Item<T> v = out.v[team.item];
  store_result(team, wide ? v : u, status, [&](int row, int col) {
    return vectors.left(row, col < band.size ? order[col] : col);
  });
  store_result(team, wide ? u : v, status, [&](int row, int col) {
    const T entry = vectors.right(row, order[col]);
    return band.d[order[col]] < 0 ? -entry : entry;
  });
}

template <class T>
__global__ void svd_kernel(Members members, Share share, SvdOperands<T> operands, Problem problem) {
  const Team team(members, share.lanes);
  const Item<T> given = operands.a[team.item];
  const bool wide = given.rows < given.cols;
  const Item<T> source = transposed_if(wide, given);
  const int m = team.has_item ? static_cast<int>(source.rows) : 0;
  const int n = team.has_item ? static_cast<int>(source.cols) : 0;
  const bool with_vectors = problem != Problem::singular_values;
  const bool full = with_vectors && operands.u[team.item].cols != operands.v[team.item].cols;

  const Footprint at(problem, m, n, full);
  T* const memory = shared_memory<T>() + team.index * share.elements;
  const Band<T> band{memory + at.diagonal, memory + at.off_diagonal, n};
  const Local<T> a{memory + at.left, m, n, 1, at.left_ld};
  const Sides<Local<T>> vectors{{a.data, m, at.left_cols, 1, at.left_ld},
                                {memory + at.right, n, n, 1, at.right_ld}};
  // The rotations' memory is free before and after the sweeps.
  const Sides<T*> spare{memory + at.left_turns, memory + at.right_turns};

  const Scaling scaling = load_scaled(team, source, a, false);
  bidiagonalize(team, a, band, spare);
  if (with_vectors) form_vectors(team, vectors, spare);

  const auto turns = [&](int parity) {
    return Sides<Rotation<T>*>{reinterpret_cast<Rotation<T>*>(spare.left) + parity * n,
                               reinterpret_cast<Rotation<T>*>(spare.right) + parity * n};
  };
  const bool converged = diagonalize(
      team, band,
      [&](Unreduced block, T negligible, int parity) {
        sweep_bidiagonal(team, band, block, negligible, turns(parity));
      },
      [&](Unreduced block, int parity) {
        if (!with_vectors) return;
        rotate_columns(team, vectors.left, turns(parity).left, block);
        rotate_columns(team, vectors.right, turns(parity).right, block);
      });

  auto* const order = reinterpret_cast<int*>(spare.left);
  sort_indices(team, n, order, [&](int i) { return -fabs(band.d[i]); });
  if (!team.has_item) return;
  store_svd(team, operands, band, vectors, order, scaling.exponent, status_of(scaling, converged),
            wide, with_vectors);
}

Problem problem_of(const ops::Gesvd& op) {
  return op.u.present() ? Problem::singular_vectors : Problem::singular_values;
}

}  // namespace
}  // namespace orthogonal

Terms terms(const ops::Gesvd& op, const backend::Call& call, const gpu::Properties& gpu) {
  using namespace orthogonal;
  return {.covers_type = !is_complex(call.type),
          .max_extent = largest_side(problem_of(op), size_of(call.type), gpu.shared_bytes)};
}

void run(const ops::Gesvd& op, const backend::Call& call, gpu::Device& device) {
  using namespace orthogonal;
  const Problem problem = problem_of(op);
  const auto place = [&](Index i) {
    const bool full = op.u.present() && op.u.item(i).cols != op.vh.item(i).rows;
    return place_spectral(problem, op.a.item(i).shape(), full);
  };
  with_real(call.type, [&]<class T>(Type<T>) {
    const SvdOperands<T> operands{op.a.as_table<T>(call.count), op.values.as_table<T>(call.count),
                                  op.u.as_table<T>(call.count), op.vh.t().as_table<T>(call.count),
                                  gpu::Scalars<std::int32_t>(op.status)};
    launch_buckets(call, device, place,
                   [&](int size_class, const Members& members, const gpu::Queue& queue) {
                     launch_teams<T>(svd_kernel<T>, share_of(problem, size_class), members, queue,
                                     operands, problem);
                   });
  });
}

}  // namespace plinalg::kernels
