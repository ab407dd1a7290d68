//! Turns windows with a dilation `d` into undilated ones on every `d`th element.
//!
//! Only windows whose taps leave the same remainder by `d` share elements. Each such *phase* is an undilated problem.
//! Neighbouring phases mostly have the same geometry, and then stand side by side along a kept axis.

use std::ops::Range;

use num_integer::gcd;

use super::normalise::merged;
use super::{Axis, CHANNELS, Problem};

impl Problem {
    /// Problems that are not dilated along the axis, and that have each of its results once. They are not normalised.
    pub fn phases(&self, axis_index: usize) -> impl Iterator<Item = Self> {
        let axis = &self.axes[axis_index];
        let (phases, mut next) = (axis.period().min(axis.results), 0);
        std::iter::from_fn(move || {
            let first = Some(next).filter(|&first| first < phases)?;
            let (undilated, element) = axis.phase(first);
            let mut part = *self;
            part.advance(axis_index, element, first);
            part.axes[axis_index] = undilated;

            let is_alike = |other| axis.phase(other) == (undilated, element + (other - first) * axis.step);
            let side_by_side = |count| Axis {
                index_weight: axis.index_weight * axis.step as i64,
                values_stride: axis.values_stride,
                indices_stride: axis.indices_stride,
                ..Axis::kept(count, axis.stride * axis.step as isize)
            };
            let room = |count| {
                let spare = self.axes.iter().position(|axis| axis.len == 1 && axis.size == 1);
                let with_channels = merged(&self.axes[CHANNELS], &side_by_side(count)).map(|both| (CHANNELS, both));
                with_channels.or(spare.map(|spare| (spare, side_by_side(count))))
            };
            // The count of padded taps only falls from phase to phase, and while it stays, the other numbers only rise
            // or only fall. So the alike phases come first.
            let alike = count_leading(first + 1..phases, is_alike);
            let count = if alike > 0 && room(2).is_some() { 1 + alike } else { 1 };
            if count > 1 {
                let (place, kept) = room(count)?;
                part.axes[place] = kept;
            }
            next += count;
            Some(part)
        })
    }
}

/// How many of the numbers pass a test that none passes after one has failed.
fn count_leading(numbers: Range<usize>, passes: impl Fn(usize) -> bool) -> usize {
    let Range { start: mut low, end: mut high } = numbers;
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if passes(middle) { (middle + 1, high) } else { (low, middle) };
    }
    low - numbers.start
}

impl Axis {
    /// Whether it is dilated, and the windows of a phase share elements.
    pub fn phases_overlap(&self) -> bool {
        self.dilation > 1 && self.results > self.period() && self.most_taps() > self.phase_step()
    }

    /// Windows this far apart are in the same phase.
    fn period(&self) -> usize {
        self.dilation / gcd(self.dilation, self.step)
    }

    fn phase_step(&self) -> usize {
        self.step / gcd(self.dilation, self.step)
    }

    /// The axis of the phase that starts with this window, and its first element.
    fn phase(&self, window: usize) -> (Self, usize) {
        let (dilation, first, start) = (self.dilation, self.taps(window).first, self.window_start(window));
        let (len, results) = ((self.len - first).div_ceil(dilation), (self.results - window).div_ceil(self.period()));
        let (element_spacing, result_spacing) =
            (if len > 1 { dilation } else { 0 }, if results > 1 { self.period() } else { 0 });
        let undilated = Self {
            len,
            stride: self.stride * element_spacing as isize,
            index_weight: self.index_weight * element_spacing as i64,
            results,
            size: self.size,
            step: self.phase_step(),
            dilation: 1,
            start: -((start.abs_diff(first as isize) / dilation) as isize),
            counted_before: if start < 0 { (first + self.counted_before) / dilation } else { 0 },
            counted_after: (self.len + self.counted_after - first).div_ceil(dilation) - len,
            values_stride: self.values_stride * result_spacing as isize,
            indices_stride: self.indices_stride * result_spacing as isize,
        };
        (undilated, first)
    }
}
