// Solves a system with ScaLAPACK's pdgesv on a 2x2 grid, and knows nothing of plinalg.
#include <array>
#include <cmath>
#include <cstdio>
#include <vector>

extern "C" {
using Int = const int&;
void Cblacs_pinfo(int& rank, int& ranks);
void Cblacs_get(int context, int what, int& value);
void Cblacs_gridinit(int& context, const char* order, int rows, int cols);
void Cblacs_gridinfo(int context, int& rows, int& cols, int& row, int& col);
void Cblacs_exit(int keep_mpi);
int numroc_(Int n, Int block, Int process, Int first, Int processes);
void pdgesv_(Int n, Int nrhs, double* a, Int ia, Int ja, const int* a_layout, int* pivots,
             double* b, Int ib, Int jb, const int* b_layout, int& info);
}

namespace {

constexpr int n = 500;
constexpr int block = 32;
constexpr int side = 2;

// No diagonal stands out, so rows are swapped between the ranks.
double element(int row, int col) { return std::sin(1.0 * (row + 1) * (col + 2) + row); }
double solution(int row) { return 1 + row % 7; }
int global(int local, int process) {
  return (local / block * side + process) * block + local % block;
}

}  // namespace

int main() {
  int rank = 0, ranks = 0, context = 0, grid_rows = 0, grid_cols = 0, row = 0, col = 0;
  Cblacs_pinfo(rank, ranks);
  Cblacs_get(-1, 0, context);
  Cblacs_gridinit(context, "R", side, side);
  Cblacs_gridinfo(context, grid_rows, grid_cols, row, col);
  const int rows = numroc_(n, block, row, 0, side);
  const int cols = numroc_(n, block, col, 0, side);

  std::vector<double> a(rows * cols), b(rows);
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < cols; ++j) a[i + j * rows] = element(global(i, row), global(j, col));
    for (int j = 0; j < n; ++j) b[i] += element(global(i, row), j) * solution(j);
  }
  const std::array a_layout{1, context, n, n, block, block, 0, 0, rows};
  const std::array b_layout{1, context, n, 1, block, block, 0, 0, rows};
  std::vector<int> pivots(rows + block);
  int info = 0;
  pdgesv_(n, 1, a.data(), 1, 1, a_layout.data(), pivots.data(), b.data(), 1, 1, b_layout.data(),
          info);

  // The first column of the grid holds the solution.
  int correct = 0;
  for (int i = 0; i < rows && col == 0; ++i)
    correct += std::abs(b[i] - solution(global(i, row))) < 1e-9;
  std::printf("rank %d: info %d, %d correct\n", rank, info, correct);
  Cblacs_exit(0);
}
