#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "io/binary.hpp"
#include "io/compression.hpp"
#include "io/entries.hpp"
#include "io/matio.hpp"
#include "io/numbers.hpp"

namespace plinalg::io {
namespace {

constexpr Index values_per_read = 1 << 16;

/// A variable of numbers, or such a field of a struct.
struct Array {
  std::string variable;
  std::vector<std::size_t> fields;
  /// What reading the whole variable takes, as far as its sizes tell.
  double bytes = 0;
};

double elements_of(const matvar_t& variable) {
  double count = 1;
  for (int i = 0; i < variable.rank && variable.dims != nullptr; ++i) {
    count *= static_cast<double>(variable.dims[i]);
  }
  return count;
}

std::optional<StoredType> stored_type(const matvar_t& variable) {
  static constexpr std::pair<matio_types, StoredType> known[] = {
      {MAT_T_DOUBLE, {'f', 8}}, {MAT_T_SINGLE, {'f', 4}}, {MAT_T_INT8, {'i', 1}},
      {MAT_T_INT16, {'i', 2}},  {MAT_T_INT32, {'i', 4}},  {MAT_T_INT64, {'i', 8}},
      {MAT_T_UINT8, {'u', 1}},  {MAT_T_UINT16, {'u', 2}}, {MAT_T_UINT32, {'u', 4}},
      {MAT_T_UINT64, {'u', 8}}};
  for (const auto& [type, stored] : known) {
    if (type == variable.data_type)
      return {{stored.kind, stored.part_bytes, variable.isComplex != 0}};
  }
  return std::nullopt;
}

class MatlabReader {
 public:
  MatlabReader(const InputFile& file, const Request& request)
      : file_(file), request_(request), lib_(matio(file.name())) {}

  FileContents read() {
    const std::lock_guard lock(lib_.mutex);
    const MatVariable variable = load();
    const std::optional<StoredType> type = stored_type(*array_);
    if (!type || array_->rank < 2) refuse_as_damaged();
    type_ = *type;
    if (std::any_of(array_->dims + 2, array_->dims + array_->rank,
                    [](std::size_t n) { return n != 1; })) {
      file_.fail(0,
                 fmt::format("the array has {} dimensions; for a batch, save it as a .npy stack, "
                             "with the matrices in the last two",
                             array_->rank));
    }
    if (std::max(array_->dims[0], array_->dims[1]) > max_extent) refuse_as_damaged();
    shape_ = {static_cast<Index>(array_->dims[0]), static_cast<Index>(array_->dims[1])};
    if (variable->name != nullptr && triplets_.contains(variable->name)) return read_triplets();
    return array_->class_type == MAT_C_SPARSE ? read_sparse() : read_dense();
  }

 private:
  [[noreturn]] void refuse_as_damaged() const {
    file_.fail(0, "it is not a whole and sound MATLAB file");
  }

  /// Lists the arrays within `variable`, and returns their size.
  double list(matvar_t& variable, const std::string& name, const Array& place) {
    if (variable.class_type >= MAT_C_SPARSE && variable.class_type <= MAT_C_UINT64) {
      names_.push_back(name);
      arrays_.push_back(place);
    }
    if (variable.class_type == MAT_C_SPARSE) return 0;
    double bytes =
        elements_of(variable) * std::max(variable.data_size, 1) * (variable.isComplex != 0 ? 2 : 1);
    if (variable.class_type != MAT_C_STRUCT || elements_of(variable) != 1 ||
        variable.data == nullptr)
      return bytes;
    for (std::size_t i = 0; i < lib_.Mat_VarGetNumberOfFields(&variable); ++i) {
      matvar_t* field = lib_.Mat_VarGetStructFieldByIndex(&variable, i, 0);
      if (field == nullptr || field->name == nullptr) continue;
      Array inner = place;
      inner.fields.push_back(i);
      bytes += list(*field, name + '.' + field->name, inner);
    }
    return bytes;
  }

  InputFile checked() {
    if (is_matlab_5(file_)) return checked_matlab_5(file_, request_.options);
    return is_matlab_4(file_) ? checked_matlab_4(file_, triplets_) : file_;
  }

  /// Returns the variable that holds the array asked for, and points `array_` at that.
  MatVariable load() {
    const InputFile source = checked();
    const MatFile mat(lib_.Mat_Open(source.path().c_str(), MAT_ACC_RDONLY), lib_.Mat_Close);
    if (!mat) file_.fail(0, "it is not a MATLAB file; in Octave, save it with -v7");
    for (std::size_t count = 0;; ++count) {
      const MatVariable variable(lib_.Mat_VarReadNextInfo(mat.get()), lib_.Mat_VarFree);
      if (!variable) break;
      if (count == max_members)
        file_.fail(0, fmt::format("it has more than the limit of {} variables", count));
      // MATLAB keeps the data of its objects in a variable without a name.
      if (variable->name == nullptr || *variable->name == '\0') continue;
      const std::size_t first = arrays_.size();
      const double bytes = list(*variable, variable->name, {variable->name});
      for (std::size_t i = first; i < arrays_.size(); ++i) arrays_[i].bytes = bytes;
    }
    // SuiteSparse has the matrix in this field, beside right-hand sides and the like.
    const std::string usual = std::ranges::count(names_, "Problem.A") > 0 ? "Problem.A" : "";
    const Array& chosen =
        arrays_[choose_array(file_, names_, request_.name.empty() ? usual : request_.name)];
    check_unpacked(file_, request_.options, chosen.bytes, file_.packed_size());
    MatVariable variable(lib_.Mat_VarRead(mat.get(), chosen.variable.c_str()), lib_.Mat_VarFree);
    array_ = variable.get();
    for (const std::size_t field : chosen.fields) {
      if (array_ != nullptr) array_ = lib_.Mat_VarGetStructFieldByIndex(array_, field, 0);
    }
    if (array_ == nullptr) file_.fail(0, "it is damaged, or too large for this process's memory");
    return variable;
  }

  /// Values `first` to `first + count - 1` of matio's data, which has the two parts apart.
  void widen_values(const void* data, Index first, Index count) {
    if (data == nullptr) refuse_as_damaged();
    const auto* parts = static_cast<const mat_complex_split_t*>(data);
    const auto* real = static_cast<const char*>(type_.complex ? parts->Re : data);
    const auto* imag = static_cast<const char*>(type_.complex ? parts->Im : data);
    if (real == nullptr || imag == nullptr) refuse_as_damaged();
    const Index skipped = first * type_.part_bytes;
    widen(type_, real + skipped, imag + skipped, type_.part_bytes, count, values_);
  }

  FileContents read_dense() {
    if (elements_of(*array_) * static_cast<double>(type_.part_bytes) >
        static_cast<double>(array_->nbytes)) {
      refuse_as_damaged();
    }
    FileInfo info = describe_dense(shape_, type_.own_type(), "dense");
    if (request_.as == ReadAs::description) return {std::move(info)};
    const DType type = request_.type.value_or(info.type);
    AnyMatrix matrix = allocate(file_, shape_, type);
    const detail::Operand column = detail::borrow(detail::output_of(matrix).data, type,
                                                  {info.stored, 1}, 1, 1, Location::host);
    for (Index first = 0; first < info.stored; first += values_per_read) {
      const Index count = std::min(values_per_read, info.stored - first);
      widen_values(array_->data, first, count);
      for (Index i = 0; i < count && type != info.type; ++i) {
        if (fits(values_[i], type)) continue;
        file_.fail(0, fmt::format("element ({}, {}): {}", (first + i) % shape_.rows + 1,
                                  (first + i) / shape_.rows + 1, explain_misfit(values_[i], type)));
      }
      assign(column.block(first, 0, count, 1), values_);
    }
    return contents_with(std::move(info), std::move(matrix));
  }

  FileContents read_sparse() {
    const auto* sparse = static_cast<const mat_sparse_t*>(array_->data);
    if (sparse == nullptr || sparse->jc == nullptr || sparse->njc != shape_.cols + 1 ||
        sparse->jc[0] != 0 || !std::is_sorted(sparse->jc, sparse->jc + sparse->njc)) {
      refuse_as_damaged();
    }
    const Index stored = sparse->jc[shape_.cols];
    if (stored > std::min(sparse->nir, sparse->ndata) || (stored > 0 && sparse->ir == nullptr))
      refuse_as_damaged();
    Entries entries = sparse_entries(shape_, type_.own_type(), stored);
    for (Index k = 0, col = 0; k < stored; ++k) {
      while (k >= sparse->jc[col + 1]) ++col;
      if (k % values_per_read == 0)
        widen_values(sparse->data, k, std::min(values_per_read, stored - k));
      if (sparse->ir[k] >= shape_.rows) refuse_as_damaged();
      entries.add(sparse->ir[k], col, values_[k % values_per_read]);
    }
    return entries.finish();
  }

  /// A fourth column has imaginary parts, and the last row has the shape.
  FileContents read_triplets() {
    const auto* table = static_cast<const double*>(array_->data);
    const Index rows = shape_.rows;
    const bool complex = shape_.cols == 4;
    if (table == nullptr || type_.complex || array_->data_type != MAT_T_DOUBLE || rows < 1 ||
        (shape_.cols != 3 && !complex)) {
      refuse_as_damaged();
    }
    const auto whole = [&](Index k, Index col, Index least, Index most) {
      const double value = table[k + col * rows];
      const bool within = value >= static_cast<double>(least) && value <= static_cast<double>(most);
      if (!within || value != std::floor(value)) refuse_as_damaged();
      return static_cast<Index>(value);
    };
    const Index stored = rows - 1;
    const Shape shape{whole(stored, 0, 0, max_extent), whole(stored, 1, 0, max_extent)};
    Entries entries = sparse_entries(shape, complex ? DType::c128 : DType::f64, stored);
    for (Index k = 0; k < stored; ++k) {
      entries.add(whole(k, 0, 1, shape.rows) - 1, whole(k, 1, 1, shape.cols) - 1,
                  {table[k + 2 * rows], complex ? table[k + 3 * rows] : 0});
    }
    return entries.finish();
  }

  [[nodiscard]] Entries sparse_entries(Shape shape, DType type, Index stored) const {
    return {file_,
            request_,
            {.shape = shape, .type = type, .sparse = true, .stored = stored, .storage = "sparse"}};
  }

  const InputFile& file_;
  const Request& request_;
  const Matio& lib_;
  std::vector<std::string> names_;
  std::vector<Array> arrays_;
  /// The sparse variables of version 4.
  std::set<std::string> triplets_;
  matvar_t* array_ = nullptr;
  StoredType type_;
  Shape shape_;
  RowValues values_;
};

}  // namespace

FileContents read_matlab(const InputFile& file, const Request& request) {
  return MatlabReader(file, request).read();
}

}  // namespace plinalg::io
