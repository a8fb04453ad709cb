#include "io/entries.hpp"

#include <fmt/core.h>

#include <cmath>
#include <plinalg/detail/sparse_size.hpp>

#include "io/dense.hpp"
#include "io/numbers.hpp"

namespace plinalg::io {

Entries::Entries(const InputFile& file, const Request& request, FileInfo info)
    : file_(file), type_(request.type.value_or(info.type)), contents_{std::move(info)} {
  const bool sparse = contents_.info.sparse;
  contents_.info.entries = 0;
  if (request.as == ReadAs::description) return;
  if (request.as == ReadAs::sparse || (request.as == ReadAs::stored && sparse)) {
    prepare_list();
    return;
  }
  contents_.dense.matrices.push_back(
      allocate(file, contents_.info.shape, type_,
               sparse ? "; spmv, solve --method cg|gmres and SparseMatrix keep it sparse" : ""));
  store_ = with_element(type_, []<class T>(Type<T>) { return &Entries::sum<T>; });
}

Entries::Entries(const LineReader& lines, const Request& request, FileInfo info, Symmetry symmetry)
    : Entries(lines.file(), request, std::move(info)) {
  lines_ = &lines;
  symmetry_ = symmetry;
}

void Entries::prepare_list() {
  const FileInfo& info = contents_.info;
  const Index expected = info.sparse ? info.stored : 0;
  try {
    detail::check_sparse_size("too large", info.shape, expected);
  } catch (const Error& error) {
    file_.fail(0, error.what());
  }
  with_element(type_, [&]<class T>(Type<T>) {
    auto& coo = contents_.sparse.emplace<CooArrays<T>>(CooArrays<T>{info.shape});
    coo.rows = detail::room_for<std::int32_t>(expected);
    coo.columns = detail::room_for<std::int32_t>(expected);
    coo.values = detail::room_for<T>(expected);
    store_ = &Entries::list<T>;
  });
}

void Entries::fail(std::string_view cause) const {
  file_.fail(lines_ != nullptr ? lines_->number() : 0, cause);
}

template <class T>
void Entries::sum(Index row, Index col, std::complex<double> value) {
  const auto accumulate = [&](Real<T>& total, double wide) {
    const auto term = static_cast<Real<T>>(wide);
    if (std::isinf(total + term) && std::isfinite(total) && std::isfinite(term)) {
      fail(fmt::format("the sum of this repeated entry overflows {}", name_of(type_)));
    }
    total = total == 0 ? term : total + term;  // Adding would lose the sign of a zero.
  };
  auto& matrix = std::get<HostMatrix<T>>(contents_.dense.matrices.front());
  auto* parts = reinterpret_cast<Real<T>*>(&matrix(row, col));
  accumulate(parts[0], value.real());
  if constexpr (ComplexElement<T>) accumulate(parts[1], value.imag());
}

template <class T>
void Entries::list(Index row, Index col, std::complex<double> value) {
  if (!contents_.info.sparse && value == 0.0) return;
  auto& coo = std::get<CooArrays<T>>(contents_.sparse);
  coo.rows.push_back(static_cast<std::int32_t>(row));
  coo.columns.push_back(static_cast<std::int32_t>(col));
  T& kept = coo.values.emplace_back(static_cast<Real<T>>(value.real()));
  if constexpr (ComplexElement<T>) kept.imag(static_cast<Real<T>>(value.imag()));
}

void Entries::keep(Index row, Index col, std::complex<double> value) {
  ++contents_.info.entries;
  if (store_ != nullptr) (this->*store_)(row, col, value);
}

void Entries::add(Index row, Index col, std::complex<double> value) {
  if (!fits(value, type_)) fail(explain_misfit(value, type_));
  keep(row, col, value);
  if (symmetry_ == Symmetry::general || row == col) return;
  Index& first_line = row < col ? upper_line_ : lower_line_;
  if (first_line == 0) first_line = lines_->number();
  if (upper_line_ != 0 && lower_line_ != 0) {
    fail(fmt::format(
        "line {} is above the diagonal and line {} below it, but '{}' lists one triangle; if the "
        "file lists the whole matrix, its header must call it general or unsymmetric",
        upper_line_, lower_line_, contents_.info.storage));
  }
  const bool complex = is_complex(contents_.info.type);
  if (symmetry_ == Symmetry::skew) value = complex ? -value : -value.real();
  if (symmetry_ == Symmetry::hermitian && complex) value = std::conj(value);
  keep(col, row, value);
}

}  // namespace plinalg::io
