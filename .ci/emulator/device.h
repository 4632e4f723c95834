// What the kernels use of CUDA C++, for g++.
#pragma once

struct Index {
    unsigned x, y, z;
};
extern Index threadIdx, blockIdx, gridDim;

void __syncthreads();
// Gives the `value` of the lane whose number differs by `mask`, once the whole warp has come.
double exchange(double value, int mask);

#ifdef KERNEL
#define __device__
#define __global__
#define __forceinline__ inline
#define __grid_constant__
#define __shared__ static
#define __launch_bounds__(...)
#define __expf __builtin_expf
#define __logf __builtin_logf
#define __sinf __builtin_sinf
#define __cosf __builtin_cosf
#define __fdividef(a, b) ((a) / (b))
#define __fmul_rn(a, b) ((a) * (b))

extern "C" {
float expf(float), logf(float), sqrtf(float), fabsf(float), rintf(float), fminf(float, float), fmaxf(float, float);
double sqrt(double);
}
template <class T> T min(T a, T b) { return a < b ? a : b; }
template <class T> T __shfl_xor_sync(unsigned, T value, int mask) { return exchange(value, mask); }
inline unsigned __umulhi(unsigned a, unsigned b) { return 1ull * a * b >> 32; }
inline void atomicAdd(float* to, float value) { *to += value; }
#endif
