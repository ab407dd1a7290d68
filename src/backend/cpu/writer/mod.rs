//! The writer: divides what a reducer has found, rounds it to the output type, and notes the unsettled results.

mod cascades;
mod integers;
mod intervals;
mod limbs;
mod missing;

use std::ops::Range;

use bytemuck::Pod;

pub use limbs::{Limbs, Place};

use super::arithmetic::{Divisor, RunDivisors, Shifter, round, to_single, widen};
use super::buffer::Buffer;
use super::census::Census;
use super::divisors::{Divisors, Widths};
use super::line::LineBuffer;
use super::memory::{GridMut, HostProblem};
use super::state::{State, States};
use super::tuning::{CACHE_LINE, RESULTS_PER_PASS};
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
    /// How many levels beyond two the cascades of earlier results have needed.
    further_levels: usize,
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
        further_levels: &mut space.further_levels,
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
    further_levels: &'a mut usize,
}

/// Gets the number of a run's first result, its divisors, its values, and a double of work space for each.
type RunVisitor<'a> = dyn FnMut(usize, RunDivisors, &mut [u8], &mut [f64]) + 'a;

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
        let dtype = self.dtype;
        self.for_each_run(&mut |first, divisors, values, quotients| {
            divide(first, divisors, quotients);
            round(isa, quotients, values, dtype);
        })
    }

    /// Visits runs of results that are short enough for the first-level cache.
    fn for_each_run(&mut self, visit: &mut RunVisitor) -> Result<()> {
        let Self { dtype, len, ref divisors, ref mut values, ref mut doubles, .. } = *self;
        let most = len.min(RESULTS_PER_PASS);
        let (list, spare) = doubles.items::<f64>(2 * most)?.split_at_mut(most);
        let mut first = 0;
        while first < len {
            let (count, divisors) = divisors.run(first, &mut list[..most.min(len - first)]);
            let values = &mut values[first * dtype.size()..][..count * dtype.size()];
            // The cache lines of later results arrive while these are worked out.
            values.chunks(CACHE_LINE).for_each(|line| prefetch(line.as_ptr().addr() + most * dtype.size()));
            visit(first, divisors, values, &mut spare[..count]);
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
        if self.dtype != Dtype::F32 {
            return self.quotients(isa, |first, divisors, quotients| {
                divide_sums(isa, &states.slice(first, quotients.len()), sum, divisors, quotients, |quotient| quotient);
            });
        }
        self.for_each_run(&mut |first, divisors, values, _| {
            let values: &mut [f32] = bytemuck::cast_slice_mut(values);
            divide_sums(isa, &states.slice(first, values.len()), sum, divisors, values, to_single);
        })
    }

    /// Takes each result in the output type `T`, from its state and its divisor.
    #[inline(always)]
    pub fn rounded<S: State, T: Pod>(
        &mut self,
        isa: impl Isa,
        states: &States<S>,
        result: impl Fn(S, Divisor<f64>) -> T + Copy,
    ) -> Result<()> {
        self.for_each_run(&mut |first, divisors, values, _| {
            let values: &mut [T] = bytemuck::cast_slice_mut(values);
            isa.run(
                #[inline(always)]
                move || {
                    let (len, values, result) = (values.len(), values, result);
                    let states = states.slice(first, len);
                    divisors.for_each(
                        isa,
                        len,
                        #[inline(always)]
                        |i, divisor| values[i] = result(states.get(i), divisor),
                    );
                },
            );
        })
    }
}

#[inline(always)]
fn divide_sums<S: State, T>(
    isa: impl Isa,
    states: &States<S>,
    sum: impl Fn(S) -> f64,
    divisors: RunDivisors,
    to: &mut [T],
    convert: impl Fn(f64) -> T,
) {
    isa.run(
        #[inline(always)]
        move || {
            let (len, to, sum) = (to.len(), to, sum);
            let states = states.slice(0, len);
            // A power of two needs no division.
            if let RunDivisors::Same(divisor) = divisors
                && (divisor as u64).is_power_of_two()
            {
                let reciprocal = divisor.recip();
                return (0..len).for_each(|i| to[i] = convert(sum(states.get(i)) * reciprocal));
            }
            divisors.for_each(
                isa,
                len,
                #[inline(always)]
                |i, divisor| {
                    let sum = sum(states.get(i));
                    to[i] = convert(if sum.is_finite() { divisor.divide(sum) } else { sum });
                },
            );
        },
    );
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
