// What every update rule needs: the total of a gradient's parts, and products of plain matrices.

// Adds up the parts in a fixed order, and hands each total to `Use`. GROUPS warps share the parts.
// `Use::fetch` asks for what `Use::apply` will need, so that the two waits for memory overlap.
template <int GROUPS, class Use> struct Total {
    static constexpr int WIDTH = GROUPS == 1 ? 256 : WARP, THREADS = GROUPS * WIDTH;
    const float* parts;
    int count, len;
    Use use;

    INLINE void run() const {
        __shared__ float sums[THREADS];
        const int wanted = blockIdx.x * WIDTH + threadIdx.x % WIDTH, at = min(wanted, len - 1);
        const int group = threadIdx.x / WIDTH;
        const bool applies = group == 0 && wanted < len;
        decltype(use.fetch(at)) held = {};
        if (applies) held = use.fetch(at);
        float sum = 0;
        constexpr int AT_ONCE = GROUPS == 1 ? 1 : 8;
        for (int first = group; first < count; first += AT_ONCE * GROUPS) {
            float values[AT_ONCE];
            UNROLLED(i, AT_ONCE) values[i] = first + i * GROUPS < count ? parts[(first + i * GROUPS) * len + at] : 0;
            UNROLLED(i, AT_ONCE) sum += values[i];
        }
        if (GROUPS > 1) {
            sums[threadIdx.x] = sum;
            __syncthreads();
            if (applies) UNROLLED(i, GROUPS - 1) sum += sums[threadIdx.x + (i + 1) * WIDTH];
        }
        if (applies) use.apply(at, held, sum);
    }
};

struct alignas(8) Keep {
    float* gradient;
    INLINE int fetch(int) const { return 0; }
    INLINE void apply(int at, int, float total) const { gradient[at] = total; }
};

struct alignas(8) Strided {
    const float* values;
    int rows, columns, row_stride, column_stride;

    INLINE Pack<4> four(int row, int column) const {
        Pack<4> result = {};
        UNROLLED(i, 4) if (row < rows && column + i < columns) result[i] = values[row * row_stride + (column + i) * column_stride];
        return result;
    }
};

enum class Blend : int { Replace, Absorb, AbsorbLong, Descend };

// Products of any sizes in one launch, a block for each tile of each.
template <class T> struct Products {
    static constexpr int THREADS = T::THREADS;
    // `left` times the transpose of `right`, or `left` alone if `right` has no values.
    struct Job {
        Strided left, right;
        float* out;
        Blend blend;
        int row, column;
    };
    const Job* jobs;
    const Orders* orders;
    const float* gain;
    float beta;

    INLINE void run() const {
        const Job job = jobs[blockIdx.x];
        if (job.blend == Blend::AbsorbLong && !orders->absorb_long) return;
        const bool absorbs = job.blend == Blend::Absorb || job.blend == Blend::AbsorbLong;
        const float keep = absorbs ? beta : orders->keep;
        const float weight = absorbs ? (1 - beta) * (gain ? *gain * *gain : 1) : 1;
        const auto store = [&](int row, int column, Pack<4> (&sums)[4]) {
            if (!job.right.values) UNROLLED(i, 4) sums[i] = job.left.four(row + i, column);
            each_within(job.left.rows, job.right.rows, row, column, sums, [&](int to, float sum) {
                job.out[to] = job.blend == Blend::Replace ? sum : keep * job.out[to] + weight * sum;
            });
        };
        T::multiply(ByRows<Strided>{job.left}, ByRows<Strided>{job.right}, job.row, job.column, 0, job.right.columns, store);
    }
};
