//! Floats as pairs of integers on one scale. Their sums are exact, so an element can also be taken out again.

use super::error_free::{SMALL_INTEGER, two_sum};
use crate::backend::cpu::isa::Isa;

/// The high and the low parts of some sums. They may wrap around on the way to a window's sum.
type Parts<'a> = [&'a mut [i64]; 2];
type FixedParts<'a> = [&'a [i64]; 2];
/// A row of elements, if there is one.
type Row<'a> = Option<&'a [f32]>;

/// The loops, for one instruction set. All slices of a call are equally long.
pub trait FixedPoint: Sync {
    fn survey(&self, elements: &[f32], sizes: Sizes) -> Sizes;

    /// Adds the entering elements to the sums, and takes the leaving ones out.
    fn slide(&self, scale: Scale, entering: Row, leaving: Row, sums: Parts);

    /// The differences of two lines of sums, as doubles that round to any narrower type as the exact ones do, also
    /// after a division by less than 2^27.
    fn differences(&self, scale: Scale, ends: FixedParts, starts: FixedParts, to: &mut [f64]);
}

/// The bits of the greatest size among some floats, and of the value just below the least size that is not zero.
#[derive(Clone, Copy)]
pub struct Sizes(u32, u32);

impl Sizes {
    pub const NONE: Self = Self(0, u32::MAX);
}

/// For each part, a double whose last place is the part's unit. Adding a value to it counts the units in its bits.
#[derive(Clone, Copy)]
pub struct Scale([f64; 2]);

impl Scale {
    /// `None` where an element is not finite, or sums of so many need more bits than the parts have.
    pub fn new(Sizes(largest, smallest): Sizes, taps: usize) -> Option<Self> {
        const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
        let above = |bits: u32| (bits >> FRACTION_BITS).max(1) as i32 + f32::MIN_EXP - 1;
        let part_bits = SMALL_INTEGER.ilog2() as i32 - 1 - taps.next_power_of_two().ilog2() as i32;
        let units = [1, 2].map(|parts| above(largest) - parts * part_bits);
        let fits = largest < f32::INFINITY.to_bits() && above(smallest) - f32::MANTISSA_DIGITS as i32 >= units[1];
        fits.then(|| Self(units.map(|unit| (3 * SMALL_INTEGER) as f64 * f64::from_bits(((1023 + unit) as u64) << 52))))
    }

    #[inline(always)]
    fn split(self, element: f32) -> [i64; 2] {
        let (Self([high, low]), element) = (self, f64::from(element));
        let units = |shifted: f64, shifter: f64| shifted.to_bits().wrapping_sub(shifter.to_bits()) as i64;
        [units(element + high, high), units((element - ((element + high) - high)) + low, low)]
    }

    /// Rounds to odd: no double with a last bit of zero lies between the result and the truth.
    #[inline(always)]
    fn join(self, parts: [i64; 2]) -> f64 {
        let value = |i: usize| f64::from_bits(self.0[i].to_bits().wrapping_add_signed(parts[i])) - self.0[i];
        let (sum, rest) = two_sum(value(0), value(1));
        let towards_zero = sum.to_bits().wrapping_sub((sum.to_bits() ^ rest.to_bits()) >> 63);
        if rest == 0.0 { sum } else { f64::from_bits(towards_zero | 1) }
    }
}

impl<I: Isa> FixedPoint for I {
    fn survey(&self, elements: &[f32], sizes: Sizes) -> Sizes {
        let see = |Sizes(largest, smallest), element: &f32| {
            let size = element.abs().to_bits();
            Sizes(largest.max(size), smallest.min(size.wrapping_sub(1)))
        };
        self.run(
            #[inline(always)]
            || elements.iter().fold(sizes, see),
        )
    }

    fn slide(&self, scale: Scale, entering: Row, leaving: Row, sums: Parts) {
        #[inline(always)]
        fn add([highs, lows]: Parts, changes: impl Iterator<Item = [i64; 2]>) {
            for ((high, low), change) in highs.iter_mut().zip(lows).zip(changes) {
                (*high, *low) = (*high + change[0], *low + change[1]);
            }
        }
        let change = move |entering: f32, leaving: f32| {
            let (entering, leaving) = (scale.split(entering), scale.split(leaving));
            [entering[0] - leaving[0], entering[1] - leaving[1]]
        };
        self.run(
            #[inline(always)]
            move || match (entering, leaving, change) {
                (Some(new), Some(old), change) => add(sums, new.iter().zip(old).map(|(&new, &old)| change(new, old))),
                (Some(new), None, change) => add(sums, new.iter().map(|&new| change(new, 0.0))),
                (None, Some(old), change) => add(sums, old.iter().map(|&old| change(0.0, old))),
                (None, None, _) => {}
            },
        );
    }

    fn differences(&self, scale: Scale, ends: FixedParts, starts: FixedParts, to: &mut [f64]) {
        self.run(
            #[inline(always)]
            move || {
                let (scale, part) = (scale, |i: usize| ends[i].iter().zip(starts[i]).map(|(a, b)| a.wrapping_sub(*b)));
                for ((total, high), low) in to.iter_mut().zip(part(0)).zip(part(1)) {
                    *total = scale.join([high, low]);
                }
            },
        );
    }
}
