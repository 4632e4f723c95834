// A kernel for each layer and direction, for models of any size.

// Sums, bias and activation, and then pooling or the skip that the layer adds to.
template <class T, class Inputs, class Output, Activation ACTIVATION> struct Forward {
    static constexpr int THREADS = T::THREADS, FILTERS = Output::CHANNELS, PACK = Output::PACK;
    Inputs inputs;
    Output output;
    const float *matrix, *skip;
    // The sides before pooling.
    int height, width;

    INLINE void run() const {
        using Matrix = Weights<Inputs::COLUMNS, FILTERS>;
        const Matrix weights{matrix};
        T::multiply(
            ByRows<Inputs>{inputs}, ByColumns<Matrix>{weights}, blockIdx.x * T::ROWS, blockIdx.y * T::COLUMNS,
            0, Inputs::COLUMNS, [&](int row, int filter, Pack<4> (&sums)[4]) {
                const auto bias = Weights<1, FILTERS>{matrix + Inputs::COLUMNS * FILTERS}.four(0, filter);
                UNROLLED(i, 4) UNROLLED(j, 4) sums[i][j] = activate<ACTIVATION>(sums[i][j] + bias[j]);
                if (Output::MAPPING == Mapping::Pooled) {
                    store_pooled(inputs.grid.place(row), filter, sums);
                } else {
                    UNROLLED(i, 4) store(inputs.grid.place(row + i), filter, sums[i]);
                }
            });
    }

    INLINE void store(Place at, int filter, const Pack<4>& sums) const {
        output.each_pack(at, filter, [&](int to, int first) {
            auto pack = skip ? Pack<PACK>::load(skip + to) : Pack<PACK>{};
            UNROLLED(j, PACK) pack[j] += sums[first + j];
            pack.store(output.values + to);
        });
    }

    INLINE void store_pooled(Place corner, int filter, const Pack<4> (&sums)[4]) const {
        output.each_pack(corner, filter, [&](int to, int first) {
            Pack<PACK> tops;
            UNROLLED(j, PACK) {
                float window[4];
                UNROLLED(i, 4) window[i] = corner.y + i / 2 < height && corner.x + i % 2 < width ? sums[i][first + j] : 0;
                output.winners[to + j] = pool(window, tops[j]);
            }
            tops.store(output.values + to);
        });
    }
};

// The gradient of the sums of the layer below, whose activation is BELOW and output `outputs`.
// `skip` is the gradient of a later layer that adds to that output.
template <class T, class Gradients, class Input, int TAPS, Activation BELOW> struct Backward {
    static constexpr int THREADS = T::THREADS, PACK = Input::PACK;
    Gradients gradients;
    Input input;
    const float *matrix, *outputs, *skip;

    INLINE void run() const {
        using Matrix = TurnedWeights<TAPS, Input::CHANNELS, Gradients::COLUMNS / TAPS>;
        const Matrix weights{matrix};
        T::multiply(
            ByRows<Gradients>{gradients}, ByRows<Matrix>{weights}, blockIdx.x * T::ROWS, blockIdx.y * T::COLUMNS,
            0, Gradients::COLUMNS, [&](int row, int channel, Pack<4> (&sums)[4]) {
                UNROLLED(i, 4) input.each_pack(gradients.grid.place(row + i), channel, [&](int to, int first) {
                    auto pack = skip ? Pack<PACK>::load(skip + to) : Pack<PACK>{};
                    const auto output = Pack<PACK>::load(outputs + to);
                    UNROLLED(j, PACK) pack[j] = backpropagate<BELOW>(pack[j] + sums[i][first + j], output[j]);
                    pack.store(input.values + to);
                });
            });
    }
};

// The gradient of a layer's matrix. Each part of the positions has a copy of its own.
template <class T, class Inputs, class Gradients> struct WeightGradient {
    static constexpr int THREADS = T::THREADS;
    Inputs inputs;
    Gradients gradients;
    float* parts;
    int part_stride, positions_each;

    INLINE void run() const {
        const int start = blockIdx.z * positions_each, end = min(start + positions_each, inputs.grid.rows);
        float* part = parts + blockIdx.z * part_stride;
        T::multiply(
            ByColumns<Inputs>{inputs}, ByColumns<Gradients>{gradients}, blockIdx.x * T::ROWS,
            blockIdx.y * T::COLUMNS, start, end, [&](int row, int filter, Pack<4> (&sums)[4]) {
                each_within(Inputs::COLUMNS + 1, Gradients::COLUMNS, row, filter, sums,
                            [&](int to, float sum) { part[to] = sum; });
            });
    }
};

// Blends the mean outer product of `count` rows of a layer's inputs into `moment`.
template <class T, class Inputs> struct InputMoment {
    static constexpr int THREADS = T::THREADS, SIDE = Inputs::COLUMNS + 1;
    Inputs inputs;
    const Orders* orders;
    float* moment;
    int count;

    // The rows are all that there are, or else drawn at random.
    INLINE Pack<4> four(int sample, int column) const {
        const int rows = inputs.grid.rows;
        const int drawn = __umulhi(Random(*orders, Purpose::Patches, sample, SIDE).words[0], rows);
        return inputs.four(sample >= count ? rows : count == rows ? sample : drawn, column);
    }

    INLINE void run() const {
        const ByColumns<InputMoment> samples{*this};
        const float share = orders->input_share;
        T::multiply(samples, samples, blockIdx.x * T::ROWS, blockIdx.y * T::COLUMNS, 0, count,
                    [&](int row, int column, Pack<4> (&sums)[4]) {
                        each_within(SIDE, SIDE, row, column, sums, [&](int to, float sum) {
                            moment[to] = (1 - share) * moment[to] + share / count * sum;
                        });
                    });
    }
};

// Blends each neuron's squared gradients, summed over an example, into `means`. A block takes four.
template <class Gradients> struct Sensitivity {
    static constexpr int THREADS = 256;
    Gradients gradients;
    const Orders* orders;
    float* means;
    int examples;

    INLINE void run() const {
        const int first = 4 * blockIdx.x;
        Pack<4> sums = {};
        for (int row = threadIdx.x; row < gradients.grid.rows; row += THREADS) {
            const auto pack = gradients.four(row, first);
            UNROLLED(i, 4) sums[i] += pack[i] * pack[i];
        }
        UNROLLED(i, 4) {
            const float mean = block_sum<THREADS>(sums[i]) / examples;
            if (threadIdx.x == 0 && first + i < Gradients::COLUMNS) {
                means[first + i] += orders->sensitivity_share * (mean - means[first + i]);
            }
        }
    }
};
