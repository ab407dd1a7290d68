//! The checked arguments of the calls that add a part to accumulators, and that take a result from one.

use std::ops::Range;

use super::footprint::{self, Footprint};
use super::{Axis, BATCH, Dtype, INNER, Input, LANES, LIMIT, OUTER, Op, Output, Problem, check_count, count_of};
use crate::error::{Result, ensure};

pub const ACCUMULATOR_BYTES: usize = 1024;

/// Some elements for each of at least one accumulator, or none for any.
#[derive(Clone, Debug)]
pub struct Part {
    /// A sum with indices, so that normalising it drops neither a broadcast nor the order of the elements. Each
    /// result's `indices` is its accumulator.
    ///
    /// [`LANES`] and [`BATCH`] are kept, and [`INNER`] and [`OUTER`] are whole; of each pair, the faster comes first.
    pub problem: Problem,
    /// The accumulators' addresses.
    pub accumulators: Range<usize>,
}

/// Where a part lies in its matrix, unchecked.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub first_index: i64,
    /// `None` for the part's own.
    pub whole_cols: Option<usize>,
}

impl Part {
    /// `None` where the call is valid and concerns no accumulator.
    pub fn new(
        input: &Input,
        skip_nan: bool,
        placement: Placement,
        accumulators: usize,
        len: usize,
    ) -> Result<Option<Self>> {
        let (layout, whole_cols) = (input.layout, placement.checked_cols(input)?);
        check_count("len", len)?;
        let bytes = count_of(&[layout.channels, layout.batch, ACCUMULATOR_BYTES]);
        ensure!(bytes.is_some(), Argument, "{layout} needs 2^63 bytes of accumulators or more");
        let needed = layout.channels * layout.batch;
        if needed == 0 {
            return Ok(None);
        }
        let noun = if needed == 1 { "accumulator" } else { "accumulators" };
        ensure!(accumulators != 0, Argument, "accumulators is NULL, but {layout} needs {needed} {noun}");
        ensure!(
            accumulators.is_multiple_of(8),
            Argument,
            "accumulators is {accumulators:#x}, but needs a multiple of 8"
        );
        ensure!(len >= needed, OutputTooSmall, "len is {len}, but {layout} needs {needed} {noun}");

        let [channels, cols, rows, batch] = input.axes();
        let kept = |axis: Axis, step: usize| Axis { indices_stride: (step * ACCUMULATOR_BYTES) as isize, ..axis };
        let whole = |axis: Axis, step: usize| Axis { index_weight: step as i64, ..Axis::whole(axis.len, axis.stride) };
        let problem = Problem {
            op: Op::Sum,
            skip_nan,
            dtype: input.dtype,
            output_dtype: input.dtype,
            data: input.data,
            values: None,
            indices: Some(accumulators),
            first_index: placement.first_index,
            axes: [kept(channels, 1), whole(cols, 1), whole(rows, whole_cols), kept(batch, layout.channels)],
        };
        let footprint = contiguous(accumulators, needed);
        footprint::check_apart([("input.data", problem.input_footprint()), ("accumulators", footprint), ("", None)])?;
        let accumulators = accumulators..accumulators + needed * ACCUMULATOR_BYTES;
        Ok(Some(Self { problem: if problem.has_elements() { sorted(&problem) } else { problem }, accumulators }))
    }

    /// How many elements each accumulator gets.
    pub fn elements(&self) -> u64 {
        (self.problem.axes[INNER].len * self.problem.axes[OUTER].len) as u64
    }
}

impl Placement {
    fn checked_cols(self, input: &Input) -> Result<usize> {
        let (first_index, rows, cols) = (self.first_index, input.layout.rows, input.layout.cols);
        let whole_cols = self.whole_cols.unwrap_or(cols);
        ensure!(first_index >= 0, Argument, "first_index is {first_index}, but must not be negative");
        check_count("whole_cols", whole_cols)?;
        ensure!(whole_cols >= cols, Argument, "whole_cols is {whole_cols}, but the part alone has {cols} columns");
        ensure!(
            rows == 0
                || cols == 0
                || (rows - 1).saturating_mul(whole_cols).saturating_add(first_index as usize + cols - 1) < LIMIT,
            Argument,
            "first_index is {first_index} and whole_cols is {whole_cols}, which gives {} an index of 2^63 or more",
            input.layout
        );
        Ok(whole_cols)
    }
}

impl Problem {
    /// The address of an accumulator of a part's problem, or of a piece of that.
    pub fn accumulator(&self, lane: usize, matrix: usize) -> usize {
        let step = |slot: usize, results: usize| results as isize * self.axes[slot].indices_stride;
        self.indices.expect("a part has accumulators").wrapping_add_signed(step(LANES, lane) + step(BATCH, matrix))
    }

    /// The one result of the accumulator at an address, whose type is `None` if it is empty. It has no input.
    pub fn finishing(op: Op, accumulator: usize, dtype: Option<Dtype>, output: &Output) -> Result<Self> {
        // The sum of nothing is 0 in every type, and integers may go to every type.
        let input_dtype = dtype.unwrap_or(Dtype::I64);
        let output_dtype = output.checked_dtype(op, input_dtype)?;
        let mut axes = [Axis::UNIT, Axis::whole(0, 0), Axis::UNIT, Axis::UNIT];
        output.place_results(output_dtype, &mut axes, format_args!("an accumulator"))?;
        ensure!(dtype.is_some() || op == Op::Sum, Empty, "accumulator is empty, but a {op} needs at least one element");
        let (values, indices) = (output.values, output.indices);
        let problem = Self {
            op,
            skip_nan: false,
            dtype: input_dtype,
            output_dtype,
            data: 0,
            values,
            indices,
            first_index: 0,
            axes,
        };
        footprint::check_apart([
            ("accumulator", contiguous(accumulator, 1)),
            ("output.values", problem.values_footprint()),
            ("output.indices", problem.indices_footprint()),
        ])?;
        Ok(problem)
    }
}

fn contiguous(origin: usize, accumulators: usize) -> Option<Footprint> {
    Some(Footprint { origin, item_size: accumulators * ACCUMULATOR_BYTES, axes: [(1, 0); 4] })
}

/// Normalised, with the axes in the slots that [`Part::problem`] promises.
fn sorted(problem: &Problem) -> Problem {
    let normalised = problem.normalised();
    let mut axes = [Axis::UNIT; 4];
    for (slots, kept) in [([LANES, BATCH], true), ([INNER, OUTER], false)] {
        let of_kind = normalised.axes.into_iter().filter(|axis| axis.len > 1 && axis.is_kept() == kept);
        slots.into_iter().zip(of_kind).for_each(|(slot, axis)| axes[slot] = axis);
    }
    Problem { axes, ..normalised }
}
