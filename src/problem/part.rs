//! The checked arguments of the call that adds a part to accumulators.

use std::fmt;
use std::ops::Range;

use arrayvec::ArrayVec;

use super::footprint::{self, Footprint};
use super::normalise::{merge_neighbours, sort};
use super::{Axis, BATCH, CHANNELS, Dtype, INNER, Input, LIMIT, Map, OUTER, Sieve, check_count, count_of, limit};
use crate::error::{Result, ensure};

pub const ACCUMULATOR_BYTES: usize = 1024;

/// Some elements for each of at least one accumulator, or none for any. Elements are addressed and indexed as in a
/// [`super::Problem`]. A part has no op, since an accumulator serves them all.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    /// Never set beside a sieve.
    pub skip_nan: bool,
    /// What it leaves out is counted like a skipped NaN.
    pub sieve: Option<Sieve>,
    pub keeps_squares: bool,
    pub dtype: Dtype,
    pub data: usize,
    pub first_index: i64,
    /// [`CHANNELS`] and [`BATCH`] are kept, and their `values_stride` leads from one accumulator to the next. [`INNER`]
    /// and [`OUTER`] are whole. Of each pair, the faster comes first.
    pub axes: [Axis; 4],
    /// The accumulator of the first channel and matrix.
    first_accumulator: usize,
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
        keeps_squares: bool,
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

        let (mut data, mut axes) = (input.data, input.axes());
        let sieve = input.needs_sieve(None).then(|| input.sieve(skip_nan, None, (&mut data, &mut axes))).transpose()?;
        let [channels, cols, rows, batch] = axes;
        let kept = |axis: Axis, step: usize| Axis { values_stride: (step * ACCUMULATOR_BYTES) as isize, ..axis };
        let whole = |axis: Axis, step: usize| Axis { index_weight: step as i64, ..Axis::whole(axis.len, axis.stride) };
        let mut part = Self {
            skip_nan: skip_nan && sieve.is_none(),
            sieve,
            keeps_squares,
            dtype: input.dtype,
            data,
            first_index: placement.first_index,
            axes: [kept(channels, 1), whole(cols, 1), whole(rows, whole_cols), kept(batch, layout.channels)],
            first_accumulator: accumulators,
        };
        let written = ("accumulators", Some(Footprint::contiguous(accumulators, needed * ACCUMULATOR_BYTES)));
        for read in [("input.data", part.input_footprint()), ("input.mask.data", part.mask_footprint())] {
            footprint::check_apart([read, written, ("", None)])?;
        }
        limit::check_sum(&part.axes[OUTER], &part.axes[INNER])?;
        if part.elements() > 0 {
            part.normalise();
        }
        Ok(Some(part))
    }

    /// How many elements each accumulator gets.
    pub fn elements(&self) -> u64 {
        (self.axes[INNER].len * self.axes[OUTER].len) as u64
    }

    /// How many accumulators it adds to.
    pub fn results(&self) -> usize {
        self.axes[CHANNELS].len * self.axes[BATCH].len
    }

    /// The bytes from the lowest element to the highest, if there are any.
    pub fn input_extent(&self) -> Option<Range<usize>> {
        self.input_footprint().and_then(|footprint| footprint.extent())
    }

    pub fn mask_extent(&self) -> Option<Range<usize>> {
        self.mask_footprint().and_then(|footprint| footprint.extent())
    }

    /// That of its sieve.
    pub fn map(&self) -> Option<&Map> {
        self.sieve.as_ref()?.map.as_ref()
    }

    /// The same part, for accumulators that lie alike from `start` on.
    pub fn with_accumulators_at(&self, start: usize) -> Self {
        Self { first_accumulator: start + (self.first_accumulator - self.accumulators_extent().start), ..*self }
    }

    /// The bytes from the lowest accumulator to the highest. Those of a whole part leave no gaps.
    pub fn accumulators_extent(&self) -> Range<usize> {
        let axes = self.axes.map(|axis| (axis.results, axis.values_stride));
        let footprint = Footprint { origin: self.first_accumulator, item_size: ACCUMULATOR_BYTES, axes };
        footprint.extent().expect("the accumulators were checked to lie in the address space")
    }

    /// The address of one accumulator.
    pub fn accumulator(&self, channel: usize, matrix: usize) -> usize {
        let offset = |axis_index: usize, position: usize| position as isize * self.axes[axis_index].values_stride;
        self.first_accumulator.wrapping_add_signed(offset(CHANNELS, channel) + offset(BATCH, matrix))
    }

    /// The piece at these positions along one axis: fewer accumulators, or fewer elements for each.
    pub fn select(&self, axis_index: usize, positions: Range<usize>) -> Self {
        let (mut piece, axis) = (*self, &self.axes[axis_index]);
        piece.advance(axis_index, positions.start);
        piece.axes[axis_index] =
            if axis.is_kept() { axis.select(positions).0 } else { axis.whole_over(positions.len()) };
        piece
    }

    fn advance(&mut self, axis_index: usize, positions: usize) {
        let (axis, positions) = (&self.axes[axis_index], positions as isize);
        self.data = self.data.wrapping_add_signed(positions * axis.stride);
        self.first_index += positions as i64 * axis.index_weight;
        self.first_accumulator = self.first_accumulator.wrapping_add_signed(positions * axis.values_stride);
    }

    fn input_footprint(&self) -> Option<Footprint> {
        self.map().map(|map| map.footprint(self.dtype)).or(Footprint::of_elements(self.data, self.dtype, &self.axes))
    }

    fn mask_footprint(&self) -> Option<Footprint> {
        self.map()?.mask_footprint()
    }

    /// Makes the kept axes run forwards, and sorts and merges the axes. A whole axis keeps its direction, since the
    /// first of equal extremes wins, and its broadcast, since every copy counts in the sum.
    fn normalise(&mut self) {
        for axis_index in [CHANNELS, BATCH] {
            let axis = self.axes[axis_index];
            if axis.stride < 0 {
                self.advance(axis_index, axis.len - 1);
                self.axes[axis_index] = axis.reversed();
            }
        }
        let mut axes: ArrayVec<Axis, 4> = self.axes.into_iter().filter(|axis| axis.len > 1).collect();
        sort(&mut axes);
        let axes = merge_neighbours(&mut axes);
        self.axes = [Axis::UNIT; 4];
        for (axis_indices, is_kept) in [([CHANNELS, BATCH], true), ([INNER, OUTER], false)] {
            let of_kind = axes.iter().filter(|axis| axis.is_kept() == is_kept);
            axis_indices.into_iter().zip(of_kind).for_each(|(axis_index, axis)| self.axes[axis_index] = *axis);
        }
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

/// The type and the shape, slowest axis first.
impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [channels, inner, outer, batch] = self.axes.map(|axis| axis.len);
        write!(f, "part of {} {batch}x{outer}x{inner}x{channels} to {batch}x{channels} accumulators", self.dtype)?;
        f.write_str(if self.keeps_squares { " with squares" } else { "" })
    }
}
