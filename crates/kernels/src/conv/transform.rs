//! Winograd's minimal filtering (Lavin and Gray, 2016), along one axis.
//!
//! Four outputs of a three-tap filter are `output(input(window) * filter(taps))`, multiplied point
//! by point. Each map is linear, so the backward pass applies its transpose. Applying a map along
//! both axes gives the two-dimensional form.

use crate::lanes::Floats;
use fearless_simd::prelude::*;

/// Outputs along each side of a tile.
pub(super) const TILE: usize = 4;

/// A way to get [`TILE`] outputs from a window of `W` inputs with `P` multiplications. The second
/// point must enter every output once, since the bias's gradient is read there.
pub(super) trait Scheme<const W: usize, const P: usize> {
    /// The weight of each tap at each point.
    const FILTER: [[f32; 3]; P];

    fn input<S: Simd, F: Floats<S>>(window: [F; W]) -> [F; P];
    fn input_transposed<S: Simd, F: Floats<S>>(points: [F; P]) -> [F; W];
    fn output<S: Simd, F: Floats<S>>(points: [F; P]) -> [F; TILE];
    fn output_transposed<S: Simd, F: Floats<S>>(outputs: [F; TILE]) -> [F; P];

    #[inline(always)]
    fn filter<S: Simd, F: Floats<S>>(taps: [F; 3]) -> [F; P] {
        let mut points = [taps[0]; P];
        for (point, row) in points.iter_mut().zip(&Self::FILTER) {
            *point = taps[0].mul_add(row[0], taps[1].mul_add(row[1], taps[2] * row[2]));
        }
        points
    }

    #[inline(always)]
    fn filter_transposed<S: Simd, F: Floats<S>>(points: [F; P]) -> [F; 3] {
        let mut taps = [F::splat(points[0].token(), 0.0); 3];
        for (point, row) in points.iter().zip(&Self::FILTER) {
            for (tap, &weight) in taps.iter_mut().zip(row) {
                *tap = point.mul_add(weight, *tap);
            }
        }
        taps
    }
}

/// F(4, 3) at the points 0, 1, -1, 2, -2 and infinity: 36 multiplications a tile instead of 144.
pub(super) struct Plain;

impl Scheme<6, 6> for Plain {
    const FILTER: [[f32; 3]; 6] = [
        [1.0 / 4.0, 0.0, 0.0],
        [-1.0 / 6.0, -1.0 / 6.0, -1.0 / 6.0],
        [-1.0 / 6.0, 1.0 / 6.0, -1.0 / 6.0],
        [1.0 / 24.0, 1.0 / 12.0, 1.0 / 6.0],
        [1.0 / 24.0, -1.0 / 12.0, 1.0 / 6.0],
        [0.0, 0.0, 1.0],
    ];

    #[inline(always)]
    fn input<S: Simd, F: Floats<S>>([a, b, c, d, e, f]: [F; 6]) -> [F; 6] {
        let (even_1, odd_1) = (c.mul_add(-4.0, e), b.mul_add(-4.0, d));
        let (even_2, odd_2) = (e - c, d - b);
        [
            (a - c).mul_add(4.0, even_2),
            even_1 + odd_1,
            even_1 - odd_1,
            odd_2.mul_add(2.0, even_2),
            odd_2.mul_add(-2.0, even_2),
            odd_2.mul_add(-4.0, f - d),
        ]
    }

    #[inline(always)]
    fn input_transposed<S: Simd, F: Floats<S>>([p, q, r, s, t, u]: [F; 6]) -> [F; 6] {
        let (even_1, odd_1, even_2) = (q + r, q - r, p + s + t);
        let odd_2 = u.mul_add(-4.0, (s - t) * 2.0);
        [
            p * 4.0,
            odd_1.mul_sub(-4.0, odd_2),
            (even_1 + p).mul_sub(-4.0, even_2),
            odd_1 + odd_2 - u,
            even_1 + even_2,
            u,
        ]
    }

    #[inline(always)]
    fn output<S: Simd, F: Floats<S>>([p, q, r, s, t, u]: [F; 6]) -> [F; TILE] {
        let (even_1, odd_1, even_2, odd_2) = (q + r, q - r, s + t, s - t);
        [
            p + even_1 + even_2,
            odd_2.mul_add(2.0, odd_1),
            even_2.mul_add(4.0, even_1),
            odd_2.mul_add(8.0, odd_1 + u),
        ]
    }

    #[inline(always)]
    fn output_transposed<S: Simd, F: Floats<S>>([a, b, c, d]: [F; TILE]) -> [F; 6] {
        let (even_1, odd_1, even_2, odd_2) = (a + c, b + d, c.mul_add(4.0, a), d.mul_add(4.0, b));
        [
            a,
            even_1 + odd_1,
            even_1 - odd_1,
            odd_2.mul_add(2.0, even_2),
            odd_2.mul_add(-2.0, even_2),
            d,
        ]
    }
}

/// [`Plain`] on an upsampled window `a b b c c d`, read from the small image. The point -1
/// vanishes, which leaves 25 multiplications a tile.
pub(super) struct Upsampled;

impl Scheme<4, 5> for Upsampled {
    const FILTER: [[f32; 3]; 5] = [
        [1.0 / 4.0, 0.0, 0.0],
        [-1.0 / 3.0, -1.0 / 3.0, -1.0 / 3.0],
        [1.0 / 8.0, 1.0 / 4.0, 1.0 / 2.0],
        [-1.0 / 24.0, 1.0 / 12.0, -1.0 / 6.0],
        [0.0, 0.0, 1.0],
    ];

    #[inline(always)]
    fn input<S: Simd, F: Floats<S>>([a, b, c, d]: [F; 4]) -> [F; 5] {
        let rise = c - b;
        [(a - b).mul_add(4.0, rise), b.mul_add(-4.0, c), rise, rise, rise.mul_add(-4.0, d - c)]
    }

    #[inline(always)]
    fn input_transposed<S: Simd, F: Floats<S>>([p, q, s, t, u]: [F; 5]) -> [F; 4] {
        let rise = u.mul_add(-4.0, p + s + t);
        [p * 4.0, (p + q).mul_sub(-4.0, rise), rise + q - u, u]
    }

    #[inline(always)]
    fn output<S: Simd, F: Floats<S>>([p, q, s, t, u]: [F; 5]) -> [F; TILE] {
        let (even, odd) = (s + t, s - t);
        [p + q + even, odd.mul_add(2.0, q), even.mul_add(4.0, q), odd.mul_add(8.0, q + u)]
    }

    #[inline(always)]
    fn output_transposed<S: Simd, F: Floats<S>>(outputs: [F; TILE]) -> [F; 5] {
        let [p, q, _, s, t, u] = Plain::output_transposed(outputs);
        [p, q, s, t, u]
    }
}

/// For a side of at most two pixels `b c` after the border `a`, where the other taps meet only
/// zeros: 9 multiplications a tile.
pub(super) struct Pair;

impl Scheme<3, 3> for Pair {
    const FILTER: [[f32; 3]; 3] = [[0.0, -1.0, 1.0], [0.0, 1.0, 0.0], [1.0, -1.0, 0.0]];

    #[inline(always)]
    fn input<S: Simd, F: Floats<S>>([_, b, c]: [F; 3]) -> [F; 3] {
        [c, b + c, b]
    }

    #[inline(always)]
    fn input_transposed<S: Simd, F: Floats<S>>([p, q, r]: [F; 3]) -> [F; 3] {
        [F::splat(p.token(), 0.0), q + r, p + q]
    }

    #[inline(always)]
    fn output<S: Simd, F: Floats<S>>([p, q, r]: [F; 3]) -> [F; TILE] {
        let outside = F::splat(p.token(), 0.0);
        [p + q, q + r, outside, outside]
    }

    #[inline(always)]
    fn output_transposed<S: Simd, F: Floats<S>>([a, b, _, _]: [F; TILE]) -> [F; 3] {
        [a, a + b, b]
    }
}

/// Names a [`Scheme`].
#[derive(Clone, Copy, Debug)]
pub(super) enum Method {
    Plain,
    Upsampled,
    Pair,
}

impl Method {
    /// Multiplications for each tile.
    pub(super) fn points(self) -> usize {
        match self {
            Self::Plain => 6 * 6,
            Self::Upsampled => 5 * 5,
            Self::Pair => 3 * 3,
        }
    }
}

/// Applies a map of `$from` vectors to `$to` along both axes. It is a macro because a closure
/// that failed to inline would lose the instruction set.
macro_rules! both_axes {
    ($simd:expr, $map:path, $from:expr => $to:expr, |$y:ident, $x:ident| $get:expr, |$value:ident| $set:expr) => {{
        let zero = V::splat($simd, 0.0);
        let mut half = [[zero; $to]; $from];
        #[allow(clippy::needless_range_loop)]
        for $y in 0..$from {
            let mut row = [zero; $from];
            for $x in 0..$from {
                row[$x] = $get;
            }
            half[$y] = $map(row);
        }
        #[allow(clippy::needless_range_loop)]
        for $x in 0..$to {
            let mut column = [zero; $from];
            for $y in 0..$from {
                column[$y] = half[$y][$x];
            }
            let mapped = $map(column);
            for $y in 0..$to {
                let $value = mapped[$y];
                $set;
            }
        }
    }};
}
pub(super) use both_axes;
