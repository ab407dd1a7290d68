//! The writer: divides what a reducer has found, rounds it to the output type, and notes the unsettled results.

use std::ops::Range;

use super::arithmetic::{Interval, round, widen};
use super::buffer::Buffer;
use super::divisors::Divisors;
use super::isa::Isa;
use super::memory::{GridMut, HostProblem};
use super::state::{State, States};
use super::tuning::{ENDS_PER_COMPARISON, RESULTS_PER_PASS};
use crate::error::Result;
use crate::exact::{Number, Word};
use crate::problem::Dtype;

#[derive(Default)]
pub struct Space {
    values: Buffer,
    indices: Buffer,
    doubles: Buffer,
    unsettled: Vec<usize>,
}

/// Lets `finish` write some rows of a tile's results. Returns those that it left unsettled, by their numbers in the
/// packed rows; their values are then arbitrary.
#[inline]
pub fn write<'a>(
    tile: &mut HostProblem,
    rows: Range<usize>,
    space: &'a mut Space,
    finish: impl FnOnce(&mut Writer) -> Result<()>,
) -> Result<&'a [usize]> {
    let problem = tile.problem();
    let [channels, x, ..] = &problem.axes;
    let [mut values, mut indices] = tile.results_in(rows.clone());
    space.unsettled.clear();
    finish(&mut Writer {
        dtype: problem.output_dtype,
        len: channels.results * x.results * rows.len(),
        divisors: Divisors::of(problem, rows),
        values: packed(&mut values, &mut space.values)?,
        indices: bytemuck::cast_slice_mut(packed(&mut indices, &mut space.indices)?),
        doubles: &mut space.doubles,
        unsettled: &mut space.unsettled,
    })?;
    for (grid, buffer) in [(&mut values, &space.values), (&mut indices, &space.indices)] {
        if let Some(grid) = grid.as_mut().filter(|grid| !grid.is_packed()) {
            grid.scatter(buffer.contents());
        }
    }
    Ok(&space.unsettled)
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
    dtype: Dtype,
    len: usize,
    divisors: Divisors<'a>,
    /// Each of these two is empty where it is not wanted.
    values: &'a mut [u8],
    indices: &'a mut [i64],
    doubles: &'a mut Buffer,
    unsettled: &'a mut Vec<usize>,
}

impl Writer<'_> {
    pub fn results(&self) -> usize {
        self.len
    }

    pub fn output_dtype(&self) -> Dtype {
        self.dtype
    }

    pub fn wants_values(&self) -> bool {
        !self.values.is_empty()
    }

    pub fn largest_divisor(&self) -> f64 {
        self.divisors.largest
    }

    pub fn indices<S: State>(&mut self, isa: impl Isa, states: &States<S>, index: impl Fn(S) -> i64) {
        map(isa, states, self.indices, index);
    }

    /// Takes exact values of any size, and divides and rounds them one at a time.
    pub fn numbers<S: State>(&mut self, states: &States<S>, number: impl Fn(S) -> Number) {
        let number = |i| number(states.get(i));
        match self.dtype.size() {
            1 => self.numbers_of_size::<1>(number),
            2 => self.numbers_of_size::<2>(number),
            4 => self.numbers_of_size::<4>(number),
            _ => self.numbers_of_size::<8>(number),
        }
    }

    fn numbers_of_size<const SIZE: usize>(&mut self, number: impl Fn(usize) -> Number) {
        let (divisors, largest) = (&self.divisors, self.divisors.largest as u64);
        for (i, value) in self.values.as_chunks_mut::<SIZE>().0.iter_mut().enumerate() {
            let divisor = if divisors.are_even() { largest } else { divisors.at(i) };
            value.copy_from_slice(&number(i).divided_by(divisor).to_bits(self.dtype).to_le_bytes()[..SIZE]);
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

    /// Takes exact sums as doubles. The divisors must be below [`SMALL_DIVISOR`](super::arithmetic::SMALL_DIVISOR).
    pub fn sums<S: State>(&mut self, isa: impl Isa, states: &States<S>, sum: impl Fn(S) -> f64) -> Result<()> {
        let largest = self.divisors.largest;
        // Division is slow, and a power of two needs none.
        if self.divisors.are_even() && (largest as u64).is_power_of_two() {
            let reciprocal = 1.0 / largest;
            self.round_ends::<S, false>(isa, states, move |state, _| Interval::point(sum(state) * reciprocal))
        } else {
            self.round_ends::<S, false>(isa, states, move |state, divisor| Interval::point(sum(state) / divisor))
        }
    }

    /// Takes an interval around each quotient of a state and its divisor. A result is unsettled where the two ends
    /// round differently.
    pub fn intervals<S: State>(
        &mut self,
        isa: impl Isa,
        states: &States<S>,
        quotient: impl Fn(S, f64) -> Interval,
    ) -> Result<()> {
        self.round_ends::<S, true>(isa, states, quotient)
    }

    fn round_ends<S: State, const HAS_WIDTH: bool>(
        &mut self,
        isa: impl Isa,
        states: &States<S>,
        quotient: impl Fn(S, f64) -> Interval,
    ) -> Result<()> {
        let Self { dtype, len, ref divisors, ref mut values, ref mut doubles, ref mut unsettled, .. } = *self;
        let most = len.min(RESULTS_PER_PASS);
        let (list, doubles) = doubles.items::<f64>(if HAS_WIDTH { 3 * most } else { 2 * most })?.split_at_mut(most);
        let (lows, highs) = doubles.split_at_mut(most);
        isa.run(
            #[inline(always)]
            move || {
                let quotient = quotient;
                for first in (0..len).step_by(RESULTS_PER_PASS) {
                    let count = most.min(len - first);
                    if first == 0 || !divisors.are_even() {
                        divisors.list(first, &mut list[..count]);
                    }
                    divide::<S, HAS_WIDTH>(&states.slice(first, count), &list[..count], lows, highs, &quotient);
                    let values = &mut values[first * dtype.size()..][..count * dtype.size()];
                    round(isa, &lows[..count], values, dtype);
                    if HAS_WIDTH {
                        let high_values = &mut bytemuck::cast_slice_mut(lows)[..values.len()];
                        round(isa, &highs[..count], high_values, dtype);
                        note_unsettled(values, high_values, dtype.size(), first, unsettled)?;
                    }
                }
                Ok(())
            },
        )
    }
}

#[inline(always)]
fn divide<S: State, const HAS_WIDTH: bool>(
    states: &States<S>,
    divisors: &[f64],
    lows: &mut [f64],
    highs: &mut [f64],
    quotient: &impl Fn(S, f64) -> Interval,
) {
    let count = divisors.len();
    let (lows, highs) = (&mut lows[..count], &mut highs[..if HAS_WIDTH { count } else { 0 }]);
    for i in 0..count {
        let interval = quotient(states.get(i), divisors[i]);
        lows[i] = interval.low;
        if HAS_WIDTH {
            highs[i] = interval.high;
        }
    }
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
