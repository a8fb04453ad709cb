#include <iostream>
#include <plinalg/plinalg.hpp>

namespace pl = plinalg;

int main() {
  pl::Context ctx;
  const pl::HostMatrix<double> a{{2, 1}, {1, 3}};
  const pl::HostMatrix<double> b{{4}, {7}};
  const pl::HostMatrix<double> x = pl::solve(ctx, a, b).to_host();
  std::cout << "x = " << x(0, 0) << ' ' << x(1, 0) << '\n';
}
