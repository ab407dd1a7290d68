//! The constants with which the kernels order elements, and the elements that change no result.

use super::format::format;
use crate::backend::cuda::params::Keys;
use crate::problem::{Dtype, Encoding, Extreme, Problem, Reduction};

/// The keys, which a sum does not use, and a word of fillers.
pub fn keys_and_filler(problem: &Problem) -> (Keys, u64) {
    let dtype = problem.dtype;
    let (keys, filler) = match problem.op.reduction() {
        Reduction::Extreme(extreme) => keys(extreme, dtype, problem.skip_nan),
        Reduction::Sum | Reduction::Moments => (Keys::default(), sign_if_signed(dtype)),
    };
    (keys, repeated(filler, dtype))
}

pub fn min_filler(problem: &Problem) -> u64 {
    repeated(keys(Extreme::Min, problem.dtype, problem.skip_nan).1, problem.dtype)
}

/// The sign bit of each signed integer in a word; else 0.
pub fn signs(dtype: Dtype) -> u64 {
    repeated(sign_if_signed(dtype), dtype)
}

fn sign_if_signed(dtype: Dtype) -> u64 {
    u64::from(dtype.encoding() == Encoding::Signed) << (dtype.bits() - 1)
}

fn word_bits(dtype: Dtype) -> u32 {
    dtype.bits().max(u32::BITS)
}

/// A word with the element in each slot.
pub fn repeated(element: u64, dtype: Dtype) -> u64 {
    element * ((u64::MAX >> (64 - word_bits(dtype))) / (u64::MAX >> (64 - dtype.bits())))
}

/// Also the element that loses to all others.
fn keys(extreme: Extreme, dtype: Dtype, skip_nan: bool) -> (Keys, u64) {
    let all = u64::MAX >> (64 - dtype.bits());
    let (sign, magnitude) = (all / 2 + 1, all / 2);
    let highest = format(dtype).highest;
    let (negative_flip, negative_add, offset, filler) = match (dtype.encoding(), extreme) {
        (Encoding::Unsigned, Extreme::Max | Extreme::MaxAbs) => (0, 0, 0, 0),
        (Encoding::Unsigned, Extreme::Min) => (0, 0, 0, all),
        (Encoding::Signed, Extreme::Max) => (0, 0, sign, sign),
        (Encoding::Signed, Extreme::Min) => (0, 0, sign, highest),
        (Encoding::Signed, Extreme::MaxAbs) => (all, 1, 0, 0),
        (Encoding::Float { .. }, Extreme::Max) => (magnitude, 0, sign, sign | highest),
        (Encoding::Float { .. }, Extreme::Min) => (magnitude, 0, sign, highest),
        (Encoding::Float { .. }, Extreme::MaxAbs) => (sign, 0, sign, 0),
    };
    // So far, the NaNs of one sign have the lowest keys and those of the other the highest.
    let nans = magnitude.saturating_sub(highest);
    let (offset, ceiling, filler) = match (dtype.is_float(), skip_nan) {
        (false, _) => (offset, all, filler),
        (true, false) => (offset - nans, all - 2 * nans + 1, filler),
        (true, true) => (offset + nans, all, magnitude),
    };
    let spare_bits = word_bits(dtype) - dtype.bits();
    // -x - 1 flips all of x's bits, the spare ones too.
    let (scale, borrow) = match extreme {
        Extreme::Min => (u64::MAX, 1),
        Extreme::Max | Extreme::MaxAbs => (1, 0),
    };
    let offset = (offset << spare_bits).wrapping_sub(borrow);
    let keys = Keys {
        negative_flip,
        negative_add,
        result_flip: if dtype.is_float() { negative_flip } else { 0 },
        scale,
        offset,
        result_offset: offset.wrapping_mul(scale).wrapping_neg(),
        twice_highest: ((highest << 1 | 1) << spare_bits) | ((1 << spare_bits) - 1),
        ceiling: ceiling << spare_bits,
    };
    (keys, filler)
}
