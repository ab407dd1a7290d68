//! Conversions between the element types and doubles, written without branches so that they vectorise.

use std::slice;

use super::isa::Isa;
use crate::exact::Word;
use crate::problem::Dtype;

/// A floating-point element type.
pub trait Float {
    const DTYPE: Dtype;
    type Bits: Word;
    /// The narrowest type of the processor's that holds every value.
    type Native: Copy + Default + PartialOrd + Into<f64>;

    fn native(bits: Self::Bits) -> Self::Native;
}

pub struct F16;
pub struct Bf16;

impl Float for F16 {
    const DTYPE: Dtype = Dtype::F16;
    type Bits = u16;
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
    const DTYPE: Dtype = Dtype::Bf16;
    type Bits = u16;
    type Native = f32;

    #[inline(always)]
    fn native(bits: u16) -> f32 {
        f32::from_bits(u32::from(bits) << 16)
    }
}

impl Float for f32 {
    const DTYPE: Dtype = Dtype::F32;
    type Bits = u32;
    type Native = Self;

    #[inline(always)]
    fn native(bits: u32) -> Self {
        Self::from_bits(bits)
    }
}

impl Float for f64 {
    const DTYPE: Dtype = Dtype::F64;
    type Bits = u64;
    type Native = Self;

    #[inline(always)]
    fn native(bits: u64) -> Self {
        Self::from_bits(bits)
    }
}

/// Integers below this in size pass through doubles unharmed, and so do their quotients' ties.
pub const SMALL_INTEGER: i64 = 1 << 51;
/// Adding this to a small double leaves its nearest integer in the last bits.
const INTEGER_SHIFTER: f64 = (3 * SMALL_INTEGER) as f64;

/// Unlike a cast, this vectorises before AVX-512.
#[inline(always)]
pub fn small_integer_to_f64(integer: i64) -> f64 {
    f64::from_bits(INTEGER_SHIFTER.to_bits().wrapping_add_signed(integer)) - INTEGER_SHIFTER
}

#[inline(always)]
fn to_integer(value: f64, least: impl Into<f64>, most: impl Into<f64>) -> u64 {
    (value.clamp(least.into(), most.into()) + INTEGER_SHIFTER).to_bits().wrapping_sub(INTEGER_SHIFTER.to_bits())
}

/// Rounds to a 16-bit float by adding a power of two so large that only the wanted bits are left.
#[inline(always)]
fn to_half<const FRACTION_BITS: u64>(value: f64) -> u16 {
    let infinity = 0x8000 - (1 << FRACTION_BITS);
    let least_exponent = 1025 - (1 << (14 - FRACTION_BITS));
    let size = value.abs().min(2.0 * f64::from(f32::MAX));
    let exponent = (size.to_bits() >> 52).max(least_exponent);
    let shifter = (exponent + 52 - FRACTION_BITS) << 52;
    let significand = (size + f64::from_bits(shifter)).to_bits().wrapping_sub(shifter);
    let absolute = ((exponent - least_exponent) << FRACTION_BITS).wrapping_add(significand).min(infinity);
    (if value.is_nan() { infinity | 1 << (FRACTION_BITS - 1) } else { value.to_bits() >> 63 << 15 | absolute }) as u16
}

/// Rounds doubles to the output type. Those bound for an integer type must be below [`SMALL_INTEGER`].
///
/// # Safety
/// The processor has `I`, and `to` has room for as many results.
#[inline(never)]
pub unsafe fn round<I: Isa>(from: &[f64], to: usize, dtype: Dtype) {
    const NAN_32: f32 = f32::from_bits(0x7fc << 20);
    const NAN_64: f64 = f64::from_bits(0x7ff8 << 48);
    // SAFETY: as for this function.
    unsafe {
        match dtype {
            Dtype::F32 => map::<I, _, _>(from, to, |x| if x.is_nan() { NAN_32 } else { x as f32 }.to_bits()),
            Dtype::F64 => map::<I, _, _>(from, to, |x| if x.is_nan() { NAN_64.to_bits() } else { x.to_bits() }),
            Dtype::F16 => map::<I, _, _>(from, to, to_half::<10>),
            Dtype::Bf16 => map::<I, _, _>(from, to, to_half::<7>),
            Dtype::U8 => map::<I, _, _>(from, to, |x| to_integer(x, u8::MIN, u8::MAX) as u8),
            Dtype::I8 => map::<I, _, _>(from, to, |x| to_integer(x, i8::MIN, i8::MAX) as u8),
            Dtype::U16 => map::<I, _, _>(from, to, |x| to_integer(x, u16::MIN, u16::MAX) as u16),
            Dtype::I16 => map::<I, _, _>(from, to, |x| to_integer(x, i16::MIN, i16::MAX) as u16),
            Dtype::U32 => map::<I, _, _>(from, to, |x| to_integer(x, u32::MIN, u32::MAX) as u32),
            Dtype::I32 => map::<I, _, _>(from, to, |x| to_integer(x, i32::MIN, i32::MAX) as u32),
            Dtype::U64 => map::<I, _, _>(from, to, |x| to_integer(x, 0, f64::INFINITY)),
            Dtype::I64 => map::<I, _, _>(from, to, |x| to_integer(x, f64::NEG_INFINITY, f64::INFINITY)),
        }
    }
}

/// Turns elements of at most 32 bits into doubles.
///
/// # Safety
/// The processor has `I`, and `from` holds as many elements.
#[inline(never)]
pub unsafe fn widen<I: Isa>(from: usize, dtype: Dtype, to: &mut [f64]) {
    unsafe fn each<I: Isa, E: Copy>(from: usize, to: &mut [f64], convert: impl Fn(E) -> f64) {
        // SAFETY: as for the outer function.
        unsafe { map::<I, _, _>(slice::from_raw_parts(from as *const E, to.len()), to.as_mut_ptr() as usize, convert) }
    }
    // SAFETY: as for this function.
    unsafe {
        match dtype {
            Dtype::F16 => each::<I, _>(from, to, |bits| F16::native(bits).into()),
            Dtype::Bf16 => each::<I, _>(from, to, |bits| Bf16::native(bits).into()),
            Dtype::F32 => each::<I, f32>(from, to, f64::from),
            Dtype::U8 => each::<I, u8>(from, to, f64::from),
            Dtype::I8 => each::<I, i8>(from, to, f64::from),
            Dtype::U16 => each::<I, u16>(from, to, f64::from),
            Dtype::I16 => each::<I, i16>(from, to, f64::from),
            Dtype::U32 => each::<I, u32>(from, to, f64::from),
            Dtype::I32 => each::<I, i32>(from, to, f64::from),
            Dtype::F64 | Dtype::U64 | Dtype::I64 => unreachable!("64-bit elements are converted one by one"),
        }
    }
}

/// # Safety
/// The processor has `I`, and `to` has room for as many items, apart from `from`.
#[inline(always)]
pub unsafe fn map<I: Isa, A: Copy, B>(from: &[A], to: usize, convert: impl Fn(A) -> B) {
    // SAFETY: as for this function.
    unsafe {
        I::run(
            #[inline(always)]
            move || {
                let convert = convert;
                for (i, &item) in from.iter().enumerate() {
                    (to as *mut B).add(i).write(convert(item));
                }
            },
        );
    }
}
