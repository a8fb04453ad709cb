// A matrix in one of cuSPARSE's formats, preprocessed for one algorithm.
#pragma once

#include <cusparse.h>

#include "gpu.hpp"
#include "sparse_matrices.hpp"

namespace plinalg::bench {

struct SparseRoute {
  const char* name;
  cusparseFormat_t format;
  cusparseSpMVAlg_t algorithm;
};

/// Those that suit the matrix: SELL unless padding would quadruple it, BSR if it has blocks.
std::vector<SparseRoute> sparse_routes(const HostCsr& a, bool has_blocks);

class CusparseMatrix {
 public:
  /// x and y are on the GPU.
  CusparseMatrix(Gpu& gpu, const HostCsr& a, const SparseRoute& route, double* x, double* y);

  /// y = A x.
  void multiply() const;

 private:
  cusparseSpMatDescr_t describe(Gpu& gpu, const HostCsr& a, cusparseFormat_t format);
  template <class Routine, class Last>
  void call(Routine routine, Last last) const;

  std::shared_ptr<cusparseContext> handle_;
  cusparseSpMVAlg_t algorithm_;
  std::vector<std::shared_ptr<void>> arrays_;
  std::shared_ptr<cusparseSpMatDescr> matrix_;
  std::shared_ptr<cusparseDnVecDescr> x_, y_;
  std::shared_ptr<char> buffer_;
};

}  // namespace plinalg::bench
