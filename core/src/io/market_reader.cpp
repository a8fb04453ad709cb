#include <fmt/core.h>

#include <cmath>

#include "io/dense.hpp"
#include "io/formats.hpp"
#include "io/market_parser.hpp"

namespace plinalg::io {
namespace {

/// Where the dense matrix is this many times the file's size, checking the file costs less than
/// clearing the matrix, so a bad file is refused first.
constexpr Index sparsity_worth_a_check = 100;

template <class T>
class DenseSink final : public EntrySink {
 public:
  DenseSink(HostMatrix<T>& matrix, const LineReader& lines) : matrix_(matrix), lines_(lines) {}

  void add(Index row, Index col, std::complex<double> value) override {
    auto* parts = reinterpret_cast<Real<T>*>(&matrix_(row, col));
    accumulate(parts[0], value.real());
    if constexpr (ComplexElement<T>) accumulate(parts[1], value.imag());
  }

 private:
  void accumulate(Real<T>& sum, double wide) const {
    const auto term = static_cast<Real<T>>(wide);
    if (sum == 0) {
      sum = term;  // Adding would lose the sign of a zero.
      return;
    }
    if (std::isinf(sum + term) && std::isfinite(sum) && std::isfinite(term)) {
      lines_.fail(fmt::format("the sum of this repeated entry overflows {}", name_of(dtype_of<T>)));
    }
    sum += term;
  }

  HostMatrix<T>& matrix_;
  const LineReader& lines_;
};

}  // namespace

AnyMatrix read_market(InputFile& file, std::optional<DType> wanted) {
  MarketParser parser(file);
  const Shape shape = parser.header().shape;
  const DType type = wanted.value_or(parser.header().type());
  const char* advice = parser.header().coordinate
                           ? "; spmv, solve --method cg|gmres and SparseMatrix keep it sparse"
                           : "";
  check_fits(file, shape, type, advice);
  if (shape.rows * shape.cols * size_of(type) / sparsity_worth_a_check > file.size()) {
    InputFile again(file.name(), [](const std::string&) {});
    MarketParser(again).count_entries();
  }
  AnyMatrix matrix = allocate(file, shape, type, advice);
  std::visit(
      [&](auto& held) {
        DenseSink sink(held, parser.lines());
        parser.read_entries(type, sink);
      },
      matrix);
  return matrix;
}

FileInfo describe_market(InputFile& file) {
  MarketParser parser(file);
  const MarketHeader& header = parser.header();
  return {.shape = header.shape,
          .type = header.type(),
          .sparse = header.coordinate,
          .stored = header.stored,
          .entries = parser.count_entries(),
          .storage = header.storage};
}

}  // namespace plinalg::io
