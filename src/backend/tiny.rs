//! The max or mean of a few packed floats on the host, where checking and planning a problem would be most of the work.

use std::slice;

use super::options::Backend;
use super::{cuda, environment};
use crate::exact::{Finite, Number, Order};
use crate::problem::{Dtype, Extreme, Op};

const MOST_ELEMENTS: usize = 64;
const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
/// That many terms, over this many binades, add up exactly in an `f64`.
const MOST_BINADES: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS - MOST_ELEMENTS.ilog2();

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
        && cuda::is_absent();
    if !applies {
        return false;
    }
    // SAFETY: the caller promises both buffers, which are apart, and without a driver in host memory.
    let (elements, result) = unsafe { (slice::from_raw_parts(data, len), &mut *result) };
    let bits = match op {
        Op::Max => max(elements),
        Op::Mean => mean(elements),
        Op::Min | Op::MaxAbs | Op::Sum | Op::Count | Op::SumSquares | Op::Norm | Op::Rms => None,
        Op::Variance | Op::Stddev | Op::SampleVariance | Op::SampleStddev => None,
    };
    bits.map(|bits| *result = bits).is_some()
}

fn max(elements: &[u32]) -> Option<u32> {
    let order = Order::new(Extreme::Max, Dtype::F32, false);
    elements.iter().map(|&bits| order.loose_key(bits)).max().map(|key| order.element(key))
}

/// For normal numbers of like size, and zeros. Their sum needs no rounding, so the caller's floating-point mode neither
/// matters nor changes.
fn mean(elements: &[u32]) -> Option<u32> {
    // Without their signs, floats order as integers. Taking one off wraps a zero round to the top.
    let (below_least, greatest) = elements.iter().fold((u32::MAX, 0), |(least, greatest), &bits| {
        (least.min((bits << 1).wrapping_sub(1)), greatest.max(bits << 1))
    });
    let binade = |magnitude: u32| magnitude >> (FRACTION_BITS + 1);
    let (lowest, highest) = (binade(below_least), binade(greatest));
    if lowest == 0 || highest == binade(u32::MAX) || highest.checked_sub(lowest)? > MOST_BINADES {
        return None;
    }
    let mut sums = [0.0; 4];
    for chunk in elements.chunks(sums.len()) {
        sums.iter_mut().zip(chunk).for_each(|(sum, &bits)| *sum += f64::from(f32::from_bits(bits)));
    }
    let total = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    let Number::Finite(sum) = Number::from_bits(Dtype::F64, total.to_bits()) else { return None };

    // The quotient has over 20 bits more than a float, and its last one stands for any remainder.
    let (dividend, count) = (sum.magnitude as u64, elements.len() as u64);
    let magnitude = ((dividend / count) | u64::from(dividend % count != 0)).into();
    Some(Number::Finite(Finite { negative: sum.negative && magnitude > 0, magnitude, ..sum }).to_bits(Dtype::F32) as u32)
}
