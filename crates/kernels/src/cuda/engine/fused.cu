// A block takes an image through a whole chain of 3x3 convolutions and back, in shared memory.
// layout.rs lays that memory out, and writes a struct of constants for each layer.

constexpr int FUSED_THREADS = 512;
extern __shared__ Pack<4> block_memory[];
INLINE float* shared(int offset) { return reinterpret_cast<float*>(block_memory) + offset; }

// Features in groups of PACK channels, a plane for each group, with a border of zeros.
template <int START, int GROUPS_, int PACK_, int HEIGHT_, int WIDTH_, int ROW_, int PLANE> struct Planes {
    static constexpr int GROUPS = GROUPS_, PACK = PACK_, CHANNELS = GROUPS * PACK;
    static constexpr int HEIGHT = HEIGHT_, WIDTH = WIDTH_, ROW = ROW_;

    static INLINE float* group(int index, int y, int x) {
        return shared(START + index * PLANE + (y + 1) * ROW + (x + 1) * PACK);
    }
    static INLINE float* channel(unsigned index, int y, int x) { return group(index / PACK, y, x) + index % PACK; }
};

// Where a convolution reads for each output: at the same place, at half of it, or at twice it.
enum class Stride { Same, Half, Double };

// Calls `work(cell, y, x, first)` for each 2x2 cell of HEIGHT x WIDTH and each EACH channels.
template <int HEIGHT, int WIDTH, int CHANNELS, int EACH, class Work> INLINE void each_cell(Work work) {
    constexpr unsigned ACROSS = divide_up(WIDTH, 2), CELLS = divide_up(HEIGHT, 2) * ACROSS;
    constexpr unsigned SETS = CHANNELS / EACH, PAIRS = divide_up(SETS, 2);
    // Neighbouring lanes share their loads, as in `Tile`.
    constexpr bool PAIRED = SETS % 2 == 0;
    constexpr unsigned ITEMS = SETS * (PAIRED ? CELLS + CELLS % 2 : CELLS);
    _Pragma("unroll 1") for (unsigned item = threadIdx.x; item < ITEMS; item += FUSED_THREADS) {
        const unsigned set = PAIRED ? item % 2 + item / 4 % PAIRS * 2 : item / CELLS;
        const unsigned cell = PAIRED ? item / 2 % 2 + item / 4 / PAIRS * 2 : item % CELLS;
        if (cell < CELLS) work(cell, cell / ACROSS * 2, cell % ACROSS * 2, set * EACH);
    }
}

// Adds a 3x3 of `In` to the cell at `y` and `x`, for EACH of FILTERS. The weights go by tap, group,
// filter and channel in the group, and `weights` points at the first filter's.
template <class In, Stride STRIDE, int FILTERS, int EACH>
INLINE void convolve(const float* weights, int y, int x, float (&sums)[EACH][4]) {
    const auto origin = [](int at) { return (STRIDE == Stride::Half ? at >> 1 : STRIDE == Stride::Same ? at : 2 * at) - 1; };
    const auto reach = [](int at, int tap) {
        return STRIDE == Stride::Half ? (at + tap + 1) / 2 : STRIDE == Stride::Same ? at + tap : 2 * at + tap;
    };
    // Unrolled, this code would take longer to fetch than to run.
    _Pragma("unroll 1") for (int group = 0; group < In::GROUPS; group++) {
        const float* patch = In::group(group, origin(y), origin(x));
        UNROLLED(tap, 9) {
            const auto w = Pack<EACH * In::PACK>::load(weights + (tap * In::GROUPS + group) * FILTERS * In::PACK);
            UNROLLED(i, 4) {
                const auto in = Pack<In::PACK>::load(patch + reach(i / 2, tap / 3) * In::ROW + reach(i % 2, tap % 3) * In::PACK);
                UNROLLED(c, In::PACK) UNROLLED(f, EACH) sums[f][i] += in[c] * w[f * In::PACK + c];
            }
        }
    }
}

// The work on one layer. `L` gives its `In` and `Out`, the gradient of its `Sums`, and offsets.
template <class L> struct Stage {
    using In = typename L::In;
    using Out = typename L::Out;
    using Sums = typename L::Sums;
    static constexpr int HEIGHT = Sums::HEIGHT, WIDTH = Sums::WIDTH, PADDED = Sums::CHANNELS;
    static constexpr int BIAS = 9 * L::CHANNELS * L::FILTERS;

    // The gradient that the taps spread. After upsampling it is summed over each 2x2, which makes
    // the layer a plain one on the small image, at a quarter of the work.
    using Spread = typename L::Spread;
    static constexpr int SCALE = L::UPSAMPLED ? 2 : 1;

    // For each filter and window: where the winner's patch lies in `In`, and its gradient.
    static INLINE unsigned short& winner(int filter, int cell) {
        return reinterpret_cast<unsigned short*>(shared(L::WINNERS))[filter * L::CELL_STRIDE + cell];
    }
    static INLINE float& won(int filter, int cell) { return *shared(L::WON + filter * L::CELL_STRIDE + cell); }

    // Calls `finish(cell, y, x, first, sums)` with the layer's sums.
    template <class Finish> static INLINE void sum(Finish finish) {
        each_cell<HEIGHT, WIDTH, PADDED, L::FORWARD_EACH>([&](int cell, int y, int x, int first) {
            float sums[L::FORWARD_EACH][4];
            const auto bias = Pack<L::FORWARD_EACH>::load(shared(L::WEIGHTS + 9 * In::CHANNELS * PADDED + first));
            UNROLLED(f, L::FORWARD_EACH) UNROLLED(i, 4) sums[f][i] = bias[f];
            constexpr Stride STRIDE = L::UPSAMPLED ? Stride::Half : Stride::Same;
            convolve<In, STRIDE, PADDED>(shared(L::WEIGHTS + first * In::PACK), y, x, sums);
            finish(cell, y, x, first, sums);
        });
    }

    // Whether pixel `i` of the cell at `y` and `x` lies within `P`.
    template <class P> static INLINE bool inside(int y, int x, int i) {
        return (P::HEIGHT % 2 == 0 || y + i / 2 < P::HEIGHT) && (P::WIDTH % 2 == 0 || x + i % 2 < P::WIDTH);
    }

    static INLINE void forward() {
        sum([](int cell, int y, int x, int first, float (&sums)[L::FORWARD_EACH][4]) {
            Pack<L::FORWARD_EACH> pack;
            if constexpr (L::POOLED) {
                UNROLLED(f, L::FORWARD_EACH) {
                    UNROLLED(i, 4) if (!inside<Sums>(y, x, i)) sums[f][i] = 0;
                    const int i = pool(sums[f], pack[f]);
                    winner(first + f, cell) = (y + (i >> 1)) * In::ROW + (x + (i & 1)) * In::PACK;
                    pack[f] = activate<Activation::Relu>(pack[f]);
                }
                pack.store(Out::channel(first, y >> 1, x >> 1));
            } else {
                UNROLLED(i, 4) if (inside<Sums>(y, x, i)) {
                    UNROLLED(f, L::FORWARD_EACH) pack[f] = activate<Activation::Relu>(sums[f][i]);
                    pack.store(Out::channel(first, y + i / 2, x + i % 2));
                }
            }
        });
    }

    // The last layer: returns this thread's share of the loss, and leaves `scale` times its gradient.
    template <Pointwise KIND> static INLINE float score(const float* target, float scale) {
        float loss = 0;
        sum([&](int, int y, int x, int channel, float (&sums)[1][4]) {
            UNROLLED(i, 4) if (inside<Sums>(y, x, i)) {
                float slope;
                loss += differentiate<KIND>(sums[0][i], target[(channel * HEIGHT + y + i / 2) * WIDTH + x + i % 2], 0, slope);
                *Sums::channel(channel, y + i / 2, x + i % 2) = scale * slope;
            }
        });
        return loss;
    }

    static INLINE void sum_boxes() {
        constexpr int DOWN = 2 * In::HEIGHT + 1, ACROSS = 2 * In::WIDTH + 1;
        // A power of two of threads for each row spares them a division.
        constexpr unsigned LANES = ACROSS <= 16 ? 16 : WARP;
        for (int y = int(threadIdx.x / LANES) - 1; y < DOWN - 1; y += FUSED_THREADS / LANES) {
            UNROLLED(step, divide_up(ACROSS, LANES)) {
                const int x = int(threadIdx.x % LANES + step * LANES) - 1;
                if (x < ACROSS - 1) UNROLLED(group, Sums::GROUPS) {
                    auto box = Pack<Sums::PACK>::load(Sums::group(group, y, x));
                    UNROLLED(i, 3) {
                        const auto pack = Pack<Sums::PACK>::load(Sums::group(group, y + (i > 0), x + (i != 1)));
                        UNROLLED(c, Sums::PACK) box[c] += pack[c];
                    }
                    box.store(Spread::group(group, y, x));
                }
            }
        }
    }

    // Takes the gradient of N channels of the output at `y` and `x` back through the pooling.
    template <int N> static INLINE void receive(int y, int x, int first, const Pack<N>& gradient) {
        if constexpr (L::POOLED) {
            const int cell = y * Out::WIDTH + x;
            UNROLLED(f, N) won(first + f, cell) = gradient[f];
            // The first layer passes nothing further back.
            if constexpr (L::OFFSET > 0) UNROLLED(i, 4) {
                const int own = (2 * y + i / 2) * In::ROW + (2 * x + i % 2) * In::PACK;
                Pack<N> pack;
                UNROLLED(f, N) pack[f] = winner(first + f, cell) == own ? gradient[f] : 0;
                pack.store(Sums::channel(first, 2 * y + i / 2, 2 * x + i % 2));
            }
        } else {
            gradient.store(Sums::channel(first, y, x));
        }
    }

    template <class Below> static INLINE void backward() {
        constexpr int EACH = L::BACKWARD_EACH;
        each_cell<In::HEIGHT, In::WIDTH, In::CHANNELS, EACH>([](int, int y, int x, int first) {
            float sums[EACH][4] = {};
            constexpr Stride STRIDE = L::UPSAMPLED ? Stride::Double : Stride::Same;
            convolve<Spread, STRIDE, In::CHANNELS>(shared(L::TURNED + first * Sums::PACK), y, x, sums);
            UNROLLED(i, 4) if (inside<In>(y, x, i)) {
                auto pack = Pack<EACH>::load(In::channel(first, y + i / 2, x + i % 2));
                UNROLLED(c, EACH) pack[c] = backpropagate<Activation::Relu>(sums[c][i], pack[c]);
                Below::receive(y + i / 2, x + i % 2, first, pack);
            }
        });
    }

    // A job is a filter, a row of taps and a group of channels, and SLICES lanes share its
    // positions. The last warps take them, as the first ones are busy with `backward`.
    template <class Emit> static INLINE void weight_gradient(Emit emit) {
        constexpr unsigned JOBS = L::FILTERS * 3 * In::GROUPS, TOGETHER = WARP / L::SLICES, WARPS = FUSED_THREADS / WARP;
        const unsigned lane = threadIdx.x % WARP, slice = lane / TOGETHER;
        _Pragma("unroll 1") for (unsigned start = (WARPS - 1 - threadIdx.x / WARP) * TOGETHER; start < JOBS; start += WARPS * TOGETHER) {
            // Lanes past the last job repeat it, since they must join the sums.
            const unsigned wanted = start + lane % TOGETHER, job = min(wanted, JOBS - 1);
            const int filter = job % L::FILTERS, row = job / L::FILTERS % 3, group = job / (3 * L::FILTERS);
            TapSums sums = L::POOLED ? at_winners(filter, row, group, slice) : at_pixels(filter, row, group, slice);
            UNROLLED(column, 3) UNROLLED(c, In::PACK) sums.taps[column][c] = warp_sum(sums.taps[column][c], TOGETHER);
            sums.bias = warp_sum(sums.bias, TOGETHER);
            if (slice > 0 || wanted >= JOBS) continue;
            emit([&](float* gradient, auto write) {
                float* first = gradient + L::OFFSET + (3 * row * L::CHANNELS + group * In::PACK) * L::FILTERS + filter;
                UNROLLED(c, In::PACK) if (L::CHANNELS == In::CHANNELS || group * In::PACK + c < L::CHANNELS) {
                    UNROLLED(column, 3) write(first + (column * L::CHANNELS + c) * L::FILTERS, sums.taps[column][c]);
                }
                if (row == 1 && group == 0) write(gradient + L::OFFSET + BIAS + filter, sums.bias);
            });
        }
    }

    struct TapSums {
        float taps[3][In::PACK] = {}, bias = 0;

        INLINE void add(int column, const float* input, float gradient) {
            const auto pack = Pack<In::PACK>::load(input);
            UNROLLED(c, In::PACK) taps[column][c] += gradient * pack[c];
            if (column == 1) bias += gradient;
        }
    };

    // Under pooling only the winners have a gradient. A slice takes every so many windows.
    static INLINE TapSums at_winners(int filter, int row, int group, int slice) {
        constexpr int CELLS = Out::HEIGHT * Out::WIDTH;
        const float* corner = In::group(group, row - 1, -1);
        TapSums sums;
        const auto add = [&](int step) {
            const int cell = slice + step * L::SLICES;
            const float* patch = corner + winner(filter, cell);
            UNROLLED(column, 3) sums.add(column, patch + column * In::PACK, won(filter, cell));
        };
        _Pragma("unroll 8") for (int step = 0; step < CELLS / L::SLICES; step++) add(step);
        if (slice < CELLS % L::SLICES) add(CELLS / L::SLICES);
        return sums;
    }

    // A slice takes every so many rows.
    static INLINE TapSums at_pixels(int filter, int row, int group, int slice) {
        TapSums sums;
        _Pragma("unroll 1") for (int y = slice; y < In::HEIGHT; y += L::SLICES) {
            const float *inputs = In::group(group, y, 0), *gradients = Spread::channel(filter, SCALE * y + 1 - row, 1);
            _Pragma("unroll 16") for (int x = 0; x < In::WIDTH; x++) {
                UNROLLED(column, 3) sums.add(column, inputs + x * In::PACK, gradients[(SCALE * x - column) * Spread::PACK]);
            }
        }
        return sums;
    }
};

// Forward through `L` and the `Rest`, and back as far as the gradient of `Below`'s output.
template <class Below, class L, class... Rest, class Score, class Emit> INLINE void pass(Score score, Emit emit) {
    if constexpr (sizeof...(Rest) == 0) {
        score(Stage<L>());
    } else {
        Stage<L>::forward();
        __syncthreads();
        pass<L, Rest...>(score, emit);
    }
    if constexpr (L::UPSAMPLED) {
        Stage<L>::sum_boxes();
        __syncthreads();
    }
    if constexpr (L::OFFSET > 0) Stage<L>::template backward<Stage<Below>>();
    Stage<L>::weight_gradient(emit);
    __syncthreads();
}

// LEN values that are asked for well before they are needed.
template <class T, int LEN> struct Prefetched {
    T held[divide_up(LEN, FUSED_THREADS)];

    template <class Visit> static INLINE void each(Visit visit) {
        UNROLLED(i, divide_up(LEN, FUSED_THREADS)) {
            const unsigned at = threadIdx.x % FUSED_THREADS + i * FUSED_THREADS;
            if (at < LEN) visit(i, at);
        }
    }
    INLINE void fetch(const T* from) {
        each([&](int i, unsigned at) { held[i] = from[at]; });
    }
};

// The first CLEARED floats of shared memory start as zeros, and the target follows them. A block
// writes its own copy of the gradient. With ONE_EACH, there is a block for each example.
template <Pointwise KIND, int PARAMETERS, int CLEARED, int LOSSES, bool ONE_EACH, class First, class... Rest> struct Fused {
    using Image = typename First::In;
    static constexpr int THREADS = FUSED_THREADS, VALUES = Image::CHANNELS * Image::HEIGHT * Image::WIDTH;
    const float* parameters;
    // For each parameter, 16 bits each: where the forward pass reads it, and where the backward one does.
    const unsigned* places;
    const float *inputs, *targets, *weights;
    float *losses, *parts;
    int batch;

    INLINE void run() const {
        Prefetched<float, PARAMETERS> values;
        Prefetched<unsigned, PARAMETERS> pairs;
        Prefetched<float, VALUES> input, target;
        values.fetch(parameters);
        pairs.fetch(places);
        input.fetch(inputs + blockIdx.x * VALUES);
        target.fetch(targets + blockIdx.x * VALUES);
        Prefetched<float, CLEARED / 4>::each([](int, unsigned at) { block_memory[at] = {}; });
        __syncthreads();
        values.each([&](int i, unsigned) { *shared(pairs.held[i] >> 16) = *shared(pairs.held[i] & 0xffff) = values.held[i]; });

        _Pragma("unroll 1") for (int example = blockIdx.x;; example += gridDim.x) {
            input.each([&](int i, unsigned at) {
                *Image::channel(at / (Image::HEIGHT * Image::WIDTH), at / Image::WIDTH % Image::HEIGHT, at % Image::WIDTH) = input.held[i];
                *shared(CLEARED + at) = target.held[i];
            });
            const int next = example + gridDim.x;
            const bool last = ONE_EACH || next >= batch;
            if (!last) {
                input.fetch(inputs + next * VALUES);
                target.fetch(targets + next * VALUES);
            }
            __syncthreads();
            learn(example);
            if (last) break;
        }
    }

    INLINE void learn(int example) const {
        const float scale = __fdividef(weights ? weights[example] : 1, float(VALUES) * batch);
        const auto score = [&](auto last) {
            const float sum = warp_sum(decltype(last)::template score<KIND>(shared(CLEARED), scale));
            if (threadIdx.x % WARP == 0) *shared(LOSSES + threadIdx.x / WARP) = sum;
            __syncthreads();
            if (threadIdx.x == THREADS - 1) {
                float loss = 0;
                UNROLLED(i, THREADS / WARP) loss += *shared(LOSSES + i);
                losses[example] = loss * (1.f / VALUES);
            }
        };
        // One thread makes all the additions to a place, so their order is fixed.
        const auto emit = [&](auto each) {
            float* part = parts + blockIdx.x * PARAMETERS;
            if (ONE_EACH || example == int(blockIdx.x)) {
                each(part, [](float* to, float value) { *to = value; });
            } else {
                each(part, [](float* to, float value) { atomicAdd(to, value); });
            }
        };
        pass<void, First, Rest...>(score, emit);
    }
};
