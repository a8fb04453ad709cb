// What each format provides.
#pragma once

#include "io/input_file.hpp"

namespace plinalg::io {

struct Request {
  ReadAs as = ReadAs::matrix;
  /// Without it, a reader gives the file's own.
  std::optional<DType> type;
  ReadOptions options;
  /// The NAME of FILE:NAME.
  std::string name;
};

/// Unpacks the file if need be, and reads it. Without `format`, its first bytes tell.
FileContents read_format(InputFile file, std::optional<FileFormat> format, const Request& request);

// A reader may give dense matrices whatever was asked for: `read_format` converts them.
FileContents read_market(const InputFile& file, const Request& request);
FileContents read_rutherford_boeing(const InputFile& file, const Request& request);
FileContents read_table(const InputFile& file, const Request& request);
FileContents read_octave(const InputFile& file, const Request& request);
FileContents read_npy(InputFile& file, const Request& request);
FileContents read_npz(const InputFile& file, const Request& request);
FileContents read_matlab(const InputFile& file, const Request& request);
FileContents read_tar(const InputFile& file, const Request& request);

/// Whether the comments at the top say that Octave's `save` wrote this text.
bool is_octave_text(const InputFile& file);
/// Whether the file begins with a small binary number, where later versions have text.
bool is_matlab_4(const InputFile& file);
/// Whether the third and fourth lines are a matrix's type and Fortran formats.
bool is_rutherford_boeing(const InputFile& file);

std::optional<FileFormat> format_by_extension(const std::filesystem::path& path);
bool has_gzip_extension(const std::filesystem::path& path);
/// "a" for "folder/a.csv.gz".
std::string bare_name(const std::filesystem::path& path);

/// Finds `wanted` among a file's arrays, or the only one if `wanted` is empty.
std::size_t choose_array(const InputFile& file, const std::vector<std::string>& names,
                         const std::string& wanted);

/// The comment that keeps the shape of a table without values; "ROWS COLS" follows it.
inline constexpr std::string_view empty_table_mark = "# empty matrix:";
inline constexpr std::string_view npy_magic = "\x93NUMPY";

using ByteSink = std::function<void(std::string_view)>;
using Writer = std::function<void(const ByteSink&)>;

/// As a table or Matrix Market.
void write_text(const ByteSink& sink, FileFormat format, const detail::Operand& matrix);
void write_market(const ByteSink& sink, const detail::SparseOutput& matrix);
void write_npy(const ByteSink& sink, const detail::Operand& matrix);
void write_npy(const ByteSink& sink, const std::string& file, const detail::BatchOutput& batch);
void write_npz(const ByteSink& sink, const std::string& file, const detail::BatchOutput& batch);
void write_npz(const ByteSink& sink, const std::string& file, const detail::SparseOutput& matrix);
void write_matlab(const ByteSink& sink, const std::string& file, const detail::Operand& matrix);
void write_matlab(const ByteSink& sink, const std::string& file,
                  const detail::SparseOutput& matrix);

[[noreturn]] void refuse_to_write(const std::string& file, std::string_view cause);

}  // namespace plinalg::io
