//! One axis of a problem: its elements, the windows over them, and where their results go.

use std::ops::Range;

/// Every reduction is a window along each axis. A *kept* axis has windows of one element, a *whole* axis has one
/// window over all its elements, and any other is *windowed*.
///
/// Result `i` has taps at the positions `start + i * step + j * dilation` for `j < size`. Those in `0..len` are real.
/// No position overflows an `isize`, and every window has a real tap unless `len` is 0. `size`, `step` and `start` may
/// be far larger than `len`, so no work may be in proportion to them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    pub len: usize,
    /// Bytes from one element to the next.
    pub stride: isize,
    /// What a step from one element to the next adds to the reported index. Never negative where `size > 1`.
    pub index_weight: i64,
    pub results: usize,
    pub size: usize,
    pub step: usize,
    pub dilation: usize,
    pub start: isize,
    /// How many positions before the first element count towards a mean's divisor.
    pub counted_before: usize,
    /// How many positions after the last element do.
    pub counted_after: usize,
    /// Bytes from one result's value to the next.
    pub values_stride: isize,
    /// Bytes from one result's index to the next.
    pub indices_stride: isize,
}

/// The real taps of one window: `count` positions from `first`, a dilation apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Taps {
    pub first: usize,
    pub count: usize,
}

impl Axis {
    /// One element and one result: stands for an axis that a problem does not need.
    pub const UNIT: Self = Self::kept(1, 0);

    pub const fn kept(len: usize, stride: isize) -> Self {
        Self {
            len,
            stride,
            index_weight: 0,
            results: len,
            size: 1,
            step: 1,
            dilation: 1,
            start: 0,
            counted_before: 0,
            counted_after: 0,
            values_stride: 0,
            indices_stride: 0,
        }
    }

    pub const fn whole(len: usize, stride: isize) -> Self {
        Self { results: 1, size: len, ..Self::kept(len, stride) }
    }

    pub fn is_kept(&self) -> bool {
        self.size == 1 && self.step == 1 && self.results == self.len
    }

    pub fn is_whole(&self) -> bool {
        self.results == 1 && self.size == self.len && self.start == 0 && self.dilation == 1
    }

    /// Whether neighbouring windows share positions.
    pub fn overlaps(&self) -> bool {
        self.results > 1 && self.span() > self.step
    }

    /// Positions from a window's first tap to its last, both included.
    pub fn span(&self) -> usize {
        self.size.checked_sub(1).map_or(0, |gaps| gaps * self.dilation + 1)
    }

    /// The position of a window's first tap, real or not.
    pub fn window_start(&self, result: usize) -> isize {
        self.start + (result * self.step) as isize
    }

    #[inline]
    pub fn taps(&self, result: usize) -> Taps {
        let taps = self.taps_within(result, 0..self.len as isize);
        Taps { first: (self.window_start(result) + (taps.start * self.dilation) as isize) as usize, count: taps.len() }
    }

    /// This axis's factor in a mean's divisor: the real taps, and those in counted padding.
    #[inline]
    pub fn counted(&self, result: usize) -> usize {
        self.taps_within(result, -(self.counted_before as isize)..(self.len + self.counted_after) as isize).len()
    }

    /// The results whose taps are all real.
    pub fn unclipped(&self) -> Range<usize> {
        let starts_before = |position: isize| {
            (position.saturating_sub(self.start).max(0) as usize).div_ceil(self.step).min(self.results)
        };
        starts_before(0)..starts_before(self.len as isize - self.span() as isize + 1)
    }

    /// The most real taps that any window can have.
    pub fn most_taps(&self) -> usize {
        self.size.min(if self.dilation == 1 { self.len } else { self.len.div_ceil(self.dilation) })
    }

    /// At least the most that [`Self::counted`] gives for any window; just that where no edge cuts a window short.
    pub fn most_counted(&self) -> usize {
        self.size.min(self.counted_before + self.len + self.counted_after)
    }

    /// The taps of a window from the first that is real in some window to the last that is.
    pub fn live_taps(&self) -> Range<usize> {
        let real = |result| self.taps_within(result, 0..self.len as isize);
        real(self.results - 1).start..real(0).end
    }

    #[inline]
    fn taps_within(&self, result: usize, positions: Range<isize>) -> Range<usize> {
        let start = self.window_start(result);
        if self.dilation == 1 && start >= positions.start && start + self.size as isize <= positions.end {
            return 0..self.size;
        }
        let taps_before = |position: isize| {
            let distance = position.saturating_sub(start).max(0) as usize;
            self.size.min(if self.dilation == 1 { distance } else { distance.div_ceil(self.dilation) })
        };
        taps_before(positions.start)..taps_before(positions.end)
    }

    /// The axis of these results alone, without the elements around them, and how many elements it drops in front.
    pub(super) fn select(&self, results: Range<usize>) -> (Self, usize) {
        let start = self.window_start(results.start);
        let first = start.max(0) as usize;
        let end = self.len.min((self.window_start(results.end - 1) + self.span() as isize) as usize);
        (Self { len: end - first, results: results.len(), start: start.min(0), ..*self }, first)
    }

    /// A whole axis over this many consecutive taps of one window.
    pub(super) fn whole_over(&self, taps: usize) -> Self {
        let spacing = if taps > 1 { self.dilation } else { 0 };
        Self { index_weight: self.index_weight * spacing as i64, ..Self::whole(taps, self.stride * spacing as isize) }
    }

    /// The same windows, with elements and results both taken from the other end.
    pub(super) fn reversed(&self) -> Self {
        Self {
            stride: -self.stride,
            index_weight: -self.index_weight,
            start: self.len as isize - (self.window_start(self.results - 1) + self.span() as isize),
            counted_before: self.counted_after,
            counted_after: self.counted_before,
            values_stride: -self.values_stride,
            indices_stride: -self.indices_stride,
            ..*self
        }
    }
}
