//! The writer: divides what a reducer has found, rounds it to the output type, and notes the unsettled results.

mod cascades;
mod integers;
mod limbs;
mod missing;

use std::ops::Range;

pub use limbs::{Limbs, Place};

use super::arithmetic::{Interval, RunDivisors, Shifter, round, widen};
use super::buffer::Buffer;
use super::census::Census;
use super::divisors::{Divisors, Widths};
use super::line::LineBuffer;
use super::memory::{GridMut, HostProblem};
use super::state::{State, States};
use super::tuning::{CACHE_LINE, ENDS_PER_COMPARISON, RESULTS_PER_PASS};
use crate::backend::isa::{InstructionSet, Isa, prefetch, with_isa};
use crate::error::Result;
use crate::exact::{Number, Word};
use crate::problem::{Dtype, Op};

#[derive(Default)]
pub struct Space {
    values: Buffer,
    indices: Buffer,
    doubles: Buffer,
    spare: [LineBuffer; 2],
    widths: [Widths; 2],
    unsettled: Vec<usize>,
    /// Whether earlier results have needed the longest cascades.
    cancels_far: bool,
}

/// Lets `finish` write some rows of a tile's results, for each member in turn. Returns those that it left unsettled for
/// any member, by their numbers in the packed rows; their values are then arbitrary.
#[inline]
pub fn write<'a>(
    tile: &mut HostProblem,
    rows: Range<usize>,
    census: Census,
    space: &'a mut Space,
    mut finish: impl FnMut(&mut Writer) -> Result<()>,
) -> Result<&'a [usize]> {
    space.unsettled.clear();
    tile.for_each_member(|member| write_member(member, rows.clone(), census, space, &mut finish))?;
    if !tile.followers().is_empty() {
        space.unsettled.sort_unstable();
        space.unsettled.dedup();
    }
    Ok(&space.unsettled)
}

#[inline]
fn write_member(
    tile: &mut HostProblem,
    rows: Range<usize>,
    census: Census,
    space: &mut Space,
    finish: impl FnOnce(&mut Writer) -> Result<()>,
) -> Result<()> {
    let problem = tile.problem();
    let [channels, x, ..] = &problem.axes;
    let [mut values, mut indices] = tile.results_in(rows.clone());
    let others_unsettled = space.unsettled.len();
    let writer = &mut Writer {
        op: problem.op,
        dtype: problem.output_dtype,
        len: channels.results * x.results * rows.len(),
        divisors: Divisors::of(problem, rows, census.counts, &mut space.widths)?,
        values: packed(&mut values, &mut space.values)?,
        indices: bytemuck::cast_slice_mut(packed(&mut indices, &mut space.indices)?),
        doubles: &mut space.doubles,
        spare: &mut space.spare,
        unsettled: &mut space.unsettled,
        cancels_far: &mut space.cancels_far,
    };
    if problem.op == Op::Count && census.counts.is_some() {
        with_isa!(InstructionSet::fastest(), |isa| writer.counts(isa, None))?;
    } else {
        finish(writer)?;
        if problem.sieve.is_some() {
            writer.heed(census, problem, others_unsettled)?;
        }
    }
    for (grid, buffer) in [(&mut values, &space.values), (&mut indices, &space.indices)] {
        if let Some(grid) = grid.as_mut().filter(|grid| !grid.is_packed()) {
            grid.scatter(buffer.contents());
        }
    }
    Ok(())
}

/// Where results are written packed: in the caller's buffer if that is packed itself.
#[inline(always)]
fn packed<'a>(grid: &'a mut Option<GridMut>, buffer: &'a mut Buffer) -> Result<&'a mut [u8]> {
    let Some(grid) = grid else { return Ok(bytemuck::cast_slice_mut::<i64, _>(&mut [])) };
    let bytes = grid.bytes();
    grid.as_packed().map_or_else(|| buffer.items(bytes), Ok)
}

/// Takes the values of all its results through one of its methods, and their indices, if wanted, through another.
pub struct Writer<'a> {
    op: Op,
    dtype: Dtype,
    len: usize,
    divisors: Divisors<'a>,
    /// Each of these two is empty where it is not wanted.
    values: &'a mut [u8],
    indices: &'a mut [i64],
    doubles: &'a mut Buffer,
    spare: &'a mut [LineBuffer; 2],
    unsettled: &'a mut Vec<usize>,
    cancels_far: &'a mut bool,
}

/// Gets the number of a run's first result, its divisors and some work space, and fills the lower and the upper ends.
type Bound<'a> = dyn FnMut(usize, &[f64], [&mut [f64]; 2], &mut [LineBuffer; 2]) -> Result<()> + 'a;

impl Writer<'_> {
    pub fn results(&self) -> usize {
        self.len
    }

    pub fn op(&self) -> Op {
        self.op
    }

    pub fn output_dtype(&self) -> Dtype {
        self.dtype
    }

    pub fn wants_values(&self) -> bool {
        !self.values.is_empty()
    }

    pub fn largest_divisor(&self) -> f64 {
        self.divisors.largest as f64
    }

    pub fn indices<S: State>(&mut self, isa: impl Isa, states: &States<S>, index: impl Fn(S) -> i64) {
        map(isa, states, self.indices, index);
    }

    /// Takes exact values of any size, and divides and rounds them one at a time.
    pub fn numbers<S: State>(&mut self, states: &States<S>, number: impl Fn(S) -> Number) {
        let dtype = self.dtype;
        self.one_by_one(|i, divisor| number(states.get(i)).divided_by(divisor).to_bits(dtype));
    }

    /// Takes the bits of each result, from its number and its divisor.
    pub fn one_by_one(&mut self, bits: impl Fn(usize, u64) -> u64) {
        let size = self.dtype.size();
        for (i, value) in self.values.chunks_exact_mut(size).enumerate() {
            let bits = bits(i, self.divisors.at(i)).to_le_bytes();
            match size {
                1 => value.copy_from_slice(&bits[..1]),
                2 => value.copy_from_slice(&bits[..2]),
                4 => value.copy_from_slice(&bits[..4]),
                _ => value.copy_from_slice(&bits),
            }
        }
    }

    /// Takes values of the type `dtype`, which are not divided.
    pub fn elements<S: State, W: Word>(
        &mut self,
        isa: impl Isa,
        states: &States<S>,
        dtype: Dtype,
        element: impl Fn(S) -> W + Copy,
    ) -> Result<()> {
        if dtype == self.dtype {
            map(isa, states, bytemuck::cast_slice_mut(self.values), element);
        } else if size_of::<W>() == size_of::<f64>() {
            // A double would round a 64-bit integer twice.
            self.numbers(states, |state| Number::from_bits(dtype, element(state).as_()));
        } else {
            let most = self.len.min(RESULTS_PER_PASS);
            let (doubles, elements) = self.doubles.items::<f64>(2 * most)?.split_at_mut(most);
            for (pass, values) in self.values.chunks_mut(most * self.dtype.size()).enumerate() {
                let count = most.min(self.len - pass * most);
                let elements = &mut bytemuck::cast_slice_mut::<_, W>(elements)[..count];
                map(isa, &states.slice(pass * most, count), elements, element);
                widen(isa, bytemuck::cast_slice(elements), dtype, doubles);
                round(isa, &doubles[..count], values, self.dtype);
            }
        }
        Ok(())
    }

    /// Takes doubles that round to the output type as the exact quotients do, a run at a time. `divide` gets the number
    /// of the run's first result and its divisors, and fills the list.
    pub fn quotients(&mut self, isa: impl Isa, mut divide: impl FnMut(usize, RunDivisors, &mut [f64])) -> Result<()> {
        let Self { dtype, len, ref divisors, ref mut values, ref mut doubles, .. } = *self;
        let most = len.min(RESULTS_PER_PASS);
        let (list, quotients) = doubles.items::<f64>(2 * most)?.split_at_mut(most);
        let mut first = 0;
        while first < len {
            let (count, divisors) = divisors.run(first, &mut list[..most.min(len - first)]);
            // The results' cache lines arrive while the quotients are worked out.
            let place = &values[first * dtype.size()..][..count * dtype.size()];
            place.chunks(CACHE_LINE).for_each(|line| prefetch(line.as_ptr().addr()));
            divide(first, divisors, &mut quotients[..count]);
            round(isa, &quotients[..count], &mut values[first * dtype.size()..], dtype);
            first += count;
        }
        Ok(())
    }

    /// Takes how many of each result's real taps were skipped, if any were.
    #[inline(never)]
    pub fn counts(&mut self, isa: impl Isa, skipped: Option<&[i64]>) -> Result<()> {
        self.quotients(isa, |first, taps, counts| {
            isa.run(
                #[inline(always)]
                move || {
                    taps.for_each::<_, f64>(isa, counts.len(), |i, taps| counts[i] = taps.value);
                    for (count, &skipped) in counts.iter_mut().zip(skipped.map_or(&[][..], |skipped| &skipped[first..]))
                    {
                        *count -= Shifter::INTEGERS.value(skipped);
                    }
                },
            );
        })
    }

    /// Takes exact sums as doubles, which are of no type with a wider range than `f32`. The divisors must be below
    /// [`SMALL_DIVISOR`](super::arithmetic::SMALL_DIVISOR).
    pub fn sums<S: State>(&mut self, isa: impl Isa, states: &States<S>, sum: impl Fn(S) -> f64 + Copy) -> Result<()> {
        self.quotients(isa, |first, divisors, quotients| {
            isa.run(
                #[inline(always)]
                move || {
                    let (len, quotients, sum) = (quotients.len(), quotients, sum);
                    let states = states.slice(first, len);
                    // A power of two needs no division.
                    if let RunDivisors::Same(divisor) = divisors
                        && (divisor as u64).is_power_of_two()
                    {
                        let reciprocal = divisor.recip();
                        return (0..len).for_each(|i| quotients[i] = sum(states.get(i)) * reciprocal);
                    }
                    divisors.for_each(
                        isa,
                        len,
                        #[inline(always)]
                        |i, divisor| {
                            let sum = sum(states.get(i));
                            quotients[i] = if sum.is_finite() { divisor.divide(sum) } else { sum };
                        },
                    );
                },
            );
        })
    }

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
    fn bounded(&mut self, isa: impl Isa, most: usize, bound: &mut Bound) -> Result<()> {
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
fn divide<S: State>(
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

#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "with one index for both sides, the compiler drops the bounds checks")]
fn map<S: State, T>(isa: impl Isa, states: &States<S>, to: &mut [T], convert: impl Fn(S) -> T) {
    isa.run(
        #[inline(always)]
        move || {
            let (len, to, convert) = (to.len(), to, convert);
            let states = states.slice(0, len);
            for i in 0..len {
                to[i] = convert(states.get(i));
            }
        },
    );
}
