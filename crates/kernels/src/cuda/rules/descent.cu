// The family of SGD, Adam and SOAP. `limpid-optim` states the formulas, and works out the orders.

enum class Divide { None, Total, Recent, Mean, Peak, Ratio };

// One parameter's step. With ROTATED, `parameters` gets the change alone.
template <Divide KIND, bool ROTATED> struct alignas(8) Descend {
    const Orders* orders;
    const float* gain;
    // The moments that the rule does not keep are null.
    float *parameters, *first, *second, *third;
    float beta, epsilon;

    struct Held {
        Orders orders;
        float gain, parameter, m, v, u;
    };

    INLINE Held fetch(int at) const {
        const auto read = [&](const float* values) { return values ? values[at] : 0; };
        return {*orders, gain ? *gain : 1, ROTATED ? 0 : parameters[at], read(first), read(second), read(third)};
    }

    INLINE void apply(int at, const Held& held, float gradient) const {
        const auto blend = [&](float mean, float value) { return beta * mean + (1 - beta) * value * value; };
        const float* mixture = held.orders.mixture;
        const float g = held.gain * gradient, m = mixture[0] * held.m + mixture[1] * g;
        const float v = KIND == Divide::Total ? held.v + g * g : blend(held.v, g);
        float direction = mixture[2] * m + mixture[3] * g, u = fmaxf(held.u, v);
        if (KIND == Divide::Ratio) {
            direction *= sqrtf((held.u + epsilon) / (v + epsilon));
            u = blend(held.u, direction);
        } else if (KIND == Divide::Mean || KIND == Divide::Peak) {
            direction /= sqrtf(KIND == Divide::Peak ? u : v) * held.orders.unbias + epsilon;
        } else if (KIND != Divide::None) {
            direction /= sqrtf(v) + epsilon;
        }
        if (first) first[at] = m;
        if (second) second[at] = v;
        if (third) third[at] = u;
        parameters[at] = held.orders.keep * held.parameter - held.orders.rate * direction;
    }
};

// Each block writes the norm of its share of `values`, so the norm of those is the whole's. The LAST
// stage has one block, and writes what to multiply by so that the norm is at most `most`.
template <bool LAST> struct Clip {
    static constexpr int THREADS = 1024;
    const float* values;
    float* out;
    int len;
    float most;

    template <class T> INLINE T square() const {
        const int first = blockIdx.x * THREADS + threadIdx.x, stride = gridDim.x * THREADS;
        T sum = 0;
        _Pragma("unroll 8") for (int at = first; at < len; at += stride) sum += T(values[at]) * values[at];
        return block_sum<THREADS>(sum);
    }

    INLINE void run() const {
        // Doubles are slow on most GPUs, but clipping matters most just where a float overflows.
        double sum = square<float>();
        if (sum > 3e38) sum = square<double>();
        if (threadIdx.x == 0) out[blockIdx.x] = LAST ? fminf(float(most / sqrt(sum)), 1) : sqrt(sum);
    }
};
