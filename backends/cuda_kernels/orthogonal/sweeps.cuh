// The QR iterations on a tridiagonal and on a bidiagonal matrix. A sweep is a chain of dependent
// rotations, so one thread makes it alone and notes them down.
#pragma once

#include "band.cuh"

namespace plinalg::kernels::orthogonal {

/// How far the eigenvalue of [a b; b c] that is nearer to c lies below c, from a - c and b.
template <class T>
__device__ T wilkinson_offset(T difference, T b) {
  const T half = difference / 2;
  const T square = fma(half, half, b * b);
  return b * b * reciprocal(half + copysign(square * reciprocal_root(square), half));
}

/// A sweep with Wilkinson's shift, subtracted explicitly as in EISPACK's tql2. Each rotation then
/// clears a coupling that is not negligible, and cannot underflow.
template <class T>
__device__ void sweep_tridiagonal(Band<T> band, int first, int last, Rotation<T>* turns) {
  T* const d = band.d;
  T* const e = band.e;
  const T shift = d[last] - wilkinson_offset(d[last - 1] - d[last], e[last - 1]);
  T head = d[first] - shift;
  T diagonal = head;
  T coupling = e[first];
  T next_diagonal = d[first + 1];
  Rotation<T> turn{1, 0};
#pragma unroll 2
  for (int i = first; i < last; ++i) {
    const T next_coupling = e[i + 1];
    const T later_diagonal = d[i + 2];
    const T square = fma(head, head, coupling * coupling);
    const T inverse = reciprocal_root(square);
    const T unscaled_head = fma(head, next_diagonal - shift, -coupling * (turn.c * coupling));
    if (i > first) e[i - 1] = turn.s * (square * inverse);
    turn = {head * inverse, coupling * inverse};
    turns[i - first] = turn;
    head = unscaled_head * inverse;
    const T remainder = turn.c * head;
    d[i] = diagonal + (next_diagonal - remainder);
    diagonal = remainder;
    coupling = next_coupling;
    next_diagonal = later_diagonal;
  }
  d[last] = diagonal + shift;
  e[last - 1] = turn.s * head;
}

/// The first diagonal entry of B^T B from `first` to `last`, less Wilkinson's shift. Squares are
/// subtracted as products of a sum and a difference, without which clusters would not converge.
template <class T>
__device__ T shifted_head(Band<T> band, int first, int last) {
  const auto square_gap = [](T x, T y) { return (x - y) * (x + y); };
  const T corner = band.d[last];
  const T before = band.d[last - 1];
  const T coupling = band.e[last - 1];
  const T above = last - 1 > first ? band.e[last - 2] : 0;
  const T difference = square_gap(before, corner) + square_gap(above, coupling);
  return square_gap(band.d[first], corner) - coupling * coupling +
         wilkinson_offset(difference, before * coupling);
}

template <class T>
__device__ void sweep_shifted(Band<T> band, int first, int last, Sides<Rotation<T>*> turns) {
  T* const d = band.d;
  T* const e = band.e;
  T diagonal = d[first];
  T coupling = e[first];
  T head = shifted_head(band, first, last);
  T bulge = diagonal * coupling;
  T next_diagonal = d[first + 1];
#pragma unroll 2
  for (int i = first; i < last; ++i) {
    const T next_coupling = e[i + 1];
    const T later_diagonal = d[i + 2];
    // The left rotation does not wait for the right one to be normalized, unless squares underflow.
    const T x = fma(head, diagonal, bulge * coupling);
    const T y = bulge * next_diagonal;
    const Sides<T> squares{fma(head, head, bulge * bulge), fma(x, x, y * y)};
    const Sides<T> inverses{reciprocal_root(squares.right), reciprocal_root(squares.left)};
    Rotation<T> right{head * inverses.right, bulge * inverses.right};
    Rotation<T> left{x * inverses.left, y * inverses.left};
    Sides<T> lengths{squares.right * inverses.right, squares.left * inverses.left * inverses.right};
    if (squares.right < least_square<T> || squares.left < least_square<T>) [[unlikely]] {
      right = rotation_for(head, bulge, lengths.right);
      left = rotation_for(right.c * diagonal + right.s * coupling, right.s * next_diagonal,
                          lengths.left);
    }
    if (i > first) e[i - 1] = lengths.right;
    d[i] = lengths.left;
    const T upper = fma(right.c, coupling, -right.s * diagonal);
    const T lower = right.c * next_diagonal;
    head = fma(left.c, upper, left.s * lower);
    diagonal = fma(left.c, lower, -left.s * upper);
    bulge = left.s * next_coupling;
    coupling = left.c * next_coupling;
    next_diagonal = later_diagonal;
    turns.right[i - first] = right;
    turns.left[i - first] = left;
  }
  d[last] = diagonal;
  e[last - 1] = head;
}

/// Demmel and Kahan's sweep without a shift. A zero on the diagonal would stop a shifted sweep;
/// this one moves it to the end of the block and splits it off.
template <class T>
__device__ void sweep_singular(Band<T> band, int first, int last, Sides<Rotation<T>*> turns) {
  T* const d = band.d;
  T* const e = band.e;
  Rotation<T> right{1, 0};
  Rotation<T> left{1, 0};
#pragma unroll 1
  for (int i = first; i < last; ++i) {
    T length;
    right = rotation_for(d[i] * right.c, e[i], length);
    if (i > first) e[i - 1] = left.s * length;
    left = rotation_for(left.c * length, d[i + 1] * right.s, d[i]);
    turns.right[i - first] = right;
    turns.left[i - first] = left;
  }
  e[last - 1] = d[last] * right.c * left.s;
  d[last] *= right.c * left.c;
}

template <class T>
__device__ void sweep_bidiagonal(Band<T> band, int first, int last, T negligible,
                                 Sides<Rotation<T>*> turns) {
  int zero = -1;
#pragma unroll 8
  for (int i = first; i <= last; ++i) zero = fabs(band.d[i]) <= negligible ? i : zero;
  if (zero < 0) return sweep_shifted(band, first, last, turns);
  band.d[zero] = 0;
  sweep_singular(band, first, last, turns);
}

/// Makes the next sweep, which is empty if none is needed. It is noted in `notes` for the right
/// vectors and `band.size` entries further on for the left.
template <class T>
__device__ void advance(Iteration<T>& iteration, Band<T> band, bool symmetric, Rotation<T>* notes) {
  const Sweep sweep = iteration.next_sweep(band);
  const Sides<Rotation<T>*> turns{notes + 1, notes + band.size + 1};
  sweep_in(notes) = sweep;
  if (!symmetric) sweep_in(notes + band.size) = sweep;
  if (sweep.last == 0) return;
  if (symmetric) {
    sweep_tridiagonal(band, sweep.first, sweep.last, turns.right);
  } else {
    sweep_bidiagonal(band, sweep.first, sweep.last, iteration.negligible, turns);
  }
}

}  // namespace plinalg::kernels::orthogonal
