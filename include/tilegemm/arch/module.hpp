// Loads and launches kernels that were compiled at run time. CUDA 12.6's runtime cannot, so this goes to the driver.
#pragma once

#include <tilegemm/arch/runtime.hpp>
#include <tilegemm/core/toolkit.hpp>

#ifdef TILEGEMM_EMULATE
#include <tilegemm/emulator/module.hpp>
#else

namespace tilegemm::detail::arch {

// It belongs to the context that was current when it was loaded.
struct ModuleKernel {
  CUfunction function = nullptr;
};

struct ModuleDriver {
  decltype(&cuModuleLoadData) load = nullptr;
  decltype(&cuModuleGetFunction) find = nullptr;
  decltype(&cuOccupancyMaxActiveClusters) resident_clusters = nullptr;
  decltype(&cuLaunchKernelEx) launch = nullptr;
};

inline Status find_driver(const ModuleDriver*& driver) {
  return cached(driver, 0, [](ModuleDriver& found) {
    TILEGEMM_TRY(find_driver_function("cuModuleLoadData", found.load));
    TILEGEMM_TRY(find_driver_function("cuModuleGetFunction", found.find));
    TILEGEMM_TRY(find_driver_function("cuOccupancyMaxActiveClusters", found.resident_clusters));
    return find_driver_function("cuLaunchKernelEx", found.launch);
  });
}

// Loads a kernel for each of the binary's symbols. They stay loaded until their context ends.
inline Status load_module(std::vector<ModuleKernel>& kernels, const Binary& binary) {
  const ModuleDriver* driver = nullptr;
  TILEGEMM_TRY(find_driver(driver));
  const AllowBesideCaptures allowed;
  CUmodule module = nullptr;
  TILEGEMM_TRY(driver_status("cuModuleLoadData", driver->load(&module, binary.image.data())));
  for (const std::string& symbol : binary.symbols)
    TILEGEMM_TRY(
        driver_status("cuModuleGetFunction", driver->find(&kernels.emplace_back().function, module, symbol.c_str())));
  return {};
}

inline Status allow_shared_bytes(ModuleKernel kernel, int bytes) {
  const Driver* driver = nullptr;
  TILEGEMM_TRY(find_driver(driver));
  return driver_status("cuFuncSetAttribute",
                       driver->set_attribute(kernel.function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes));
}

template <class Call>
Status with_driver_config(const char* what, const LaunchParameters& launch, const Call& call) {
  const ModuleDriver* driver = nullptr;
  TILEGEMM_TRY(find_driver(driver));
  CUlaunchAttribute attributes[2]{};
  CUlaunchConfig config{launch.grid.x,
                        launch.grid.y,
                        launch.grid.z,
                        static_cast<unsigned>(launch.threads),
                        1,
                        1,
                        static_cast<unsigned>(launch.shared_bytes),
                        launch.stream,
                        attributes,
                        0};
  if (launch.cluster.x * launch.cluster.y * launch.cluster.z > 1) {
    attributes[config.numAttrs].id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    attributes[config.numAttrs++].value.clusterDim = {launch.cluster.x, launch.cluster.y, launch.cluster.z};
  }
  if (launch.dependent) {
    attributes[config.numAttrs].id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    attributes[config.numAttrs++].value.programmaticStreamSerializationAllowed = 1;
  }
  return driver_status(what, call(*driver, config));
}

inline Status resident_clusters(int& clusters, ModuleKernel kernel, const LaunchParameters& launch) {
  return with_driver_config("the occupancy query", launch,
                            [&](const ModuleDriver& driver, const CUlaunchConfig& config) {
                              return driver.resident_clusters(&clusters, kernel.function, &config);
                            });
}

// `arguments` has the address of each.
inline Status launch(ModuleKernel kernel, const LaunchParameters& launch, const void* const* arguments) {
  return with_driver_config("the launch", launch, [&](const ModuleDriver& driver, const CUlaunchConfig& config) {
    return driver.launch(&config, kernel.function, const_cast<void**>(arguments), nullptr);
  });
}

}  // namespace tilegemm::detail::arch
#endif
