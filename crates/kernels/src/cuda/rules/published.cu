// SAOSA as published. Each example waits for the one before it, so one block takes them in turn.
// The names are those of `limpid-optim`, which states the formulas.

template <int INPUTS, int HIDDEN, int OUTPUTS, Activation F, Activation G, bool PRINTED> struct Published {
    static constexpr int THREADS = 1024;

    struct Pass {
        float x[INPUTS + 1], h[HIDDEN + 1], slopes[HIDDEN], d[OUTPUTS];
    };
    struct State {
        float output_c[OUTPUTS], hidden_c[OUTPUTS], output_rates[OUTPUTS], hidden_rates[OUTPUTS];
        Pass previous;
    };
    struct Scratch {
        Pass now;
        float g[OUTPUTS], norms[OUTPUTS], back[HIDDEN];
    };

    const float *inputs, *targets;
    float *parameters, *losses;
    State* state;
    Scratch* scratch;
    int batch;
    float rho, floor;

    template <class Visit> static INLINE void each(int len, Visit visit) {
        for (int i = threadIdx.x; i < len; i += THREADS) visit(i);
        __syncthreads();
    }

    static INLINE float dot(const float* a, const float* b, int len) {
        return block_total<THREADS>(len, [&](int i) { return a[i] * b[i]; });
    }

    // Calls `finish(column, sum)` with the sum of `term(row, column)` over the rows.
    template <int ROWS, int COLUMNS, class Term, class Finish> static INLINE void sum_columns(Term term, Finish finish) {
        constexpr int WIDTH = COLUMNS < THREADS ? COLUMNS : THREADS, GROUPS = THREADS / WIDTH;
        __shared__ float sums[THREADS];
        for (int first = 0; first < COLUMNS; first += WIDTH) {
            const int column = first + threadIdx.x % WIDTH, group = threadIdx.x / WIDTH;
            float sum = 0;
            if (group < GROUPS && column < COLUMNS) {
                _Pragma("unroll 8") for (int row = group; row < ROWS; row += GROUPS) sum += term(row, column);
            }
            sums[threadIdx.x] = sum;
            __syncthreads();
            if (group == 0 && column < COLUMNS) {
                for (int i = 1; i < GROUPS; i++) sum += sums[threadIdx.x + i * WIDTH];
                finish(column, sum);
            }
            __syncthreads();
        }
    }

    // Sets `back[k]` to row `k` of the decoder times `vector(j)`.
    template <class Vector> INLINE void pull_back(const float* decoder, Vector vector) const {
        for (int k = threadIdx.x / WARP; k < HIDDEN; k += THREADS / WARP) {
            float sum = 0;
            for (int j = threadIdx.x % WARP; j < OUTPUTS; j += WARP) sum += decoder[k * OUTPUTS + j] * vector(j);
            sum = warp_sum(sum);
            if (threadIdx.x % WARP == 0) scratch->back[k] = sum;
        }
        __syncthreads();
    }

    INLINE void run() const {
        float *encoder = parameters, *decoder = parameters + (INPUTS + 1) * HIDDEN;
        Pass& now = scratch->now;
        for (int example = 0; example < batch; example++) {
            const float error = forward(encoder, decoder, inputs + example * INPUTS, targets + example * OUTPUTS);
            if (threadIdx.x == 0) losses[example] = error / OUTPUTS;
            adapt(decoder);
            pull_back(decoder, [&](int j) { return state->hidden_rates[j] * now.d[j]; });
            each((HIDDEN + 1) * OUTPUTS, [&](int at) {
                decoder[at] += now.h[at / OUTPUTS] * (state->output_rates[at % OUTPUTS] * now.d[at % OUTPUTS]);
            });
            each((INPUTS + 1) * HIDDEN, [&](int at) {
                encoder[at] += now.x[at / HIDDEN] * (now.slopes[at % HIDDEN] * scratch->back[at % HIDDEN]);
            });
            each(sizeof(Pass) / sizeof(float), [&](int at) {
                reinterpret_cast<float*>(&state->previous)[at] = reinterpret_cast<float*>(&now)[at];
            });
        }
    }

    // Returns the squared norm of the error.
    INLINE float forward(const float* encoder, const float* decoder, const float* input, const float* target) const {
        Pass& now = scratch->now;
        if (threadIdx.x == 0) now.h[HIDDEN] = 1;
        each(INPUTS + 1, [&](int i) { now.x[i] = i < INPUTS ? input[i] : 1; });
        sum_columns<INPUTS + 1, HIDDEN>([&](int i, int k) { return now.x[i] * encoder[i * HIDDEN + k]; },
                                        [&](int k, float sum) { now.slopes[k] = backpropagate<F>(1, now.h[k] = activate<F>(sum)); });
        sum_columns<HIDDEN, OUTPUTS>([&](int k, int j) { return decoder[k * OUTPUTS + j] * decoder[k * OUTPUTS + j]; },
                                     [&](int j, float sum) { scratch->norms[j] = sum; });
        float squares = 0;
        sum_columns<HIDDEN + 1, OUTPUTS>([&](int k, int j) { return now.h[k] * decoder[k * OUTPUTS + j]; }, [&](int j, float sum) {
            const float output = activate<G>(sum), error = target[j] - output;
            now.d[j] = error * (scratch->g[j] = backpropagate<G>(1, output));
            squares += error * error;
        });
        return block_sum<THREADS>(squares);
    }

    // Eqs. 49, 53, 55 and 59, and then the rates of eqs. 48 and 54.
    INLINE void adapt(const float* decoder) const {
        const Pass &now = scratch->now, &previous = state->previous;
        const float codes = dot(previous.h, now.h, HIDDEN + 1), likeness = dot(previous.x, now.x, INPUTS + 1);
        const float x = dot(now.x, now.x, INPUTS + 1), h = dot(now.h, now.h, HIDDEN + 1), f = dot(now.slopes, now.slopes, HIDDEN);
        if (!PRINTED) pull_back(decoder, [&](int j) { return now.d[j]; });
        const auto last_step = [&](int j) { return state->output_rates[j] * previous.d[j]; };
        const auto term = [&](int k, int j) {
            const float w = decoder[k * OUTPUTS + j], slopes = previous.slopes[k] * now.slopes[k];
            return slopes * (w - previous.h[k] * last_step(j)) * (PRINTED ? w * now.d[j] : scratch->back[k]);
        };
        sum_columns<HIDDEN, OUTPUTS>(term, [&](int j, float overlap) {
            const float signed_rho = PRINTED ? -rho : rho, g = scratch->g[j];
            float &output_rate = state->output_rates[j], &hidden_rate = state->hidden_rates[j];
            float &output_c = state->output_c[j], &hidden_c = state->hidden_c[j];
            output_c = fmaxf(floor, output_c - signed_rho * output_rate * last_step(j) * now.d[j] * codes);
            hidden_c = fmaxf(floor, hidden_c - signed_rho * hidden_rate * hidden_rate * previous.d[j] * likeness * overlap);
            output_rate = 1 / (g * g * h + output_c);
            hidden_rate = 1 / (g * g * f * scratch->norms[j] * x + hidden_c);
        });
    }
};
