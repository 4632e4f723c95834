// Brings batches to the device, and puts noise on them.

// Copies between the device and a mailbox. As a kernel, it keeps a graph on one engine.
template <int COUNT> struct Copy {
    static constexpr int THREADS = 256;
    struct {
        const unsigned* from;
        unsigned* to;
        int len;
    } ranges[COUNT];

    INLINE void run() const {
        const auto& range = ranges[blockIdx.y];
        const int at = blockIdx.x * THREADS + threadIdx.x;
        if (at < range.len) range.to[at] = range.from[at];
    }
};

enum class Corruption { None, Gaussian, Clipped, Mask, Poisson, SaltPepper };

// Exact for a small mean. From 64 on, a normal with the right skew.
INLINE float poisson(float mean, float uniform, float normal) {
    if (mean >= 64) return rintf(mean + sqrtf(mean) * normal + (normal * normal - 1) / 6);
    float count = 0;
    for (float chance = expf(-mean); uniform > chance && (count < mean || chance > 1e-8f);) {
        uniform -= chance;
        chance *= mean / ++count;
    }
    return count;
}

INLINE float as_value(float value) { return value; }
// Never fused with adding the noise, so that it rounds as the host's does for a streamed example.
INLINE float as_value(unsigned char byte) { return __fmul_rn(byte, 1.f / 255); }

// A block gathers one example, and writes its input and its target.
template <class Stored, Corruption NOISE> struct Draw {
    static constexpr int THREADS = 256;
    const Orders* orders;
    const Stored* examples;
    // Without `indices`, the examples are already in order. Without `labels`, they are the targets.
    const unsigned *indices, *labels;
    float *inputs, *targets;
    int count, batch, width, classes;
    float level;

    INLINE void run() const {
        const int example = blockIdx.x;
        const Orders& own = orders[example / batch];
        const unsigned index = indices ? min(indices[example], unsigned(count - 1)) : example;
        const Stored* stored = examples + 1ull * index * width;
        for (int first = 4 * threadIdx.x; first < width; first += 4 * THREADS) {
            const Random normals(own, Purpose::Normals, example % batch, first);
            const Random uniforms(own, Purpose::Uniforms, example % batch, first);
            UNROLLED(i, 4) if (first + i < width) {
                const float clean = as_value(stored[first + i]);
                inputs[example * width + first + i] = corrupt(clean, normals, uniforms, i);
                if (!labels) targets[example * width + first + i] = clean;
            }
        }
        for (int i = threadIdx.x; labels && i < classes; i += THREADS) {
            targets[example * classes + i] = unsigned(i) == labels[example];
        }
    }

    INLINE float corrupt(float clean, const Random& normals, const Random& uniforms, int i) const {
        const float normal = normals.normal(i), uniform = uniforms.uniform(i);
        switch (NOISE) {
        case Corruption::Gaussian: return clean + level * normal;
        case Corruption::Clipped: return fminf(fmaxf(clean + level * normal, 0), 1);
        case Corruption::Mask: return uniform < level ? 0 : clean;
        case Corruption::SaltPepper: return uniform < level ? uniforms.words[i] & 1 : clean;
        case Corruption::Poisson:
            if (clean * level > 1e18f) return clean;
            return clean > 0 ? poisson(clean * level, uniform, normal) / level : 0;
        default: return clean;
        }
    }
};
