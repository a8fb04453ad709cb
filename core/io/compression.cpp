#include "io/compression.hpp"

#include <fmt/core.h>
#define ZLIB_CONST
#include <zlib.h>

namespace plinalg::io {
namespace {

constexpr std::size_t buffer_bytes = 1 << 17;
// Added to zlib's window size, these write a gzip stream, and read either kind.
constexpr int gzip_wrapper = 16;
constexpr int any_wrapper = 32;

double default_limit(Index packed) { return 0x1p27 + 100 * static_cast<double>(packed); }

Bytef* bytes_of(std::string& buffer) { return reinterpret_cast<Bytef*>(buffer.data()); }

}  // namespace

void check_unpacked(const InputFile& file, const ReadOptions& options, double unpacked,
                    Index packed) {
  const double limit =
      options.max_unpacked ? static_cast<double>(*options.max_unpacked) : default_limit(packed);
  if (unpacked <= limit) return;
  file.fail(0, fmt::format("it unpacks to more than the limit of {:.0f} bytes{}; if you trust it, "
                           "raise that with --max-unpacked",
                           limit,
                           options.max_unpacked ? "" : " (128 MiB and 100 times the packed size)"));
}

void inflate_into(InputFile& to, const InputFile& from, Index begin, Index end,
                  const ReadOptions& options) {
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + any_wrapper) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> cleanup(&stream, inflateEnd);
  std::string input(std::min(buffer_bytes, static_cast<std::size_t>(end - begin)), '\0');
  std::string output(std::min(buffer_bytes, 1024 * input.size() + 1), '\0');
  Index position = begin;
  for (int status = Z_OK;;) {
    if (stream.avail_in == 0) {
      const auto wanted = std::min(input.size(), static_cast<std::size_t>(end - position));
      stream.avail_in = static_cast<uInt>(from.read_at(position, input.data(), wanted));
      stream.next_in = bytes_of(input);
      position += stream.avail_in;
    }
    if (status == Z_STREAM_END) {
      // Another stream may follow, or the zeros with which tape archives are padded.
      for (; stream.avail_in > 0 && *stream.next_in == 0; --stream.avail_in) ++stream.next_in;
      if (stream.avail_in == 0 && position >= end) return;
      if (stream.avail_in == 0 && position < from.size()) continue;
      inflateReset(&stream);
    }
    stream.next_out = bytes_of(output);
    stream.avail_out = static_cast<uInt>(output.size());
    status = inflate(&stream, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status != Z_OK && status != Z_STREAM_END) {
      from.fail(0, fmt::format("its compressed data are damaged: {}",
                               stream.msg != nullptr ? stream.msg : "they end too soon"));
    }
    to.append({output.data(), output.size() - stream.avail_out});
    // Against what has been read so far, so that a large file is refused as soon as a small one.
    check_unpacked(from, options, static_cast<double>(to.size()),
                   std::min(position, from.packed_size()));
  }
}

void write_gzip(const ByteSink& sink, const std::string& name, const Writer& write) {
  constexpr int usual_memory_level = 8;
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + gzip_wrapper, usual_memory_level,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> cleanup(&stream, deflateEnd);
  std::string output(buffer_bytes, '\0');
  const auto pack = [&](std::string_view bytes, int flush) {
    stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream.avail_in = static_cast<uInt>(bytes.size());
    do {
      stream.next_out = bytes_of(output);
      stream.avail_out = static_cast<uInt>(output.size());
      deflate(&stream, flush);
      sink({output.data(), output.size() - stream.avail_out});
    } while (stream.avail_out == 0);
    if (static_cast<double>(stream.total_in) >
        default_limit(static_cast<Index>(stream.total_out))) {
      throw FileError(name +
                      ": cannot be written: it packs so well that it would be refused as too large "
                      "to unpack; leave out .gz, or write the matrix as sparse");
    }
  };
  write([&](std::string_view bytes) {
    for (std::size_t at = 0; at < bytes.size(); at += buffer_bytes) {
      pack(bytes.substr(at, buffer_bytes), Z_NO_FLUSH);
    }
  });
  pack({}, Z_FINISH);
}

}  // namespace plinalg::io
