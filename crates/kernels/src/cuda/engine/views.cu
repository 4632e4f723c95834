// Tensors and weights, seen as the matrices of a convolution. A dense layer is a 1x1 on one pixel.

// Divides numbers under 2^31 by a multiplication.
struct alignas(8) Divisor {
    unsigned value, factor, shift;
    INLINE int quotient(unsigned n) const { return (__umulhi(n, factor) + n) >> shift; }
};

struct Place {
    int image, y, x;
    bool exists;
};

// The positions at which a layer works, as rows of a matrix. With WINDOWS, each four rows are a
// window of pooling, and the sides count windows.
template <bool WINDOWS> struct alignas(8) Grid {
    Divisor height, width;
    int rows;

    INLINE Place place(int row) const {
        const int cell = WINDOWS ? row >> 2 : row;
        const int line = width.quotient(cell), image = height.quotient(line);
        const int y = line - image * height.value, x = cell - line * width.value;
        if (WINDOWS) return {image, 2 * y + (row >> 1 & 1), 2 * x + (row & 1), row < rows};
        return {image, y, x, row < rows};
    }
};

enum class Mapping { Plain, Upsampled, Folded, Pooled };

// A tensor of C channels as a layer's grid sees it. Images are PLANAR; the others have their
// channels last. A gradient that is seen as Pooled shows only at each window's winner.
template <Mapping MAPPING_, int C, bool PLANAR> struct alignas(8) View {
    static constexpr Mapping MAPPING = MAPPING_;
    static constexpr int CHANNELS = MAPPING == Mapping::Folded ? 4 * C : C;
    static constexpr int PACK = C % 4 == 0 && !PLANAR ? 4 : 1;
    float* values;
    unsigned char* winners;
    int height, width;

    // Negative outside the tensor.
    INLINE int offset(Place at, int channel) const {
        int y = at.y, x = at.x;
        if (!at.exists || channel >= CHANNELS) return -1;
        if (MAPPING == Mapping::Folded) {
            y = 2 * y + channel / (2 * C), x = 2 * x + channel / C % 2, channel %= C;
        } else if (MAPPING != Mapping::Plain) {
            y >>= 1, x >>= 1;
        }
        if (unsigned(y) >= unsigned(height) || unsigned(x) >= unsigned(width)) return -1;
        if (PLANAR) return ((at.image * C + channel) * height + y) * width + x;
        return ((at.image * height + y) * width + x) * C + channel;
    }

    INLINE Pack<PACK> load(Place at, int channel) const {
        const int from = offset(at, channel);
        if (from < 0) return {};
        auto pack = Pack<PACK>::load(values + from);
        if (MAPPING == Mapping::Pooled) {
            const unsigned won = PACK == 4 ? *reinterpret_cast<unsigned*>(winners + from) : winners[from];
            UNROLLED(i, PACK) if ((won >> 8 * i & 3) != unsigned(at.y & 1) * 2 + (at.x & 1)) pack[i] = 0;
        }
        return pack;
    }

    // Calls `visit` with the offset of each pack among four channels, and its place among them.
    template <class Visit> INLINE void each_pack(Place at, int channel, Visit visit) const {
        UNROLLED(i, 4 / PACK) {
            const int to = offset(at, channel + i);
            if (to >= 0) visit(to, i);
        }
    }
};

enum class Taps {
    Forward,
    // Followed by the bias's 1.
    WithOne,
    Backward,
    // Backward through upsampling: each pixel of the small image takes in its four copies.
    Gathering,
};

// A row for each position, and a column for each tap and channel.
template <class Source, class Positions, int SIDE, Taps TAPS> struct alignas(8) Patches {
    static constexpr int COLUMNS = SIDE * SIDE * Source::CHANNELS;
    Source view;
    Positions grid;

    INLINE Pack<4> four(int row, int column) const {
        const Place centre = grid.place(row);
        Pack<4> result = {};
        UNROLLED(i, 4 / Source::PACK) {
            const unsigned tap = unsigned(column + i) / Source::CHANNELS;
            const int channel = unsigned(column + i) % Source::CHANNELS;
            const int dy = int(tap / SIDE) - SIDE / 2, dx = int(tap % SIDE) - SIDE / 2;
            constexpr int SCALE = TAPS == Taps::Gathering ? 2 : 1;
            constexpr int SIGN = TAPS == Taps::Forward || TAPS == Taps::WithOne ? 1 : -1;
            UNROLLED(copy, SCALE * SCALE) {
                const int y = SCALE * centre.y + copy / 2 + SIGN * dy;
                const int x = SCALE * centre.x + copy % 2 + SIGN * dx;
                const auto pack = view.load({centre.image, y, x, centre.exists && tap < SIDE * SIDE}, channel);
                UNROLLED(j, Source::PACK) result[i + j] = copy ? result[i + j] + pack[j] : pack[j];
            }
            if (TAPS == Taps::WithOne && column + i == COLUMNS) result[i] = centre.exists;
        }
        return result;
    }
};

// A layer's matrix, without the bias.
template <int ROWS, int FILTERS> struct Weights {
    const float* values;

    INLINE Pack<4> four(int row, int filter) const {
        Pack<4> result = {};
        UNROLLED(i, 4) if (row < ROWS && filter + i < FILTERS) result[i] = values[row * FILTERS + filter + i];
        return result;
    }
};

// The same weights with a row for each channel, and a column for each tap and filter.
template <int TAPS, int CHANNELS, int FILTERS> struct TurnedWeights {
    const float* values;

    INLINE Pack<4> four(int channel, int column) const {
        Pack<4> result = {};
        UNROLLED(i, 4) {
            const unsigned tap = unsigned(column + i) / FILTERS, filter = unsigned(column + i) % FILTERS;
            if (channel < CHANNELS && tap < TAPS) result[i] = values[(tap * CHANNELS + channel) * FILTERS + filter];
        }
        return result;
    }
};
