//! Rounds both ends of an interval around each result, and notes those that do not settle.

use super::Writer;
use crate::backend::cpu::arithmetic::{Interval, RunDivisors, round};
use crate::backend::cpu::line::LineBuffer;
use crate::backend::cpu::state::{State, States};
use crate::backend::cpu::tuning::{ENDS_PER_COMPARISON, RESULTS_PER_PASS};
use crate::backend::isa::Isa;
use crate::error::Result;

/// Gets the number of a run's first result, its divisors and some work space, and fills the lower and the upper ends.
type Bound<'a> = dyn FnMut(usize, &[f64], [&mut [f64]; 2], &mut [LineBuffer; 2]) -> Result<()> + 'a;

impl Writer<'_> {
    /// Takes an interval around each quotient of a state and its divisor. A result is unsettled where the two ends
    /// round differently.
    pub fn intervals<S: State>(
        &mut self,
        isa: impl Isa,
        states: &States<S>,
        quotient: impl Fn(S, f64) -> Interval + Copy,
    ) -> Result<()> {
        self.bounded(isa, RESULTS_PER_PASS, &mut |first, divisors, ends, _| {
            divide(isa, &states.slice(first, divisors.len()), divisors, ends, quotient);
            Ok(())
        })
    }

    /// As [`Self::intervals`], for runs of at most `most` results.
    pub(super) fn bounded(&mut self, isa: impl Isa, most: usize, bound: &mut Bound) -> Result<()> {
        let Self {
            dtype, len, ref divisors, ref mut values, ref mut doubles, ref mut spare, ref mut unsettled, ..
        } = *self;
        let most = len.min(most);
        let (list, doubles) = doubles.items::<f64>(3 * most)?.split_at_mut(most);
        let (lows, highs) = doubles.split_at_mut(most);
        let mut first = 0;
        while first < len {
            let (count, divisors) = divisors.run(first, &mut list[..most.min(len - first)]);
            // One loop serves both kinds of divisors, since its body is large.
            if let RunDivisors::Same(divisor) = divisors {
                list[..count].fill(divisor);
            }
            bound(first, &list[..count], [lows, highs], spare)?;
            let values = &mut values[first * dtype.size()..][..count * dtype.size()];
            round(isa, &lows[..count], values, dtype);
            let high_values = &mut bytemuck::cast_slice_mut(lows)[..values.len()];
            round(isa, &highs[..count], high_values, dtype);
            note_unsettled(values, high_values, dtype.size(), first, unsettled)?;
            first += count;
        }
        Ok(())
    }
}

#[inline(always)]
pub(super) fn divide<S: State>(
    isa: impl Isa,
    states: &States<S>,
    divisors: &[f64],
    [lows, highs]: [&mut [f64]; 2],
    quotient: impl Fn(S, f64) -> Interval,
) {
    isa.run(
        #[inline(always)]
        move || {
            let (count, divisors, quotient) = (divisors.len(), divisors, quotient);
            let (states, lows, highs) = (states.slice(0, count), &mut lows[..count], &mut highs[..count]);
            for i in 0..count {
                Interval { low: lows[i], high: highs[i] } = quotient(states.get(i), divisors[i]);
            }
        },
    );
}

/// Notes each result from `first` on whose two rounded ends differ.
fn note_unsettled(lows: &[u8], highs: &[u8], size: usize, first: usize, unsettled: &mut Vec<usize>) -> Result<()> {
    fn of_size<const SIZE: usize>(lows: &[u8], highs: &[u8], first: usize, unsettled: &mut Vec<usize>) -> Result<()> {
        let [lows, highs] = [lows, highs].map(|ends| ends.as_chunks::<SIZE>().0.chunks(ENDS_PER_COMPARISON));
        for (run, (lows, highs)) in lows.zip(highs).enumerate().filter(|(_, (lows, highs))| lows != highs) {
            unsettled.try_reserve(lows.len())?;
            let differing = lows.iter().zip(highs).enumerate().filter(|(_, (low, high))| low != high);
            differing.for_each(|(i, _)| unsettled.push(first + run * ENDS_PER_COMPARISON + i));
        }
        Ok(())
    }
    match size {
        1 => of_size::<1>(lows, highs, first, unsettled),
        2 => of_size::<2>(lows, highs, first, unsettled),
        4 => of_size::<4>(lows, highs, first, unsettled),
        _ => of_size::<8>(lows, highs, first, unsettled),
    }
}
