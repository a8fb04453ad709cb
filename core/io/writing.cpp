// From a path to the writer of its format.
#include <fmt/core.h>

#include <ostream>

#include "io/compression.hpp"
#include "io/output_file.hpp"

namespace plinalg {
namespace {

void check_on_host(const detail::Operand& matrix) {
  if (matrix.location != Location::host) {
    throw ArgumentError("write_matrix: the matrix is in device memory; call to_host() first");
  }
}

void check_entries(const detail::SparseOutput& matrix) {
  const auto [height, width] = matrix.shape;
  if (std::ssize(matrix.rows) != matrix.values.rows ||
      matrix.rows.size() != matrix.columns.size() || height < 0 || width < 0) {
    throw ArgumentError(fmt::format(
        "write_matrix: a {}x{} matrix has {} rows, {} columns and {} values for its entries",
        height, width, matrix.rows.size(), matrix.columns.size(), matrix.values.rows));
  }
  for (std::size_t i = 0; i < matrix.rows.size(); ++i) {
    const Index row = matrix.rows[i];
    const Index col = matrix.columns[i];
    if (row >= 0 && row < height && col >= 0 && col < width) continue;
    throw ArgumentError(
        fmt::format("write_matrix: entry {} is at ({}, {}), outside the {}x{} matrix", i, row, col,
                    height, width));
  }
}

void write_format(const io::ByteSink& sink, const std::string& file, FileFormat format,
                  const detail::Operand& matrix) {
  check_on_host(matrix);
  if (format == FileFormat::rutherford_boeing || format == FileFormat::tar) {
    io::refuse_to_write(file, "this format is only read; write .mtx, .npz or .mat");
  }
  if (format == FileFormat::npy) return io::write_npy(sink, matrix);
  if (format == FileFormat::matlab) return io::write_matlab(sink, file, matrix);
  if (format != FileFormat::npz) return io::write_text(sink, format, matrix);
  io::write_npz(sink, file, detail::BatchOutput{1, [&](std::size_t) { return matrix; }});
}

void write_format(const io::ByteSink& sink, const std::string& file, FileFormat format,
                  const detail::SparseOutput& matrix) {
  check_entries(matrix);
  if (format == FileFormat::matrix_market) return io::write_market(sink, matrix);
  if (format == FileFormat::npz) return io::write_npz(sink, file, matrix);
  if (format == FileFormat::matlab) return io::write_matlab(sink, file, matrix);
  io::refuse_to_write(file, "a sparse matrix needs .mtx, .npz or .mat");
}

void write_format(const io::ByteSink& sink, const std::string& file, FileFormat format,
                  const detail::BatchOutput& batch) {
  for (std::size_t i = 0; i < batch.count; ++i) check_on_host(batch.matrix(i));
  if (format == FileFormat::npy) return io::write_npy(sink, file, batch);
  if (format == FileFormat::npz) return io::write_npz(sink, file, batch);
  io::refuse_to_write(file, "a batch needs .npy or .npz");
}

template <class Source>
std::unique_ptr<io::OutputFile> written(const std::filesystem::path& path, const Source& source) {
  const FileFormat format = format_of(path);
  auto file = std::make_unique<io::OutputFile>(path);
  const io::ByteSink to_file = [&](std::string_view bytes) { file->write(bytes); };
  const io::Writer write = [&](const io::ByteSink& to) { write_format(to, path, format, source); };
  io::has_gzip_extension(path) ? io::write_gzip(to_file, path, write) : write(to_file);
  file->finish();
  return file;
}

}  // namespace

void io::refuse_to_write(const std::string& file, std::string_view cause) {
  throw FileError(fmt::format("{}: cannot be written: {}", file, cause));
}

void detail::write_matrix(std::ostream& out, FileFormat format, const Operand& matrix) {
  const auto sink = [&](std::string_view bytes) {
    if (!out.write(bytes.data(), std::ssize(bytes)).flush()) {
      throw FileError("the output stream cannot be written: it is closed, or its disk is full");
    }
  };
  write_format(sink, "the output stream", format, matrix);
}

PendingFile::PendingFile(const std::filesystem::path& path, const detail::Operand& matrix)
    : file_(written(path, matrix)) {}
PendingFile::PendingFile(const std::filesystem::path& path, const detail::SparseOutput& matrix)
    : file_(written(path, matrix)) {}
PendingFile::PendingFile(const std::filesystem::path& path, const detail::BatchOutput& batch)
    : file_(written(path, batch)) {}

PendingFile::PendingFile(PendingFile&&) noexcept = default;
PendingFile& PendingFile::operator=(PendingFile&&) noexcept = default;
PendingFile::~PendingFile() = default;

void PendingFile::close() {
  if (file_) file_->close();
}

void PendingFile::commit() {
  if (file_) std::exchange(file_, nullptr)->commit();
}

}  // namespace plinalg
