#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <plinalg/error.hpp>

#include "commands.hpp"

namespace plinalg::cli {
namespace {

/// The benchmarks link the vendors' libraries, which would slow the start of every command.
[[noreturn]] void hand_over_to_benchmarks(char** arguments) {
  std::string program =
      std::filesystem::canonical("/proc/self/exe").replace_filename("plinalg-bench");
  arguments[0] = program.data();
  ::execv(program.c_str(), arguments);
  throw BackendError(fmt::format("bench: {} cannot be started: {}", program,
                                 std::generic_category().message(errno)));
}

/// An output file would otherwise take a closed stream's number, and get what is printed there.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDONLY);
  }
}

Exit report(std::string_view message, Exit status) {
  tell(fmt::format("plinalg: error: {}", message));
  return status;
}

Exit run(int argc, char** argv) {
  try {
    if (argc > 1 && std::string_view(argv[1]) == "bench") hand_over_to_benchmarks(argv + 1);
    return run_command_line(argc, argv);
  } catch (const NumericalError& error) {
    return report(error.what(), Exit::failed);
  } catch (const BackendError& error) {
    return report(error.what(), Exit::backend_failed);
  } catch (const std::bad_alloc&) {
    return report("the process is out of memory", Exit::backend_failed);
  } catch (const std::exception& error) {
    return report(error.what(), Exit::bad_input);
  }
}

}  // namespace
}  // namespace plinalg::cli

int main(int argc, char** argv) {
  // The program that `run` starts would inherit these.
  if (argc < 2 || argv[1] != std::string_view("run")) {
    // Passing a limit on file size becomes an error with a message, as a full disk is.
    std::signal(SIGXFSZ, SIG_IGN);
    plinalg::cli::occupy_closed_streams();
  }
  return static_cast<int>(plinalg::cli::run(argc, argv));
}
