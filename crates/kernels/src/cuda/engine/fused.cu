// A block takes an image through a whole chain of 3x3 convolutions and back, in shared memory.
// fused.rs lays that memory out, and writes a struct of constants for each layer.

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
    // Shared memory serves two lanes at once if they are 1 or 2 apart and read the same pack.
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

    // Puts parameter `index` where the passes read it, if it is this layer's.
    static INLINE void place(unsigned index, float value) {
        index -= L::OFFSET;
        if (index >= BIAS + L::FILTERS) return;
        const unsigned filter = index % L::FILTERS, channel = index / L::FILTERS % L::CHANNELS;
        const unsigned tap = index / (L::FILTERS * L::CHANNELS);
        const unsigned row = (tap * In::GROUPS + channel / In::PACK) * PADDED;
        *shared(L::WEIGHTS + (tap < 9 ? (row + filter) * In::PACK + channel % In::PACK : row * In::PACK + filter)) = value;
        if (L::OFFSET > 0 && tap < 9) {
            const unsigned turned = ((8 - tap) * Sums::GROUPS + filter / Sums::PACK) * In::CHANNELS + channel;
            *shared(L::TURNED + turned * Sums::PACK + filter % Sums::PACK) = value;
        }
    }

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
        constexpr unsigned DOWN = 2 * In::HEIGHT + 1, ACROSS = 2 * In::WIDTH + 1;
        for (unsigned at = threadIdx.x; at < Sums::GROUPS * DOWN * ACROSS; at += FUSED_THREADS) {
            const int group = at / (DOWN * ACROSS), y = int(at / ACROSS % DOWN) - 1, x = int(at % ACROSS) - 1;
            Pack<Sums::PACK> box = {};
            UNROLLED(i, 4) {
                const auto pack = Pack<Sums::PACK>::load(Sums::group(group, y + i / 2, x + i % 2));
                UNROLLED(c, Sums::PACK) box[c] += pack[c];
            }
            box.store(Spread::group(group, y, x));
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
            float sums[3][In::PACK] = {}, bias = 0;
            add_positions(filter, row, group, slice, sums, bias);
            const bool writes = slice == 0 && wanted < JOBS;
            UNROLLED(column, 3) UNROLLED(c, In::PACK) {
                const float sum = warp_sum(sums[column][c], TOGETHER);
                const int channel = group * In::PACK + c;
                if (writes && channel < L::CHANNELS) {
                    emit(L::OFFSET + ((3 * row + column) * L::CHANNELS + channel) * L::FILTERS + filter, sum);
                }
            }
            bias = warp_sum(bias, TOGETHER);
            if (writes && row == 1 && group == 0) emit(L::OFFSET + BIAS + filter, bias);
        }
    }

    static INLINE void add_positions(int filter, int row, int group, unsigned slice, float (&sums)[3][In::PACK], float& bias) {
        constexpr unsigned POSITIONS = L::POOLED ? Out::HEIGHT * Out::WIDTH : In::HEIGHT * In::WIDTH;
        _Pragma("unroll 4") for (unsigned at = slice; at < POSITIONS; at += L::SLICES) {
            UNROLLED(column, 3) {
                const float* input;
                float gradient;
                if constexpr (L::POOLED) {
                    // Only the winners have a gradient.
                    input = In::group(group, row - 1, column - 1) + winner(filter, at);
                    gradient = won(filter, at);
                } else {
                    const int y = at / In::WIDTH, x = at % In::WIDTH;
                    input = In::group(group, y, x);
                    gradient = *Spread::channel(filter, SCALE * y + 1 - row, SCALE * x + 1 - column);
                }
                const auto pack = Pack<In::PACK>::load(input);
                UNROLLED(c, In::PACK) sums[column][c] += gradient * pack[c];
                if (column == 1) bias += gradient;
            }
        }
    }
};

// Takes the gradient back from `Below`'s successor `L` on, after the forward pass through `L` and `Rest`.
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

// The first CLEARED floats of shared memory start as zeros. A block writes its own copy of the gradient.
template <Pointwise KIND, int PARAMETERS, int CLEARED, int TARGET, int LOSSES, class First, class... Rest> struct Fused {
    using Image = typename First::In;
    static constexpr int THREADS = FUSED_THREADS, VALUES = Image::CHANNELS * Image::HEIGHT * Image::WIDTH;
    const float *parameters, *inputs, *targets, *weights;
    float *losses, *parts;
    int batch;

    // LEN floats that are asked for well before they are needed.
    template <int LEN> struct Prefetched {
        float held[divide_up(LEN, THREADS)];

        INLINE void fetch(const float* from) {
            UNROLLED(i, divide_up(LEN, THREADS)) held[i] = from[min(int(threadIdx.x) + i * THREADS, LEN - 1)];
        }
        template <class Visit> INLINE void each(Visit visit) const {
            UNROLLED(i, divide_up(LEN, THREADS)) {
                const unsigned at = threadIdx.x % THREADS + i * THREADS;
                if (at < LEN) visit(at, held[i]);
            }
        }
    };

    INLINE void run() const {
        Prefetched<PARAMETERS> matrices;
        Prefetched<VALUES> input, target;
        matrices.fetch(parameters);
        input.fetch(inputs + blockIdx.x * VALUES);
        target.fetch(targets + blockIdx.x * VALUES);
        for (int at = threadIdx.x; at < CLEARED / 4; at += THREADS) block_memory[at] = {};
        __syncthreads();
        matrices.each([](unsigned at, float value) {
            Stage<First>::place(at, value);
            (Stage<Rest>::place(at, value), ...);
        });

        _Pragma("unroll 1") for (int example = blockIdx.x; example < batch; example += gridDim.x) {
            input.each([](unsigned at, float value) {
                *Image::channel(at / (Image::HEIGHT * Image::WIDTH), at / Image::WIDTH % Image::HEIGHT, at % Image::WIDTH) = value;
            });
            target.each([](unsigned at, float value) { *shared(TARGET + at) = value; });
            if (const int next = example + gridDim.x; next < batch) {
                input.fetch(inputs + next * VALUES);
                target.fetch(targets + next * VALUES);
            }
            __syncthreads();
            learn(example);
        }
    }

    INLINE void learn(int example) const {
        const float scale = __fdividef(weights ? weights[example] : 1, float(VALUES) * batch);
        const auto score = [&](auto last) {
            const float sum = warp_sum(decltype(last)::template score<KIND>(shared(TARGET), scale));
            if (threadIdx.x % WARP == 0) *shared(LOSSES + threadIdx.x / WARP) = sum;
            __syncthreads();
            if (threadIdx.x == THREADS - 1) {
                float loss = 0;
                UNROLLED(i, THREADS / WARP) loss += *shared(LOSSES + i);
                losses[example] = loss * (1.f / VALUES);
            }
        };
        // One thread makes all the additions to a place, so their order is fixed.
        const auto emit = [&, part = parts + blockIdx.x * PARAMETERS](int at, float value) {
            if (example == int(blockIdx.x)) part[at] = value; else atomicAdd(part + at, value);
        };
        pass<void, First, Rest...>(score, emit);
    }
};
