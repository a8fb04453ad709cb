#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "io/dense.hpp"
#include "io/formats.hpp"
#include "io/npy_header.hpp"
#include "io/numbers.hpp"

namespace plinalg::io {
namespace {

constexpr Index values_per_chunk = 1 << 18;

/// IEEE binary16: a sign, 5 bits of exponent and 10 of fraction.
struct Half {
  explicit operator double() const {
    const int exponent = (bits >> 10) & 31;
    const int fraction = bits & 1023;
    double size =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    if (exponent == 31) size = fraction == 0 ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
    return (bits >> 15) != 0 ? -size : size;
  }
  std::uint16_t bits;
};

struct Flag {
  explicit operator double() const { return byte != 0 ? 1 : 0; }
  std::uint8_t byte;
};

using Widen = void (*)(const char* from, Index stride, std::vector<double>& to);

template <class Stored>
void widen(const char* from, Index stride, std::vector<double>& to) {
  for (double& value : to) {
    Stored stored;
    std::memcpy(&stored, from, sizeof stored);
    value = static_cast<double>(stored);
    from += stride;
  }
}

template <class Of1, class Of2, class Of4, class Of8>
Widen widen_by_size(Index bytes) {
  if (bytes <= 2) return bytes == 1 ? widen<Of1> : widen<Of2>;
  return bytes == 4 ? widen<Of4> : widen<Of8>;
}

Widen widen_for(char kind, Index part_bytes) {
  using std::int8_t, std::int16_t, std::int32_t, std::int64_t;
  using std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t;
  if (kind == 'i') return widen_by_size<int8_t, int16_t, int32_t, int64_t>(part_bytes);
  if (kind == 'u') return widen_by_size<uint8_t, uint16_t, uint32_t, uint64_t>(part_bytes);
  return widen_by_size<Flag, Half, float, double>(part_bytes);
}

DType own_type(const NpyHeader& header) {
  if (header.kind == 'c') return header.item_bytes == 8 ? DType::c64 : DType::c128;
  return header.kind == 'f' && header.item_bytes <= 4 ? DType::f32 : DType::f64;
}

/// Reads the data a chunk at a time, converting them on the way.
class NpyReader {
 public:
  NpyReader(InputFile& file, NpyHeader header) : file_(file), header_(std::move(header)) {}

  void fill(const detail::Operand& matrix) {
    if (matrix.empty()) return;
    const bool by_columns = header_.fortran_order || matrix.cols == 1;
    const bool same_type = matrix.type == own_type(header_) && !header_.swapped &&
                           size_of(matrix.type) == header_.item_bytes &&
                           (header_.kind == 'f' || header_.kind == 'c');
    if (same_type && by_columns) return read_exactly(matrix.data, matrix.elements());
    const detail::Operand in_file_order = by_columns ? matrix.t() : matrix;
    const auto [rows, cols] = in_file_order.shape();
    const Index width = std::min(cols, values_per_chunk);
    const Index height = values_per_chunk / width;
    for (Index i = 0; i < rows; i += height) {
      for (Index j = 0; j < cols; j += width) {
        const detail::Operand block =
            in_file_order.block(i, j, std::min(height, rows - i), std::min(width, cols - j));
        decode(block.elements());
        if (matrix.type != own_type(header_)) check_narrowing(matrix.type);
        assign(block, values_);
        done_ += block.elements();
      }
    }
  }

 private:
  void read_exactly(void* to, Index count) {
    const auto bytes = static_cast<std::size_t>(count * header_.item_bytes);
    if (file_.read(to, bytes) != bytes) file_.fail(0, "the file shrank while it was being read");
  }

  void decode(Index count) {
    bytes_.resize(static_cast<std::size_t>(count * header_.item_bytes));
    read_exactly(bytes_.data(), count);
    const bool complex = header_.kind == 'c';
    const Index part_bytes = complex ? header_.item_bytes / 2 : header_.item_bytes;
    if (header_.swapped) {
      for (auto part = bytes_.begin(); part != bytes_.end(); part += part_bytes) {
        std::reverse(part, part + part_bytes);
      }
    }
    const Widen convert = widen_for(header_.kind, part_bytes);
    values_.real.resize(static_cast<std::size_t>(count));
    values_.imag.resize(complex ? values_.real.size() : 0);
    convert(bytes_.data(), header_.item_bytes, values_.real);
    convert(bytes_.data() + part_bytes, header_.item_bytes, values_.imag);
  }

  void check_narrowing(DType type) const {
    for (std::size_t at = 0; at < values_.real.size(); ++at) {
      const std::complex<double> value(values_.real[at],
                                       values_.imag.empty() ? 0 : values_.imag[at]);
      if (!is_complex(type) && value.imag() != 0) refuse(at, explain_imaginary(value, type));
      if (!is_single(type)) continue;
      for (const double part : {value.real(), value.imag()}) {
        if (std::isfinite(part) && std::isinf(static_cast<float>(part))) {
          refuse(at, fmt::format("{} is too large for single precision", part));
        }
      }
    }
  }

  [[noreturn]] void refuse(std::size_t at, std::string_view cause) const {
    const Index position = done_ + static_cast<Index>(at);
    const auto [rows, cols] = header_.shape;
    const Index row = header_.fortran_order ? position % rows : position / cols;
    const Index col = header_.fortran_order ? position / rows : position % cols;
    file_.fail(0, fmt::format("element [{}, {}]: {}", row, col, cause));
  }

  InputFile& file_;
  NpyHeader header_;
  std::vector<char> bytes_;
  RowValues values_;
  Index done_ = 0;
};

}  // namespace

AnyMatrix read_npy(InputFile& file, std::optional<DType> type) {
  const NpyHeader header = read_npy_header(file);
  AnyMatrix matrix = allocate(file, header.shape, type.value_or(own_type(header)));
  NpyReader(file, header).fill(operand_of(matrix));
  return matrix;
}

FileInfo describe_npy(InputFile& file) {
  const NpyHeader header = read_npy_header(file);
  const Index count = header.shape.rows * header.shape.cols;
  return {.shape = header.shape,
          .type = own_type(header),
          .stored = count,
          .entries = count,
          .storage = header.descr + (header.fortran_order ? ", column-major" : ", row-major")};
}

}  // namespace plinalg::io
