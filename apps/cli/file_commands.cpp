#include <fmt/core.h>

#include "commands.hpp"
#include "json.hpp"
#include "matrices.hpp"
#include "output_paths.hpp"
#include "sparse.hpp"

namespace plinalg::cli {
namespace {

const char* format_name(FileFormat format) {
  if (format == FileFormat::matrix_market) return "Matrix Market";
  if (format == FileFormat::npy || format == FileFormat::npz) return "NumPy";
  if (format == FileFormat::matlab) return "MATLAB";
  if (format == FileFormat::rutherford_boeing) return "Rutherford-Boeing";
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

Exit run_info(const FileOptions& options) {
  const std::string& file = options.input;
  const FileInfo info = describe_file(file, options.reading[0]);
  const std::optional<SparseInfo> sparse = describe_sparse(file, options.reading[0], info);
  if (options.json) {
    print(json_of(file, format_name(info.format), info, sparse));
    return Exit::done;
  }
  const double elements =
      info.items ? static_cast<double>(info.entries)
                 : static_cast<double>(info.shape.rows) * static_cast<double>(info.shape.cols);
  print(fmt::format("file     {}\nformat   {}: {}\nshape    {}\ntype     {}\n", file,
                    format_name(info.format), info.storage, text_of(info.shape),
                    plinalg::name_of(info.type)));
  if (info.items) print(fmt::format("items    {}\n", *info.items));
  if (info.sparse) {
    print(fmt::format("entries  {} ({} stored), {:.3g}% of the matrix\n", info.entries, info.stored,
                      100 * static_cast<double>(info.entries) / std::max(elements, 1.0)));
  }
  if (sparse) print(text_of(*sparse, info.shape.rows));
  print(fmt::format("dense    {:.3g} MB\n",
                    elements * static_cast<double>(size_of(info.type)) / 1e6));
  return Exit::done;
}

Exit run_convert(const FileOptions& options) {
  const std::string& output = options.output;
  const FileFormat format = output.empty() ? FileFormat::text : format_of(output);
  const bool takes_batches = format == FileFormat::npy || format == FileFormat::npz;
  const bool takes_sparse = format == FileFormat::matrix_market || format == FileFormat::npz ||
                            format == FileFormat::matlab;
  const ReadAs as =
      takes_sparse ? ReadAs::stored : (takes_batches ? ReadAs::batch : ReadAs::matrix);
  FileContents contents = read_file(options.input, as, options.type, options.reading[0]);
  check_replacement(output, options.input, contents.info.format);
  FileBatch<AnyMatrix>& batch = contents.dense;
  if (takes_sparse && contents.info.sparse) {
    std::visit([&](const auto& coo) { write_matrix(output, coo); }, contents.sparse);
  } else if (contents.info.items || format == FileFormat::npz) {
    for (AnyMatrix& matrix : batch.matrices)
      widen(matrix, options.type.value_or(contents.info.type));
    // The names that the computing commands give to a stack's items.
    for (std::size_t i = 0;
         !batch.stack_shape.empty() && format == FileFormat::npz && i < batch.matrices.size();
         ++i) {
      batch.names.push_back(name_in_stack(batch.stack_shape, i));
    }
    write_batch(output, batch);
  } else {
    write_or_print(output, batch.matrices.front());
  }
  return Exit::done;
}

}  // namespace plinalg::cli
