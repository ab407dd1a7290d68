//! The max or mean of a few packed floats on the host, where checking and planning a problem would be most of the work.

use std::slice;

use super::{Backend, cuda, environment};
use crate::exact::{Finite, Number, Order};
use crate::problem::{Dtype, Op};

const MOST_ELEMENTS: usize = 64;
const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
/// That many terms, over this many binades, add up within an `i64`.
const MOST_BINADES: u32 = i64::BITS - 1 - f32::MANTISSA_DIGITS - MOST_ELEMENTS.ilog2();

/// Writes the result and returns true, or leaves the call to the general path, which also names any fault.
///
/// # Safety
/// Unless a pointer is NULL, `data` has `len` floats and `result` room for one.
#[inline]
pub unsafe fn reduce(op: Op, data: *const u32, len: usize, result: *mut u32) -> bool {
    let is_usable = |pointer: *const u32| !pointer.is_null() && pointer.is_aligned();
    let applies = (1..=MOST_ELEMENTS).contains(&len)
        && is_usable(data)
        && is_usable(result)
        && data
            .addr()
            .checked_add(len * size_of::<u32>())
            .is_some_and(|end| !(data.addr()..end).contains(&result.addr()))
        && result.addr().checked_add(size_of::<u32>()).is_some()
        && environment::backend().is_ok_and(|backend| backend != Backend::Cuda)
        && !environment::logs()
        && !cuda::is_loaded();
    if !applies {
        return false;
    }
    // SAFETY: the caller promises both buffers, which are apart, and without a driver in host memory.
    let (elements, result) = unsafe { (slice::from_raw_parts(data, len), &mut *result) };
    let bits = match op {
        Op::Max => max(elements),
        Op::Mean => mean(elements),
        _ => None,
    };
    bits.map(|bits| *result = bits).is_some()
}

fn max(elements: &[u32]) -> Option<u32> {
    let order = Order::new(Op::Max, Dtype::F32, false);
    elements.iter().map(|&bits| order.loose_key(bits)).max().map(|key| order.element(key))
}

/// For normal numbers of like size, and zeros.
fn mean(elements: &[u32]) -> Option<u32> {
    let binade = |bits: u32| bits << 1 >> 1 >> FRACTION_BITS;
    let (lowest, highest) = elements.iter().fold((u32::MAX, 0), |(lowest, highest), &bits| {
        (lowest.min(if bits << 1 == 0 { u32::MAX } else { binade(bits) }), highest.max(binade(bits)))
    });
    if lowest == 0 || highest == binade(f32::INFINITY.to_bits()) || highest.checked_sub(lowest)? > MOST_BINADES {
        return None;
    }
    let units = |bits: u32| {
        let significand = i64::from(bits % (1 << FRACTION_BITS) + (u32::from(binade(bits) > 0) << FRACTION_BITS));
        let magnitude = significand << binade(bits).saturating_sub(lowest);
        if (bits as i32) < 0 { -magnitude } else { magnitude }
    };
    let total: i64 = elements.iter().map(|&bits| units(bits)).sum();
    let exponent = lowest as i32 + f32::MIN_EXP - 2 - FRACTION_BITS as i32;
    let sum = Finite { negative: total < 0, magnitude: total.unsigned_abs().into(), exponent, inexact: false };
    Some(Number::Finite(sum).divided_by(elements.len() as u64).to_bits(Dtype::F32) as u32)
}
