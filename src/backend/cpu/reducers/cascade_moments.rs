//! Sums of floats and of their squares in cascades of doubles, whose error bounds follow from the depth of the merges.
#![expect(clippy::needless_range_loop, reason = "with iterators, the compiler leaves the lanes in memory")]

use std::marker::PhantomData;

use num_traits::{Float as _, One, Zero};

use super::{Evidence, Fragment, Fragments, Magnitudes, Reducer, Witness};
use crate::backend::cpu::arithmetic::{Accuracy, Float, FloatMoments, power_of_two, two_sum};
use crate::backend::cpu::line::Line;
use crate::backend::cpu::state::{Chunk, State};
use crate::backend::cpu::tuning::{
    LEAST_FRAGMENTS_FOR_ANCHORS, NARROW_LANES_OF_WIDE_STATES, ROWS_PER_CALL, ROWS_PER_LONG_CALL,
};
use crate::backend::cpu::writer::Writer;
use crate::backend::isa::Isa;
use crate::error::Result;
use crate::exact::{Number, Word};
use crate::problem::{Dtype, Problem};

/// The squares of fewer than 2^47 elements below this add up to a finite sum.
const OVERFLOW_THRESHOLD: f64 = power_of_two(480);

/// In cascades of `K` levels, for the instruction set `I`. Doubles need at least two.
#[derive(Clone, Copy)]
pub struct CascadeMoments<I, F, const K: usize> {
    most_taps: usize,
    skip_nan: bool,
    elements: PhantomData<(I, F)>,
}

impl<I: Isa, F: Float, const K: usize> CascadeMoments<I, F, K>
where
    FloatMoments<K>: State,
{
    /// The square of any narrower float is a double.
    const IS_DOUBLE: bool = matches!(F::DTYPE, Dtype::F64);
    /// One level needs no more steps than [`Self::add_exactly`], and three serve too seldom to repay its code.
    const USES_ANCHORS: bool = K == 2 && !Self::IS_DOUBLE;

    pub fn new(problem: &Problem) -> Self {
        Self { most_taps: problem.most_taps(), skip_nan: problem.skip_nan, elements: PhantomData }
    }

    /// A lane's value, or zero for a NaN that is skipped, and how many that skips.
    #[inline(always)]
    fn value(element: F::Native, skip_nan: bool) -> (f64, F::Native) {
        let (is_skipped, zero) = (skip_nan & element.is_nan(), F::Native::zero());
        (if is_skipped { zero } else { element }.into(), if is_skipped { F::Native::one() } else { zero })
    }

    #[inline(always)]
    fn add_values<const N: usize>(
        states: &mut Chunk<FloatMoments<K>, N>,
        magnitudes: &mut Magnitudes<F, N>,
        fragment: Fragment<F::Bits, N>,
        skip_nan: bool,
    ) {
        magnitudes.see(&fragment.elements);
        let elements = fragment.terms(
            #[inline(always)]
            |element| F::native(element),
        );
        for lane in 0..N {
            let (mut moments, (value, skipped)) = (states.get(lane), Self::value(elements[lane], skip_nan));
            if skip_nan {
                moments.skipped += skipped.into();
            }
            moments.sum = moments.sum.plus(0, value);
            moments.squares = if Self::IS_DOUBLE {
                moments.squares.plus_product(0, value, value)
            } else {
                moments.squares.plus(0, value * value)
            };
            states.set(lane, moments);
        }
    }

    /// The most binades between the elements of a lane for [`Self::add_exactly`] to take so many fragments.
    #[inline(always)]
    fn most_binades(fragments: usize) -> u32 {
        51 - (F::FRACTION_BITS + 1) - fragments.next_power_of_two().ilog2()
    }

    /// Adds up the fragments without any loss, in a third of the steps, and then adds their totals.
    ///
    /// Take `k` fragments, with `k` rounded up to a power of two. A lane's elements are at most `M` and multiples of
    /// `u`, with `k M <= 2^51 u`, so their plain sum is exact. Their squares are added to the anchor `2 k M²`, which
    /// stays within a factor of two, so each difference of two totals is exact, and so is what each addition lost. The
    /// losses are multiples of `u²`, and add up to at most `k * 2^-53 * 4 k M² <= 2^51 u²`.
    #[inline(always)]
    fn add_exactly<const N: usize>(
        states: &mut Chunk<FloatMoments<K>, N>,
        magnitudes: &Magnitudes<F, N>,
        fragments: Fragments<F::Bits, N>,
        skip_nan: bool,
    ) {
        let plus_square =
            |value: f64, addend: f64| if I::FUSES { value.mul_add(value, addend) } else { value * value + addend };
        let (mut anchors, factor) = ([0.0; N], (2 * fragments.count().next_power_of_two()) as f64);
        for lane in 0..N {
            let largest: f64 = F::native(magnitudes.largest(lane)).into();
            anchors[lane] = factor * largest * largest;
        }
        let (mut sums, mut squares, mut losses, mut skipped) = ([0.0; N], anchors, [0.0; N], [F::Native::zero(); N]);
        for step in 0..fragments.count() {
            let elements = fragments.get(step).all_terms(
                #[inline(always)]
                |element| F::native(element),
            );
            for lane in 0..N {
                let (value, is_skipped) = Self::value(elements[lane], skip_nan);
                if skip_nan {
                    skipped[lane] = skipped[lane] + is_skipped;
                }
                let total = plus_square(value, squares[lane]);
                losses[lane] += plus_square(value, squares[lane] - total);
                (sums[lane], squares[lane]) = (sums[lane] + value, total);
            }
        }
        for lane in 0..N {
            // Beside a square that is not finite, the losses are NaN.
            let loss = if losses[lane].is_nan() { 0.0 } else { losses[lane] };
            let ((high, low), mut moments) = (two_sum(squares[lane] - anchors[lane], loss), states.get(lane));
            moments.sum = moments.sum.plus(0, sums[lane]);
            moments.squares = moments.squares.plus(0, high).plus(1, low);
            moments.skipped += skipped[lane].into();
            states.set(lane, moments);
        }
    }
}

impl<I: Isa, F: Float, const K: usize> Reducer for CascadeMoments<I, F, K>
where
    FloatMoments<K>: State,
{
    type Element = F::Bits;
    type State = FloatMoments<K>;
    type Witness<const N: usize> = Magnitudes<F, N>;

    const FRAGMENTS_PER_CALL: usize = if Self::USES_ANCHORS { ROWS_PER_LONG_CALL } else { ROWS_PER_CALL };

    #[inline(always)]
    fn add<const N: usize>(
        self,
        states: &mut Chunk<Self::State, N>,
        magnitudes: &mut Magnitudes<F, N>,
        fragment: Fragment<F::Bits, N>,
    ) {
        if self.skip_nan {
            Self::add_values(states, magnitudes, fragment, true)
        } else {
            Self::add_values(states, magnitudes, fragment, false)
        }
    }

    /// The choice of skipping stands outside the loops, which are too large for the compiler to move it there.
    #[inline(always)]
    fn add_all<const N: usize>(
        self,
        states: &mut Chunk<Self::State, N>,
        magnitudes: &mut Magnitudes<F, N>,
        fragments: Fragments<F::Bits, N>,
    ) {
        if const { Self::USES_ANCHORS && N >= NARROW_LANES_OF_WIDE_STATES }
            && fragments.count() >= LEAST_FRAGMENTS_FOR_ANCHORS
        {
            let mut own = Magnitudes::new();
            for step in 0..fragments.count() {
                own.see(&fragments.get(step).elements);
            }
            if own.lie_within(Self::most_binades(fragments.count())) {
                magnitudes.merge(&own);
                return if self.skip_nan {
                    Self::add_exactly(states, &own, fragments, true)
                } else {
                    Self::add_exactly(states, &own, fragments, false)
                };
            }
        }
        if self.skip_nan {
            for step in 0..fragments.count() {
                Self::add_values(states, magnitudes, fragments.get(step), true);
            }
        } else {
            for step in 0..fragments.count() {
                Self::add_values(states, magnitudes, fragments.get(step), false);
            }
        }
    }

    fn finish(self, isa: impl Isa, states: Line, evidence: Evidence, writer: &mut Writer) -> Result<()> {
        let largest: f64 = F::native(Word::truncated(evidence.largest)).into();
        let least = evidence.smallest.saturating_add(1).min(evidence.largest);
        // Zeros alone are multiples of any unit.
        let unit = match Number::from_bits(F::DTYPE, least) {
            Number::Finite(finite) if finite.magnitude > 0 => finite.exponent,
            Number::Finite(_) | Number::Infinite { .. } | Number::Nan => 0,
        };
        let accuracy = Accuracy {
            dtype: F::DTYPE,
            depth: evidence.depth,
            unit,
            gap: if least == evidence.largest { largest } else { power_of_two(unit) },
            may_overflow: largest >= OVERFLOW_THRESHOLD,
        };
        writer.cascades::<K>(isa, states, &accuracy, largest * self.most_taps as f64)
    }
}
