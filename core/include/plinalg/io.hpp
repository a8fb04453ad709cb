// Matrices in files. Everything here throws `FileError`, which names the file, line and cause.
#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <plinalg/host_matrix.hpp>
#include <string>
#include <variant>

namespace plinalg {
namespace io {
class OutputFile;
}

enum class FileFormat { matrix_market, npy, csv, text };

/// The format that the extension names, in any letter case: .mtx, .npy, .csv or .txt.
PLINALG_API FileFormat format_of(const std::filesystem::path& path);

using AnyMatrix = std::variant<HostMatrix<float>, HostMatrix<double>,
                               HostMatrix<std::complex<float>>, HostMatrix<std::complex<double>>>;

/// Hears of anything in a file that its author may have meant otherwise. An empty one prints to
/// standard error.
using FileWarningHandler = std::function<void(const std::string&)>;

/// Reads a matrix as `type`, or else as the file's own type, which is f64 or c128 for text and
/// integers. Refuses to drop an imaginary part or to overflow `type`.
PLINALG_API AnyMatrix read_matrix(const std::filesystem::path& path,
                                  std::optional<DType> type = std::nullopt,
                                  const FileWarningHandler& warn = {});

template <Element T>
HostMatrix<T> read_matrix(const std::filesystem::path& path, const FileWarningHandler& warn = {}) {
  return std::get<HostMatrix<T>>(read_matrix(path, dtype_of<T>, warn));
}

struct FileInfo {
  FileFormat format = FileFormat::text;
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
};

/// Checks the whole file and describes it, without holding the matrix.
PLINALG_API FileInfo describe_file(const std::filesystem::path& path,
                                   const FileWarningHandler& warn = {});

namespace detail {
PLINALG_API void write_matrix(std::ostream& out, FileFormat format, const Operand& matrix);
}

/// A file that is written in full but has not replaced `path` yet, so that several results can
/// appear together or not at all. Without `commit` it leaves no trace.
class PLINALG_API PendingFile {
 public:
  /// `matrix` is a `HostMatrix` or any view of host memory.
  template <class Source>
  PendingFile(const std::filesystem::path& path, const Source& matrix)
      : PendingFile(path, matrix.view().operand()) {}
  PendingFile(const std::filesystem::path& path, const detail::Operand& matrix);
  PendingFile(PendingFile&&) noexcept;
  PendingFile& operator=(PendingFile&&) noexcept;
  ~PendingFile();

  void commit();

 private:
  std::unique_ptr<io::OutputFile> file_;
};

/// Writes a `HostMatrix` or any view of host memory. A failure leaves `path` as it was.
template <class Source>
void write_matrix(const std::filesystem::path& path, const Source& matrix) {
  PendingFile(path, matrix).commit();
}

template <class Source>
void write_matrix(std::ostream& out, FileFormat format, const Source& matrix) {
  detail::write_matrix(out, format, matrix.view().operand());
}

}  // namespace plinalg
