// A program that knows only BLAS and LAPACK. It prints all that they leave in its arrays, so that a
// run under the drop-in can be compared with a plain one.
//
//   caller SCENARIO SIZE [VALUE]      VALUE replaces the element in the middle of A
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

// As in many C programs, the calls to BLAS leave out the lengths of the letters.
extern "C" {
using Int = const int&;
using Real = const double&;
using Letter = const char*;
void dgemm_(Letter, Letter, Int, Int, Int, Real, double*, Int, double*, Int, Real, double*, Int);
void dsyrk_(Letter, Letter, Int, Int, Real, double*, Int, Real, double*, Int);
void dsyr2k_(Letter, Letter, Int, Int, Real, double*, Int, double*, Int, Real, double*, Int);
void dtrsm_(Letter, Letter, Letter, Letter, Int, Int, Real, double*, Int, double*, Int);
void dposv_(Letter, Int, Int, double*, Int, double*, Int, int&, std::size_t);
void dgesv_(Int, Int, double*, Int, int*, double*, Int, int&);
void dgeqrf_(Int, Int, double*, Int, double*, double*, Int, int&);
void dsyevd_(Letter, Letter, Int, double*, Int, double*, double*, Int, int*, Int, int&, std::size_t,
             std::size_t);
void zheevd_(Letter, Letter, Int, double*, Int, double*, double*, Int, double*, Int, int*, Int,
             int&, std::size_t, std::size_t);
void dgesdd_(Letter, Int, Int, double*, Int, double*, double*, Int, double*, Int, double*, Int,
             int*, int&, std::size_t);
void zgesdd_(Letter, Int, Int, double*, Int, double*, double*, Int, double*, Int, double*, Int,
             double*, int*, int&, std::size_t);

int complaints = 0;
bool complaints_throw = false;
__attribute__((visibility("default"))) void xerbla_(Letter, Int, std::size_t) {
  ++complaints;
  if (complaints_throw) throw std::invalid_argument("xerbla");
}
}

namespace {

using Numbers = std::vector<double>;

void print(const Numbers& numbers) {
  for (const double number : numbers) std::printf("%.17g\n", number);
  std::fflush(stdout);
}

/// Both triangles make a positive definite matrix. The rows beyond `n` must stay as they are.
Numbers matrix(int n, int ld, int seed) {
  Numbers a(static_cast<std::size_t>(ld) * n);
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = std::sin(1.0 * i * i + seed) / n;
  for (int i = 0; i < n; ++i) a[i + i * ld] += 2;
  return a;
}

struct Problem {
  Numbers solve(const std::string& routine) {
    int info = 0;
    std::vector<int> pivots(n);
    if (routine == "dgemm") {
      dgemm_("n", "t", n, n, n, 0.5, a.data(), ld, a.data(), ld, 2, b.data(), ld);
    } else if (routine == "dsyrk") {
      dsyrk_("u", "n", n, n, 0.5, a.data(), ld, 2, b.data(), ld);
    } else if (routine == "dtrsm") {
      dtrsm_("r", "l", "t", "n", n, n, 0.5, a.data(), ld, b.data(), ld);
    } else if (routine == "dposv") {
      dposv_("l", n, n, a.data(), ld, b.data(), ld, info, 1);
    } else if (routine == "dgesv") {
      dgesv_(n, n, a.data(), ld, pivots.data(), b.data(), ld, info);
    } else if (routine == "square" || routine == "unread") {
      std::ranges::fill(b, NAN);
      dgemm_("n", "n", n, n, n, 1, a.data(), ld, a.data(), ld, 0, b.data(), ld);
      double* factor = routine == "unread" ? nullptr : a.data();
      dgemm_("n", "n", n, n, n, 0, factor, ld, factor, ld, 3, b.data(), ld);
    } else if (routine == "gram") {
      std::ranges::fill(b, NAN);
      dsyrk_("u", "n", n, n, 1, a.data(), ld, 0, b.data(), ld);
      dsyr2k_("l", "t", n, n, 1, a.data(), ld, a.data(), ld, 0, b.data(), ld);
    } else {
      std::exit(2);
    }
    Numbers all{1.0 * info};
    for (const Numbers& part : {a, b, Numbers(pivots.begin(), pivots.end())})
      all.insert(all.end(), part.begin(), part.end());
    return all;
  }

  int n;
  int ld = n + 3;
  Numbers a = matrix(n, ld, 1);
  Numbers b = matrix(n, ld, 2);
};

void from_threads(int n) {
  std::vector<Numbers> results(8);
  {
    std::vector<std::jthread> threads(results.size());
    for (int i = 0; i < std::ssize(results); ++i) {
      threads[i] = std::jthread([&results, i, n] {
        for (int round = 0; round < 20; ++round)
          results[i] = Problem{n + i}.solve(i % 2 == 0 ? "dgemm" : "dposv");
      });
    }
  }
  for (const Numbers& result : results) print(result);
}

void around_a_fork(int n) {
  print(Problem{n}.solve("dgemm"));
  if (fork() == 0) {
    print(Problem{n}.solve("dposv"));
    _exit(0);
  }
  wait(nullptr);
  print(Problem{n}.solve("dgesv"));
}

/// An interpreter's `xerbla` goes back to the prompt, and the session goes on.
void after_a_complaint(int n) {
  complaints_throw = true;
  try {
    Problem{.n = n, .ld = 1, .a = {0}, .b = {0}}.solve("dgemm");
  } catch (const std::invalid_argument&) {
    print(Problem{n}.solve("dposv"));
  }
}

void short_of_memory(int n) {
  // Both libraries load and take their buffers: the backend's, and for a NaN the program's own.
  Problem small{n / 4};
  small.solve("dgemm");
  small.a[0] = std::nan("");
  small.solve("dgemm");
  Problem problem{n};
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlim_t bytes = pages * getpagesize() + problem.b.size() * sizeof(double) / 2;
  const rlimit limit{bytes, bytes};
  setrlimit(RLIMIT_AS, &limit);
  dgemm_("n", "n", n, n, 1, 0.5, problem.a.data(), n, problem.a.data(), n, 2, problem.b.data(), n);
  problem.b.resize(n);
  print(problem.b);
}

/// For each workspace of each routine, prints the least length that is accepted, and what a
/// query says is best.
void least_workspaces() {
  constexpr int ld = 16;
  constexpr int plenty = 4000;
  Numbers a, s(plenty), u(plenty), vt(plenty), work(2 * plenty), rwork(plenty);
  std::vector<int> iwork(plenty);
  int info = 0;
  const auto find_least = [&](const auto& call) {
    a = matrix(2 * ld, 2 * ld, 1);
    call(-1);
    print({work[0], 1.0 * info});
    int length = 0;
    work[0] = 0;
    while (call(length), info < 0) ++length;
    print({1.0 * length, 1.0 * complaints, work[0] >= 1 ? 1.0 : 0.0, 1.0 * info, s[0]});
  };
  for (const auto& [rows, cols] : {std::pair{1, 1}, {6, 6}, {10, 6}, {11, 6}, {6, 9}, {2, 13}}) {
    const int m = rows;
    const int n = cols;
    find_least([&](int l) { dgeqrf_(m, n, a.data(), ld, u.data(), work.data(), l, info); });
    for (const Letter job : {"N", "O", "S", "A"}) {
      find_least([&](int l) {
        dgesdd_(job, m, n, a.data(), ld, s.data(), u.data(), ld, vt.data(), ld, work.data(), l,
                iwork.data(), info, 1);
      });
      find_least([&](int l) {
        zgesdd_(job, m, n, a.data(), ld, s.data(), u.data(), ld, vt.data(), ld, work.data(), l,
                rwork.data(), iwork.data(), info, 1);
      });
    }
    for (const Letter job : {"N", "V"}) {
      const auto real = [&](int l, int integers) {
        dsyevd_(job, "L", n, a.data(), ld, s.data(), work.data(), l, iwork.data(), integers, info,
                1, 1);
      };
      const auto complex = [&](int l, int reals) {
        zheevd_(job, "U", n, a.data(), ld, s.data(), work.data(), l, rwork.data(), reals,
                iwork.data(), plenty, info, 1, 1);
      };
      find_least([&](int l) { real(l, plenty); });
      find_least([&](int l) { real(plenty, l); });
      find_least([&](int l) { complex(l, plenty); });
      find_least([&](int l) { complex(plenty, l); });
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const std::string scenario = argv[1];
  static const int n = std::stoi(argv[2]);
  if (scenario == "threads") {
    from_threads(n);
  } else if (scenario == "fork") {
    around_a_fork(n);
  } else if (scenario == "complaint") {
    after_a_complaint(n);
  } else if (scenario == "exit") {
    std::atexit([] { print(Problem{n}.solve("dposv")); });
    print(Problem{n}.solve("dgemm"));
  } else if (scenario == "repeat") {
    Problem problem{n};
    for (int round = 0; round < 10; ++round)
      print({problem.solve("dgemm")[problem.a.size() + 1] / 1e3});
  } else if (scenario == "memory") {
    short_of_memory(n);
  } else if (scenario == "workspaces") {
    least_workspaces();
  } else {
    Problem problem{n};
    if (argc > 3) problem.a[n / 2 + n / 2 * problem.ld] = std::strtod(argv[3], nullptr);
    print(problem.solve(scenario));
  }
}
