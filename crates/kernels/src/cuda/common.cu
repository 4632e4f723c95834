// What all kernels share. A kernel is a struct of its arguments, with `THREADS` and `run`.
// No header is included, so that NVRTC needs no files.

#define INLINE __device__ __forceinline__
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

constexpr int WARP = 32;
constexpr int divide_up(int value, int by) { return (value + by - 1) / by; }

// The numbers that change from one update to the next. It mirrors `Orders` in orders.rs.
struct Orders {
    unsigned seed[2];
    float mixture[4], unbias, keep, rate;
    unsigned absorb_long;
    float loss_share, input_share, sensitivity_share;
};

// Floats that are loaded and stored together.
template <int N> struct alignas(N % 4 == 0 ? 16 : N % 2 == 0 ? 8 : 4) Pack {
    float values[N];

    static INLINE Pack load(const float* from) { return *reinterpret_cast<const Pack*>(from); }
    INLINE void store(float* to) const { *reinterpret_cast<Pack*>(to) = *this; }
    INLINE float& operator[](int i) { return values[i]; }
    INLINE float operator[](int i) const { return values[i]; }
};

enum class Activation { Identity, Relu, Sigmoid };

template <Activation KIND> INLINE float activate(float sum) {
    if (KIND == Activation::Relu) return sum < 0 ? 0 : sum;
    if (KIND == Activation::Sigmoid) return 1 / (1 + __expf(-sum));
    return sum;
}

// Takes `gradient` back through the activation that gave `output`.
template <Activation KIND> INLINE float backpropagate(float gradient, float output) {
    if (KIND == Activation::Relu) return output > 0 ? gradient : 0;
    if (KIND == Activation::Sigmoid) return gradient * output * (1 - output);
    return gradient;
}

// The place of the first maximum in a 2x2 window. It replaces `top`.
INLINE int pool(const float (&window)[4], float& top) {
    int winner = 0;
    top = window[0];
    UNROLLED(i, 4) if (window[i] > top) top = window[i], winner = i;
    return winner;
}

// The sum over the lanes that are a multiple of `stride` apart. The whole warp must call it.
template <class T> INLINE T warp_sum(T value, int stride = 1) {
    UNROLLED(bit, 5) if (1 << bit >= stride) value += __shfl_xor_sync(~0u, value, 1 << bit);
    return value;
}

// The sum over the block, for each of its threads.
template <int THREADS, class T> INLINE T block_sum(T value) {
    __shared__ T sums[THREADS / WARP];
    value = warp_sum(value);
    __syncthreads();
    if (threadIdx.x % WARP == 0) sums[threadIdx.x / WARP] = value;
    __syncthreads();
    value = 0;
    UNROLLED(i, THREADS / WARP) value += sums[i];
    return value;
}

// The sum of `term(i)` for each `i` under `len`, shared out over the block, for each of its threads.
template <int THREADS, class Term> INLINE float block_total(int len, Term term) {
    float sum = 0;
    for (int i = threadIdx.x; i < len; i += THREADS) sum += term(i);
    return block_sum<THREADS>(sum);
}

// Keeps the random numbers for one purpose apart from those for another.
enum class Purpose : unsigned { Normals, Uniforms, Signs, Patches };

// Four random words for each pair of counts: Philox4x32-10 (Salmon and others, 2011).
struct Random {
    unsigned words[4];

    INLINE Random(const Orders& orders, Purpose purpose, unsigned first, unsigned second)
        : words{first, second, static_cast<unsigned>(purpose), 0} {
        unsigned low = orders.seed[0], high = orders.seed[1];
        UNROLLED(round, 10) {
            const unsigned long long a = 0xD2511F53ull * words[0], b = 0xCD9E8D57ull * words[2];
            words[0] = unsigned(b >> 32) ^ words[1] ^ low;
            words[1] = unsigned(b);
            words[2] = unsigned(a >> 32) ^ words[3] ^ high;
            words[3] = unsigned(a);
            low += 0x9E3779B9u;
            high += 0xBB67AE85u;
        }
    }

    // Above 0 and below 1.
    INLINE float uniform(int i) const { return ((words[i] >> 9) + 0.5f) * 0x1p-23f; }

    // Box and Muller's method.
    INLINE float normal(int i) const {
        const float radius = sqrtf(fabsf(2 * __logf(uniform(i & 2))));
        const float angle = (uniform(i | 1) - 0.5f) * 6.28318531f;
        return radius * (i & 1 ? __sinf(angle) : __cosf(angle));
    }
};
