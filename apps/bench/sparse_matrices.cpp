#include "sparse_matrices.hpp"

#include <numeric>
#include <random>

#include "check.hpp"

namespace plinalg::bench {
namespace {

using Engine = std::mt19937_64;

int between(Engine& engine, int low, int high) {
  return std::uniform_int_distribution(low, high)(engine);
}

void end_row(HostCsr& a) { a.offsets.push_back(static_cast<std::int32_t>(a.entries())); }

HostCsr stencil(int side) {
  HostCsr a;
  const auto inside = [&](int coordinate) { return coordinate >= 0 && coordinate < side; };
  for (int row = 0; row < side * side * side; ++row) {
    for (int neighbour = 0; neighbour < 27; ++neighbour) {
      const int x = row % side + neighbour % 3 - 1;
      const int y = row / side % side + neighbour / 3 % 3 - 1;
      const int z = row / side / side + neighbour / 9 - 1;
      if (inside(x) && inside(y) && inside(z)) a.columns.push_back((z * side + y) * side + x);
    }
    end_row(a);
  }
  return a;
}

/// Up to `count` columns, 1 to `widest_gap` apart, centred on the diagonal where the edges allow.
void add_around(std::vector<std::int32_t>& columns, Engine& engine, int row, int size, int count,
                int widest_gap) {
  const Index span = Index{count} * (1 + widest_gap) / 2;
  Index column = std::max<Index>(0, std::min(row - span / 2, size - span));
  for (; count > 0 && column < size; --count, column += between(engine, 1, widest_gap)) {
    columns.push_back(static_cast<std::int32_t>(column));
  }
}

HostCsr irregular(const SparseProduct& work) {
  Engine engine(1);
  HostCsr a;
  std::vector<std::int32_t> row;
  for (int i = 0; i < work.size; ++i) {
    row.clear();
    if (work.sparsity == Sparsity::powerlaw) {
      const double length = 5 * std::pow(1 - std::uniform_real_distribution()(engine), -1 / 1.3);
      add_around(row, engine, i, work.size, static_cast<int>(std::min<double>(length, work.size)),
                 16);
    } else if (work.sparsity == Sparsity::blocks) {
      add_around(row, engine, i, work.size, between(engine, 1, 27), 8);
    } else {
      row.resize(between(engine, 1, 32));
      for (std::int32_t& column : row) column = between(engine, 0, work.size - 1);
      std::sort(row.begin(), row.end());
      row.erase(std::unique(row.begin(), row.end()), row.end());
    }
    const int side = work.sparsity == Sparsity::blocks ? sparse_block : 1;
    for (int copy = 0; copy < side; ++copy) {
      for (const std::int32_t column : row) {
        for (int j = 0; j < side; ++j) a.columns.push_back(column * side + j);
      }
      end_row(a);
    }
  }
  return a;
}

/// Row i of A x, and the same with every term's magnitude.
std::pair<double, double> row_product(const HostCsr& a, std::span<const double> x, Index i) {
  std::pair sums(0.0, std::numeric_limits<double>::min());
  for (Index k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
    const double term = a.values[k] * x[a.columns[k]];
    sums.first += term;
    sums.second += std::abs(term);
  }
  return sums;
}

}  // namespace

std::vector<double> random_vector(Index length) {
  Engine engine(length);
  std::vector<double> values(length);
  for (double& value : values) value = static_cast<double>(static_cast<Index>(engine())) * 0x1p-63;
  return values;
}

HostCsr generate(const SparseProduct& work) {
  HostCsr a = work.sparsity == Sparsity::stencil ? stencil(work.size) : irregular(work);
  a.values = random_vector(a.entries());
  return a;
}

// Diffusion with a random conductance between neighbours, and zero beyond the boundary.
HostCsr generate(const ConjugateGradients& work) {
  HostCsr a = stencil(work.side);
  const std::vector<double> noise = random_vector(a.rows());
  a.values.resize(a.entries());
  for (Index i = 0; i < a.rows(); ++i) {
    double total = 27 - (a.offsets[i + 1] - a.offsets[i]);
    double* diagonal = a.values.data();
    for (Index k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      if (a.columns[k] == i) {
        diagonal += k;
      } else {
        a.values[k] = -1 - noise[i] * noise[a.columns[k]];
        total -= a.values[k];
      }
    }
    *diagonal = total;
  }
  return a;
}

double product_error(const HostCsr& a, std::span<const double> x, std::span<const double> y) {
  double worst = 0;
  for (Index i = 0; i < a.rows(); ++i) {
    const auto [sum, magnitude] = row_product(a, x, i);
    const double allowed =
        (a.offsets[i + 1] - a.offsets[i] + 1) * std::numeric_limits<double>::epsilon();
    worst = worse(worst, std::abs(y[i] - sum) / magnitude / allowed);
  }
  return worst;
}

double relative_residual(const HostCsr& a, std::span<const double> x, std::span<const double> b) {
  double squares = 0;
  for (Index i = 0; i < a.rows(); ++i) squares += std::pow(b[i] - row_product(a, x, i).first, 2);
  return std::sqrt(squares / std::inner_product(b.begin(), b.end(), b.begin(), 0.0));
}

}  // namespace plinalg::bench
