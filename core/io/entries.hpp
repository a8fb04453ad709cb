// Where the readers put a matrix that a file lists entry by entry.
#pragma once

#include "io/formats.hpp"
#include "io/line_reader.hpp"

namespace plinalg::io {

enum class Symmetry { general, symmetric, skew, hermitian };

/// Counts entries, sums them into a dense matrix or lists them, as the request asks.
class Entries {
 public:
  /// `info` lacks only the count of entries. Zeros are listed if it says that the file is sparse.
  Entries(const InputFile& file, const Request& request, FileInfo info);
  /// For text: messages name the line that was read last.
  Entries(const LineReader& lines, const Request& request, FileInfo info,
          Symmetry symmetry = Symmetry::general);
  Entries(const Entries&) = delete;
  Entries& operator=(const Entries&) = delete;
  ~Entries() = default;

  [[nodiscard]] DType type() const { return type_; }

  /// Indices count from 0 and lie within the shape. The mirror image, if any, follows.
  void add(Index row, Index col, std::complex<double> value);
  FileContents finish() { return std::move(contents_); }

 private:
  template <class T>
  void sum(Index row, Index col, std::complex<double> value);
  template <class T>
  void list(Index row, Index col, std::complex<double> value);
  void keep(Index row, Index col, std::complex<double> value);
  void prepare_list();
  [[noreturn]] void fail(std::string_view cause) const;

  const InputFile& file_;
  const LineReader* lines_ = nullptr;
  Symmetry symmetry_ = Symmetry::general;
  DType type_;
  FileContents contents_;
  /// `sum` or `list`, or null for a description.
  void (Entries::*store_)(Index, Index, std::complex<double>) = nullptr;
  /// The first line with an entry above the diagonal, and below it.
  Index upper_line_ = 0;
  Index lower_line_ = 0;
};

}  // namespace plinalg::io
