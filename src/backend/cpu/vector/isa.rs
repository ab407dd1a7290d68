//! The instruction sets that the loops are compiled for.

pub trait Isa {
    const VECTOR_BYTES: usize;

    /// Runs `body`, compiled for this instruction set as far as it is inlined.
    ///
    /// # Safety
    /// The processor has the instruction set.
    unsafe fn run<T>(body: impl FnOnce() -> T) -> T;
}

/// What every processor of the architecture has: SSE2 or NEON.
pub struct Portable;

impl Isa for Portable {
    const VECTOR_BYTES: usize = 16;

    unsafe fn run<T>(body: impl FnOnce() -> T) -> T {
        body()
    }
}

#[cfg(target_arch = "x86_64")]
pub struct Avx2;

#[cfg(target_arch = "x86_64")]
impl Isa for Avx2 {
    const VECTOR_BYTES: usize = 32;

    #[target_feature(enable = "avx2,fma")]
    unsafe fn run<T>(body: impl FnOnce() -> T) -> T {
        body()
    }
}

#[cfg(target_arch = "x86_64")]
pub struct Avx512;

#[cfg(target_arch = "x86_64")]
impl Isa for Avx512 {
    const VECTOR_BYTES: usize = 64;

    #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
    unsafe fn run<T>(body: impl FnOnce() -> T) -> T {
        body()
    }
}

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

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
pub struct InstructionSet(pub(super) Level);

#[derive(Clone, Copy, Debug)]
pub(super) enum Level {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl InstructionSet {
    /// The fastest comes first.
    pub fn available() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        use std::is_x86_feature_detected as has;
        let levels = [
            #[cfg(target_arch = "x86_64")]
            (Level::Avx512, has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl")),
            #[cfg(target_arch = "x86_64")]
            (Level::Avx2, has!("avx2") && has!("fma")),
            (Level::Portable, true),
        ];
        levels.into_iter().filter_map(|(level, present)| present.then_some(Self(level)))
    }

    pub fn fastest() -> Self {
        Self::available().next().unwrap_or(Self(Level::Portable))
    }
}
