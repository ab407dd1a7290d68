//! Rounds the ops that are built on sums from [`FloatMoments`].
#![expect(clippy::needless_range_loop, reason = "with one index for all sides, the compiler drops the bounds checks")]

use super::Writer;
use super::intervals::divide;
use crate::backend::cpu::arithmetic::{Accuracy, Denominator, FloatMoments, Formula, Interval, Numerator};
use crate::backend::cpu::line::{Line, LineBuffer, LineMut};
use crate::backend::cpu::state::{State, States, StatesMut};
use crate::backend::cpu::tuning::MOMENTS_PER_PASS;
use crate::backend::isa::Isa;
use crate::error::Result;
use crate::exact::Quadratic;
use crate::problem::{Dtype, Op};

impl Writer<'_> {
    /// The magnitudes of each result's finite elements add up to at most `reach`.
    #[inline(never)]
    pub fn cascades<const K: usize>(
        &mut self,
        isa: impl Isa,
        states: Line,
        accuracy: &Accuracy,
        reach: f64,
    ) -> Result<()>
    where
        FloatMoments<K>: State,
    {
        if let Some(op) = Quadratic::of(self.op) {
            let bounder = Bounder::<K>::new(op, accuracy, self.dtype);
            return self.bounded(isa, MOMENTS_PER_PASS, &mut |first, divisors, ends, [spare, _]| {
                bounder.bound(isa, states.skip(first), divisors, ends, spare)
            });
        }
        let states = &States::<FloatMoments<K>>::new(states, self.len);
        if self.op == Op::Count {
            return self.intervals(isa, states, |moments, elements| Interval::point(elements - moments.skipped));
        }
        let sums = Sums { error: accuracy.sum_error::<K>(reach), may_overflow: accuracy.may_overflow, op: self.op };
        if self.dtype == Dtype::F64 {
            self.intervals(
                isa,
                states,
                #[inline(always)]
                move |moments, positions| sums.interval::<K, true>(moments, positions),
            )
        } else {
            self.intervals(
                isa,
                states,
                #[inline(always)]
                move |moments, positions| sums.interval::<K, false>(moments, positions),
            )
        }
    }
}

/// A sum or a mean, prepared for a loop.
#[derive(Clone, Copy)]
struct Sums {
    op: Op,
    error: f64,
    may_overflow: bool,
}

impl Sums {
    #[inline(always)]
    fn interval<const K: usize, const WIDE: bool>(self, moments: FloatMoments<K>, positions: f64) -> Interval {
        let divisor = if self.op == Op::Mean { positions - moments.skipped } else { positions };
        let ((high, low, lost), plain) = (moments.sum.condensed(), moments.sum.0[0]);
        let quotient = if WIDE {
            Interval::double_quotient(high, low, self.error + lost, divisor)
        } else {
            Interval::narrow_quotient(high, low, self.error + lost, divisor)
        };
        if plain.is_finite() { quotient } else { Interval::point(plain).provided(!self.may_overflow) }
    }
}

/// Chooses the loops for an op that uses the squares.
pub(super) struct Bounder<const K: usize> {
    op: Quadratic,
    formula: Formula,
    is_wide: bool,
}

impl<const K: usize> Bounder<K>
where
    FloatMoments<K>: State,
{
    pub fn new(op: Quadratic, accuracy: &Accuracy, output: Dtype) -> Self {
        Self { op, formula: Formula::new::<K>(op, accuracy, output), is_wide: output == Dtype::F64 }
    }

    /// Fills the lower and the upper ends for as many states as there are divisors. It takes a few passes, since the
    /// steps of one result depend on each other, and in a single loop would be too many for the processor to overlap.
    #[inline(never)]
    pub fn bound(
        &self,
        isa: impl Isa,
        states: Line,
        divisors: &[f64],
        ends: [&mut [f64]; 2],
        spare: &mut LineBuffer,
    ) -> Result<()> {
        let mut numerators = spare.fresh(Numerator::LAYOUT, divisors.len())?;
        let are_clear = if self.op.is_centred() {
            Self::numerators::<true>(isa, self.formula, states, divisors, numerators.reborrow())
        } else {
            Self::numerators::<false>(isa, self.formula, states, divisors, numerators.reborrow())
        };
        if !are_clear {
            decide(isa, self.formula, &states.fields(K)[..divisors.len()], numerators);
        }
        let numerators = &States::new(spare.line(), divisors.len());
        quotients(isa, self.formula.denominator(), (self.op.takes_root, self.is_wide), numerators, divisors, ends);
        Ok(())
    }

    /// Returns whether all are clear.
    #[inline(always)]
    fn numerators<const CENTRED: bool>(
        isa: impl Isa,
        formula: Formula,
        states: Line,
        divisors: &[f64],
        to: LineMut,
    ) -> bool {
        isa.run(
            #[inline(always)]
            move || {
                let (formula, divisors, len) = (formula, divisors, divisors.len());
                let (states, mut to) = (States::<FloatMoments<K>>::new(states, len), StatesMut::new(to, len));
                let mut unclear = 0;
                for i in 0..len {
                    let numerator = formula.numerator::<K, CENTRED>(states.get(i), divisors[i]);
                    // A flag as wide as a lane needs no packing.
                    unclear |= if numerator.is_clear() { 0 } else { u64::MAX };
                    to.set(i, numerator);
                }
                unclear == 0
            },
        )
    }
}

#[inline(never)]
fn decide(isa: impl Isa, formula: Formula, squares: &[f64], numerators: LineMut) {
    isa.run(
        #[inline(always)]
        move || {
            let (formula, squares) = (formula, squares);
            let mut numerators = StatesMut::new(numerators, squares.len());
            for i in 0..squares.len() {
                let numerator = numerators.as_states().get(i);
                numerators.set(i, formula.decide(numerator, squares[i]));
            }
        },
    );
}

/// Apart from the [`Bounder`], so that cascades of all lengths share its code.
#[inline(never)]
fn quotients(
    isa: impl Isa,
    denominator: Denominator,
    (takes_root, is_wide): (bool, bool),
    numerators: &States<Numerator>,
    divisors: &[f64],
    ends: [&mut [f64]; 2],
) {
    macro_rules! each {
        ($method:expr) => {
            divide(
                isa,
                numerators,
                divisors,
                ends,
                #[inline(always)]
                move |numerator, _| $method(denominator, numerator),
            )
        };
    }
    match (takes_root, is_wide) {
        (false, false) => each!(Denominator::narrow::<false>),
        (true, false) => each!(Denominator::narrow::<true>),
        (false, true) => each!(Denominator::wide::<false>),
        (true, true) => each!(Denominator::wide::<true>),
    }
}
