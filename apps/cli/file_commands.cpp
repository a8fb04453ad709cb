#include <fmt/core.h>

#include "commands.hpp"
#include "json.hpp"
#include "matrices.hpp"
#include "sparse.hpp"

namespace plinalg::cli {
namespace {

const char* name_of(FileFormat format) {
  if (format == FileFormat::matrix_market) return "Matrix Market";
  if (format == FileFormat::npy) return "NumPy";
  return format == FileFormat::csv ? "CSV" : "text";
}

/// Gershgorin's discs then lie right of zero, even where |element| reaches the root of 2.
void make_positive_definite(AnyMatrix& matrix) {
  mirror_lower_triangle(matrix);
  std::visit(
      []<class T>(HostMatrix<T>& a) {
        for (Index i = 0; i < a.rows(); ++i) a(i, i) += static_cast<Real<T>>(2 * a.rows());
      },
      matrix);
}

}  // namespace

Exit run_random(const RandomOptions& options) {
  if (!options.output.empty()) format_of(options.output);
  if (options.positive_definite && options.shape.rows != options.shape.cols) {
    throw ArgumentError(
        fmt::format("random: --spd needs a square shape, not {}", text_of(options.shape)));
  }
  AnyMatrix matrix;
  try {
    matrix = random_matrix(options.shape, options.type.value_or(DType::f64), options.seed);
  } catch (const OutOfMemoryError& error) {
    throw ArgumentError(fmt::format("random: {}", error.what()));
  }
  if (options.positive_definite) make_positive_definite(matrix);
  write_or_print(options.output, matrix);
  return Exit::done;
}

Exit run_info(const std::string& file, bool json) {
  const FileInfo info = describe_file(file, warn);
  const std::optional<SparseInfo> sparse = describe_sparse(file, info);
  if (json) {
    print(json_of(file, name_of(info.format), info, sparse));
    return Exit::done;
  }
  const double elements =
      static_cast<double>(info.shape.rows) * static_cast<double>(info.shape.cols);
  print(fmt::format("file     {}\nformat   {}: {}\nshape    {}\ntype     {}\n", file,
                    name_of(info.format), info.storage, text_of(info.shape),
                    plinalg::name_of(info.type)));
  if (info.sparse) {
    print(fmt::format("entries  {} ({} stored), {:.3g}% of the matrix\n", info.entries, info.stored,
                      100 * static_cast<double>(info.entries) / std::max(elements, 1.0)));
  }
  if (sparse) print(text_of(*sparse, info.shape.rows));
  print(fmt::format("dense    {:.3g} MB\n",
                    elements * static_cast<double>(size_of(info.type)) / 1e6));
  return Exit::done;
}

Exit run_convert(const std::string& input, const std::string& output, std::optional<DType> type) {
  format_of(output);
  write_or_print(output, read_matrix(input, type, warn));
  return Exit::done;
}

}  // namespace plinalg::cli
