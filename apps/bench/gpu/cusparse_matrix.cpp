#include "cusparse_matrix.hpp"

namespace plinalg::bench {
namespace {

using Indices = std::vector<std::int32_t>;

constexpr Index slice_rows = 32;

void check(cusparseStatus_t result) {
  if (result == CUSPARSE_STATUS_SUCCESS) return;
  throw BackendError(std::string("cuSPARSE: ") + cusparseGetErrorString(result));
}

std::vector<Index> slice_offsets(const HostCsr& a) {
  std::vector<Index> offsets{0};
  for (Index top = 0; top < a.rows(); top += slice_rows) {
    std::int32_t width = 0;
    for (Index i = top; i < std::min(top + slice_rows, a.rows()); ++i) {
      width = std::max(width, a.offsets[i + 1] - a.offsets[i]);
    }
    offsets.push_back(offsets.back() + width * slice_rows);
  }
  return offsets;
}

/// The offsets are those of the slices.
HostCsr as_sell(const HostCsr& a) {
  const std::vector<Index> offsets = slice_offsets(a);
  HostCsr sell{{offsets.begin(), offsets.end()},
               Indices(offsets.back(), -1),
               std::vector<double>(offsets.back())};
  for (Index i = 0; i < a.rows(); ++i) {
    Index at = offsets[i / slice_rows] + i % slice_rows;
    for (Index k = a.offsets[i]; k < a.offsets[i + 1]; ++k, at += slice_rows) {
      sell.columns[at] = a.columns[k];
      sell.values[at] = a.values[k];
    }
  }
  return sell;
}

/// Offsets and columns count blocks, and each block is row-major.
HostCsr as_bsr(const HostCsr& a) {
  HostCsr bsr;
  bsr.values.reserve(a.entries());
  for (Index top = 0; top < a.rows(); top += sparse_block) {
    for (Index k = 0; k < a.offsets[top + 1] - a.offsets[top]; k += sparse_block) {
      bsr.columns.push_back(a.columns[a.offsets[top] + k] / sparse_block);
      for (Index i = top; i < top + sparse_block; ++i) {
        std::copy_n(&a.values[a.offsets[i] + k], sparse_block, std::back_inserter(bsr.values));
      }
    }
    bsr.offsets.push_back(static_cast<std::int32_t>(bsr.entries()));
  }
  return bsr;
}

Indices row_of_each_entry(const HostCsr& a) {
  Indices rows(a.entries());
  for (std::int32_t i = 0; i < a.rows(); ++i) {
    std::fill(rows.begin() + a.offsets[i], rows.begin() + a.offsets[i + 1], i);
  }
  return rows;
}

std::shared_ptr<cusparseDnVecDescr> describe_vector(Index length, double* data) {
  cusparseDnVecDescr_t vector = nullptr;
  check(cusparseCreateDnVec(&vector, length, data, CUDA_R_64F));
  return {vector, cusparseDestroyDnVec};
}

}  // namespace

std::vector<SparseRoute> sparse_routes(const HostCsr& a, [[maybe_unused]] bool has_blocks) {
  std::vector<SparseRoute> routes{{"CSR ALG1", CUSPARSE_FORMAT_CSR, CUSPARSE_SPMV_CSR_ALG1},
                                  {"CSR ALG2", CUSPARSE_FORMAT_CSR, CUSPARSE_SPMV_CSR_ALG2},
                                  {"COO ALG1", CUSPARSE_FORMAT_COO, CUSPARSE_SPMV_COO_ALG1}};
  if (slice_offsets(a).back() < 4 * a.entries()) {
    routes.push_back({"SELL", CUSPARSE_FORMAT_SLICED_ELLPACK, CUSPARSE_SPMV_SELL_ALG1});
  }
#if CUSPARSE_VERSION >= 12603
  if (has_blocks) routes.push_back({"BSR", CUSPARSE_FORMAT_BSR, CUSPARSE_SPMV_BSR_ALG1});
#endif
  return routes;
}

template <class Routine, class Last>
void CusparseMatrix::call(Routine routine, Last last) const {
  const double one = 1;
  const double zero = 0;
  check(routine(handle_.get(), CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix_.get(), x_.get(),
                &zero, y_.get(), CUDA_R_64F, algorithm_, last));
}

CusparseMatrix::CusparseMatrix(Gpu& gpu, const HostCsr& a, const SparseRoute& route, double* x,
                               double* y)
    : algorithm_(route.algorithm),
      matrix_(describe(gpu, a, route.format), cusparseDestroySpMat),
      x_(describe_vector(a.rows(), x)),
      y_(describe_vector(a.rows(), y)) {
  cusparseHandle_t handle = nullptr;
  check(cusparseCreate(&handle));
  handle_.reset(handle, cusparseDestroy);
  check(cusparseSetStream(handle, gpu.stream()));
  std::size_t bytes = 0;
  call(cusparseSpMV_bufferSize, &bytes);
  buffer_ = device_array<char>(bytes + 1);
  call(cusparseSpMV_preprocess, buffer_.get());
}

void CusparseMatrix::multiply() const { call(cusparseSpMV, buffer_.get()); }

cusparseSpMatDescr_t CusparseMatrix::describe(Gpu& gpu, const HostCsr& a, cusparseFormat_t format) {
  constexpr cusparseIndexType_t index = CUSPARSE_INDEX_32I;
  constexpr cusparseIndexBase_t base = CUSPARSE_INDEX_BASE_ZERO;
  const auto up = [&](const auto& array) { return arrays_.emplace_back(gpu.upload(array)).get(); };
  const Index n = a.rows();
  cusparseSpMatDescr_t matrix = nullptr;
  if (format == CUSPARSE_FORMAT_CSR) {
    check(cusparseCreateCsr(&matrix, n, n, a.entries(), up(a.offsets), up(a.columns), up(a.values),
                            index, index, base, CUDA_R_64F));
  } else if (format == CUSPARSE_FORMAT_COO) {
    check(cusparseCreateCoo(&matrix, n, n, a.entries(), up(row_of_each_entry(a)), up(a.columns),
                            up(a.values), index, base, CUDA_R_64F));
  } else if (format == CUSPARSE_FORMAT_BSR) {
    const HostCsr bsr = as_bsr(a);
    check(cusparseCreateBsr(&matrix, bsr.rows(), bsr.rows(), bsr.entries(), sparse_block,
                            sparse_block, up(bsr.offsets), up(bsr.columns), up(bsr.values), index,
                            index, base, CUDA_R_64F, CUSPARSE_ORDER_ROW));
  } else {
    const HostCsr sell = as_sell(a);
    check(cusparseCreateSlicedEll(&matrix, n, n, a.entries(), sell.entries(), slice_rows,
                                  up(sell.offsets), up(sell.columns), up(sell.values), index, index,
                                  base, CUDA_R_64F));
  }
  return matrix;
}

}  // namespace plinalg::bench
