// Writes version 5 without compression, which every MATLAB, Octave and SciPy reads.
#include <algorithm>
#include <numeric>

#include "io/matio.hpp"
#include "io/text.hpp"
#include "io/write_buffer.hpp"

namespace plinalg::io {
namespace {

/// Loading x.mat then defines x, and overwrites no other variable.
std::string variable_name(const std::string& file) {
  constexpr std::size_t longest = 63;
  std::string name = bare_name(file);
  std::ranges::replace_if(
      name, [](char c) { return !is_letter(c) && !is_digit(c); }, '_');
  if (name.empty() || !is_letter(name.front())) name.insert(0, 1, 'x');
  return name.substr(0, longest);
}

/// Real and imaginary parts apart, as matio takes them.
template <class R>
struct Parts {
  void add(std::complex<double> value) {
    real.push_back(static_cast<R>(value.real()));
    if (complex) imag.push_back(static_cast<R>(value.imag()));
  }
  void* data() {
    // matio takes a null pointer for data that are missing, not for none.
    real.reserve(1);
    imag.reserve(1);
    split = {real.data(), imag.data()};
    return complex ? static_cast<void*>(&split) : real.data();
  }

  bool complex = false;
  std::vector<R> real, imag;
  mat_complex_split_t split{};
};

void check_size(const std::string& file, Shape shape, Index bytes) {
  constexpr Index most = (Index{1} << 31) - 1024;
  if (std::max({shape.rows, shape.cols, bytes}) <= most) return;
  refuse_to_write(file, "a .mat file's variable holds at most 2 GiB; write .npy, .npz or .mtx");
}

/// matio writes only to a path, so this goes through a file in memory.
void write_variable(const ByteSink& sink, const std::string& file, matio_classes kind, Shape shape,
                    bool complex, void* data) {
  const Matio& lib = matio(file);
  const std::lock_guard lock(lib.mutex);
  const InputFile memory = InputFile::in_memory(file);
  std::size_t sizes[] = {static_cast<std::size_t>(shape.rows),
                         static_cast<std::size_t>(shape.cols)};
  const MatVariable variable(
      lib.Mat_VarCreate(variable_name(file).c_str(), kind,
                        kind == MAT_C_SINGLE ? MAT_T_SINGLE : MAT_T_DOUBLE, 2, sizes, data,
                        MAT_F_DONT_COPY_DATA | (complex ? MAT_F_COMPLEX : 0)),
      lib.Mat_VarFree);
  MatFile mat(lib.Mat_CreateVer(memory.path().c_str(), "MATLAB 5.0 MAT-file, written by plinalg",
                                MAT_FT_MAT5),
              lib.Mat_Close);
  if (!variable || !mat || lib.Mat_VarWrite(mat.get(), variable.get(), MAT_COMPRESSION_NONE) != 0) {
    refuse_to_write(file, "matio failed");
  }
  mat.reset();
  // matio does not report a write that fell short.
  InputFile written = checked_matlab_5(InputFile::open(memory.path(), file), {});
  if (written.size() <= 128 + 8) refuse_to_write(file, "matio failed");
  std::string buffer(std::size_t{1} << 18, '\0');
  while (const std::size_t got = written.read(buffer.data(), buffer.size()))
    sink({buffer.data(), got});
}

}  // namespace

void write_matlab(const ByteSink& sink, const std::string& file, const detail::Operand& matrix) {
  const auto write = [&]<class R>(Parts<R> parts, matio_classes kind) {
    check_size(file, matrix.shape(),
               matrix.elements() * Index{sizeof(R)} * (parts.complex ? 2 : 1));
    for_each_element(matrix.t(), [&](auto value, Index, Index) {
      parts.add({static_cast<double>(std::real(value)), static_cast<double>(std::imag(value))});
    });
    write_variable(sink, file, kind, matrix.shape(), parts.complex, parts.data());
  };
  const bool complex = is_complex(matrix.type);
  is_single(matrix.type) ? write(Parts<float>{complex}, MAT_C_SINGLE)
                         : write(Parts<double>{complex}, MAT_C_DOUBLE);
}

/// MATLAB's sparse matrices are in double precision, sorted by column and row, and without repeats.
void write_matlab(const ByteSink& sink, const std::string& file,
                  const detail::SparseOutput& matrix) {
  Parts<double> parts{is_complex(matrix.values.type)};
  check_size(file, matrix.shape,
             4 * matrix.shape.cols + matrix.values.rows * (parts.complex ? 20 : 12));
  struct Entry {
    std::pair<std::int32_t, std::int32_t> col_and_row;
    std::complex<double> value;
  };
  std::vector<Entry> entries;
  for_each_element(matrix.values, [&](auto value, Index i, Index) {
    entries.push_back(
        {{matrix.columns[i], matrix.rows[i]},
         {static_cast<double>(std::real(value)), static_cast<double>(std::imag(value))}});
  });
  std::ranges::stable_sort(entries, {}, &Entry::col_and_row);
  std::vector<mat_uint32_t> rows;
  std::vector<mat_uint32_t> offsets(matrix.shape.cols + 1);
  for (auto entry = entries.begin(); entry != entries.end();) {
    const auto place = entry->col_and_row;
    std::complex<double> sum;
    for (; entry != entries.end() && entry->col_and_row == place; ++entry) sum += entry->value;
    if (sum == 0.0) continue;
    parts.add(sum);
    rows.push_back(place.second);
    ++offsets[place.first + 1];
  }
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  const auto count = static_cast<mat_uint32_t>(rows.size());
  rows.reserve(1);
  mat_sparse_t sparse{std::max(count, 1U),
                      rows.data(),
                      count,
                      offsets.data(),
                      static_cast<mat_uint32_t>(offsets.size()),
                      count,
                      parts.data()};
  write_variable(sink, file, MAT_C_SPARSE, matrix.shape, parts.complex, &sparse);
}

}  // namespace plinalg::io
