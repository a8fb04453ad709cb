// Matrices in files. Everything here throws `FileError`, which names the file, line and cause.
// A path to read may also be "FILE:NAME", for one array of several, or "-", for standard input.
#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <plinalg/coo_arrays.hpp>
#include <plinalg/host_matrix.hpp>
#include <plinalg/read_options.hpp>
#include <span>
#include <string>
#include <variant>

namespace plinalg {
namespace io {
class OutputFile;
}

enum class FileFormat { matrix_market, npy, csv, text, tsv, npz, matlab, rutherford_boeing, tar };

/// The format that the extension names, in any letter case and with or without .gz after it.
PLINALG_API FileFormat format_of(const std::filesystem::path& path);

/// The file that a path to read stands for: the path itself, or FILE for "FILE:NAME".
PLINALG_API std::filesystem::path file_of(const std::filesystem::path& path);

using AnyMatrix = std::variant<HostMatrix<float>, HostMatrix<double>,
                               HostMatrix<std::complex<float>>, HostMatrix<std::complex<double>>>;
using AnyCoo = std::variant<CooArrays<float>, CooArrays<double>, CooArrays<std::complex<float>>,
                            CooArrays<std::complex<double>>>;

/// The narrowest type that holds the values of both.
constexpr DType common_type(DType first, DType second) {
  const DType real = is_single(first) && is_single(second) ? DType::f32 : DType::f64;
  return is_complex(first) || is_complex(second) ? complex_of(real) : real;
}

/// The matrices of one file. `Matrix` is a `HostMatrix`, a view of host memory or `AnyMatrix`.
template <class Matrix>
struct FileBatch {
  std::vector<Matrix> matrices;
  /// In an .npz, the name of each. Without them it is written with arr_0, arr_1 and so on.
  std::vector<std::string> names;
  /// In a .npy stack, the dimensions ahead of the last two, over which `matrices` runs in NumPy's
  /// order. Without them it is written with one.
  std::vector<Index> stack_shape;
};

struct FileInfo {
  FileFormat format = FileFormat::text;
  /// For a batch, the most rows and the most columns.
  Shape shape;
  /// The type that `read_matrix` gives unless it is asked for another.
  DType type = DType::f64;
  /// Whether the file lists entries by their coordinates.
  bool sparse = false;
  /// The values in the file, and the entries that they stand for once mirrored.
  Index stored = 0;
  Index entries = 0;
  /// How the values are kept, in words: "coordinate real symmetric".
  std::string storage;
  /// Set for a batch: the number of its matrices.
  std::optional<Index> items;
  /// Set for a table, and the second if any of its numbers has the mark.
  std::optional<char> separator;
  std::optional<DecimalMark> decimal;
};

enum class ReadAs {
  description,  ///< nothing but the `FileInfo`
  matrix,       ///< one dense matrix; a batch is refused
  batch,        ///< any number of dense matrices
  sparse,       ///< one sparse matrix, without a dense file's zeros
  stored,       ///< `sparse` for a sparse file, and otherwise `batch`
};

struct FileContents {
  FileInfo info;
  FileBatch<AnyMatrix> dense;
  AnyCoo sparse;
};

/// Reads the values as `type`, or else as the file's own type, which is f64 or c128 for text and
/// integers. Refuses to drop an imaginary part or to overflow `type`.
PLINALG_API FileContents read_file(const std::filesystem::path& path, ReadAs as,
                                   std::optional<DType> type = std::nullopt,
                                   const ReadOptions& options = {});

/// Checks the whole file and describes it. Most formats need no memory for the matrix.
inline FileInfo describe_file(const std::filesystem::path& path, const ReadOptions& options = {}) {
  return read_file(path, ReadAs::description, std::nullopt, options).info;
}

inline AnyMatrix read_matrix(const std::filesystem::path& path,
                             std::optional<DType> type = std::nullopt,
                             const ReadOptions& options = {}) {
  return std::move(read_file(path, ReadAs::matrix, type, options).dense.matrices.front());
}

template <Element T>
HostMatrix<T> read_matrix(const std::filesystem::path& path, const ReadOptions& options = {}) {
  return std::get<HostMatrix<T>>(read_matrix(path, dtype_of<T>, options));
}

template <Element T>
CooArrays<T> read_sparse(const std::filesystem::path& path, const ReadOptions& options = {}) {
  return std::get<CooArrays<T>>(read_file(path, ReadAs::sparse, dtype_of<T>, options).sparse);
}

/// A file with one matrix gives a batch of one.
template <Element T>
FileBatch<HostMatrix<T>> read_batch(const std::filesystem::path& path,
                                    const ReadOptions& options = {}) {
  FileBatch<AnyMatrix> any = read_file(path, ReadAs::batch, dtype_of<T>, options).dense;
  FileBatch<HostMatrix<T>> batch{{}, std::move(any.names), std::move(any.stack_shape)};
  batch.matrices.reserve(any.matrices.size());
  for (AnyMatrix& matrix : any.matrices) {
    batch.matrices.push_back(std::get<HostMatrix<T>>(std::move(matrix)));
  }
  return batch;
}

namespace detail {

// What the writers take, whatever the element type.

struct SparseOutput {
  Shape shape;
  std::span<const std::int32_t> rows;
  std::span<const std::int32_t> columns;
  Operand values;
};

struct BatchOutput {
  std::size_t count = 0;
  std::function<Operand(std::size_t)> matrix;
  std::span<const std::string> names;
  std::span<const Index> stack_shape;
};

template <class Source>
auto output_of(const Source& matrix) -> std::decay_t<decltype(matrix.view().operand())> {
  return matrix.view().operand();
}

inline Operand output_of(const AnyMatrix& matrix) {
  return std::visit([](const auto& held) { return output_of(held); }, matrix);
}

template <Element T>
SparseOutput output_of(const CooArrays<T>& coo) {
  return {coo.shape, coo.rows, coo.columns,
          col_major(coo.values.data(), std::ssize(coo.values), 1).operand()};
}

template <class Matrix>
BatchOutput output_of(const FileBatch<Matrix>& batch) {
  return {batch.matrices.size(), [&batch](std::size_t i) { return output_of(batch.matrices[i]); },
          batch.names, batch.stack_shape};
}

PLINALG_API void write_matrix(std::ostream& out, FileFormat format, const Operand& matrix);

}  // namespace detail

/// A file that is written in full but has not replaced `path` yet, so that several results can
/// appear together or not at all. Without `commit` it leaves no trace.
class PLINALG_API PendingFile {
 public:
  /// `source` is a `HostMatrix`, any view of host memory, `CooArrays` or a `FileBatch`.
  template <class Source>
  PendingFile(const std::filesystem::path& path, const Source& source)
      : PendingFile(path, detail::output_of(source)) {}
  PendingFile(const std::filesystem::path& path, const detail::Operand& matrix);
  PendingFile(const std::filesystem::path& path, const detail::SparseOutput& matrix);
  PendingFile(const std::filesystem::path& path, const detail::BatchOutput& batch);
  PendingFile(PendingFile&&) noexcept;
  PendingFile& operator=(PendingFile&&) noexcept;
  ~PendingFile();

  /// Frees the file's descriptor. It then waits under a hidden name, which a process that is killed
  /// leaves behind.
  void close();
  void commit();

 private:
  std::unique_ptr<io::OutputFile> file_;
};

/// Writes a `HostMatrix`, any view of host memory, or `CooArrays`, which stay sparse. A failure
/// leaves `path` as it was.
template <class Source>
void write_matrix(const std::filesystem::path& path, const Source& matrix) {
  PendingFile(path, matrix).commit();
}

/// Writes a .npy stack, whose matrices have one shape, or an .npz.
template <class Matrix>
void write_batch(const std::filesystem::path& path, const FileBatch<Matrix>& batch) {
  PendingFile(path, batch).commit();
}

template <class Source>
void write_matrix(std::ostream& out, FileFormat format, const Source& matrix) {
  detail::write_matrix(out, format, detail::output_of(matrix));
}

}  // namespace plinalg
