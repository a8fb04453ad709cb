// From a path to the reader of its format.
#include <fmt/core.h>
#include <iconv.h>

#include <cerrno>
#include <plinalg/detail/fork_safety.hpp>

#include "io/compression.hpp"
#include "io/entries.hpp"
#include "io/text.hpp"

namespace plinalg {
namespace io {
namespace {

/// For a pipe, which has no extension.
FileFormat format_by_contents(const InputFile& file) {
  constexpr std::size_t tar_magic_at = 257;
  const std::string start = file.first_bytes(2 * tar_magic_at);
  if (start.starts_with(npy_magic)) return FileFormat::npy;
  if (start.starts_with("PK\3\4")) return FileFormat::npz;
  if (start.starts_with("MATLAB ") && contains(start, '\0')) return FileFormat::matlab;
  if (start.find("ustar", tar_magic_at) == tar_magic_at) return FileFormat::tar;
  if (is_matlab_4(file)) return FileFormat::matlab;
  if (lower_case(start.substr(0, 32)).find("%matrixmarket") != std::string::npos) {
    return FileFormat::matrix_market;
  }
  return is_rutherford_boeing(file) ? FileFormat::rutherford_boeing : FileFormat::text;
}

InputFile utf8_from_utf16(const InputFile& file) {
  const detail::ForkDelay iconv_takes_a_lock;
  iconv_t opened = ::iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(opened) == -1) file.fail(0, "this system cannot read UTF-16");
  const std::unique_ptr<void, decltype(&::iconv_close)> converter(opened, ::iconv_close);
  InputFile text = file.unpacked(file.name());
  std::string input(std::size_t{1} << 16, '\0');
  std::string output(2 * input.size(), '\0');
  for (Index position = 0; position < file.size();) {
    char* from = input.data();
    char* to = output.data();
    std::size_t left = file.read_at(position, from, input.size());
    std::size_t room = output.size();
    ::iconv(opened, &from, &left, &to, &room);
    if (from == input.data()) file.fail(0, "it begins as UTF-16 text, but does not go on so");
    text.append({output.data(), to});
    position += from - input.data();
  }
  return text;
}

FileContents read_unpacked(InputFile& file, FileFormat format, const Request& request) {
  if (format == FileFormat::npz) return read_npz(file, request);
  if (format == FileFormat::tar) return read_tar(file, request);
  // Octave saves text under the extension .mat, and so does MATLAB with -ascii.
  if (format == FileFormat::matlab && contains(file.first_bytes(128), '\0')) {
    return read_matlab(file, request);
  }
  if (format != FileFormat::npy && is_octave_text(file)) return read_octave(file, request);
  if (!request.name.empty()) file.fail(0, "the file holds one array, which has no name");
  if (format == FileFormat::npy) return read_npy(file, request);
  if (format == FileFormat::matrix_market) return read_market(file, request);
  if (format == FileFormat::rutherford_boeing) return read_rutherford_boeing(file, request);
  return read_table(file, request);
}

AnyCoo nonzeros_of(const InputFile& file, const FileInfo& info, const AnyMatrix& matrix) {
  return std::visit(
      [&]<class T>(const HostMatrix<T>& a) {
        Entries entries(file, {.as = ReadAs::sparse, .type = dtype_of<T>}, info);
        for (Index j = 0; j < a.cols() && a.rows() > 0; ++j) {
          for (Index i = 0; i < a.rows(); ++i) entries.add(i, j, a(i, j));
        }
        return entries.finish().sparse;
      },
      matrix);
}

}  // namespace

FileContents read_format(InputFile file, std::optional<FileFormat> format, const Request& request) {
  if (file.first_bytes(2) == gzip_magic) {
    InputFile unpacked = file.unpacked(file.name());
    inflate_into(unpacked, file, 0, file.size(), request.options);
    file = std::move(unpacked);
  }
  if (const std::string mark = file.first_bytes(2); mark == "\xFF\xFE" || mark == "\xFE\xFF") {
    file = utf8_from_utf16(file);
  }
  if (file.size() == 0) file.fail(0, "the file is empty");
  if (!format) format = format_by_contents(file);
  FileContents contents = read_unpacked(file, *format, request);
  if (format != FileFormat::tar) contents.info.format = *format;
  if (request.as == ReadAs::sparse && !contents.dense.matrices.empty()) {
    contents.sparse = nonzeros_of(file, contents.info, contents.dense.matrices.front());
  }
  if (request.as == ReadAs::sparse || request.as == ReadAs::description) contents.dense = {};
  return contents;
}

}  // namespace io

FileContents read_file(const std::filesystem::path& path, ReadAs as, std::optional<DType> type,
                       const ReadOptions& options) {
  if (type == DType::i32 || type == DType::i64) {
    throw ArgumentError(fmt::format("read_matrix: the type is {}; it must be f32, f64, c64 or c128",
                                    name_of(*type)));
  }
  if (const char c = options.separator.value_or(',');
      io::is_digit(c) || io::is_letter(c) || io::contains({".+-\"(\n\r\0", 8}, c)) {
    throw ArgumentError(fmt::format("{} cannot be a separator, since it may be part of a cell",
                                    io::excerpt({&c, 1})));
  }
  const std::filesystem::path source = file_of(path);
  io::Request request{as, type, options};
  if (source != path) request.name = path.native().substr(source.native().size() + 1);
  const io::InputFile file = io::InputFile::open(source, path == "-" ? "standard input" : path);
  std::error_code absent;
  const bool piped = source == "-" || !is_regular_file(source, absent) || source == "/dev/stdin";
  try {
    return io::read_format(file, piped ? io::format_by_extension(source) : format_of(source),
                           request);
  } catch (const std::bad_alloc&) {
    file.fail(0, "reading it takes more memory than this process may allocate");
  }
}

}  // namespace plinalg
