#include <fmt/core.h>

#include <algorithm>

#include "io/formats.hpp"
#include "io/npy_header.hpp"
#include "io/numbers.hpp"

namespace plinalg::io {
namespace {

constexpr Index values_per_chunk = 1 << 18;
/// A header alone can promise any number of these.
constexpr double most_empty_items = 1 << 20;
/// What a matrix takes besides its elements.
constexpr Index bytes_per_matrix = 256;

/// Reads the data a chunk at a time, converting them on the way.
class NpyReader {
 public:
  NpyReader(InputFile& file, const NpyHeader& header) : file_(file), header_(header) {}

  /// Fills the matrix with the next values.
  void fill(const detail::Operand& matrix) {
    if (matrix.empty()) return;
    const bool by_columns = header_.fortran_order || matrix.cols == 1;
    const bool own_type = matrix.type == header_.type.own_type();
    if (own_type && by_columns && !header_.swapped && header_.type.kind == 'f' &&
        size_of(matrix.type) == header_.item_bytes) {
      return read_exactly(matrix.data, matrix.elements());
    }
    const detail::Operand in_file_order = by_columns ? matrix.t() : matrix;
    const auto [rows, cols] = in_file_order.shape();
    const Index width = std::min(cols, values_per_chunk);
    const Index height = values_per_chunk / width;
    for (Index i = 0; i < rows; i += height) {
      for (Index j = 0; j < cols; j += width) {
        const detail::Operand block =
            in_file_order.block(i, j, std::min(height, rows - i), std::min(width, cols - j));
        decode(block.elements());
        if (!own_type) check_narrowing(matrix.type);
        assign(block, values_);
        done_ += block.elements();
      }
    }
  }

 private:
  void read_exactly(void* to, Index count) {
    const auto bytes = static_cast<std::size_t>(count * header_.item_bytes);
    if (file_.read(to, bytes) != bytes) file_.fail(0, "the file ends before its last value");
  }

  void decode(Index count) {
    bytes_.resize(static_cast<std::size_t>(count * header_.item_bytes));
    read_exactly(bytes_.data(), count);
    const Index part_bytes = header_.type.part_bytes;
    if (header_.swapped) {
      for (auto part = bytes_.begin(); part != bytes_.end(); part += part_bytes) {
        std::reverse(part, part + part_bytes);
      }
    }
    widen(header_.type, bytes_.data(), bytes_.data() + part_bytes, header_.item_bytes, count,
          values_);
  }

  void check_narrowing(DType type) const {
    for (std::size_t at = 0; at < values_.real.size(); ++at) {
      if (fits(values_[at], type)) continue;
      std::vector<Index> index = header_.sizes;
      Index position = done_ + static_cast<Index>(at);
      for (std::size_t k = 0; k < index.size(); ++k) {
        Index& size = index[header_.fortran_order ? k : index.size() - 1 - k];
        position /= std::exchange(size, position % size);
      }
      file_.fail(0, fmt::format("element [{}]: {}", joined(index, ", "),
                                explain_misfit(values_[at], type)));
    }
  }

  InputFile& file_;
  const NpyHeader& header_;
  std::vector<char> bytes_;
  RowValues values_;
  Index done_ = 0;
};

Index count_items(const InputFile& file, const NpyHeader& header, std::span<const Index> sizes) {
  double count = std::ranges::count(sizes, 0) > 0 ? 0 : 1;
  for (const Index size : sizes) count *= static_cast<double>(size);
  if (header.elements == 0 && count > most_empty_items) {
    file.fail(0, "the stack has more than the limit of 2^20 matrices without elements");
  }
  return static_cast<Index>(count);
}

/// Where item `number` begins in a stack in Fortran's order, in which the first index runs fastest.
Index fortran_offset(Index number, std::span<const Index> stack_shape, Index count) {
  Index offset = 0;
  for (std::size_t i = stack_shape.size(); i-- > 0;) {
    count /= stack_shape[i];
    offset += number % stack_shape[i] * count;
    number /= stack_shape[i];
  }
  return offset;
}

/// Small matrices are read many at a time, and in Fortran's order all of them lie interleaved.
template <class T>
void read_stack(InputFile& file, const NpyHeader& header, Shape shape, Index count,
                FileBatch<AnyMatrix>& stack) {
  const auto [rows, cols] = shape;
  const Index elements = rows * cols;
  const bool fortran = header.fortran_order;
  const Index at_once = fortran ? count : values_per_chunk / std::max<Index>(elements, 1);
  NpyReader reader(file, header);
  AnyMatrix chunk;
  stack.matrices.reserve(static_cast<std::size_t>(count));
  for (Index k = 0; k < count; ++k) {
    auto& matrix =
        std::get<HostMatrix<T>>(stack.matrices.emplace_back(allocate(file, shape, dtype_of<T>)));
    if (at_once == 0 || elements == 0) {
      reader.fill(detail::output_of(matrix));
      continue;
    }
    if (k % at_once == 0) {
      chunk = allocate(file, {std::min(at_once, count - k) * elements, 1}, dtype_of<T>);
      reader.fill(detail::output_of(chunk));
    }
    const T* values = std::get<HostMatrix<T>>(chunk).data();
    const Item<const T> item =
        fortran ? Item<const T>{values + fortran_offset(k, stack.stack_shape, count), rows, cols,
                                count, count * rows}
                : Item<const T>{values + k % at_once * elements, rows, cols, cols, 1};
    for (Index j = 0; j < cols; ++j) {
      for (Index i = 0; i < rows; ++i) matrix(i, j) = item(i, j);
    }
  }
}

}  // namespace

AnyMatrix read_npy_values(InputFile& file, const NpyHeader& header, DType type) {
  AnyMatrix values = allocate(file, {header.elements, 1}, type);
  NpyReader(file, header).fill(detail::output_of(values));
  return values;
}

FileContents read_npy(InputFile& file, const Request& request) {
  const NpyHeader header = read_npy_header(file);
  const DType type = request.type.value_or(header.type.own_type());
  // One dimension is a column, and none a 1x1 matrix.
  std::vector<Index> sizes = header.sizes;
  if (sizes.size() < 2) sizes.resize(2, 1);
  const Shape shape{sizes[sizes.size() - 2], sizes.back()};
  sizes.erase(sizes.end() - 2, sizes.end());
  FileContents contents{
      {.shape = shape,
       .type = header.type.own_type(),
       .stored = header.elements,
       .entries = header.elements,
       .storage = header.descr + (header.fortran_order ? ", column-major" : ", row-major")}};
  const Index count = count_items(file, header, sizes);
  if (!sizes.empty()) contents.info.items = count;
  if (request.as == ReadAs::description) return contents;
  if (sizes.empty()) {
    const AnyMatrix& matrix = contents.dense.matrices.emplace_back(allocate(file, shape, type));
    NpyReader(file, header).fill(detail::output_of(matrix));
    return contents;
  }
  if (request.as == ReadAs::matrix || request.as == ReadAs::sparse) {
    file.fail(0, fmt::format("holds an array of {} dimensions, which is a batch, where one matrix "
                             "is needed",
                             header.sizes.size()));
  }
  try {
    detail::host_elements({count * bytes_per_matrix / size_of(type) + header.elements, 1}, type);
  } catch (const OutOfMemoryError&) {
    file.fail(0, fmt::format("its {} matrices need more memory than this machine has", count));
  }
  contents.dense.stack_shape = sizes;
  if (count == 0) return contents;
  with_element(
      type, [&]<class T>(Type<T>) { read_stack<T>(file, header, shape, count, contents.dense); });
  return contents;
}

}  // namespace plinalg::io
