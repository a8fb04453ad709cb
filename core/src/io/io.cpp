#include <fmt/core.h>

#include <ostream>
#include <plinalg/io.hpp>

#include "io/formats.hpp"
#include "io/output_file.hpp"
#include "io/text.hpp"

namespace plinalg {
namespace {

/// Opens the file and calls `read(file, format)`.
template <class Read>
auto with_input(const std::filesystem::path& path, const FileWarningHandler& warn, Read read) {
  io::InputFile file(path, warn);
  try {
    return read(file, format_of(path));
  } catch (const std::bad_alloc&) {
    file.fail(0, "reading it takes more memory than this process may allocate");
  }
}

}  // namespace

FileFormat format_of(const std::filesystem::path& path) {
  const std::string extension = io::lower_case(path.extension().string());
  if (extension == ".mtx") return FileFormat::matrix_market;
  if (extension == ".npy") return FileFormat::npy;
  if (extension == ".csv") return FileFormat::csv;
  if (extension == ".txt") return FileFormat::text;
  throw FileError(fmt::format(
      "{}: the extension picks the format, and must be .mtx, .npy, .csv or .txt", path.string()));
}

AnyMatrix read_matrix(const std::filesystem::path& path, std::optional<DType> type,
                      const FileWarningHandler& warn) {
  if (type == DType::i32 || type == DType::i64) {
    throw ArgumentError(fmt::format("read_matrix: the type is {}; it must be f32, f64, c64 or c128",
                                    name_of(*type)));
  }
  return with_input(path, warn, [&](io::InputFile& file, FileFormat format) {
    if (format == FileFormat::matrix_market) return io::read_market(file, type);
    return format == FileFormat::npy ? io::read_npy(file, type) : io::read_table(file, type);
  });
}

FileInfo describe_file(const std::filesystem::path& path, const FileWarningHandler& warn) {
  FileInfo info = with_input(path, warn, [](io::InputFile& file, FileFormat format) {
    if (format == FileFormat::matrix_market) return io::describe_market(file);
    return format == FileFormat::npy ? io::describe_npy(file) : io::describe_table(file);
  });
  info.format = format_of(path);
  return info;
}

void detail::write_matrix(std::ostream& out, FileFormat format, const Operand& matrix) {
  const auto sink = [&](std::string_view bytes) {
    if (!out.write(bytes.data(), std::ssize(bytes)).flush()) {
      throw FileError("the output stream cannot be written: it is closed, or its disk is full");
    }
  };
  io::write_format(sink, format, matrix);
}

PendingFile::PendingFile(const std::filesystem::path& path, const detail::Operand& matrix) {
  const FileFormat format = format_of(path);
  file_ = std::make_unique<io::OutputFile>(path);
  io::write_format([&](std::string_view bytes) { file_->write(bytes); }, format, matrix);
  file_->finish();
}

PendingFile::PendingFile(PendingFile&&) noexcept = default;
PendingFile& PendingFile::operator=(PendingFile&&) noexcept = default;
PendingFile::~PendingFile() = default;

void PendingFile::commit() {
  if (file_) std::exchange(file_, nullptr)->commit();
}

}  // namespace plinalg
