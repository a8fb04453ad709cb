// The archives of scipy.sparse.save_npz: the arrays of a csr, csc, bsr, coo or dia matrix, beside
// one that names the format and one that holds the shape.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "io/entries.hpp"
#include "io/npy_header.hpp"
#include "io/npz.hpp"

namespace plinalg::io {
namespace {

/// An array of whole numbers.
struct Integers {
  HostMatrix<double> values;

  [[nodiscard]] Index size() const { return values.rows(); }
  Index operator[](Index i) const { return static_cast<Index>(values(i, 0)); }
};

class SparseArchive {
 public:
  SparseArchive(const InputFile& file, NpzArchive& npz, const Request& request) : file_(file) {
    npz.read_each([&](const std::string& name, InputFile& member) {
      if (name == "format") return read_format_name(member);
      if (name != "data") return read_integers(name, member);
      data_header_ = read_npy_header(member);
      data_ = read_npy_values(member, data_header_,
                              request.type.value_or(data_header_.type.own_type()));
    });
    const Integers& sides = integers("shape");
    require(sides.size() == 2 && sides[0] >= 0 && sides[1] >= 0, "its shape is not a matrix's");
    shape_ = {sides[0], sides[1]};
  }

  FileContents read(const Request& request) const {
    Entries entries(file_, request,
                    {.shape = shape_,
                     .type = data_header_.type.own_type(),
                     .sparse = true,
                     .stored = data_header_.elements,
                     .storage = fmt::format("SciPy's {}, {}", format_, data_header_.descr)});
    if (format_ == "coo") {
      add_coordinates(entries);
    } else if (format_ == "dia") {
      add_diagonals(entries);
    } else {
      require(format_ == "csr" || format_ == "csc" || format_ == "bsr",
              "its format is not csr, csc, bsr, coo or dia");
      add_compressed(entries);
    }
    return entries.finish();
  }

 private:
  void require(bool holds, const char* cause) const {
    if (!holds) file_.fail(0, fmt::format("this sparse matrix of SciPy's is unsound: {}", cause));
  }

  /// Three letters, as bytes or as UTF-32.
  void read_format_name(InputFile& member) {
    read_npy_dictionary(member);
    format_.resize(16);
    format_.resize(member.read(format_.data(), format_.size()));
    std::erase(format_, '\0');
  }

  void read_integers(const std::string& name, InputFile& member) {
    const NpyHeader header = read_npy_header(member);
    if (header.type.kind == 'f') member.fail(0, "a sparse matrix's indices must be integers");
    auto values = std::get<HostMatrix<double>>(read_npy_values(member, header, DType::f64));
    require(std::all_of(values.data(), values.data() + values.rows(),
                        [](double x) { return std::abs(x) <= static_cast<double>(max_extent); }),
            "an index is beyond 2^40");
    integers_[name].values = std::move(values);
  }

  const Integers& integers(const std::string& name) const {
    const auto found = integers_.find(name);
    if (found == integers_.end()) file_.fail(0, "this sparse matrix lacks the array " + name);
    return found->second;
  }

  [[nodiscard]] std::complex<double> value(Index i) const {
    return std::visit([&](const auto& held) { return std::complex<double>(held(i, 0)); }, data_);
  }

  void add(Entries& entries, Index row, Index col, Index position) const {
    require(row >= 0 && row < shape_.rows && col >= 0 && col < shape_.cols,
            "an index is outside the matrix");
    entries.add(row, col, value(position));
  }

  void add_coordinates(Entries& entries) const {
    const Integers& rows = integers("row");
    const Integers& columns = integers("col");
    require(rows.size() == data_header_.elements && columns.size() == rows.size(),
            "row, col and data differ in length");
    for (Index i = 0; i < rows.size(); ++i) add(entries, rows[i], columns[i], i);
  }

  /// Element (k, j) of the data is in column j of diagonal k. What lies outside is padding.
  void add_diagonals(Entries& entries) const {
    const Integers& offsets = integers("offsets");
    const std::vector<Index>& sizes = data_header_.sizes;
    require(sizes.size() == 2 && sizes[0] == offsets.size(), "each offset needs a row of data");
    for (Index k = 0; k < offsets.size(); ++k) {
      const Index end = std::min({sizes[1], shape_.cols, shape_.rows + offsets[k]});
      for (Index j = std::max<Index>(offsets[k], 0); j < end; ++j) {
        const Index position = data_header_.fortran_order ? k + j * sizes[0] : k * sizes[1] + j;
        if (value(position) != 0.0) add(entries, j - offsets[k], j, position);
      }
    }
  }

  /// csr is bsr with blocks of one element, and csc is csr of the transpose.
  void add_compressed(Entries& entries) const {
    const Integers& offsets = integers("indptr");
    const Integers& indices = integers("indices");
    std::vector<Index> sizes = data_header_.sizes;
    require(sizes.size() == (format_ == "bsr" ? 3 : 1) && sizes[0] == indices.size(),
            "indices and data differ in length");
    sizes.resize(3, 1);
    const Index count = sizes[0];
    const Index height = sizes[1];
    const Index width = sizes[2];
    const bool by_columns = format_ == "csc";
    const Index lines = by_columns ? shape_.cols : shape_.rows;
    require(height > 0 && width > 0 && lines % height == 0 &&
                offsets.size() == lines / height + 1 && offsets[0] == 0,
            "indptr does not suit the shape");
    for (Index line = 0; line + 1 < offsets.size(); ++line) {
      require(offsets[line] <= offsets[line + 1] && offsets[line + 1] <= count,
              "indptr falls, or passes the end of the data");
      for (Index k = offsets[line]; k < offsets[line + 1]; ++k) {
        require(indices[k] >= 0 && indices[k] <= max_extent / width,
                "an index is outside the matrix");
        for (Index i = 0; i < height; ++i) {
          for (Index j = 0; j < width; ++j) {
            const Index major = line * height + i;
            const Index minor = indices[k] * width + j;
            add(entries, by_columns ? minor : major, by_columns ? major : minor,
                data_header_.fortran_order ? k + count * (i + height * j)
                                           : (k * height + i) * width + j);
          }
        }
      }
    }
  }

  const InputFile& file_;
  std::string format_;
  Shape shape_;
  std::map<std::string, Integers> integers_;
  NpyHeader data_header_;
  AnyMatrix data_;
};

}  // namespace

bool is_scipy_sparse(const NpzArchive& npz) {
  const auto has = [&](const char* name) { return std::ranges::count(npz.names(), name) > 0; };
  return has("format") && has("shape") && has("data");
}

FileContents read_scipy_sparse(const InputFile& file, NpzArchive& npz, const Request& request) {
  return SparseArchive(file, npz, request).read(request);
}

}  // namespace plinalg::io
