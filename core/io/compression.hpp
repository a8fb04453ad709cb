// Gzip and zlib streams, and the limit on what any file may unpack to.
#pragma once

#include "io/formats.hpp"

namespace plinalg::io {

inline constexpr std::string_view gzip_magic = "\x1F\x8B";

/// The most members of an archive, and variables of a .mat file.
inline constexpr std::size_t max_members = 100'000;

/// Refuses a file of which `packed` bytes unpack to more than the limit.
void check_unpacked(const InputFile& file, const ReadOptions& options, double unpacked,
                    Index packed);

/// Unpacks the gzip or zlib streams between two positions of `from`, and appends them to `to`.
void inflate_into(InputFile& to, const InputFile& from, Index begin, Index end,
                  const ReadOptions& options);

/// Gives `sink` the gzip stream of what `write` writes. `name` is the file's.
void write_gzip(const ByteSink& sink, const std::string& name, const Writer& write);

}  // namespace plinalg::io
