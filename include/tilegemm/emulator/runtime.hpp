// Stands in for the CUDA runtime library. Everything runs at once on the calling thread, so streams are always idle.
#pragma once

#include <cuda_runtime.h>

#include <atomic>
#include <chrono>
#include <cstring>
#include <map>
#include <mutex>
#include <string_view>
#include <tuple>
#include <utility>

#include <tilegemm/core/math.hpp>
#include <tilegemm/emulator/heap.hpp>
#include <tilegemm/emulator/tensor_map.hpp>

namespace tilegemm::detail::emulation {

inline thread_local cudaError_t last_error = cudaSuccess;

inline cudaError_t set_error(cudaError_t error) { return error == cudaSuccess ? error : last_error = error; }

template <class T, class Value>
cudaError_t answer(T* result, Value value) {
  if (result == nullptr) return set_error(cudaErrorInvalidValue);
  *result = static_cast<T>(value);
  return cudaSuccess;
}

// The state of a context. Changing the device settings, or a reset, starts a new context.
class Runtime {
 public:
  unsigned long long context() {
    const emulator::Settings& now = emulator::settings();
    const std::lock_guard lock(mutex_);
    if (const std::tuple device{now.path, now.capability, now.sms, now.shared_bytes, now.sm_megahertz,
                                now.memory_gigabytes_per_second, now.has_memory_pools};
        device != device_) {
      device_ = device;
      shared_limits_.clear();
      ++context_;
    }
    return context_;
  }
  void reset() {
    const std::lock_guard lock(mutex_);
    device_ = {};
  }
  std::size_t shared_limit(const void* kernel) {
    const std::lock_guard lock(mutex_);
    return shared_limits_.try_emplace(kernel, 48 << 10).first->second;
  }
  void set_shared_limit(const void* kernel, std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    shared_limits_[kernel] = bytes;
  }

 private:
  std::mutex mutex_;
  std::tuple<Path, int, int, int, int, int, bool> device_;
  unsigned long long context_ = 0;
  std::map<const void*, std::size_t> shared_limits_;
};

inline Runtime& runtime() {
  static Runtime the_runtime;
  return the_runtime;
}

inline CUresult current_context(CUcontext* context) {
  *context = reinterpret_cast<CUcontext>(&runtime());
  return CUDA_SUCCESS;
}

inline CUresult context_id(CUcontext, unsigned long long* id) {
  *id = runtime().context();
  return CUDA_SUCCESS;
}

inline CUresult set_attribute(CUfunction kernel, CUfunction_attribute attribute, int value) {
  if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) return CUDA_SUCCESS;
  if (value < 0 || value > emulator::settings().shared_bytes) return CUDA_ERROR_INVALID_VALUE;
  runtime().set_shared_limit(kernel, value);
  return CUDA_SUCCESS;
}

inline CUresult green_context_of(CUstream, CUgreenCtx* green) {
  *green = emulator::settings().green_context_sms > 0 ? reinterpret_cast<CUgreenCtx>(&runtime()) : nullptr;
  return CUDA_SUCCESS;
}

inline CUresult resource_of(CUgreenCtx, CUdevResource* resource, CUdevResourceType) {
  resource->sm.smCount = emulator::settings().green_context_sms;
  return CUDA_SUCCESS;
}

// Returns a stand-in for a kernel whose launch bounds are `threads`.
inline std::atomic<int> marker_threads = 0;
inline const void* marker(int threads) {
  marker_threads = threads;
  return &marker_threads;
}

inline const cudaLaunchAttributeValue* find_attribute(const cudaLaunchConfig_t& config, cudaLaunchAttributeID id) {
  for (unsigned i = 0; i < config.numAttrs; ++i)
    if (config.attrs[i].id == id) return &config.attrs[i].val;
  return nullptr;
}

inline dim3 cluster_shape_of(const cudaLaunchConfig_t& config) {
  const cudaLaunchAttributeValue* value = find_attribute(config, cudaLaunchAttributeClusterDimension);
  return value != nullptr ? dim3(value->clusterDim.x, value->clusterDim.y, value->clusterDim.z) : dim3();
}

inline unsigned cluster_size_of(const cudaLaunchConfig_t& config) {
  const dim3 shape = cluster_shape_of(config);
  return shape.x * shape.y * shape.z;
}

inline bool is_overrun(const void* data, std::size_t bytes) {
  return bytes > 0 && (data == nullptr || heap().place_of(data, bytes) == Heap::Place::just_outside);
}

using Instant = std::chrono::steady_clock::time_point;

}  // namespace tilegemm::detail::emulation

// These functions are emitted even if unused here, for the program's files that include only <cuda_runtime.h>. Their
// visibility is protected, so that a shared library calls its own and not those of one built on another release.
#define TILEGEMM_RUNTIME extern "C" inline __attribute__((used, visibility("protected")))
#define TILEGEMM_EMULATION ::tilegemm::detail::emulation

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

TILEGEMM_RUNTIME cudaError_t cudaPeekAtLastError() { return TILEGEMM_EMULATION::last_error; }
TILEGEMM_RUNTIME cudaError_t cudaGetLastError() { return std::exchange(TILEGEMM_EMULATION::last_error, cudaSuccess); }

TILEGEMM_RUNTIME const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaSuccess: return "no error";
    case cudaErrorInvalidValue: return "invalid argument";
    case cudaErrorMemoryAllocation: return "out of memory";
    case cudaErrorInvalidConfiguration: return "invalid launch configuration";
    case cudaErrorInvalidDevice: return "invalid device";
    case cudaErrorNoKernelImageForDevice: return "no kernel image for this device";
    case cudaErrorNotSupported: return "operation not supported";
    default: return "an error that the emulator never returns";
  }
}

TILEGEMM_RUNTIME cudaError_t cudaDriverGetVersion(int* version) {
  return TILEGEMM_EMULATION::answer(version, CUDART_VERSION);
}
TILEGEMM_RUNTIME cudaError_t cudaGetDeviceCount(int* count) { return TILEGEMM_EMULATION::answer(count, 1); }
TILEGEMM_RUNTIME cudaError_t cudaGetDevice(int* device) { return TILEGEMM_EMULATION::answer(device, 0); }
TILEGEMM_RUNTIME cudaError_t cudaSetDevice(int device) {
  return TILEGEMM_EMULATION::set_error(device == 0 ? cudaSuccess : cudaErrorInvalidDevice);
}
TILEGEMM_RUNTIME cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
TILEGEMM_RUNTIME cudaError_t cudaDeviceReset() {
  TILEGEMM_EMULATION::runtime().reset();
  return cudaSuccess;
}

TILEGEMM_RUNTIME cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  using namespace TILEGEMM_EMULATION;
  const tilegemm::emulator::Settings& settings = tilegemm::emulator::settings();
  switch (attribute) {
    case cudaDevAttrComputeCapabilityMajor: return answer(value, settings.capability / 10);
    case cudaDevAttrComputeCapabilityMinor: return answer(value, settings.capability % 10);
    case cudaDevAttrL2CacheSize: return answer(value, 1 << 16);
    case cudaDevAttrClockRate: return answer(value, settings.sm_megahertz * 1000);
    case cudaDevAttrMemoryPoolsSupported: return answer(value, settings.has_memory_pools);
    // With this bus, the memory's clock in kilohertz is its speed in GB/s times 781.25.
    case cudaDevAttrMemoryClockRate: return answer(value, settings.memory_gigabytes_per_second * 3125 / 4);
    case cudaDevAttrGlobalMemoryBusWidth: return answer(value, 5120);
    case cudaDevAttrMultiProcessorCount: return answer(value, settings.sms);
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: return answer(value, settings.shared_bytes);
    case cudaDevAttrPageableMemoryAccess: return answer(value, settings.addresses_pageable_memory);
    default: return set_error(cudaErrorInvalidValue);
  }
}

TILEGEMM_RUNTIME cudaError_t cudaMalloc(void** data, size_t bytes) {
  using namespace TILEGEMM_EMULATION;
  void* memory = bytes == 0 ? nullptr : heap().allocate(bytes);
  return bytes > 0 && memory == nullptr ? set_error(cudaErrorMemoryAllocation) : answer(data, memory);
}
TILEGEMM_RUNTIME cudaError_t cudaFree(void* data) {
  using namespace TILEGEMM_EMULATION;
  return set_error(data == nullptr || heap().release(data) ? cudaSuccess : cudaErrorInvalidValue);
}
TILEGEMM_RUNTIME cudaError_t cudaMallocManaged(void** data, size_t bytes, unsigned) { return cudaMalloc(data, bytes); }
TILEGEMM_RUNTIME cudaError_t cudaMallocHost(void** data, size_t bytes) { return cudaMalloc(data, bytes); }
TILEGEMM_RUNTIME cudaError_t cudaFreeHost(void* data) { return cudaFree(data); }
TILEGEMM_RUNTIME cudaError_t cudaMallocAsync(void** data, size_t bytes, cudaStream_t) {
  return cudaMalloc(data, bytes);
}
TILEGEMM_RUNTIME cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps*) {
  if (!tilegemm::emulator::settings().has_memory_pools) return TILEGEMM_EMULATION::set_error(cudaErrorNotSupported);
  return TILEGEMM_EMULATION::answer(pool, reinterpret_cast<cudaMemPool_t>(&TILEGEMM_EMULATION::heap()));
}
TILEGEMM_RUNTIME cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) { return cudaSuccess; }
TILEGEMM_RUNTIME cudaError_t cudaMallocFromPoolAsync(void** data, size_t bytes, cudaMemPool_t, cudaStream_t) {
  if (!tilegemm::emulator::settings().has_memory_pools) return TILEGEMM_EMULATION::set_error(cudaErrorNotSupported);
  return cudaMalloc(data, bytes);
}
TILEGEMM_RUNTIME cudaError_t cudaFreeAsync(void* data, cudaStream_t) { return cudaFree(data); }

TILEGEMM_RUNTIME cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind) {
  using namespace TILEGEMM_EMULATION;
  if (is_overrun(to, bytes) || is_overrun(from, bytes)) return set_error(cudaErrorInvalidValue);
  if (bytes > 0) std::memcpy(to, from, bytes);
  return cudaSuccess;
}
TILEGEMM_RUNTIME cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                                             cudaStream_t) {
  return cudaMemcpy(to, from, bytes, kind);
}
TILEGEMM_RUNTIME cudaError_t cudaMemset(void* data, int value, size_t bytes) {
  using namespace TILEGEMM_EMULATION;
  if (is_overrun(data, bytes)) return set_error(cudaErrorInvalidValue);
  if (bytes > 0) std::memset(data, value, bytes);
  return cudaSuccess;
}
TILEGEMM_RUNTIME cudaError_t cudaMemsetAsync(void* data, int value, size_t bytes, cudaStream_t) {
  return cudaMemset(data, value, bytes);
}

TILEGEMM_RUNTIME cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  using namespace TILEGEMM_EMULATION;
  const bool reachable =
      tilegemm::emulator::settings().host_memory_is_ok || heap().place_of(pointer, 1) == Heap::Place::inside;
  *attributes = {};
  attributes->type = reachable ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered;
  attributes->devicePointer = reachable ? const_cast<void*>(pointer) : nullptr;
  return cudaSuccess;
}

TILEGEMM_RUNTIME cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return TILEGEMM_EMULATION::answer(stream, cudaStreamPerThread);
}
TILEGEMM_RUNTIME cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  return cudaStreamCreate(stream);
}
TILEGEMM_RUNTIME cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
TILEGEMM_RUNTIME cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus* status) {
  return TILEGEMM_EMULATION::answer(status, cudaStreamCaptureStatusNone);
}
TILEGEMM_RUNTIME cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  thread_local cudaStreamCaptureMode current = cudaStreamCaptureModeGlobal;
  std::swap(*mode, current);
  return cudaSuccess;
}
TILEGEMM_RUNTIME cudaError_t cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }

TILEGEMM_RUNTIME cudaError_t cudaEventCreate(cudaEvent_t* event) {
  *event = reinterpret_cast<cudaEvent_t>(new TILEGEMM_EMULATION::Instant);
  return cudaSuccess;
}
TILEGEMM_RUNTIME cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t) {
  *reinterpret_cast<TILEGEMM_EMULATION::Instant*>(event) = std::chrono::steady_clock::now();
  return cudaSuccess;
}
TILEGEMM_RUNTIME cudaError_t cudaEventSynchronize(cudaEvent_t) { return cudaSuccess; }
TILEGEMM_RUNTIME cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  using namespace TILEGEMM_EMULATION;
  const std::chrono::duration<float, std::milli> time =
      *reinterpret_cast<Instant*>(end) - *reinterpret_cast<Instant*>(start);
  return answer(milliseconds, time.count());
}
TILEGEMM_RUNTIME cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete reinterpret_cast<TILEGEMM_EMULATION::Instant*>(event);
  return cudaSuccess;
}

TILEGEMM_RUNTIME cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  using namespace TILEGEMM_EMULATION;
  const tilegemm::emulator::Settings& settings = tilegemm::emulator::settings();
  const bool hopper = settings.path == tilegemm::Path::hopper;
  if (settings.path == tilegemm::Path::none || (hopper && settings.capability != 90))
    return set_error(cudaErrorNoKernelImageForDevice);
  *attributes = {};
  attributes->maxThreadsPerBlock = kernel == &marker_threads ? marker_threads.load() : 1024;
  attributes->numRegs = 255;
  attributes->ptxVersion = hopper ? 90 : 80;
  attributes->binaryVersion = settings.capability;
  return cudaSuccess;
}

TILEGEMM_RUNTIME cudaError_t cudaGetFuncBySymbol(cudaFunction_t* function, const void* kernel) {
  return TILEGEMM_EMULATION::answer(function, const_cast<void*>(kernel));
}

// Like the real function, this clears a pending error.
TILEGEMM_RUNTIME cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  using namespace TILEGEMM_EMULATION;
  const CUresult result = set_attribute(static_cast<CUfunction>(const_cast<void*>(kernel)),
                                        static_cast<CUfunction_attribute>(attribute), value);
  return last_error = result == CUDA_SUCCESS ? cudaSuccess : cudaErrorInvalidValue;
}

// Registers are unknown here, and the SMs are not grouped, so only shared memory counts.
TILEGEMM_RUNTIME cudaError_t cudaOccupancyMaxActiveClusters(int* clusters, const void*,
                                                            const cudaLaunchConfig_t* config) {
  using namespace TILEGEMM_EMULATION;
  const tilegemm::emulator::Settings& settings = tilegemm::emulator::settings();
  const std::size_t per_sm = (settings.shared_bytes + 1024) / (config->dynamicSmemBytes + 1024);
  const unsigned size = cluster_size_of(*config);
  return answer(clusters, static_cast<unsigned>(settings.sms) < size ? 0 : settings.sms * per_sm / size);
}

TILEGEMM_RUNTIME cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned,
                                                              unsigned long long, cudaDriverEntryPointQueryResult*) {
  using namespace TILEGEMM_EMULATION;
  *function = nullptr;
  if (tilegemm::emulator::settings().sms == 0) return set_error(cudaErrorNoDevice);
  if (std::string_view(name) == "cuStreamGetGreenCtx") *function = reinterpret_cast<void*>(green_context_of);
  if (std::string_view(name) == "cuGreenCtxGetDevResource") *function = reinterpret_cast<void*>(resource_of);
  if (std::string_view(name) == "cuCtxGetCurrent") *function = reinterpret_cast<void*>(current_context);
  if (std::string_view(name) == "cuCtxGetId") *function = reinterpret_cast<void*>(context_id);
  if (std::string_view(name) == "cuFuncSetAttribute") *function = reinterpret_cast<void*>(set_attribute);
  if (std::string_view(name) == "cuTensorMapEncodeTiled") *function = reinterpret_cast<void*>(encode_tensor_map);
  return cudaSuccess;
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

#undef TILEGEMM_EMULATION
#undef TILEGEMM_RUNTIME
