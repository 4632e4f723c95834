// A stand-in for libcuda, with as much of the driver as Limpid calls.
//
// It is as late and as strict as a GPU may be. Work runs only when the host waits for it, new memory
// holds NaN and ends at a guard page, and a call that the real driver would refuse aborts.
// EMULATED_FREE_BYTES and EMULATED_SHARED_BYTES make a smaller GPU, and it fails for good once the
// file EMULATED_FAULT exists.

#include "threads.h"
#include <cstdlib>
#include <cstring>
#include <cuda.h>
#include <deque>
#include <dlfcn.h>
#include <map>
#include <memory>
#include <mutex>
#include <sys/mman.h>
#include <unistd.h>
#include <vector>

using Work = std::function<void()>;

struct CUgraph_st {
    std::vector<Work> launches;
};
struct CUgraphExec_st : CUgraph_st {};

struct Queue {
    std::deque<Work> waiting;
    size_t done = 0;

    size_t end() const { return done + waiting.size(); }
    void run_to(size_t place) {
        for (; done < place; done++, waiting.pop_front()) waiting.front()();
    }
};

struct CUstream_st {
    std::shared_ptr<Queue> queue = std::make_shared<Queue>();
    CUgraph capture = nullptr;

    Queue& live() {
        if (capture) fail("a stream was given other work than launches during a capture");
        return *queue;
    }
    void finish() { live().run_to(queue->end()); }
};

struct CUevent_st {
    std::shared_ptr<Queue> queue;
    size_t place;
};

struct CUfunc_st {
    void (*call)(const void*);
    size_t argument_bytes, threads, most_shared_bytes;
};

namespace {

constexpr size_t PAGE = 4096;
std::mutex one_at_a_time;
thread_local CUcontext current;
std::map<char*, size_t> allocations;

struct Call : std::lock_guard<std::mutex> {
    Call() : lock_guard(one_at_a_time) {
        if (!current) fail("a call came from a thread with no context");
    }
};

size_t setting(const char* name, size_t usual) { return getenv(name) ? atoll(getenv(name)) : usual; }
CUresult status() {
    const char* fault = getenv("EMULATED_FAULT");
    return fault && access(fault, F_OK) == 0 ? CUDA_ERROR_LAUNCH_FAILED : CUDA_SUCCESS;
}

size_t round_up(size_t value, size_t to) { return (value + to - 1) / to * to; }

char* allocate(size_t bytes) {
    if (bytes == 0) fail("no bytes were asked for");
    const size_t whole = round_up(bytes, PAGE);
    auto* pages = static_cast<char*>(mmap(nullptr, whole + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(pages, whole, PROT_READ | PROT_WRITE);
    memset(pages, 0xff, whole);
    char* start = pages + whole - round_up(bytes, 16);
    allocations[start] = bytes;
    return start;
}

void release(void* start) {
    const auto found = allocations.find(static_cast<char*>(start));
    if (found == allocations.end()) fail("unknown memory was freed");
    // The addresses stay taken, so that a later use faults.
    const size_t first = reinterpret_cast<size_t>(start) / PAGE * PAGE;
    mmap(reinterpret_cast<void*>(first), round_up(found->second, PAGE), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    allocations.erase(found);
}

char* within(CUdeviceptr address, size_t bytes) {
    char* start = reinterpret_cast<char*>(address);
    auto found = allocations.upper_bound(start);
    if (found == allocations.begin() || (--found, start + bytes > found->first + found->second)) {
        fail("a copy leaves its allocation");
    }
    return start;
}

}  // namespace

// A call that needs a context.
#define CALL(signature, ...) CUresult signature { Call call; __VA_ARGS__; return status(); }
#define FREE_CALL(signature, ...) CUresult signature { __VA_ARGS__; return CUDA_SUCCESS; }

CUresult cuInit(unsigned) {
    const char* visible = getenv("CUDA_VISIBLE_DEVICES");
    return visible && !*visible ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice) {
    switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = 9; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = 0; break;
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: *value = 1; break;
    // So few that a small batch gives each block several images.
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = 12; break;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        *value = setting("EMULATED_SHARED_BYTES", MOST_SHARED_BYTES);
        break;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

FREE_CALL(cuGetErrorString(CUresult error, const char** text), *text = error == CUDA_ERROR_NO_DEVICE ? "no device" : "an error")
FREE_CALL(cuDriverGetVersion(int* version), *version = CUDA_VERSION)
FREE_CALL(cuDeviceGet(CUdevice* device, int), *device = 0)
FREE_CALL(cuDeviceGetName(char* name, int len, CUdevice), strncpy(name, "emulated GPU", len))
FREE_CALL(cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice), *context = reinterpret_cast<CUcontext>(&one_at_a_time))
FREE_CALL(cuDevicePrimaryCtxRelease(CUdevice))
FREE_CALL(cuCtxGetCurrent(CUcontext* context), *context = current)
FREE_CALL(cuCtxSetCurrent(CUcontext context), current = context)

CALL(cuStreamCreate(CUstream* stream, unsigned), *stream = new CUstream_st)
CALL(cuStreamSynchronize(CUstream stream), stream->finish())
CALL(cuStreamDestroy(CUstream stream), stream->finish(); delete stream)

CALL(cuEventCreate(CUevent* event, unsigned), *event = new CUevent_st{})
CALL(cuEventRecord(CUevent event, CUstream stream), *event = {stream->queue, stream->live().end()})
CALL(cuEventSynchronize(CUevent event), if (event->queue) event->queue->run_to(event->place))
CALL(cuEventDestroy(CUevent event), delete event)
CUresult cuEventQuery(CUevent event) {
    Call call;
    return event->queue && event->queue->done < event->place ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CALL(cuMemGetInfo(size_t* free, size_t* total), *free = *total = setting("EMULATED_FREE_BYTES", 1ull << 33))
CALL(cuMemAllocAsync(CUdeviceptr* address, size_t bytes, CUstream stream), stream->live(); *address = CUdeviceptr(allocate(bytes)))
CALL(cuMemFreeAsync(CUdeviceptr address, CUstream stream), stream->live().waiting.push_back([=] { release(within(address, 0)); }))
CALL(cuMemHostAlloc(void** start, size_t bytes, unsigned), *start = allocate(bytes))
CALL(cuMemHostGetDevicePointer(CUdeviceptr* address, void* start, unsigned), *address = CUdeviceptr(start))
CALL(cuMemFreeHost(void* start), release(start))
CALL(cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream),
     stream->live().waiting.push_back([=] { memcpy(within(to, bytes), from, bytes); }))
CALL(cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream),
     stream->live().waiting.push_back([=] { memcpy(to, within(from, bytes), bytes); }))

// The image is the path of a library that nvrtc.cpp made.
CALL(cuModuleLoadData(CUmodule* module, const void* image),
     *module = static_cast<CUmodule>(dlopen(static_cast<const char*>(image), RTLD_NOW)); if (!*module) fail(dlerror()))
CALL(cuModuleUnload(CUmodule))
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
    if (!dlsym(module, name)) return CUDA_ERROR_NOT_FOUND;
    const auto* sizes = static_cast<const size_t*>(dlsym(module, "emulated_sizes"));
    *function = new CUfunc_st{reinterpret_cast<void (*)(const void*)>(dlsym(module, "emulated_call")), sizes[0], sizes[1], 48 << 10};
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value) {
    const size_t most = setting("EMULATED_SHARED_BYTES", MOST_SHARED_BYTES);
    if (which != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || size_t(value) > most) return CUDA_ERROR_INVALID_VALUE;
    function->most_shared_bytes = value;
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned threads, unsigned down,
                        unsigned deep, unsigned shared_bytes, CUstream stream, void** arguments, void**) {
    Call call;
    if (!x || !y || !z || x >> 31 || y >> 16 || z >> 16) fail("a grid is out of range");
    if (threads != function->threads || threads % 32 || threads > 1024 || down * deep != 1) fail("a block has the wrong size");
    if (shared_bytes > function->most_shared_bytes) fail("a launch has more shared memory than it asked for");
    const auto* first = static_cast<const long long*>(arguments[0]);
    const Work launch = [=, held = std::vector(first, first + function->argument_bytes / 8)] {
        run_grid({x, y, z}, threads, shared_bytes, [&] { function->call(held.data()); });
    };
    stream->capture ? stream->capture->launches.push_back(launch) : stream->queue->waiting.push_back(launch);
    return CUDA_SUCCESS;
}

CALL(cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode), stream->live(); stream->capture = new CUgraph_st)
CALL(cuStreamEndCapture(CUstream stream, CUgraph* graph), *graph = stream->capture; stream->capture = nullptr)
CALL(cuGraphInstantiateWithFlags(CUgraphExec* made, CUgraph graph, unsigned long long), *made = new CUgraphExec_st{*graph})
CALL(cuGraphLaunch(CUgraphExec graph, CUstream stream), for (const Work& launch : graph->launches) stream->live().waiting.push_back(launch))
CALL(cuGraphDestroy(CUgraph graph), delete graph)
FREE_CALL(cuGraphExecDestroy(CUgraphExec graph), delete graph)
