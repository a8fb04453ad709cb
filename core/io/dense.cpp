#include "io/dense.hpp"

#include <fmt/core.h>

namespace plinalg::io {
namespace {

template <class T>
void assign_as(const Item<T>& target, const RowValues& values) {
  // Bands of rows keep both sides of the transposition in cache.
  const Index band = target.col_stride == 1 ? 1 : 32;
  for (Index top = 0; top < target.rows; top += band) {
    const Index bottom = std::min(top + band, target.rows);
    for (Index j = 0; j < target.cols; ++j) {
      for (Index i = top; i < bottom; ++i) {
        const auto at = static_cast<std::size_t>(i * target.cols + j);
        T value = static_cast<Real<T>>(values.real[at]);
        if constexpr (ComplexElement<T>) {
          if (!values.imag.empty()) value.imag(static_cast<Real<T>>(values.imag[at]));
        }
        target(i, j) = value;
      }
    }
  }
}

}  // namespace

AnyMatrix allocate(const InputFile& file, Shape shape, DType type, const char* advice) {
  try {
    return with_element(
        type, [&]<class T>(Type<T>) { return AnyMatrix(HostMatrix<T>(shape.rows, shape.cols)); });
  } catch (const OutOfMemoryError& error) {
    file.fail(0, fmt::format("too large to hold as a dense matrix: {}{}", error.what(), advice));
  } catch (const std::bad_alloc&) {
    const auto bytes = static_cast<double>(shape.rows * shape.cols * size_of(type));
    file.fail(0, fmt::format("too large to hold as a dense matrix: a {}x{} {} matrix needs {:.3g} "
                             "GB, which is more than this process may allocate{}",
                             shape.rows, shape.cols, name_of(type), bytes / 1e9, advice));
  }
}

AnyMatrix as_complex(const InputFile& file, const HostMatrix<double>& real) {
  AnyMatrix matrix = allocate(file, real.shape(), DType::c128);
  std::copy_n(real.data(), real.rows() * real.cols(),
              std::get<HostMatrix<std::complex<double>>>(matrix).data());
  return matrix;
}

FileInfo describe_dense(Shape shape, DType type, std::string storage) {
  const Index count = shape.rows * shape.cols;
  return {.shape = shape,
          .type = type,
          .stored = count,
          .entries = count,
          .storage = std::move(storage)};
}

FileContents contents_with(FileInfo info, AnyMatrix matrix) {
  FileContents contents{std::move(info)};
  contents.dense.matrices.push_back(std::move(matrix));
  return contents;
}

void assign(const detail::Operand& target, const RowValues& values) {
  with_element(target.type, [&]<class T>(Type<T>) { assign_as(target.as<T>(), values); });
}

}  // namespace plinalg::io
