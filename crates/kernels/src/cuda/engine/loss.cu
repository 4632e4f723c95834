// Losses and their derivatives, as loss.rs and mixed.rs define them.

enum class Pointwise { CrossEntropy, SigmoidSquared, Squared, Huber };

// One output's loss. `slope` becomes its derivative.
template <Pointwise KIND> INLINE float differentiate(float logit, float target, float knee, float& slope) {
    if (KIND == Pointwise::CrossEntropy) {
        const float tail = __expf(-fabsf(logit));
        slope = __fdividef(logit < 0 ? tail : 1, 1 + tail) - target;
        // The fast logarithm may give a little under 0 near 1.
        return fmaxf(logit, 0) - logit * target + fmaxf(__logf(1 + tail), 0);
    }
    if (KIND == Pointwise::Huber) {
        const float error = target == target ? logit - target : 0;
        slope = fminf(fmaxf(error, -knee), knee);
        return slope * (error - slope / 2);
    }
    constexpr auto OUTPUT = KIND == Pointwise::Squared ? Activation::Identity : Activation::Sigmoid;
    const float output = activate<OUTPUT>(logit), error = output - target;
    slope = backpropagate<OUTPUT>(2 * error, output);
    return error * error;
}

// The root of one output's Gauss-Newton curvature.
template <Pointwise KIND> INLINE float curvature_root(float logit, float target) {
    const float p = activate<Activation::Sigmoid>(logit);
    switch (KIND) {
    case Pointwise::CrossEntropy: return sqrtf(p * (1 - p));
    case Pointwise::SigmoidSquared: return p * (1 - p) * sqrtf(2.f);
    case Pointwise::Squared: return sqrtf(2.f);
    default: return target == target;
    }
}

// The softmax of a run of logits. The whole warp makes it.
struct Softmax {
    float top = -3.4e38f, total = 0;

    INLINE Softmax(const float* logits, int start, int end) {
        const int first = start + threadIdx.x % WARP;
        for (int i = first; i < end; i += WARP) top = fmaxf(top, logits[i]);
        UNROLLED(bit, 5) top = fmaxf(top, __shfl_xor_sync(~0u, top, 1 << bit));
        for (int i = first; i < end; i += WARP) total += __expf(logits[i] - top);
        total = warp_sum(total);
    }

    INLINE float operator()(float logit) const { return __expf(logit - top) / total; }
};

// A block takes one example's outputs: some numbers, and then a run of logits for each category.
// It writes the loss and the gradient of the last layer's sums or, for a PROBE, a random vector
// whose outer product is the curvature.
template <Pointwise KIND, Activation LAST, bool PROBE> struct Score {
    static constexpr int THREADS = 256, AT_ONCE = 4;
    const Orders* orders;
    const float *outputs, *targets, *weights;
    // Where the numbers end, and then each category.
    const int* ends;
    float *gradients, *losses;
    int width, categories, fields;
    float knee;

    INLINE void run() const {
        const int example = blockIdx.x, lane = threadIdx.x % WARP;
        const float *logits = outputs + example * width, *wanted = targets + example * width;
        const float weight = weights ? weights[example] : 1;
        const float scale = PROBE ? 1 / sqrtf(float(fields)) : weight / fields / gridDim.x;
        const auto write = [&](int i, float slope) {
            gradients[example * width + i] = backpropagate<LAST>(scale * slope, logits[i]);
        };
        const auto sign = [&](int i) {
            return Random(*orders, Purpose::Signs, example, i).words[0] & 1 ? 1.f : -1.f;
        };

        float loss = 0, slope;
        for (int first = threadIdx.x, end = ends[0]; first < end; first += AT_ONCE * THREADS) {
            // A load may not pass a store, so these come first and their waits overlap.
            float logit[AT_ONCE], target[AT_ONCE];
            UNROLLED(j, AT_ONCE) {
                const int i = min(first + j * THREADS, end - 1);
                logit[j] = logits[i], target[j] = wanted[i];
            }
            UNROLLED(j, AT_ONCE) if (const int i = first + j * THREADS; i < end) {
                loss += differentiate<KIND>(logit[j], target[j], knee, slope);
                write(i, PROBE ? sign(i) * curvature_root<KIND>(logit[j], target[j]) : slope);
            }
        }
        for (int category = threadIdx.x / WARP; category < categories; category += THREADS / WARP) {
            const int start = ends[category], end = ends[category + 1];
            const bool known = wanted[start] == wanted[start];
            const Softmax softmax(logits, start, end);
            const auto pull = [&](int i) { return PROBE ? sign(i) * sqrtf(softmax(logits[i])) : wanted[i]; };
            float mass = 0;
            for (int i = start + lane; i < end; i += WARP) mass += pull(i);
            mass = warp_sum(mass);
            for (int i = start + lane; i < end; i += WARP) {
                if (known) loss += wanted[i] * (softmax.top - logits[i] + logf(softmax.total));
                write(i, known ? mass * softmax(logits[i]) - pull(i) : 0);
            }
        }
        if (PROBE) return;
        loss = block_sum<THREADS>(loss);
        if (threadIdx.x == 0) losses[example] = loss / fields;
    }
};
