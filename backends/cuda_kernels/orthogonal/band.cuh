// The operands and the state of a QR iteration, and the record in which it passes between kernels.
#pragma once

#include "spectral_plan.hpp"
#include "transforms.cuh"

namespace plinalg::kernels::orthogonal {

/// A = U diag(values) V^T. A symmetric A is read from its upper triangle, and has no U.
template <class T>
struct SpectralOperands {
  BatchTable<T> a, values, u, v;
  gpu::Scalars<std::int32_t> statuses;
  bool symmetric;
};

/// LAPACK's allowance; about two are usual.
inline constexpr int sweeps_per_value = 30;

/// A diagonal d and its neighbour e, where e[i] couples i with i + 1.
template <class T>
struct Band {
  __device__ Band(T* memory, int values) : d(memory), e(memory + values), size(values) {}

  T* d;
  T* e;
  int size;
};

/// A sweep over the indices `first` to `last`, of which no coupling is negligible. In a log it
/// takes the place of one rotation, and its own follow. An empty one ends the log.
struct alignas(8) Sweep {
  std::int16_t first, last;
  std::int32_t status;

  [[nodiscard]] __device__ int rotations() const { return last - first; }
  /// Its length in a log: even, so that whole sectors are written.
  [[nodiscard]] __device__ int entries() const { return rotations() / 2 * 2 + 2; }
};

template <class T>
__device__ Sweep& sweep_in(Rotation<T>* notes) {
  return *reinterpret_cast<Sweep*>(notes);
}

template <class T>
struct Iteration {
  /// Finds the last block that is not yet diagonal.
  __device__ Sweep next_sweep(Band<T> band) {
    while (last > 0 && fabs(band.e[last - 1]) <= negligible) --last;
    if (last > 0 && sweeps_left-- == 0) {
      status = backend::status::not_converged;
      last = 0;
    }
    int first = 0;
#pragma unroll 8
    for (int i = 1; i < last; ++i) first = fabs(band.e[i - 1]) <= negligible ? i : first;
    return {static_cast<std::int16_t>(first), static_cast<std::int16_t>(last), status};
  }

  T negligible;
  /// What the matrix was divided by.
  T scale;
  int size;
  std::int32_t status;
  /// The values after this one are final.
  int last;
  int sweeps_left;
};

/// Something that the right and the left vectors each have. Eigenvectors count as right ones.
template <class Thing>
struct Sides {
  Thing right, left;
};

/// An item's part of the workspace.
template <class T>
struct Record {
  static_assert(sizeof(Iteration<T>) <= RecordLayout::band * sizeof(T));

  [[nodiscard]] __device__ Record of(Index member) const { return {memory + member * at.end, at}; }

  [[nodiscard]] __device__ Iteration<T>& iteration() const {
    return *reinterpret_cast<Iteration<T>*>(memory);
  }
  [[nodiscard]] __device__ Band<T> band(int size) const {
    return {memory + RecordLayout::band, size};
  }
  [[nodiscard]] __device__ T* taus(bool left, int size) const {
    return memory + at.taus + (left ? size : 0);
  }
  [[nodiscard]] __device__ Rotation<T>* log(bool left) const {
    return reinterpret_cast<Rotation<T>*>(memory + at.logs) + (left ? at.log_capacity : 0);
  }

  T* memory;
  RecordLayout at;
};

}  // namespace plinalg::kernels::orthogonal
