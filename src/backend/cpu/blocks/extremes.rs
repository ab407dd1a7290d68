//! The extremes of a block, and their places.

use bytemuck::cast;

use crate::backend::cpu::tuning::{CACHE_LINE, LEAST_STREAMED_BYTES, SEARCH_STRETCH};
use crate::backend::isa::{InstructionSet, Isa, with_isa};
use crate::exact::Word;
use crate::problem::{Dtype, Encoding};

/// Three elements of a block that has any. Among them are the max, the min, the greatest magnitude, and a NaN if there
/// is any. That takes no keys, and so fewer than half the instructions.
///
/// Read as signed integers, the greatest bits of floats are their furthest from zero with a plus sign. Read as unsigned
/// ones, they are the furthest with a minus sign. Where all have one sign, the least bits are the nearest to zero.
#[inline(never)]
pub fn candidates<W: Word>(instructions: InstructionSet, block: &[W], dtype: Dtype) -> [W; 3] {
    with_isa!(instructions, |isa| isa.run(
        #[inline(always)]
        move || {
            let (mut greatest, mut least, mut signed) = (block[0], block[0], block[0]);
            match dtype.encoding() {
                // Before AVX-512, each comparison of 64 bits takes two instructions, or three without a sign. So these
                // go by two signed keys, which turn back into elements by the same step.
                Encoding::Float { .. } if size_of::<W>() == size_of::<u64>() => {
                    let key = |bits: W| bits ^ bits.sign_fill().unsigned_shr(1);
                    let [greatest, least] = signed_extremes(block, key).map(key);
                    [greatest, least, least]
                }
                Encoding::Float { .. } if size_of::<W>() > 1 => {
                    in_streams(
                        block,
                        #[inline(always)]
                        |bits| {
                            (greatest, least, signed) = (greatest.max(bits), least.min(bits), signed_max(signed, bits));
                        },
                    );
                    [greatest, least, signed]
                }
                Encoding::Signed => {
                    let [greatest, least] = signed_extremes(block, |bits| bits);
                    [greatest, least, least]
                }
                Encoding::Unsigned | Encoding::Float { .. } => {
                    in_streams(
                        block,
                        #[inline(always)]
                        |bits| {
                            (greatest, least) = (greatest.max(bits), least.min(bits));
                        },
                    );
                    [greatest, least, least]
                }
            }
        }
    ))
}

/// The greatest key and the least, as signed integers.
#[inline(always)]
fn signed_extremes<W: Word>(block: &[W], key: impl Fn(W) -> W) -> [W; 2] {
    let (mut greatest, mut least) = (key(block[0]), key(block[0]));
    in_streams(
        block,
        #[inline(always)]
        |bits| {
            (greatest, least) = (signed_max(greatest, key(bits)), signed_min(least, key(bits)));
        },
    );
    [greatest, least]
}

/// Visits each item once, from four places in turn. A core reads several streams from memory faster than one.
#[inline(always)]
fn in_streams<T: Copy>(items: &[T], mut visit: impl FnMut(T)) {
    let lines = if size_of_val(items) < LEAST_STREAMED_BYTES { 0 } else { size_of_val(items) / CACHE_LINE };
    let len = lines / 4 * CACHE_LINE / size_of::<T>();
    let (a, b, c, d) = (&items[..len], &items[len..][..len], &items[2 * len..][..len], &items[3 * len..][..len]);
    for i in 0..len {
        visit(a[i]);
        visit(b[i]);
        visit(c[i]);
        visit(d[i]);
    }
    for &item in &items[4 * len..] {
        visit(item);
    }
}

/// Defines the function of two signed integers of this name, for words that hold such integers' bits.
macro_rules! signed {
    ($name:ident, $pick:ident) => {
        #[inline(always)]
        fn $name<W: Word>(a: W, b: W) -> W {
            match size_of::<W>() {
                1 => cast(i8::$pick(cast(a), cast(b))),
                2 => cast(i16::$pick(cast(a), cast(b))),
                4 => cast(i32::$pick(cast(a), cast(b))),
                _ => cast(i64::$pick(cast(a), cast(b))),
            }
        }
    };
}

signed!(signed_max, max);
signed!(signed_min, min);

/// That of the first element that matches.
pub fn position<W: Copy>(instructions: InstructionSet, block: &[W], matches: impl Fn(W) -> bool) -> Option<usize> {
    with_isa!(instructions, |isa| isa.run(
        #[inline(always)]
        move || {
            let mut passed = 0;
            for stretch in block.as_chunks::<SEARCH_STRETCH>().0 {
                if stretch.iter().fold(false, |any, &element| any | matches(element)) {
                    break;
                }
                passed += SEARCH_STRETCH;
            }
            Some(passed + block[passed..].iter().position(|&element| matches(element))?)
        }
    ))
}
