// A fiber for each thread of a block. A warp runs as far as it can before the next one starts, and
// blocks, warps and lanes go forward or backward by chance. So a missing barrier changes the result.

#undef _FORTIFY_SOURCE  // It forbids a jump to another stack.
#include "threads.h"
#include <algorithm>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <ucontext.h>

Index threadIdx, blockIdx, gridDim;
// Its end is a guard.
alignas(16) unsigned char block_memory[MOST_SHARED_BYTES + 4096];

namespace {

constexpr unsigned WARP = 32, MOST_THREADS = 1024;

struct Barrier {
    unsigned arrived, openings;
};

struct Fiber {
    jmp_buf resume;
    bool started, done;
    const Barrier* awaited;
    unsigned openings_seen;

    bool can_run() const { return !done && (!awaited || awaited->openings != openings_seen); }
};

jmp_buf scheduler;
Fiber fibers[MOST_THREADS];
Barrier block_barrier, warp_barriers[MOST_THREADS / WARP];
unsigned block_size;
const std::function<void()>* body;

void yield() {
    if (!_setjmp(fibers[threadIdx.x].resume)) _longjmp(scheduler, 1);
}

void wait_at(Barrier& barrier, unsigned expected) {
    Fiber& self = fibers[threadIdx.x];
    self.awaited = &barrier;
    self.openings_seen = barrier.openings;
    if (++barrier.arrived == expected) barrier = {0, barrier.openings + 1};
    yield();
    self.awaited = nullptr;
}

void work() {
    for (;; yield()) {
        (*body)();
        fibers[threadIdx.x].done = true;
    }
}

void resume(unsigned thread) {
    threadIdx.x = thread;
    if (_setjmp(scheduler)) return;
    if (fibers[thread].started) _longjmp(fibers[thread].resume, 1);
    fibers[thread].started = true;
    static ucontext_t start;
    getcontext(&start);
    start.uc_stack = {malloc(1 << 16), 0, 1 << 16};
    makecontext(&start, work, 0);
    setcontext(&start);
}

unsigned ordered(unsigned at, unsigned count, bool backward) { return backward ? count - 1 - at : at; }

// Whether any of its lanes could run.
bool run_warp(unsigned warp, bool backward) {
    for (bool ran = false;; ran = true) {
        bool runs = false;
        for (unsigned lane = 0; lane < WARP; lane++) {
            const unsigned thread = warp * WARP + ordered(lane, WARP, backward);
            if (fibers[thread].can_run()) resume(thread), runs = true;
        }
        if (!runs) return ran;
    }
}

void run_block(size_t shared_bytes, bool backward) {
    // All ones are a NaN, which shows in whatever reads it.
    const size_t poisoned = shared_bytes ? shared_bytes + 4096 : 0;
    memset(block_memory, 0xff, poisoned);
    for (unsigned thread = 0; thread < block_size; thread++) fibers[thread].done = false;
    for (bool runs = true; runs;) {
        runs = false;
        for (unsigned warp = 0; warp < block_size / WARP; warp++) {
            runs |= run_warp(ordered(warp, block_size / WARP, backward), backward);
        }
    }
    if (!std::all_of(fibers, fibers + block_size, [](const Fiber& fiber) { return fiber.done; })) {
        fail("some threads never reach a barrier or a shuffle that others wait at");
    }
    if (!std::all_of(block_memory + shared_bytes, block_memory + poisoned, [](int byte) { return byte == 0xff; })) {
        fail("a block wrote past its shared memory");
    }
}

}  // namespace

void fail(const char* why) {
    fprintf(stderr, "emulated GPU: %s\n", why);
    abort();
}

void __syncthreads() { wait_at(block_barrier, block_size); }

double exchange(double value, int mask) {
    // A lane can be one shuffle ahead of another, but not two.
    static double values[2][MOST_THREADS];
    Barrier& barrier = warp_barriers[threadIdx.x / WARP];
    double* own = values[barrier.openings % 2];
    own[threadIdx.x] = value;
    wait_at(barrier, WARP);
    return own[threadIdx.x ^ mask];
}

void run_grid(Index blocks, unsigned threads, size_t shared_bytes, const std::function<void()>& kernel) {
    static std::mt19937 chance;
    gridDim = blocks, block_size = threads, body = &kernel;
    const unsigned count = blocks.x * blocks.y * blocks.z, backward = chance() % 2;
    for (unsigned i = 0; i < count; i++) {
        const unsigned at = ordered(i, count, backward);
        blockIdx = {at % blocks.x, at / blocks.x % blocks.y, at / blocks.x / blocks.y};
        run_block(shared_bytes, chance() % 2);
    }
}
