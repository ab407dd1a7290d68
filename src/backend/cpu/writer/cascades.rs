//! Rounds the ops that are built on sums from [`FloatMoments`].

use super::{Writer, divide};
use crate::backend::cpu::arithmetic::{Accuracy, FloatMoments, Formula, Interval};
use crate::backend::cpu::isa::Isa;
use crate::backend::cpu::line::Line;
use crate::backend::cpu::state::{State, States};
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
            return self.bounded(isa, &mut |first, divisors, ends, _| {
                bounder.bound(isa, states.skip(first), divisors, ends);
                Ok(())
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

/// Chooses the loop for an op that uses the squares.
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

    /// Fills the lower and the upper ends for as many states as there are divisors.
    #[inline(never)]
    pub fn bound(&self, isa: impl Isa, states: Line, divisors: &[f64], ends: [&mut [f64]; 2]) {
        let bound = match (self.op.is_centred(), self.op.takes_root, self.is_wide) {
            (false, false, false) => Self::bound_as::<false, false, false>,
            (false, false, true) => Self::bound_as::<false, false, true>,
            (false, true, false) => Self::bound_as::<false, true, false>,
            (false, true, true) => Self::bound_as::<false, true, true>,
            (true, false, false) => Self::bound_as::<true, false, false>,
            (true, false, true) => Self::bound_as::<true, false, true>,
            (true, true, false) => Self::bound_as::<true, true, false>,
            (true, true, true) => Self::bound_as::<true, true, true>,
        };
        bound(self.formula, isa, states, divisors, ends);
    }

    fn bound_as<const CENTRED: bool, const ROOT: bool, const WIDE: bool>(
        formula: Formula,
        isa: impl Isa,
        states: Line,
        divisors: &[f64],
        ends: [&mut [f64]; 2],
    ) {
        divide(
            isa,
            &States::new(states, divisors.len()),
            divisors,
            ends,
            #[inline(always)]
            move |moments, positions| formula.interval::<K, CENTRED, ROOT, WIDE>(moments, positions),
        );
    }
}
