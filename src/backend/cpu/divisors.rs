//! What each sum is divided by.

use std::ops::Range;

use super::memory::Position;
use crate::problem::{Axis, INNER, OUTER, Problem};

/// The positions that count for one result, real or padding. `None` for an op that does not divide.
#[inline(always)]
pub fn positions(problem: &Problem, at: &Position) -> Option<u64> {
    let counted = |axis: usize| problem.axes[axis].counted(at[axis]) as u64;
    problem.op.divides().then(|| counted(INNER) * counted(OUTER))
}

/// At least the most positions that count for any result; just that many where no edge cuts a window short.
pub fn most_positions(problem: &Problem) -> usize {
    problem.axes[INNER].most_counted().saturating_mul(problem.axes[OUTER].most_counted())
}

/// The divisors of some rows of results, prepared once for them all.
pub struct Divisors<'a> {
    /// No divisor is larger. 1 for an op that does not divide.
    pub largest: f64,
    uneven: Option<Uneven<'a>>,
}

/// Some windows are cut short by an edge.
struct Uneven<'a> {
    axes: &'a [Axis; 4],
    first_row: usize,
    /// The windows along [`INNER`] that are not.
    full: Range<usize>,
}

impl<'a> Divisors<'a> {
    #[inline]
    pub fn of(problem: &'a Problem, rows: Range<usize>) -> Self {
        if !problem.op.divides() {
            return Self { largest: 1.0, uneven: None };
        }
        let [_, x, y, _] = &problem.axes;
        let is_full = |axis: &Axis, window: usize| axis.counted(window) == axis.size;
        let are_even = is_full(x, 0) && is_full(x, x.results - 1) && is_full(y, rows.start) && is_full(y, rows.end - 1);
        let uneven = (!are_even).then(|| {
            let first = (0..x.results).find(|&window| is_full(x, window)).unwrap_or(x.results);
            let end = (first..x.results).rfind(|&window| is_full(x, window)).map_or(first, |last| last + 1);
            Uneven { axes: &problem.axes, first_row: rows.start, full: first..end }
        });
        Self { largest: most_positions(problem) as f64, uneven }
    }

    pub fn are_even(&self) -> bool {
        self.uneven.is_none()
    }

    /// The divisor of one of the packed results.
    pub fn at(&self, result: usize) -> u64 {
        let mut list = [0.0];
        self.list(result, &mut list);
        list[0] as u64
    }

    /// Lists the divisors of the packed results from `first` on.
    #[inline(always)]
    pub fn list(&self, first: usize, mut list: &mut [f64]) {
        let Some(Uneven { axes: [channels, x, y, _], first_row, full }) = &self.uneven else {
            return list.fill(self.largest);
        };
        let (channels, row_len) = (channels.results, channels.results * x.results);
        let (mut row, mut start) = (first_row + first / row_len, first % row_len);
        while !list.is_empty() {
            let (part, rest) = list.split_at_mut(list.len().min(row_len - start));
            let (end, height) = (start + part.len(), y.counted(row) as f64);
            part.fill(x.size as f64 * height);
            let windows = start / channels..end.div_ceil(channels);
            for window in (windows.start..windows.end.min(full.start)).chain(windows.start.max(full.end)..windows.end) {
                let results = (window * channels).max(start) - start..((window + 1) * channels).min(end) - start;
                part[results].fill(x.counted(window) as f64 * height);
            }
            (list, row, start) = (rest, row + 1, 0);
        }
    }
}
