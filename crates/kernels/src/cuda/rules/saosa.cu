// A step of SAOSA for batches, between two inversions. `limpid-optim` states the formulas.

struct alignas(8) Smooth {
    const Orders* orders;
    float *momentum, *smoothed;

    INLINE float fetch(int at) const { return momentum[at]; }
    INLINE void apply(int at, float mean, float gradient) const {
        momentum[at] = mean = orders->mixture[0] * mean + orders->mixture[1] * gradient;
        smoothed[at] = orders->mixture[2] * mean + orders->mixture[3] * gradient;
    }
};

// A layer's matrix, and its place among the parameters and among the neurons.
struct SaosaLayer {
    int rows, neurons, offset, first_neuron;
};

// Scales each neuron's direction, and forecasts what it would do. A block takes 32 neurons of a layer.
struct Forecast {
    static constexpr int THREADS = 1024;
    const SaosaLayer* layers;
    const float *sensitivities, *smoothed;
    float *directions, *promises, *shifts;
    float floor_share;

    INLINE void run() const {
        __shared__ float sums[THREADS];
        const SaosaLayer layer = layers[blockIdx.y];
        if (int(blockIdx.x) * WARP >= layer.neurons) return;
        const float* sensitivity = sensitivities + layer.first_neuron;
        const float total = block_total<THREADS>(layer.neurons, [&](int i) { return sensitivity[i]; });
        const float floor = fmaxf(floor_share * total / layer.neurons, 1e-20f);

        const int neuron = blockIdx.x * WARP + threadIdx.x % WARP;
        const bool exists = neuron < layer.neurons;
        const float scale = exists ? 1 / (sensitivity[neuron] + floor) : 0;
        float promise = 0;
        for (int row = threadIdx.x / WARP; exists && row < layer.rows; row += THREADS / WARP) {
            const int at = layer.offset + row * layer.neurons + neuron;
            promise += (directions[at] *= scale) * smoothed[at];
        }
        sums[threadIdx.x] = promise;
        __syncthreads();
        if (threadIdx.x >= WARP || !exists) return;
        for (int i = threadIdx.x + WARP; i < THREADS; i += WARP) promise += sums[i];
        promises[layer.first_neuron + neuron] = promise;
        shifts[layer.first_neuron + neuron] = promise * scale;
    }
};

// Sets each layer's rate, from the forecasts and the recent loss.
struct Pace {
    static constexpr int THREADS = 256;
    const Orders* orders;
    const SaosaLayer* layers;
    const float *promises, *shifts, *losses;
    float *rates, *recent_loss;
    int depth, neurons, batch;
    float most_promise, most_shift;

    static INLINE float sum(const float* values, int len) {
        return block_total<THREADS>(len, [&](int i) { return values[i]; });
    }

    INLINE void run() const {
        float recent = *recent_loss;
        recent += (sum(losses, batch) / batch - recent) * orders->loss_share;
        const float common = fminf(most_promise * recent / fmaxf(sum(promises, neurons), 1.18e-38f), 1);
        if (threadIdx.x == 0) *recent_loss = recent;
        for (int i = 0; i < depth; i++) {
            const float shift = sqrtf(sum(shifts + layers[i].first_neuron, layers[i].neurons) / layers[i].neurons);
            if (threadIdx.x == 0) rates[i] = orders->rate * (i + 1 < depth ? fminf(common, most_shift / shift) : common);
        }
    }
};

struct Advance {
    static constexpr int THREADS = 256;
    const SaosaLayer* layers;
    const float *rates, *directions;
    float* parameters;

    INLINE void run() const {
        const SaosaLayer layer = layers[blockIdx.y];
        const int at = blockIdx.x * THREADS + threadIdx.x;
        if (at < layer.rows * layer.neurons) parameters[layer.offset + at] -= rates[blockIdx.y] * directions[layer.offset + at];
    }
};
