// The one member of SparseMatrix that needs the readers.
#include <plinalg/io.hpp>
#include <plinalg/sparse.hpp>

namespace plinalg {

template <Element T>
SparseMatrix<T> SparseMatrix<T>::from_file(Context& context, const std::filesystem::path& path,
                                           SparseFormat format, const ReadOptions& options) {
  const CooArrays<T> coo = read_sparse<T>(path, options);
  try {
    return from_coo(context, coo, format);
  } catch (const std::bad_alloc&) {
    throw FileError(path.string() + ": it takes more memory than this process may allocate");
  }
}

template SparseMatrix<float> SparseMatrix<float>::from_file(Context&, const std::filesystem::path&,
                                                            SparseFormat, const ReadOptions&);
template SparseMatrix<double> SparseMatrix<double>::from_file(Context&,
                                                              const std::filesystem::path&,
                                                              SparseFormat, const ReadOptions&);
template SparseMatrix<Complex<float>> SparseMatrix<Complex<float>>::from_file(
    Context&, const std::filesystem::path&, SparseFormat, const ReadOptions&);
template SparseMatrix<Complex<double>> SparseMatrix<Complex<double>>::from_file(
    Context&, const std::filesystem::path&, SparseFormat, const ReadOptions&);

}  // namespace plinalg
