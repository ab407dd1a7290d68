//! The element types as Rust types, with one widening to doubles and one rounding from doubles for each.

use bytemuck::Pod;
use num_traits::Signed;

use super::error_free::Shifter;
use crate::backend::cpu::tuning::SINGLES_PER_PASS;
use crate::backend::isa::Isa;
use crate::exact::Word;
use crate::problem::{Dtype, Encoding};

pub trait Element: Copy + Sync {
    const DTYPE: Dtype;
    /// The unsigned integer of its width.
    type Bits: Word;
}

#[derive(Clone, Copy)]
pub struct F16;
#[derive(Clone, Copy)]
pub struct Bf16;

macro_rules! elements {
    ($($element:ty: $dtype:ident in $bits:ty),+) => {$(
        impl Element for $element {
            const DTYPE: Dtype = Dtype::$dtype;
            type Bits = $bits;
        }
    )+};
}

elements!(f32: F32 in u32, f64: F64 in u64, F16: F16 in u16, Bf16: Bf16 in u16);
elements!(u8: U8 in u8, u16: U16 in u16, u32: U32 in u32, u64: U64 in u64);
elements!(i8: I8 in u8, i16: I16 in u16, i32: I32 in u32, i64: I64 in u64);

pub trait Float: Element {
    const FRACTION_BITS: u32 = match Self::DTYPE.encoding() {
        Encoding::Float { fraction_bits } => fraction_bits,
        Encoding::Unsigned | Encoding::Signed => panic!("an integer is no float"),
    };
    const INFINITY: u64 = (1 << (Self::DTYPE.bits() - 1)) - (1 << Self::FRACTION_BITS);
    /// The narrowest type of the processor's that holds every value.
    type Native: num_traits::Float + Default + Signed + Into<f64>;

    fn native(bits: Self::Bits) -> Self::Native;

    #[inline(always)]
    fn is_nan(bits: Self::Bits) -> bool {
        num_traits::Float::is_nan(Self::native(bits))
    }
}

impl Float for F16 {
    type Native = f32;

    #[inline(always)]
    fn native(bits: u16) -> f32 {
        const ONE: u32 = 1 << 23;
        let shifted = u32::from(bits & 0x7fff) << 13;
        // A subnormal borrows a leading one and gives it back, since arithmetic on subnormals can be slow.
        let subnormal = (f32::from_bits(shifted + 113 * ONE) - f32::from_bits(113 * ONE)).to_bits();
        let normal = shifted + if shifted >= 31 * ONE { 224 * ONE } else { 112 * ONE };
        f32::from_bits(u32::from(bits & 0x8000) << 16 | if shifted < ONE { subnormal } else { normal })
    }
}

impl Float for Bf16 {
    type Native = f32;

    #[inline(always)]
    fn native(bits: u16) -> f32 {
        f32::from_bits(u32::from(bits) << 16)
    }
}

impl Float for f32 {
    type Native = Self;

    #[inline(always)]
    fn native(bits: u32) -> Self {
        Self::from_bits(bits)
    }
}

impl Float for f64 {
    type Native = Self;

    #[inline(always)]
    fn native(bits: u64) -> Self {
        Self::from_bits(bits)
    }
}

#[inline(always)]
fn to_integer(value: f64, least: impl Into<f64>, most: impl Into<f64>) -> i64 {
    Shifter::INTEGERS.units(value.clamp(least.into(), most.into()))
}

/// The nearest integer, ties to even. From 2^22 on, only the order is kept.
#[inline(always)]
pub fn nearest_of_single(value: f32) -> i32 {
    /// Its last place is 1, so adding it rounds to a whole number.
    const SHIFTER: f32 = (3 << 22) as f32;
    (value + SHIFTER).to_bits().wrapping_sub(SHIFTER.to_bits()).cast_signed()
}

/// With the one quiet NaN for any.
#[inline(always)]
pub fn to_single(value: f64) -> f32 {
    if value.is_nan() { NAN_32 } else { value as f32 }
}

const NAN_32: f32 = f32::from_bits(0x7fc << 20);

/// Rounds to odd at 13 bits, which is two more than a 16-bit float has. The cast then rounds only what is far outside
/// such a float's range.
#[inline(always)]
fn to_short_single(value: f64) -> f32 {
    const REST: u64 = (1 << 40) - 1;
    f64::from_bits((value.to_bits() | (value.to_bits() & REST).wrapping_add(REST)) & !REST) as f32
}

/// Rounds by adding a power of two so large that only the wanted bits are left.
#[inline(always)]
fn to_f16(value: f32) -> u16 {
    const INFINITY: u32 = 0x7c00;
    const LEAST_EXPONENT: u32 = 127 - 14;
    let size = value.abs().min(65536.0);
    let exponent = (size.to_bits() >> 23).max(LEAST_EXPONENT);
    let shifter = (exponent + 23 - 10) << 23;
    let significand = (size + f32::from_bits(shifter)).to_bits().wrapping_sub(shifter);
    let absolute = ((exponent - LEAST_EXPONENT) << 10).wrapping_add(significand);
    (if value.is_nan() { INFINITY | 1 << 9 } else { value.to_bits() >> 31 << 15 | absolute }) as u16
}

#[inline(always)]
fn to_bf16(value: f32) -> u16 {
    let bits = if value.is_nan() { NAN_32 } else { value }.to_bits();
    (bits.wrapping_add(0x7fff + (bits >> 16 & 1)) >> 16) as u16
}

/// Goes through `f32`, of which a vector holds twice as many.
fn round_to_16_bits(isa: impl Isa, from: &[f64], to: &mut [u8], round: impl Fn(&mut [f32], &mut [u16])) {
    let mut singles = [0.0; SINGLES_PER_PASS];
    for (from, to) in from.chunks(SINGLES_PER_PASS).zip(bytemuck::cast_slice_mut(to).chunks_mut(SINGLES_PER_PASS)) {
        map(isa, from, bytemuck::cast_slice_mut(&mut singles), to_short_single);
        round(&mut singles[..from.len()], to);
    }
}

/// Rounds doubles to the output type. Those bound for an integer type must be below 2^51 in magnitude.
#[inline(never)]
pub fn round(isa: impl Isa, from: &[f64], to: &mut [u8], dtype: Dtype) {
    const NAN_64: f64 = f64::from_bits(0x7ff8 << 48);
    match dtype {
        Dtype::F32 => map(isa, from, to, to_single),
        Dtype::F64 => map(isa, from, to, |x| if x.is_nan() { NAN_64.to_bits() } else { x.to_bits() }),
        Dtype::F16 => round_to_16_bits(isa, from, to, |singles, to| {
            isa.run(
                #[inline(always)]
                || singles.iter_mut().for_each(|single| *single = if single.is_nan() { NAN_32 } else { *single }),
            );
            let done = isa.round_to_halves(singles, to);
            map(isa, &singles[done..], bytemuck::cast_slice_mut(&mut to[done..]), to_f16);
        }),
        Dtype::Bf16 => {
            round_to_16_bits(isa, from, to, |singles, to| map(isa, singles, bytemuck::cast_slice_mut(to), to_bf16))
        }
        Dtype::U8 => map(isa, from, to, |x| to_integer(x, u8::MIN, u8::MAX) as u8),
        Dtype::I8 => map(isa, from, to, |x| to_integer(x, i8::MIN, i8::MAX) as u8),
        Dtype::U16 => map(isa, from, to, |x| to_integer(x, u16::MIN, u16::MAX) as u16),
        Dtype::I16 => map(isa, from, to, |x| to_integer(x, i16::MIN, i16::MAX) as u16),
        Dtype::U32 => map(isa, from, to, |x| to_integer(x, u32::MIN, u32::MAX) as u32),
        Dtype::I32 => map(isa, from, to, |x| to_integer(x, i32::MIN, i32::MAX) as u32),
        Dtype::U64 => map(isa, from, to, |x| to_integer(x, 0, f64::INFINITY)),
        Dtype::I64 => map(isa, from, to, |x| to_integer(x, f64::NEG_INFINITY, f64::INFINITY)),
    }
}

pub fn widen_halves(isa: impl Isa, from: &[u16], to: &mut [f32]) {
    let done = isa.widen_halves(from, to);
    map(isa, &from[done..], bytemuck::cast_slice_mut(&mut to[done..]), F16::native);
}

/// Turns elements of at most 32 bits into doubles.
#[inline(never)]
pub fn widen(isa: impl Isa, from: &[u8], dtype: Dtype, to: &mut [f64]) {
    fn each<E: Pod>(isa: impl Isa, from: &[u8], to: &mut [f64], convert: impl Fn(E) -> f64) {
        map(isa, bytemuck::cast_slice(from), bytemuck::cast_slice_mut(to), convert);
    }
    match dtype {
        Dtype::F16 => each(isa, from, to, |bits| F16::native(bits).into()),
        Dtype::Bf16 => each(isa, from, to, |bits| Bf16::native(bits).into()),
        Dtype::F32 => each::<f32>(isa, from, to, f64::from),
        Dtype::U8 => each::<u8>(isa, from, to, f64::from),
        Dtype::I8 => each::<i8>(isa, from, to, f64::from),
        Dtype::U16 => each::<u16>(isa, from, to, f64::from),
        Dtype::I16 => each::<i16>(isa, from, to, f64::from),
        Dtype::U32 => each::<u32>(isa, from, to, f64::from),
        Dtype::I32 => each::<i32>(isa, from, to, f64::from),
        Dtype::F64 | Dtype::U64 | Dtype::I64 => unreachable!("64-bit elements are converted one by one"),
    }
}

#[inline(always)]
fn map<A: Copy, B: Pod>(isa: impl Isa, from: &[A], to: &mut [u8], convert: impl Fn(A) -> B) {
    let to = &mut bytemuck::cast_slice_mut(to)[..from.len()];
    isa.run(
        #[inline(always)]
        move || {
            for (to, &item) in to.iter_mut().zip(from) {
                *to = convert(item);
            }
        },
    );
}
