#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <memory>
#include <plinalg/host_matrix.hpp>

namespace plinalg::detail {
namespace {

// Leaves room for the sums of offsets and sizes that later code forms.
constexpr double max_span_bytes = 0x1p60;

}  // namespace

Operand borrow(const void* data, DType type, Shape shape, Index row_stride, Index col_stride,
               Location location) {
  const auto refuse = [&](const char* cause) {
    throw ArgumentError(fmt::format("view: {}x{} with strides {} and {}; {}", shape.rows,
                                    shape.cols, row_stride, col_stride, cause));
  };
  if (shape.rows < 0 || shape.cols < 0) refuse("sizes must not be negative");
  if (row_stride < 0 || col_stride < 0) refuse("strides must not be negative");
  if (shape.rows > 0 && shape.cols > 0) {
    if (data == nullptr) refuse("the pointer is null");
    const auto rows = static_cast<double>(shape.rows);
    const auto cols = static_cast<double>(shape.cols);
    const double span =
        (rows - 1) * static_cast<double>(row_stride) + (cols - 1) * static_cast<double>(col_stride);
    if (std::max(span, rows * cols) * static_cast<double>(size_of(type)) > max_span_bytes) {
      refuse("no memory is that large");
    }
    // std::complex promises half the alignment that CUDA's complex types need.
    if (location == Location::device &&
        reinterpret_cast<std::uintptr_t>(data) % static_cast<std::uintptr_t>(size_of(type)) != 0) {
      refuse("device memory must be aligned to the size of an element");
    }
  }
  return {.data = const_cast<void*>(data),
          .rows = shape.rows,
          .cols = shape.cols,
          .row_stride = row_stride,
          .col_stride = col_stride,
          .type = type,
          .kind = backend::OperandKind::memory,
          .location = location};
}

Operand checked_block(const Operand& matrix, Index row, Index col, Shape shape) {
  if (row < 0 || col < 0 || shape.rows < 0 || shape.cols < 0 || shape.rows > matrix.rows - row ||
      shape.cols > matrix.cols - col) {
    throw ArgumentError(fmt::format("block: {}x{} at ({}, {}) does not lie within a {}x{} matrix",
                                    shape.rows, shape.cols, row, col, matrix.rows, matrix.cols));
  }
  return matrix.block(row, col, shape.rows, shape.cols);
}

void prefer_huge_pages(void* data, std::size_t bytes) {
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  if (std::align(huge_page, huge_page, data, bytes) == nullptr) return;
  ::madvise(data, bytes / huge_page * huge_page, MADV_HUGEPAGE);
}

// Not a static in the function, whose lock a forked child could inherit.
const double installed =
    static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));

std::size_t host_elements(Shape shape, DType type) {
  if (shape.rows < 0 || shape.cols < 0) {
    throw ArgumentError(
        fmt::format("HostMatrix: {}x{}; sizes must not be negative", shape.rows, shape.cols));
  }
  const double bytes = static_cast<double>(shape.rows) * static_cast<double>(shape.cols) *
                       static_cast<double>(size_of(type));
  if (bytes > installed) {
    throw OutOfMemoryError(
        fmt::format("a {}x{} {} matrix needs {:.3g} GB, but this machine has {:.3g} GB", shape.rows,
                    shape.cols, name_of(type), bytes / 1e9, installed / 1e9));
  }
  return static_cast<std::size_t>(shape.rows * shape.cols);
}

}  // namespace plinalg::detail
