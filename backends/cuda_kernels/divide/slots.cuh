// An item's slot in the workspace, through which its kernels hand it on.
#pragma once

#include "../block_sums.cuh"
#include "../reflectors/reflectors.hpp"
#include "divide_plan.hpp"

namespace plinalg::kernels::divide {

using gpu::conjugate;
using gpu::RealOf;
using gpu::warp_size;
using solvers::lane_index;
using solvers::minus_product;

/// The real parts of an output of any type. Strides count bytes.
struct Output {
  template <class T>
  __device__ static Output of(const Item<T>& item) {
    constexpr Index size = sizeof(T);
    return {reinterpret_cast<char*>(item.data), item.row_stride * size, item.col_stride * size,
            sizeof(RealOf<T>) == sizeof(float)};
  }

  __device__ void store(int row, int col, double value) const {
    char* place = data + row * row_stride + col * col_stride;
    if (is_single) {
      *reinterpret_cast<float*>(place) = static_cast<float>(value);
    } else {
      *reinterpret_cast<double*>(place) = value;
    }
  }

  char* data;
  Index row_stride, col_stride;
  bool is_single;
};

/// The order of the matrices of vectors. Eigenvectors count as right ones.
enum Set { right_set, left_set };

struct Header {
  int rows, cols;
  /// A was divided by 2 to this power.
  int exponent;
  std::int32_t status;
  Output values;
  Output vectors[2];
};
static_assert(sizeof(Header) <= SlotLayout::header_bytes);

class Slot {
 public:
  __device__ Slot(char* memory, const SlotLayout& at, bool is_hermitian)
      : memory_(memory), at_(at), is_hermitian_(is_hermitian) {}

  __device__ Header& header() const { return *part<Header>(0); }
  __device__ Tree tree() const { return {header().cols + (is_hermitian_ ? 0 : 1)}; }
  template <class T>
  __device__ T* matrix() const {
    return part<T>(at_.matrix);
  }
  /// These three take the number of columns.
  template <class T>
  __device__ T* taus(Set set, int cols) const {
    return part<T>(at_.taus) + set * cols;
  }
  __device__ double* diagonal() const { return part<double>(at_.band); }
  __device__ double* couplings(int cols) const { return diagonal() + cols; }
  /// Where each column of the last merge goes.
  __device__ int* places() const { return part<int>(at_.places); }
  template <class T>
  __device__ T* state(int step) const {
    return part<T>(at_.states) + step % 2 * at_.state_elements;
  }

  /// What the merges at a depth multiply their parts' vectors by.
  __device__ double* merges(int set, Tree tree, int depth) const {
    return part<double>(at_.sets) + set * at_.set_elements + tree.elements_above(depth);
  }
  /// The vectors of the parts at a depth from 1 on.
  __device__ double* vectors(int set, Tree tree, int depth) const {
    if (depth + 1 == tree.depths()) return merges(set, tree, depth);
    return merges(set, tree, tree.depths()) + (depth % 2 == 0 ? tree.size * tree.width(1) : 0);
  }

 private:
  template <class T>
  __device__ T* part(Index offset) const {
    T* place = reinterpret_cast<T*>(memory_ + offset);
    __builtin_assume(__isGlobal(place));
    return place;
  }

  char* memory_;
  const SlotLayout& at_;
  bool is_hermitian_;
};

/// A round of items, as a kernel argument.
struct Slots {
  __device__ Slot operator[](Index member) const {
    return {first + member * at.end, at, problem.is_hermitian};
  }

  Problem problem;
  SlotLayout at;
  char* first;
  Index count;
};

/// A = U diag(values) V^T, or with V^H for a Hermitian A, of which the lower triangle is read.
struct Operands {
  backend::Operand a, values, u, v, status;
};

// The stages, in their order. `applications` gets one for each set of each item.
void load(const Operands& operands, const Members& members, const Slots& slots, void* applications,
          cudaStream_t stream);
void reduce(const Slots& slots, int blocks, const gpu::Queue& queue);
void merge(const Slots& slots, const backend::Operand& status, const Members& members,
           cudaStream_t stream);
void multiply_merges(const Slots& slots, const gpu::Queue& queue);

}  // namespace plinalg::kernels::divide
