// What each format provides. Without `type`, a reader gives the file's own.
#pragma once

#include "io/input_file.hpp"

namespace plinalg::io {

AnyMatrix read_market(InputFile& file, std::optional<DType> type);
FileInfo describe_market(InputFile& file);

AnyMatrix read_npy(InputFile& file, std::optional<DType> type);
FileInfo describe_npy(InputFile& file);

/// CSV and blank-separated text.
AnyMatrix read_table(InputFile& file, std::optional<DType> type);
FileInfo describe_table(InputFile& file);

/// The comment that keeps the shape of a table without values; "ROWS COLS" follows it.
inline constexpr std::string_view empty_table_mark = "# empty matrix:";
inline constexpr std::string_view npy_magic = "\x93NUMPY";

using ByteSink = std::function<void(std::string_view)>;
void write_format(const ByteSink& sink, FileFormat format, const detail::Operand& matrix);

}  // namespace plinalg::io
