//! The choice of instruction set.

use fearless_simd::{Level, dispatch};
use std::sync::LazyLock;

/// An instruction set that this machine can run.
#[derive(Clone, Copy, Debug)]
pub struct Isa(pub(crate) Level);

impl Isa {
    /// The fastest instruction set of this machine, or a slower one whose [name](Self::name) is in
    /// the environment variable `LIMPID_ISA`. That is read once, and any other value is ignored.
    pub fn best() -> Self {
        static BEST: LazyLock<Isa> =
            LazyLock::new(|| Isa::capped(&std::env::var("LIMPID_ISA").unwrap_or_default()));
        *BEST
    }

    fn capped(name: &str) -> Self {
        let named = Self::available().into_iter().find(|isa| isa.name().eq_ignore_ascii_case(name));
        named.unwrap_or(Self(Level::new()))
    }

    /// Every instruction set of this machine, fastest first.
    pub fn available() -> Vec<Self> {
        let best = Level::new();
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let older = [
            best.as_avx2().map(Level::Avx2),
            best.as_sse4_2().map(Level::Sse4_2),
            best.as_sse2().map(Level::Sse2),
        ];
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
        let older: [Option<Level>; 0] = [];
        let mut all: Vec<_> =
            [best].into_iter().chain(older.into_iter().flatten()).map(Self).collect();
        all.dedup_by_key(|isa| isa.name());
        all
    }

    /// A short lower-case name, such as `avx2`.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx512(_) => "avx512",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx2(_) => "avx2",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Sse4_2(_) => "sse4.2",
            #[cfg(target_arch = "aarch64")]
            Level::Neon(_) => "neon",
            _ => "baseline",
        }
    }

    /// Runs plain loops that the compiler may vectorise for this instruction set.
    ///
    /// Only inlined code gains, so mark the closure and what it calls `#[inline(always)]`.
    #[inline(always)]
    pub fn vectorize<R>(self, loops: impl FnOnce() -> R) -> R {
        dispatch!(self.0, _simd => loops())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cap_picks_the_set_that_it_names_or_else_the_fastest() {
        let all = Isa::available();
        for isa in &all {
            assert_eq!(Isa::capped(&isa.name().to_uppercase()).name(), isa.name());
        }
        for other in ["", "mmx"] {
            assert_eq!(Isa::capped(other).name(), all[0].name());
        }
    }
}
