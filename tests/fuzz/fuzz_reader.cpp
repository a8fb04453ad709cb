// The libFuzzer target for the reader that PLINALG_EXTENSION picks.
#include <unistd.h>

#include <cstdio>

#include "reader_rules.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  static const std::filesystem::path path =
      std::filesystem::temp_directory_path() /
      ("plinalg-fuzz-" + std::to_string(::getpid()) + "." PLINALG_EXTENSION);
  const std::string rule = plinalg::test::broken_rule(path, {bytes, size});
  std::filesystem::remove(path);
  if (rule.empty()) return 0;
  std::fprintf(stderr, "%s\n", rule.c_str());
  std::abort();
}
