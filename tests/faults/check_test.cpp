// PLINALG_CHECK and PLINALG_SHADOW, with faults planted in the backend and in the program.
#include <sys/mman.h>
#include <set>

#include <plinalg/io.hpp>

#include "faulty.hpp"
#include "plugins/nudge.hpp"
#include "threads/mixed_calls.hpp"

namespace plinalg::test {
namespace {

namespace ops = backend::ops;
using backend::Call;
using testing::ContainsRegex;

constexpr double nan = std::numeric_limits<double>::quiet_NaN();

class Layered : public WithFaultyGpu {
 protected:
  Context checked(const std::string& backend = test_plugin("faulty_gpu")) {
    ContextOptions chosen = options(backend);
    chosen.check = true;
    return Context(chosen);
  }
  Context shadowed(const std::string& backend = test_plugin("faulty_gpu")) {
    ContextOptions chosen = options(backend);
    chosen.shadow = true;
    chosen.shadow_folder = folder.path();
    return Context(chosen);
  }
  /// An input that the shadow's only warning has saved.
  [[nodiscard]] Host saved(const std::string& name) const {
    const std::string& warning = warnings.at(0);
    return read_matrix<double>(warning.substr(warning.rfind(folder.path())) + "/" + name + ".npy");
  }

  TemporaryFolder folder;
};
using Check = Layered;
using Shadow = Layered;

/// Runs each of the operations, on well-behaved operands.
void every_operation(Context& ctx) {
  constexpr Index n = 5;
  const Host b = random_matrix(n, n);
  const Host a = add(ctx, matmul(ctx, b, b.t()), scaled_identity(n, 1)).to_host();
  Host c = a;
  symm(ctx, Side::right, Triangle::upper, 2.0, a, b, 0.5, c);
  syrk(ctx, Triangle::lower, 1.0, b.t(), -1.0, c);
  syr2k(ctx, Triangle::upper, 1.0, a, b, 1.0, c.t());
  trmm(ctx, Side::left, Triangle::lower, 1.0, a, c, Diagonal::unit);
  trsm(ctx, Side::right, Triangle::upper, 3.0, a, c);
  iamax(ctx, multiply(ctx, a, b).col(0));
  all_finite(ctx, a);
  (void)cholesky(ctx, a).solve(b);
  (void)lu(ctx, b).p();
  (void)qr(ctx, b.block(0, 0, n, 3)).q();
  solve(ctx, b, a);
  solve_spd(ctx, a, b);
  det(ctx, b);
  lstsq(ctx, b, a);
  pinv(ctx, b);
  (void)lu(ctx, b).rcond();
  astype<float>(ctx, b);
  eigh(ctx, a);
  eigvalsh(ctx, a, Triangle::upper);
  svd(ctx, b.block(0, 0, 3, n));
  svdvals(ctx, b);
  eig(ctx, b);
  eigvals(ctx, b);
  sqrtm(ctx, a);
  pivoted_qr(ctx, b);
  truncated_svd(ctx, b, {.max_rank = 2});
  lstsq(ctx, b.block(0, 0, n, 2), a.col(0), {}, Covariance::compute);
  exp(ctx, cdist(ctx, a, normal<double>(ctx, 2, n, 1)));
  const HostMatrix<int> list{{1, 0, 1}};
  scatter_add(ctx, gather(ctx, b, list), list, Shape{2, n});
  matmul(ctx, ctx.upload(std::vector(3, a)), b, list, Sizes(2, n), n);
  Status status;
  HostMatrix<std::int32_t> pivots(n, 1);
  std::array copies{a, b, a, b};
  posv(ctx, copies[0], copies[1], status, Triangle::upper);
  gesv(ctx, copies[2], pivots, copies[3], status);
  Host x(n, 1);
  cg(ctx, chain(ctx, n, SparseFormat::ell), b.col(0), x, {.tolerance = 1e-3});
}

TEST_F(Check, FindsNothingInASoundProgramAndChangesNoResult) {
  for (Context ctx : {checked(), checked("cpu"), checked("mock_kernels")}) {
    every_operation(ctx);
    for (Index round = 0; round < 9; ++round) mixed_calls(ctx, round);
    EXPECT_EQ(cholesky(ctx, Host{{4, nan}, {0, 4}}, Triangle::lower).l().to_host(),
              scaled_identity(2, 2));
    // Both divide by zero on their way.
    lstsq(ctx, Host{{1, 0}, {0, 0}}, Host(2, 1, 1));
    Host x(3, 1);
    gmres(ctx, SparseMatrix<double>::from_dense(ctx, scaled_identity(3, 2)), Host{{1}, {0}, {0}},
          x);
  }
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Check, BlamesALateFaultOnTheCallThatCausedIt) {
  bool faulted = false;
  controls.tamper = [&](const Call& call) { faulted |= call.operation == ops::Gemm::id; };
  controls.at = [&](Site site) {
    if (faulted && site == Site::wait) throw backend::Fault(backend::Code::lost, "illegal address");
  };
  Context ctx = checked();
  Matrix<double> a = ctx.upload(scaled_identity(3, 1));
  scal(ctx, 2.0, a);
  EXPECT_THAT(
      [&] { matmul(ctx, a, a.col(0)); },
      ThrowsMessage<DeviceLostError>(
          "call 2, matmul (gemm) f64 A 3x3, B 3x1, C 3x1: backend faulty failed: illegal address"));
  EXPECT_THAT([&] { scal(ctx, 2.0, a); },
              ThrowsMessage<DeviceLostError>(testing::StartsWith("before call 3, scal")));
}

TEST_F(Check, CatchesAWriteJustOutsideAMatrixABatchOrAStagedCopy) {
  Context ctx = checked();
  Matrix<double> matrix = ctx.zeros<double>(3, 1);
  Batch<double> batch = ctx.zeros<double>(std::vector<Shape>{{2, 2}, {3, 1}});
  Host host(3, 1);
  const auto caught = [](const char* where) {
    return ThrowsMessage<BackendError>(
        AllOf(HasSubstr("backend faulty wrote outside"), HasSubstr(where)));
  };
  Index offset = 3;
  controls.tamper = [&](const Call& call) {
    static_cast<double*>(planted::last_output(call).data)[offset] *= 2;
  };
  EXPECT_THAT([&] { scal(ctx, 2.0, matrix); }, caught("at byte 30 of an allocation of 24"));
  EXPECT_THAT([&] { scal(ctx, 2.0, batch); }, caught("of an allocation of 56"));
  EXPECT_THAT([&] { scal(ctx, 2.0, host); }, caught("of an allocation of 24"));
  EXPECT_THAT([&] { spmm(ctx, 1.0, chain(ctx, 3), host, 0.0, matrix); }, caught("outside Y"));
  offset = -1;
  EXPECT_THAT([&] { scal(ctx, 2.0, matrix); }, caught("at byte -"));
  controls.tamper = nullptr;
  EXPECT_NO_THROW(scal(ctx, 2.0, matrix));
}

TEST_F(Check, CatchesTheProgramsOwnWritePastAMatrix) {
  Context ctx = checked("cpu");
  Matrix<double> a = ctx.zeros<double>(2, 2);
  std::fill_n(a.data(), 5, 1.0);
  EXPECT_THAT([&] { matmul(ctx, a, Host(2, 1)); },
              ThrowsMessage<ArgumentError>(ContainsRegex(
                  "^before call 1, .* wrote outside A, at byte 32 of an allocation of 32")));
}

TEST_F(Check, RefusesAPointerToTheWrongMemory) {
  Context ctx = checked();
  Host host(2, 2);
  const auto false_device = col_major(host.data(), 2, 2, Location::device);
  const auto unreachable = [](const char* name) {
    return ThrowsMessage<ArgumentError>(
        testing::StartsWith(name + std::string(" is passed as GPU memory, but")));
  };
  EXPECT_THAT([&] { gemm(ctx, 1.0, Host(2, 2), Host(2, 2), 0.0, false_device); },
              unreachable("gemm: C"));
  EXPECT_THAT([&] { solve(ctx, host, false_device); }, unreachable("solve: B"));
  EXPECT_THAT([&] { ctx.download(false_device); }, unreachable("download: the source"));
  Matrix<double> resident = ctx.zeros<double>(2, 2);
  EXPECT_THAT(
      [&] {
        cholesky(ctx, ctx.batch(std::vector{resident.view(), false_device}));
      },
      unreachable("cholesky: item 1 of A"));

  const auto false_host = col_major(resident.data(), 2, 2);
  for (Context any : {ctx, checked("cpu")}) {
    EXPECT_THAT([&] { matmul(any, false_host, host); },
                ThrowsMessage<ArgumentError>(HasSubstr("A is passed as host memory, but")));
  }
}

TEST_F(Check, RefusesAViewPastItsAllocation) {
  Context ctx = checked();
  Context other(faulty());
  const auto refusal =
      ThrowsMessage<ArgumentError>(HasSubstr("reaches past its allocation: as 3x3 with strides 1 "
                                             "and 3 it spans 72 bytes, but 64 are left"));
  for (Context owner : {ctx, other}) {
    Matrix<double> a = owner.zeros<double>(3, 3);
    EXPECT_NO_THROW(scal(ctx, 2.0, col_major(a.data(), 3, 3, Location::device)));
    EXPECT_THAT([&] { scal(ctx, 2.0, col_major(a.data() + 1, 3, 3, Location::device)); }, refusal);
  }
  const Index page = sysconf(_SC_PAGESIZE);
  auto* pages =
      static_cast<char*>(mmap(nullptr, 2 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(pages + page, page, PROT_NONE);
  EXPECT_THAT([&] { ctx.upload(col_major(reinterpret_cast<double*>(pages), page / 8 + 1, 1)); },
              ThrowsMessage<ArgumentError>(HasSubstr("reaches past its allocation")));
  munmap(pages, 2 * page);
}

TEST_F(Check, DoesNotBlameAUnitDiagonal) {
  Context ctx = checked();
  Host x{{1e300}, {1}};
  trmm(ctx, Side::left, Triangle::lower, 1.0, Host{{nan, nan}, {1e300, nan}}, x, Diagonal::unit);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("B(1, 0) is infinite; every input was finite")));
}

TEST_F(Check, NamesTheFirstNanOfEachOrigin) {
  Context ctx = checked();
  for (int twice = 0; twice < 2; ++twice) matmul(ctx, Host{{1, 1}, {1, nan}}, Host(2, 1, 1));
  const Batch<double> indefinite = ctx.upload(std::vector{Host{{1}}, Host{{-1}}});
  (void)cholesky(ctx, indefinite).solve(indefinite);
  Batch<double> growing = ctx.upload(std::vector{Host{{1}}, Host{{1, 1e300}}});
  for (int thrice = 0; thrice < 3; ++thrice) scal(ctx, 1e200, growing);
  EXPECT_THAT(
      warnings,
      ElementsAre("check: call 1, matmul (gemm) f64 A 2x2, B 2x1, C 2x1: C(1, 0) is NaN; it stems "
                  "from the input, where A(1, 1) is NaN",
                  ContainsRegex("potrs.*: item 1: B.0, 0. is NaN; the item's status is a failure"),
                  ContainsRegex("scal.*: item 1: .*.0, 1. is infinite; every input was finite")));
}

TEST_F(Check, NamesANanThatIsWrittenOverANan) {
  Context ctx = checked();
  Host c(2, 2, nan);
  syrk(ctx, Triangle::lower, 1.0, Host{{1}, {1}}, 0.0, c);
  EXPECT_THAT(warnings, IsEmpty());
  gemm(ctx, 1.0, Host(2, 2, 1), Host(2, 2, 1), 1.0, c);
  c = Host(2, 2, nan);
  syrk(ctx, Triangle::lower, 1.0, Host{{1}, {1e200}}, 0.0, c);
  EXPECT_THAT(
      warnings,
      ElementsAre(HasSubstr("C(0, 1) is NaN; it stems from the input, where C(0, 1) is NaN"),
                  HasSubstr("C(1, 1) is infinite; every input was finite")));
}

TEST_F(Check, BlamesAnIndefiniteBOfSygvdOnItsStatus) {
  Context ctx = checked();
  Host a{{2, 1}, {1, 2}};
  Host b{{1, 1}, {1, 1}};
  Host values(2, 1);
  Status status;
  sygvd(ctx, a, b, values, status);
  EXPECT_FALSE(status.ok());
  ASSERT_THAT(warnings, testing::Not(IsEmpty()));
  EXPECT_THAT(warnings.front(), HasSubstr("the item's status is a failure"));
  EXPECT_THAT(warnings, testing::Each(testing::Not(HasSubstr("every input was finite"))));
}

TEST_F(Check, ShowsAResultThatWasNeverWritten) {
  const Variable on("PLINALG_CHECK", "1");
  Context ctx(faulty());
  controls.idle = true;
  testing::internal::CaptureStderr();
  matmul(ctx, Host{{1}}, Host{{1}});
  // A variable's findings pass by the program's own handler.
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              HasSubstr("C(0, 0) is the NaN of memory that was never written"));
}

template <class... Ops>
std::vector<std::pair<std::uint32_t, std::string>> names_of(ops::List<Ops...> /*list*/) {
  std::vector<std::pair<std::uint32_t, std::string>> names;
  // Under the shadow, the core composes the drivers.
  ((ops::FusedDriver<Ops> ? void() : names.push_back({Ops::id, Ops::name})), ...);
  return names;
}

TEST_F(Shadow, ReportsASmallErrorInAnyOperation) {
  for (const auto& [id, name] : names_of(ops::Every{})) {
    // The core's own work on sizes passes by the layers.
    if (name.ends_with("_sizes")) continue;
    warnings.clear();
    controls.tamper = [&, id = id](const Call& call) {
      if (call.operation != id || !warnings.empty()) return;
      planted::nudge(call, 0, 1e-9);
      // Its only result is a status that it amends, which `nudge` spares.
      if (id == ops::CheckHermitian::id || id == ops::CheckRange::id) {
        --*static_cast<std::int32_t*>(call.operands[call.operand_count - 1].data);
      }
    };
    Context ctx = shadowed();
    try {
      every_operation(ctx);
    } catch (const Error&) {
      // A wrong status or index code is taken for a failure, which comes after the report.
      EXPECT_THAT(warnings, testing::SizeIs(1));
    }
    EXPECT_THAT(warnings, ElementsAre(ContainsRegex("^shadow: call [0-9]+, ([a-z_]+ .)?" + name +
                                                    ".? .*backend faulty differs from the CPU")));
  }
}

TEST_F(Shadow, AllowsForRounding) {
  controls.tamper = [](const Call& call) {
    const backend::Operand output = planted::last_output(call);
    const bool exact = std::set{ops::Copy::id,       ops::Fill::id,         ops::Poison::id,
                                ops::Laswp::id,      ops::ColumnScales::id, ops::Select::id,
                                ops::DropValues::id, ops::Gather::id,       ops::Deviation::id}
                           .contains(call.operation);
    auto* element = static_cast<double*>(planted::last_on_diagonal(output));
    if (!exact && element != nullptr && (output.type == DType::f64 || output.type == DType::c128))
      *element *= 1 + 0x1p-52;
  };
  Context ctx = shadowed();
  every_operation(ctx);
  // Another order of summation, in which large terms cancel.
  Context other = shadowed(test_plugin("gemm_only"));
  Host a = random_matrix(40, 300);
  for (Index i = 0; i < 40; ++i) a(i, 299) = -(a(i, 0) = 1e12);
  matmul(other, a, Host(300, 20, 0.1));
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Shadow, SavesTheInputsOfTheFirstWrongItem) {
  Context ctx = shadowed(test_plugin("drops_last_tile"));
  const std::vector a{random_matrix(16, 2), random_matrix(17, 3)};
  const std::vector b{random_matrix(4, 2), random_matrix(4, 3)};
  std::vector c{Host(16, 4, 7), Host(17, 4, 7)};
  for (int twice = 0; twice < 2; ++twice)
    gemm(ctx, 2.0, ctx.batch(a), ctx.batch(b).t(), 1.0, ctx.batch(c));
  ASSERT_THAT(
      warnings,
      ElementsAre(ContainsRegex("^shadow: call 1, gemm .*: item 1: C.16, .. is 7 but should be")));
  EXPECT_EQ(saved("A"), a[1]);
  EXPECT_EQ(saved("B"), ctx.download(b[1].t()));
  EXPECT_EQ(saved("C"), Host(17, 4, 7));
  EXPECT_EQ(saved("alpha"), Host{{2}});
}

TEST_F(Shadow, SavesASparseMatrixByItsCoordinatesAndAViewAsItLooks) {
  Context ctx = shadowed();
  const Matrix<double> x = ctx.upload(Host{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}});
  const auto a =
      SparseMatrix<double>::from_dense(ctx, Host{{0, 0, 5}, {6, 0, 0}}, SparseFormat::ell);
  controls.tamper = [](const Call& call) { planted::nudge(call, 0, 1); };
  matmul(ctx, a, x.diagonal());
  EXPECT_EQ(saved("X"), (Host{{1}, {5}, {9}}));
  Host rebuilt(2, 3);
  for (Index i = 0; i < saved("A_values").rows(); ++i) {
    rebuilt(std::lround(saved("A_rows")(i, 0)), std::lround(saved("A_cols")(i, 0))) +=
        saved("A_values")(i, 0);
  }
  EXPECT_EQ(rebuilt, (Host{{0, 0, 5}, {6, 0, 0}}));
}

TEST_F(Shadow, TellsHowMuchItHasCompared) {
  const Variable on("PLINALG_SHADOW", "1");
  testing::internal::CaptureStderr();
  for (const ContextOptions& chosen : {faulty(), options("cpu")}) {
    Context ctx(chosen);
    matmul(ctx, Host{{1}}, Host{{1}});
  }
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              ContainsRegex("no call differed; 1 of 1 were.*no call differed; 0 of 1 were"));
}

TEST_F(Shadow, ReportsAChangedInputEvenIfItCannotSaveIt) {
  const Variable on("PLINALG_SHADOW", folder.write("file", "") / "below");
  Context ctx(faulty());
  controls.tamper = [](const Call& call) { *static_cast<double*>(call.operands[1].data) = 0; };
  const Matrix<double> a = ctx.upload(Host{{1}});
  testing::internal::CaptureStderr();
  matmul(ctx, a, Host{{1}});
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              HasSubstr("the input A was changed; its inputs cannot be saved in"));
}

}  // namespace
}  // namespace plinalg::test
