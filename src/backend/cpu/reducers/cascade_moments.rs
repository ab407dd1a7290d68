//! Sums of floats and of their squares in cascades of doubles, whose error bounds follow from the depth of the merges.
#![expect(clippy::needless_range_loop, reason = "with iterators, the compiler leaves the lanes in memory")]

use std::marker::PhantomData;

use num_traits::{Float as _, One, Zero};

use super::{Evidence, Fragment, Fragments, Magnitudes, Reducer};
use crate::backend::cpu::arithmetic::{Accuracy, Float, FloatMoments, power_of_two};
use crate::backend::cpu::isa::Isa;
use crate::backend::cpu::line::Line;
use crate::backend::cpu::state::{Chunk, State};
use crate::backend::cpu::writer::Writer;
use crate::error::Result;
use crate::exact::{Number, Word};
use crate::problem::{Dtype, Problem};

/// The squares of fewer than 2^47 elements below this add up to a finite sum.
const OVERFLOW_THRESHOLD: f64 = power_of_two(480);

/// In cascades of `K` levels. Doubles need at least two.
#[derive(Clone, Copy)]
pub struct CascadeMoments<F, const K: usize> {
    most_taps: usize,
    skip_nan: bool,
    elements: PhantomData<F>,
}

impl<F: Float, const K: usize> CascadeMoments<F, K>
where
    FloatMoments<K>: State,
{
    pub fn new(problem: &Problem) -> Self {
        Self { most_taps: problem.most_taps(), skip_nan: problem.skip_nan, elements: PhantomData }
    }

    #[inline(always)]
    fn add_values<const N: usize, const SKIPS_NAN: bool>(
        states: &mut Chunk<FloatMoments<K>, N>,
        magnitudes: &mut Magnitudes<F, N>,
        fragment: Fragment<F::Bits, N>,
    ) {
        magnitudes.see(&fragment.elements);
        let values = fragment.terms(
            #[inline(always)]
            |element| F::native(element),
        );
        for lane in 0..N {
            let (mut moments, is_skipped) = (states.get(lane), SKIPS_NAN && values[lane].is_nan());
            let value: f64 = if is_skipped { F::Native::zero() } else { values[lane] }.into();
            if SKIPS_NAN {
                moments.skipped += if is_skipped { F::Native::one() } else { F::Native::zero() }.into();
            }
            moments.sum = moments.sum.plus(0, value);
            moments.squares = if const { matches!(F::DTYPE, Dtype::F64) } {
                moments.squares.plus_product(0, value, value)
            } else {
                // The square of a narrower float is a double.
                moments.squares.plus(0, value * value)
            };
            states.set(lane, moments);
        }
    }
}

impl<F: Float, const K: usize> Reducer for CascadeMoments<F, K>
where
    FloatMoments<K>: State,
{
    type Element = F::Bits;
    type State = FloatMoments<K>;
    type Witness<const N: usize> = Magnitudes<F, N>;

    #[inline(always)]
    fn add<const N: usize>(
        self,
        states: &mut Chunk<Self::State, N>,
        magnitudes: &mut Magnitudes<F, N>,
        fragment: Fragment<F::Bits, N>,
    ) {
        if self.skip_nan {
            Self::add_values::<N, true>(states, magnitudes, fragment);
        } else {
            Self::add_values::<N, false>(states, magnitudes, fragment);
        }
    }

    /// The choice stands outside the loop, which is too large for the compiler to move it there.
    #[inline(always)]
    fn add_all<const N: usize>(
        self,
        states: &mut Chunk<Self::State, N>,
        magnitudes: &mut Magnitudes<F, N>,
        fragments: Fragments<F::Bits, N>,
    ) {
        if self.skip_nan {
            for step in 0..fragments.count() {
                Self::add_values::<N, true>(states, magnitudes, fragments.get(step));
            }
        } else {
            for step in 0..fragments.count() {
                Self::add_values::<N, false>(states, magnitudes, fragments.get(step));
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
