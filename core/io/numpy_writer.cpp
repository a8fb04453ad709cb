// .npy and .npz files.
#include <fmt/core.h>

#include <bit>
#include <set>

#include "io/archive.hpp"
#include "io/compression.hpp"
#include "io/npy_header.hpp"
#include "io/write_buffer.hpp"

namespace plinalg::io {
namespace {

std::string descr_of(DType type) {
  // The type's name begins with NumPy's letter for its kind.
  return fmt::format("{}{}{}", std::endian::native == std::endian::little ? '<' : '>',
                     name_of(type)[0], size_of(type));
}

std::string header_of(std::string_view descr, const std::vector<Index>& sizes, bool fortran_order) {
  constexpr std::size_t alignment = 64;
  std::string dictionary = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}{}), }}",
                                       descr, fortran_order ? "True" : "False", joined(sizes, ", "),
                                       sizes.size() == 1 ? "," : "");
  std::string header = std::string(npy_magic) + '\1' + '\0';
  const std::size_t unpadded = header.size() + 2 + dictionary.size() + 1;
  dictionary.append((alignment - unpadded % alignment) % alignment, ' ') += '\n';
  header += static_cast<char>(dictionary.size() % 256);
  header += static_cast<char>(dictionary.size() / 256);
  return header + dictionary;
}

std::string header_of(const detail::Operand& matrix) {
  return header_of(descr_of(matrix.type), {matrix.rows, matrix.cols},
                   matrix.rows > 1 && matrix.cols > 1);
}

void add_rows(WriteBuffer& out, const detail::Operand& matrix) {
  for_each_element(matrix, [&](auto value, Index, Index) {
    out.add({reinterpret_cast<const char*>(&value), sizeof value});
  });
}

void write_columns(const ByteSink& sink, const std::string& header, const detail::Operand& matrix) {
  WriteBuffer out(sink);
  out.add(header);
  add_rows(out, matrix.t());
  out.flush();
}

void add_member(ZipWriter& zip, const std::string& name, const std::string& header,
                const detail::Operand& matrix) {
  zip.add(name + ".npy", std::ssize(header) + matrix.elements() * size_of(matrix.type),
          [&](const ByteSink& sink) { write_columns(sink, header, matrix); });
}

void check_names(const std::string& file, const detail::BatchOutput& batch) {
  if (batch.count == 0 || batch.count > max_members) {
    refuse_to_write(file, fmt::format("an .npz holds 1 to {} matrices, not {}; write a .npy stack",
                                      max_members, batch.count));
  }
  if (!batch.names.empty() && batch.names.size() != batch.count) {
    throw ArgumentError(fmt::format("write_batch: there are {} matrices but {} names", batch.count,
                                    batch.names.size()));
  }
  std::set<std::string_view> seen;
  for (const std::string& name : batch.names) {
    // A backslash would come back as a slash.
    if (printable(name) != name || name.find('\\') != std::string::npos) {
      refuse_to_write(file, excerpt(name) + " cannot be an array's name");
    }
    if (!seen.insert(name).second) refuse_to_write(file, "two matrices are named " + excerpt(name));
  }
  if (seen.contains("format") && seen.contains("shape") && seen.contains("data")) {
    refuse_to_write(file,
                    "the names format, shape and data would mark a sparse matrix; change one");
  }
}

}  // namespace

void write_npy(const ByteSink& sink, const detail::Operand& matrix) {
  write_columns(sink, header_of(matrix), matrix);
}

void write_npy(const ByteSink& sink, const std::string& file, const detail::BatchOutput& batch) {
  std::vector<Index> sizes(batch.stack_shape.begin(), batch.stack_shape.end());
  if (sizes.empty()) sizes.push_back(static_cast<Index>(batch.count));
  double count = 1;
  for (const Index size : sizes) count *= size < 0 ? NAN : static_cast<double>(size);
  if (count != static_cast<double>(batch.count)) {
    throw ArgumentError(
        fmt::format("write_batch: there are {} matrices, but the stack's shape is {}", batch.count,
                    joined(sizes, "x")));
  }
  const detail::Operand first = batch.count > 0 ? batch.matrix(0) : detail::Operand();
  sizes.insert(sizes.end(), {first.rows, first.cols});
  WriteBuffer out(sink);
  out.add(header_of(descr_of(first.type), sizes, false));
  for (std::size_t i = 0; i < batch.count; ++i) {
    const detail::Operand matrix = batch.matrix(i);
    if (matrix.shape() != first.shape() || matrix.type != first.type) {
      refuse_to_write(file, fmt::format("a stack has one shape and type, but matrix 0 is {}x{} {} "
                                        "and matrix {} is {}x{} {}; write an .npz",
                                        first.rows, first.cols, name_of(first.type), i, matrix.rows,
                                        matrix.cols, name_of(matrix.type)));
    }
    add_rows(out, matrix);
  }
  out.flush();
}

void write_npz(const ByteSink& sink, const std::string& file, const detail::BatchOutput& batch) {
  check_names(file, batch);
  ZipWriter zip(sink, file);
  for (std::size_t i = 0; i < batch.count; ++i) {
    const detail::Operand matrix = batch.matrix(i);
    add_member(zip, batch.names.empty() ? fmt::format("arr_{}", i) : batch.names[i],
               header_of(matrix), matrix);
  }
  zip.finish();
}

/// As scipy.sparse.save_npz writes a coo matrix.
void write_npz(const ByteSink& sink, const std::string& file, const detail::SparseOutput& matrix) {
  ZipWriter zip(sink, file);
  const auto add_vector = [&](const char* name, const detail::Operand& column) {
    add_member(zip, name, header_of(descr_of(column.type), {column.rows}, false), column);
  };
  const Index sides[] = {matrix.shape.rows, matrix.shape.cols};
  add_vector("row", col_major(matrix.rows.data(), matrix.values.rows, 1).operand());
  add_vector("col", col_major(matrix.columns.data(), matrix.values.rows, 1).operand());
  const std::string format = header_of("|S3", {}, false) + "coo";
  zip.add("format.npy", std::ssize(format), [&](const ByteSink& to) { to(format); });
  add_vector("shape", col_major(sides, 2, 1).operand());
  add_vector("data", matrix.values);
  zip.finish();
}

}  // namespace plinalg::io
