// All calls into the CUDA runtime and driver. The emulator replaces the runtime itself, so few of them need a second
// version.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>

#include <tilegemm/arch/target.hpp>
#include <tilegemm/core/cached.hpp>
#include <tilegemm/core/status.hpp>

#ifdef TILEGEMM_EMULATE
#include <tilegemm/emulator/launch.hpp>
#include <tilegemm/emulator/runtime.hpp>
#endif

namespace tilegemm::detail::arch {

// Makes one runtime call and returns its failure as a Status. It clears the runtime's last error again, unless the
// caller already had one pending.
template <class Call>
Status call_runtime(const char* what, const Call& call) {
  const bool was_clean = cudaPeekAtLastError() == cudaSuccess;
  const cudaError_t error = call();
  if (error == cudaSuccess) return {};
  if (was_clean) static_cast<void>(cudaGetLastError());
  const bool no_device =
      error == cudaErrorNoDevice || error == cudaErrorInsufficientDriver || error == cudaErrorStubLibrary;
  return {no_device ? Code::no_device : Code::cuda_error,
          text("tilegemm: ", no_device ? "no usable GPU" : what, ": ", cudaGetErrorString(error)), error};
}

// The driver's functions, found through the runtime so that nobody has to link libcuda.
// cudaTypedefs.h has these types too, but some libraries include that header inside a namespace of their own.
struct Driver {
  decltype(&cuCtxGetCurrent) current_context = nullptr;
  decltype(&cuCtxGetId) context_id = nullptr;
  decltype(&cuFuncSetAttribute) set_attribute = nullptr;
  decltype(&cuTensorMapEncodeTiled) encode_tensor_map = nullptr;
  // Null if the driver is older than green contexts.
  decltype(&cuStreamGetGreenCtx) green_context_of = nullptr;
  decltype(&cuGreenCtxGetDevResource) resource_of = nullptr;
};

template <class Function>
Status find_driver_function(const char* name, Function& function, unsigned version = 12000) {
  void* address = nullptr;
  TILEGEMM_TRY(call_runtime(
      name, [&] { return cudaGetDriverEntryPointByVersion(name, &address, version, cudaEnableDefault, nullptr); }));
  function = reinterpret_cast<Function>(address);
  return address != nullptr ? Status{} : refuse(Code::no_device, "the driver is too old: it lacks ", name);
}

// A look-up that fails is tried again by the next call.
inline Status find_driver(const Driver*& driver) {
  return cached(driver, 0, [](Driver& found) {
    TILEGEMM_TRY(find_driver_function("cuCtxGetId", found.context_id));
    TILEGEMM_TRY(find_driver_function("cuCtxGetCurrent", found.current_context));
    TILEGEMM_TRY(find_driver_function("cuFuncSetAttribute", found.set_attribute));
    TILEGEMM_TRY(find_driver_function("cuTensorMapEncodeTiled", found.encode_tensor_map));
    int version = 0;
    TILEGEMM_TRY(call_runtime("cudaDriverGetVersion", [&] { return cudaDriverGetVersion(&version); }));
    if (version < 12040) return Status{};
    TILEGEMM_TRY(find_driver_function("cuStreamGetGreenCtx", found.green_context_of, 12040));
    return find_driver_function("cuGreenCtxGetDevResource", found.resource_of, 12040);
  });
}

inline Status driver_status(const char* what, CUresult result) {
  return result == CUDA_SUCCESS ? Status{} : refuse(Code::cuda_error, what, " failed with ", int{result});
}

inline Status device_ordinal(int& ordinal) {
  return call_runtime("cudaGetDevice", [&] { return cudaGetDevice(&ordinal); });
}

// Gets the ID of this thread's context, after making one current if necessary. A device gets a new ID when it is reset.
inline Status context_id(unsigned long long& id) {
  const Driver* driver = nullptr;
  TILEGEMM_TRY(find_driver(driver));
  // Check for a context before asking for its ID, because compute-sanitizer reports every failed driver call.
  CUcontext context = nullptr;
  if (driver->current_context(&context) == CUDA_SUCCESS && context != nullptr &&
      driver->context_id(context, &id) == CUDA_SUCCESS)
    return {};
  int ordinal = 0;
  TILEGEMM_TRY(device_ordinal(ordinal));
  TILEGEMM_TRY(call_runtime("cudaSetDevice", [&] { return cudaSetDevice(ordinal); }));
  return driver_status("cuCtxGetId", driver->context_id(nullptr, &id));
}

// How many SMs the stream's green context has, or 0 if it is an ordinary stream, which may use them all.
inline Status partition_sms(int& sms, cudaStream_t stream) {
  const Driver* driver = nullptr;
  TILEGEMM_TRY(find_driver(driver));
  CUgreenCtx green = nullptr;
  CUdevResource resource{};
  if (driver->green_context_of != nullptr && driver->green_context_of(stream, &green) == CUDA_SUCCESS &&
      green != nullptr)
    TILEGEMM_TRY(
        driver_status("cuGreenCtxGetDevResource", driver->resource_of(green, &resource, CU_DEV_RESOURCE_TYPE_SM)));
  sms = static_cast<int>(resource.sm.smCount);
  return {};
}

inline Status device_attribute(int& value, cudaDeviceAttr attribute, int ordinal) {
  return call_runtime("cudaDeviceGetAttribute", [&] { return cudaDeviceGetAttribute(&value, attribute, ordinal); });
}

inline Status pointer_attributes(cudaPointerAttributes& attributes, const void* pointer) {
  return call_runtime("cudaPointerGetAttributes", [&] { return cudaPointerGetAttributes(&attributes, pointer); });
}

// Whether the host cannot read at `pointer`. With host_memory_is_ok, the emulator reports host memory as device memory.
inline Status is_device_only(bool& answer, const void* pointer) {
  cudaPointerAttributes attributes{};
  TILEGEMM_TRY(pointer_attributes(attributes, pointer));
  answer = attributes.type == cudaMemoryTypeDevice;
#ifdef TILEGEMM_EMULATE
  answer = answer && !emulator::settings().host_memory_is_ok;
#endif
  return {};
}

// Replaces a null stream with the default stream that it means. That depends on the calling file's flags, so this
// function is static: the linker would share a plain inline one between files.
static inline cudaStream_t explicit_stream(cudaStream_t stream) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  return stream != nullptr ? stream : cudaStreamPerThread;
#else
  return stream != nullptr ? stream : cudaStreamLegacy;
#endif
}

// While any stream is being captured, CUDA forbids allocations in all others, in case they were meant to be part of the
// graph. Scratch memory is allocated and freed within one call, so this guard lifts the rule for the calling thread.
class AllowBesideCaptures {
 public:
  AllowBesideCaptures() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  AllowBesideCaptures(const AllowBesideCaptures&) = delete;
  AllowBesideCaptures& operator=(const AllowBesideCaptures&) = delete;
  ~AllowBesideCaptures() { cudaThreadExchangeStreamCaptureMode(&mode_); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

// Allocates in stream order, from the device's current pool if `pool` is null.
inline Status allocate(void*& data, std::size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
  return call_runtime("allocating scratch memory", [&] {
    return pool != nullptr ? cudaMallocFromPoolAsync(&data, bytes, pool, stream)
                           : cudaMallocAsync(&data, bytes, stream);
  });
}

// Creates a pool that keeps up to `kept_bytes` of freed memory when its streams are synchronized.
inline Status create_pool(cudaMemPool_t& pool, int ordinal, std::uint64_t kept_bytes) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = ordinal;
  TILEGEMM_TRY(call_runtime("cudaMemPoolCreate", [&] { return cudaMemPoolCreate(&pool, &properties); }));
  return call_runtime("cudaMemPoolSetAttribute",
                      [&] { return cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes); });
}

inline Status deallocate(void* data, cudaStream_t stream) {
  return call_runtime("freeing scratch memory", [&] { return cudaFreeAsync(data, stream); });
}

inline Status copy(void* to, const void* from, std::size_t bytes, cudaStream_t stream) {
  return call_runtime("cudaMemcpyAsync", [&] { return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream); });
}

inline Status clear(void* data, std::size_t bytes, cudaStream_t stream) {
  return call_runtime("cudaMemsetAsync", [&] { return cudaMemsetAsync(data, 0, bytes, stream); });
}

inline bool is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus state = cudaStreamCaptureStatusNone;
  return call_runtime("cudaStreamIsCapturing", [&] { return cudaStreamIsCapturing(stream, &state); }).ok() &&
         state != cudaStreamCaptureStatusNone;
}

// Measures the work that enqueue() puts in the stream, and waits for it to finish.
template <class Enqueue>
Status time(float& milliseconds, cudaStream_t stream, const Enqueue& enqueue) {
  struct Event {
    cudaEvent_t handle = nullptr;
    ~Event() {
      if (handle != nullptr) cudaEventDestroy(handle);
    }
    Status record(cudaStream_t stream) {
      TILEGEMM_TRY(call_runtime("cudaEventCreate", [&] { return cudaEventCreate(&handle); }));
      return call_runtime("cudaEventRecord", [&] { return cudaEventRecord(handle, stream); });
    }
  } start, end;
  TILEGEMM_TRY(start.record(stream));
  TILEGEMM_TRY(enqueue());
  TILEGEMM_TRY(end.record(stream));
  TILEGEMM_TRY(call_runtime("cudaEventSynchronize", [&] { return cudaEventSynchronize(end.handle); }));
  return call_runtime("cudaEventElapsedTime",
                      [&] { return cudaEventElapsedTime(&milliseconds, start.handle, end.handle); });
}

// Every function that takes a kernel is static, because each shared library has its own copy of the runtime, which
// knows only that library's kernels.
static inline Status kernel_attributes(cudaFuncAttributes& attributes, const void* kernel) {
  return call_runtime("loading the kernel", [&] { return cudaFuncGetAttributes(&attributes, kernel); });
}

// Raises a kernel's limit on dynamic shared memory. It uses the driver, because cudaFuncSetAttribute would clear the
// caller's pending error.
static inline Status allow_shared_bytes(const void* kernel, int bytes) {
  const Driver* driver = nullptr;
  TILEGEMM_TRY(find_driver(driver));
  cudaFunction_t function = nullptr;
  TILEGEMM_TRY(call_runtime("cudaGetFuncBySymbol", [&] { return cudaGetFuncBySymbol(&function, kernel); }));
  return driver_status("cuFuncSetAttribute",
                       driver->set_attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes));
}

// ptxas drops setmaxnreg from -rdc and -G builds. The constant is not inline, because files may be built differently.
#if defined(__CUDACC_RDC__) || defined(__CUDACC_DEBUG__)
constexpr bool keeps_setmaxnreg = false;
#else
constexpr bool keeps_setmaxnreg = true;
#endif

struct LaunchParameters {
  dim3 grid;
  int threads = 0;
  int shared_bytes = 0;
  dim3 cluster = {};
  bool dependent = false;
  cudaStream_t stream = nullptr;
};

template <class Call>
Status with_launch_config(const char* what, const LaunchParameters& launch, const Call& call) {
  cudaLaunchAttribute attributes[2]{};
  cudaLaunchConfig_t config{launch.grid,   dim3(launch.threads), static_cast<std::size_t>(launch.shared_bytes),
                            launch.stream, attributes,           0};
  if (launch.cluster.x * launch.cluster.y * launch.cluster.z > 1) {
    attributes[config.numAttrs].id = cudaLaunchAttributeClusterDimension;
    attributes[config.numAttrs++].val.clusterDim = {launch.cluster.x, launch.cluster.y, launch.cluster.z};
  }
  if (launch.dependent) {
    attributes[config.numAttrs].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[config.numAttrs++].val.programmaticStreamSerializationAllowed = 1;
  }
  return call_runtime(what, [&] { return call(config); });
}

static inline Status resident_clusters(int& clusters, const void* kernel, const LaunchParameters& launch) {
  return with_launch_config("the occupancy query", launch, [&](const cudaLaunchConfig_t& config) {
    return cudaOccupancyMaxActiveClusters(&clusters, kernel, &config);
  });
}

// The runtime reports both sm_90 and sm_90a code as 90. So each file has a marker kernel, whose launch bounds are this
// many threads only if the file was compiled for sm_90a.
inline constexpr int hopper_marker_threads = 64;

#ifdef TILEGEMM_EMULATE

template <class... Parameters>
static Status launch(void (*kernel)(Parameters...), const LaunchParameters& launch, const Parameters&... arguments) {
  Status verdict;
  TILEGEMM_TRY(with_launch_config("the launch", launch, [&](const cudaLaunchConfig_t& config) {
    return emulation::launch(reinterpret_cast<const void*>(kernel), config, [&] { kernel(arguments...); }, verdict);
  }));
  return verdict;
}

template <int>
const void* target_marker_address() {
  return emulation::marker(hopper() ? hopper_marker_threads : 32);
}

#else

template <class... Parameters>
static Status launch(void (*kernel)(Parameters...), const LaunchParameters& launch, const Parameters&... arguments) {
  const void* pointers[]{&arguments..., nullptr};
  return with_launch_config("the launch", launch, [&](const cudaLaunchConfig_t& config) {
    return cudaLaunchKernelExC(&config, reinterpret_cast<const void*>(kernel), const_cast<void**>(pointers));
  });
}

template <int>
static __global__ void __launch_bounds__(TILEGEMM_HOPPER ? hopper_marker_threads : 32) target_marker() {}

template <int Instance>
static const void* target_marker_address() {
  return reinterpret_cast<const void*>(target_marker<Instance>);
}

#endif

}  // namespace tilegemm::detail::arch
