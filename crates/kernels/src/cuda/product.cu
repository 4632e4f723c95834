// The one matrix product. Layers and optimizers differ in how it reads and writes.
//
// A matrix is anything with `four(row, column)`, which gives four neighbours in a row and zeros
// outside the matrix.

// An operand whose rows are the product's rows or columns, and whose columns are summed over.
template <class Matrix> struct ByRows {
    static constexpr bool ALONG_DEPTH = true;
    const Matrix& matrix;
    INLINE Pack<4> four(int outer, int depth) const { return matrix.four(outer, depth); }
};

// An operand whose rows are summed over.
template <class Matrix> struct ByColumns {
    static constexpr bool ALONG_DEPTH = false;
    const Matrix& matrix;
    INLINE Pack<4> four(int outer, int depth) const { return matrix.four(depth, outer); }
};

// A block's share of an operand, on its way through registers to shared memory.
template <class Operand, int SIZE, int DEPTH, int THREADS> struct Panel {
    static constexpr int STRIDE = SIZE + 4, PACKS = SIZE * DEPTH / 4;
    static constexpr int EACH = divide_up(PACKS, THREADS);
    Pack<4> held[EACH];

    template <class Visit> static INLINE void each(Visit visit) {
        UNROLLED(i, EACH) {
            const unsigned at = threadIdx.x + i * THREADS;
            if (PACKS % THREADS != 0 && at >= PACKS) break;
            if (Operand::ALONG_DEPTH) {
                visit(i, at / 4 % SIZE, at / (4 * SIZE) * 16 + at % 4 * 4);
            } else {
                visit(i, at % (SIZE / 4) * 4, at / (SIZE / 4));
            }
        }
    }

    INLINE void fetch(const Operand& operand, int first, int start) {
        each([&](int i, int outer, int depth) { held[i] = operand.four(first + outer, start + depth); });
    }

    INLINE void put(float* shared) const {
        each([&](int i, int outer, int depth) {
            if (Operand::ALONG_DEPTH) {
                UNROLLED(j, 4) shared[(depth + j) * STRIDE + outer] = held[i][j];
            } else {
                held[i].store(shared + depth * STRIDE + outer);
            }
        });
    }
};

// A block's ROWS x COLUMNS of a product. A thread sums SQUARES squares of 4 x 4. Where that leaves
// threads over, they form groups that share the depth, and are added up in order.
template <int ROWS_, int COLUMNS_, int SQUARES, int DEPTH_> struct Tile {
    static constexpr int THREADS = 256, ROWS = ROWS_, COLUMNS = COLUMNS_, DEPTH = DEPTH_;
    static constexpr int ACROSS = COLUMNS / 4, DOWN = ROWS / (4 * SQUARES);
    static constexpr int TEAM = ACROSS * DOWN, GROUPS = THREADS / TEAM;
    static constexpr int PANELS = DEPTH * (ROWS + COLUMNS + 8), SUMS = (GROUPS - 1) * ROWS * COLUMNS;
    static_assert(DEPTH % GROUPS == 0 && DEPTH % 16 == 0 && DOWN % 2 == 0);

    // Sums from `start`, a multiple of DEPTH, to `end`. `store` gets each square and its corner.
    template <class A, class B, class Store>
    static INLINE void multiply(A a, B b, int row, int column, int start, int end, Store store) {
        __shared__ Pack<4> memory[(PANELS > SUMS ? PANELS : SUMS) / 4];
        Panel<A, ROWS, DEPTH, THREADS> left;
        Panel<B, COLUMNS, DEPTH, THREADS> right;
        float* lefts = reinterpret_cast<float*>(memory);
        float* rights = lefts + DEPTH * left.STRIDE;

        // Shared memory serves two lanes at once if they are 1 or 2 apart and read the same pack.
        const int member = threadIdx.x % TEAM, group = threadIdx.x / TEAM, pairs = divide_up(ACROSS, 2);
        const int x = ACROSS == 1 ? 0 : member % 2 + member / 4 % pairs * 2;
        const int y = ACROSS == 1 ? member : member / 2 % 2 + member / 4 / pairs * 2;

        Pack<4> sums[SQUARES][4] = {};
        left.fetch(a, row, start);
        right.fetch(b, column, start);
        for (int depth = start; depth < end; depth += DEPTH) {
            left.put(lefts);
            right.put(rights);
            __syncthreads();
            if (depth + DEPTH < end) {
                left.fetch(a, row, depth + DEPTH);
                right.fetch(b, column, depth + DEPTH);
            }
            _Pragma("unroll 8") for (int step = 0; step < DEPTH / GROUPS; step++) {
                const int k = step * GROUPS + group;
                const auto across = Pack<4>::load(rights + k * right.STRIDE + 4 * x);
                UNROLLED(s, SQUARES) {
                    const auto down = Pack<4>::load(lefts + k * left.STRIDE + 4 * (y + s * DOWN));
                    UNROLLED(i, 4) UNROLLED(j, 4) sums[s][i][j] += down[i] * across[j];
                }
            }
            __syncthreads();
        }

        if (GROUPS > 1) {
            const auto place = [&](int from, int s, int i) {
                return (((from - 1) * SQUARES + s) * 4 + i) * TEAM + member;
            };
            if (group > 0) UNROLLED(s, SQUARES) UNROLLED(i, 4) memory[place(group, s, i)] = sums[s][i];
            __syncthreads();
            if (group > 0) return;
            _Pragma("unroll 3") for (int from = 1; from < GROUPS; from++) {
                UNROLLED(s, SQUARES) UNROLLED(i, 4) {
                    const Pack<4> other = memory[place(from, s, i)];
                    UNROLLED(j, 4) sums[s][i][j] += other[j];
                }
            }
        }
        UNROLLED(s, SQUARES) store(row + 4 * (y + s * DOWN), column + 4 * x, sums[s]);
    }
};

// Calls `visit` with each sum of a square that lies within `rows` and `columns`.
template <class Visit>
INLINE void each_within(int rows, int columns, int row, int column, const Pack<4> (&square)[4], Visit visit) {
    UNROLLED(i, 4) UNROLLED(j, 4) {
        if (row + i < rows && column + j < columns) visit((row + i) * columns + column + j, square[i][j]);
    }
}
