//! The instruction sets that the loops are compiled for.
//!
//! Each has a token, which only [`InstructionSet::available`] can make. Holding one proves that the processor has the
//! instructions, so code that is generic over [`Isa`] needs no `unsafe`.

use std::mem::MaybeUninit;

pub trait Isa: Copy + Sync {
    const VECTOR_BYTES: usize;
    /// Whether a fused multiply-add is an instruction, and not a call.
    const FUSES: bool;

    /// Runs `body`, compiled for this instruction set as far as it is inlined.
    ///
    /// The body should first copy what it captures into local variables. The compiler cannot tell that a store leaves
    /// the closure's own fields alone, and would load them again after each.
    fn run<T>(self, body: impl FnOnce() -> T) -> T;

    /// Widens as many of the first `f16`s as the processor's own instructions take, and returns how many.
    fn widen_halves(self, _: &[u16], _: &mut [f32]) -> usize {
        0
    }

    /// As [`Self::widen_halves`], the other way. It rounds to nearest.
    fn round_to_halves(self, _: &[f32], _: &mut [u16]) -> usize {
        0
    }

    /// Flips some bits of as many of the first bytes as the processor's instructions for this take. Returns how many,
    /// their sum, and with `SQUARES` that of their squares. There are at most 2^16.
    #[inline(always)]
    fn total_bytes<const SQUARES: bool>(self, _: &[u8], _flip: u8) -> (usize, [u32; 2]) {
        (0, [0; 2])
    }

    /// Writes each byte several times in a row, for as many of the first as the processor's shuffles take, and returns
    /// how many.
    fn repeat_bytes(self, _: &[u8], _times: usize, _: &mut [MaybeUninit<u8>]) -> usize {
        0
    }
}

/// What every processor of the architecture has: SSE2 or NEON.
#[derive(Clone, Copy, Debug)]
pub struct Portable;

impl Isa for Portable {
    const VECTOR_BYTES: usize = 16;
    const FUSES: bool = cfg!(any(target_arch = "aarch64", target_feature = "fma"));

    #[inline(always)]
    fn run<T>(self, body: impl FnOnce() -> T) -> T {
        body()
    }
}

/// Defines a token. One list of features serves both the test and the compilation, so the two cannot disagree.
macro_rules! x86_token {
    ($name:ident, $vector_bytes:literal, [$($feature:tt),+]) => {
        #[cfg(target_arch = "x86_64")]
        #[derive(Clone, Copy, Debug)]
        pub struct $name(());

        #[cfg(target_arch = "x86_64")]
        impl $name {
            #[inline]
            fn detect() -> Option<Self> {
                ($(std::is_x86_feature_detected!($feature))&&+).then_some(Self(()))
            }
        }

        #[cfg(target_arch = "x86_64")]
        impl Isa for $name {
            const VECTOR_BYTES: usize = $vector_bytes;
            const FUSES: bool = true;

            #[inline(always)]
            fn run<T>(self, body: impl FnOnce() -> T) -> T {
                $(#[target_feature(enable = $feature)])+
                fn enter<T>(body: impl FnOnce() -> T) -> T {
                    body()
                }
                // SAFETY: the token exists, so `detect` found each of these features.
                unsafe { enter(body) }
            }

            fn widen_halves(self, from: &[u16], to: &mut [f32]) -> usize {
                // SAFETY: each token has F16C.
                unsafe { f16c::widen(from, to) }
            }

            fn round_to_halves(self, from: &[f32], to: &mut [u16]) -> usize {
                // SAFETY: each token has F16C.
                unsafe { f16c::round(from, to) }
            }

            #[inline(always)]
            fn total_bytes<const SQUARES: bool>(self, bytes: &[u8], flip: u8) -> (usize, [u32; 2]) {
                // SAFETY: each token has AVX2 or a successor.
                unsafe { total_bytes::<SQUARES>(bytes, flip) }
            }

            fn repeat_bytes(self, from: &[u8], times: usize, to: &mut [MaybeUninit<u8>]) -> usize {
                // SAFETY: each token has AVX2 or a successor, and so SSSE3.
                unsafe {
                    match times {
                        2 => repeat_bytes::<2>(from, to),
                        3 => repeat_bytes::<3>(from, to),
                        4 => repeat_bytes::<4>(from, to),
                        _ => 0,
                    }
                }
            }
        }
    };
}

x86_token!(Avx2, 32, ["avx2", "fma", "f16c"]);
x86_token!(Avx512, 64, ["avx512f", "avx512bw", "avx512dq", "avx512vl", "f16c"]);

/// Rust has no type yet for which the compiler would choose these instructions.
#[cfg(target_arch = "x86_64")]
mod f16c {
    use std::arch::x86_64::{_MM_FROUND_TO_NEAREST_INT, _mm256_cvtph_ps, _mm256_cvtps_ph};

    const LANES: usize = 8;

    #[target_feature(enable = "f16c")]
    pub fn widen(from: &[u16], to: &mut [f32]) -> usize {
        let pairs = to.as_chunks_mut::<LANES>().0.iter_mut().zip(from.as_chunks::<LANES>().0);
        let count = LANES * pairs.len();
        for (to, &from) in pairs {
            *to = bytemuck::cast(_mm256_cvtph_ps(bytemuck::cast(from)));
        }
        count
    }

    #[target_feature(enable = "f16c")]
    pub fn round(from: &[f32], to: &mut [u16]) -> usize {
        let pairs = to.as_chunks_mut::<LANES>().0.iter_mut().zip(from.as_chunks::<LANES>().0);
        let count = LANES * pairs.len();
        for (to, &from) in pairs {
            *to = bytemuck::cast(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(bytemuck::cast(from)));
        }
        count
    }
}

/// The compiler would widen each byte to 32 bits first.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
#[inline]
fn total_bytes<const SQUARES: bool>(bytes: &[u8], flip: u8) -> (usize, [u32; 2]) {
    use std::arch::x86_64::*;
    let (vectors, zero) = (bytes.as_chunks::<32>().0, _mm256_setzero_si256());
    let (mut sums, mut squares) = (zero, zero);
    for &vector in vectors {
        let bytes = _mm256_xor_si256(bytemuck::cast(vector), _mm256_set1_epi8(flip.cast_signed()));
        sums = _mm256_add_epi32(sums, _mm256_sad_epu8(bytes, zero));
        if SQUARES {
            let (even, odd) = (_mm256_and_si256(bytes, _mm256_set1_epi16(0xff)), _mm256_srli_epi16::<8>(bytes));
            squares =
                _mm256_add_epi32(squares, _mm256_add_epi32(_mm256_madd_epi16(even, even), _mm256_madd_epi16(odd, odd)));
        }
    }
    let total = |lanes: __m256i| bytemuck::cast::<_, [u32; 8]>(lanes).iter().sum();
    (size_of_val(vectors), [total(sums), total(squares)])
}

/// The compiler would insert the bytes one at a time.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "ssse3")]
fn repeat_bytes<const TIMES: usize>(from: &[u8], to: &mut [MaybeUninit<u8>]) -> usize {
    let picks = const {
        let (mut picks, mut byte) = ([[0; SHORTEST_VECTOR]; TIMES], 0);
        while byte < TIMES * SHORTEST_VECTOR {
            picks[byte / SHORTEST_VECTOR][byte % SHORTEST_VECTOR] = (byte / TIMES) as u8;
            byte += 1;
        }
        picks
    };
    let targets = to.as_chunks_mut::<SHORTEST_VECTOR>().0.as_chunks_mut::<TIMES>().0;
    let pairs = targets.iter_mut().zip(from.as_chunks::<SHORTEST_VECTOR>().0);
    let count = SHORTEST_VECTOR * pairs.len();
    for (to, &from) in pairs {
        for (to, picks) in to.iter_mut().zip(picks) {
            let picked = std::arch::x86_64::_mm_shuffle_epi8(bytemuck::cast(from), bytemuck::cast(picks));
            *to = bytemuck::cast::<_, ShortVector>(picked).map(MaybeUninit::new);
        }
    }
    count
}

/// A token that is chosen at run time.
#[derive(Clone, Copy, Debug)]
pub enum InstructionSet {
    Portable(Portable),
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
}

impl InstructionSet {
    /// The fastest comes first.
    #[inline]
    pub fn available() -> impl Iterator<Item = Self> {
        let sets = [
            #[cfg(target_arch = "x86_64")]
            Avx512::detect().map(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            Avx2::detect().map(Self::Avx2),
            Some(Self::Portable(Portable)),
        ];
        sets.into_iter().flatten()
    }

    pub fn fastest() -> Self {
        Self::available().next().unwrap_or(Self::Portable(Portable))
    }
}

/// Evaluates `$body` with the token of an [`InstructionSet`], so that it is compiled for each.
macro_rules! with_isa {
    ($instructions:expr, |$isa:ident| $body:expr) => {
        match $instructions {
            InstructionSet::Portable($isa) => $body,
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2($isa) => $body,
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512($isa) => $body,
        }
    };
}
pub(super) use with_isa;

/// Asks for the cache line at any address, valid or not.
#[inline(always)]
pub fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch cannot fault, and every x86-64 processor has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address as *const i8);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch cannot fault.
    unsafe {
        std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, nomem, preserves_flags));
    }
}

/// In bytes. Every processor has vectors of this size.
pub const SHORTEST_VECTOR: usize = Portable::VECTOR_BYTES;
pub type ShortVector = [u8; SHORTEST_VECTOR];

/// Takes items of `SIZE` bytes from two vectors in turn. The compiler does not find these instructions by itself.
#[inline(always)]
pub fn interleave<const SIZE: usize>(a: ShortVector, b: ShortVector) -> [ShortVector; 2] {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE2.
    unsafe {
        use std::arch::x86_64::*;
        let [a, b]: [__m128i; 2] = bytemuck::cast([a, b]);
        bytemuck::cast(match SIZE {
            1 => [_mm_unpacklo_epi8(a, b), _mm_unpackhi_epi8(a, b)],
            2 => [_mm_unpacklo_epi16(a, b), _mm_unpackhi_epi16(a, b)],
            4 => [_mm_unpacklo_epi32(a, b), _mm_unpackhi_epi32(a, b)],
            _ => [_mm_unpacklo_epi64(a, b), _mm_unpackhi_epi64(a, b)],
        })
    }
    #[cfg(not(target_arch = "x86_64"))]
    {
        let mut both = [0; 2 * SHORTEST_VECTOR];
        for (i, item) in both.as_chunks_mut::<SIZE>().0.iter_mut().enumerate() {
            *item = [&a, &b][i % 2].as_chunks().0[i / 2];
        }
        bytemuck::cast(both)
    }
}
