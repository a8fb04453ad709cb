// Several ranks on this machine, and the GPU that each asks for.
#include <plinalg/context.hpp>

#include "cli/command.hpp"

namespace plinalg::test {
namespace {

// Shared memory and loopback alone, for any user and any number of cores.
constexpr const char* on_this_machine =
    "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_plm=isolated "
    "OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none "
    "OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_mpi_yield_when_idle=1 OPENBLAS_NUM_THREADS=1 ";

class Mpi : public Command {
 protected:
  void SetUp() override {
    if (std::string_view(MPI_LAUNCHER).empty()) GTEST_SKIP() << "Open MPI was not found";
  }

  int launch(int ranks, const std::string& arguments, const std::string& variables = "") {
    return run(arguments, fmt::format("{} {} timeout 120 '{}' --oversubscribe --bind-to none -n {}",
                                      on_this_machine, variables, MPI_LAUNCHER, ranks));
  }

  Reals scan(int ranks, const std::string& arguments) {
    program.replace_filename("pulsar-likelihood");
    EXPECT_EQ(launch(ranks, "--from -15 --to -14 --steps 3 " + arguments), 0) << err;
    return read_matrix<double>(folder.write("scan.csv", out));
  }

  /// The sums differ in order, and are printed with six decimals.
  void expect_same_scan(int ranks, const std::string& arguments, const Reals& expected) {
    const Reals found = scan(ranks, arguments);
    ASSERT_EQ(found.shape(), (Shape{3, 2}));
    for (Index i = 0; i < 3; ++i) EXPECT_NEAR(found(i, 1), expected(i, 1), 2e-6) << arguments;
  }

  const char* const variable = std::getenv("PLINALG_BACKEND");
  const std::string backend = variable != nullptr ? variable : "cpu";
};

TEST_F(Mpi, ScalapackSolvesWithEveryRanksProductsOnTheBackend) {
  if (std::string_view(SCALAPACK_SOLVE).empty()) GTEST_SKIP() << "ScaLAPACK was not found";
  const std::string words =
      fmt::format(R"(run --backend {} -- sh -c 'exec "$0" 2>trace$OMPI_COMM_WORLD_RANK' '{}')",
                  backend, SCALAPACK_SOLVE);
  ASSERT_EQ(launch(4, words, "PLINALG_OFFLOAD_MIN=0 PLINALG_TRACE=1"), 0) << err;
  EXPECT_THAT(out, HasSubstr("rank 0: info 0, 256 correct"));
  EXPECT_THAT(out, HasSubstr("rank 2: info 0, 244 correct"));
  for (const char* rank : {"trace0", "trace1", "trace2", "trace3"}) {
    const std::string trace = contents_of(folder / rank);
    EXPECT_THAT(trace, testing::ContainsRegex("dgemm_ 2..x2..x32 taken by " + backend));
    EXPECT_THAT(trace, Not(HasSubstr("left:")));
  }
}

TEST_F(Mpi, ThePulsarLikelihoodIsTheSameOnAnyNumberOfRanks) {
  for (const std::string arguments : {"--pulsars 7", "--pulsars 3 --correlated"}) {
    const std::string chosen = fmt::format("--strict --backend {} {}", backend, arguments);
    const Reals alone = scan(1, chosen);
    expect_same_scan(2, chosen, alone);
    expect_same_scan(4, chosen, alone);
  }
}

TEST_F(Mpi, PulsarsAreSharedByCostAndNotByCount) {
  std::string large;
  for (int i = 0; i < 3000; ++i) large += fmt::format("{},1400,1e-6,1\n", 50000 + i % 50);
  write("large.csv", large);
  write("small.csv", "50000,430,0,1\n50050,1400,1e-6,1\n");
  const std::string arguments = "--backend cpu small.csv small.csv large.csv small.csv";
  const Reals alone = scan(1, arguments);
  expect_same_scan(2, arguments, alone);
  EXPECT_THAT(err, HasSubstr("Rank 0: 1 of the pulsars"));
  EXPECT_THAT(err, HasSubstr("Rank 1: 3 of the pulsars"));
  expect_same_scan(5, arguments, alone);
  EXPECT_THAT(err, HasSubstr("Rank 4: 0 of the pulsars"));
}

TEST_F(Mpi, OneRanksFailureEndsThemAll) {
  program.replace_filename("pulsar-likelihood");
  const std::string second =
      fmt::format(" : -n 1 '{}' --backend cpu missing.csv", program.string());
  EXPECT_EQ(launch(1, "--backend cpu --pulsars 2" + second), 2);
  EXPECT_THAT(err, HasSubstr("missing.csv"));
}

/// The plugin refuses to start, and gives the GPU that it was asked for as its reason.
std::string gpu_for(const std::string& suffix, std::optional<int> device = {}) {
  try {
    const Context context({.backend = NAMES_ITS_GPU + suffix, .strict = true, .device = device});
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

TEST(Gpu, IsTheOneNamedOrElseTheLocalRanks) {
  using testing::EndsWith;
  const std::array launchers{"SLURM_LOCALID", "PALS_LOCAL_RANKID", "MPI_LOCALRANKID",
                             "MV2_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK"};
  for (const char* name : launchers) unsetenv(name);
  EXPECT_THAT(gpu_for(""), EndsWith("GPU 0"));
  int rank = 0;
  for (const char* name : launchers) {
    setenv(name, std::to_string(++rank).c_str(), 1);
    EXPECT_THAT(gpu_for(""), EndsWith(fmt::format("GPU {}, wrapped", rank)));
  }
  EXPECT_THAT(gpu_for(":12"), EndsWith("GPU 12"));
  EXPECT_THAT(gpu_for("", 0), EndsWith("GPU 0"));
  EXPECT_THAT(gpu_for(":1", 1), EndsWith("GPU 1"));
  EXPECT_THAT(gpu_for(":1", 2), HasSubstr("contradicts the option device = 2"));
  for (const char* suffix : {":", ":-1", ":one", ":1x", ":99999999999"}) {
    EXPECT_THAT(gpu_for(suffix), HasSubstr("a GPU's number must follow the colon"));
  }
  for (const char* name : launchers) unsetenv(name);
}

}  // namespace
}  // namespace plinalg::test
