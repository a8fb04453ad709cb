#pragma once

#include <dlfcn.h>

#include "plugins/faulty_gpu.hpp"
#include "unit/fixtures.hpp"

namespace plinalg::test {

/// Gives a test the plugin faulty_gpu, and afterwards demands that nothing of it has leaked.
class WithFaultyGpu : public WithMockGpu {
 protected:
  void TearDown() override {
    EXPECT_EQ(controls.backends, 0);
    EXPECT_THAT(controls.blocks, IsEmpty());
    controls = {};
    plugin.minor = backend::abi_minor;
  }

  ContextOptions faulty() { return options(test_plugin("faulty_gpu"), true); }

  FaultyPlugin& plugin = load();
  Controls& controls = plugin.controls;

 private:
  static FaultyPlugin& load() {
    void* library = dlopen(test_plugin("faulty_gpu").c_str(), RTLD_NOW);
    if (library == nullptr) throw std::runtime_error(dlerror());
    const auto entry =
        reinterpret_cast<decltype(&plinalg_plugin)>(dlsym(library, backend::entry_point_name));
    return *static_cast<FaultyPlugin*>(const_cast<backend::Plugin*>(entry()));
  }
};

}  // namespace plinalg::test
