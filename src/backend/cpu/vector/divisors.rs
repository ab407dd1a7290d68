//! What each sum of a batch is divided by.

use std::ops::Range;

use crate::problem::{Axis, INNER, OUTER, Op, Problem};

#[derive(Clone)]
pub struct Divisors<'a> {
    /// No divisor is larger. 1 for a plain sum.
    pub largest: f64,
    /// Where they differ: the axes, and the windows along [`INNER`] that no edge cuts short.
    uneven: Option<(&'a [Axis; 4], Range<usize>)>,
}

impl<'a> Divisors<'a> {
    pub fn of(problem: &'a Problem) -> Self {
        if problem.op != Op::Mean {
            return Self { largest: 1.0, uneven: None };
        }
        let [x, y] = [INNER, OUTER].map(|slot| &problem.axes[slot]);
        let is_even = |axis: &Axis| axis.counted(0) == axis.size && axis.counted(axis.results - 1) == axis.size;
        let uneven = (!is_even(x) || !is_even(y)).then(|| {
            let is_full = |&window: &usize| x.counted(window) == x.size;
            let first = (0..x.results).find(is_full).unwrap_or(x.results);
            (&problem.axes, first..(first..x.results).rfind(is_full).map_or(first, |last| last + 1))
        });
        Self { largest: largest_divisor(problem) as f64, uneven }
    }

    pub fn are_even(&self) -> bool {
        self.uneven.is_none()
    }

    /// Lists the divisors of the packed results from `first` on.
    #[inline(always)]
    pub fn list(&self, first: usize, mut list: &mut [f64]) {
        let Some(([lanes, x, y, _], full)) = &self.uneven else { return list.fill(self.largest) };
        let (lanes, row_len) = (lanes.results, lanes.results * x.results);
        let (mut row, mut start) = (first / row_len, first % row_len);
        while !list.is_empty() {
            let (part, rest) = list.split_at_mut(list.len().min(row_len - start));
            let (end, height) = (start + part.len(), y.counted(row) as f64);
            part.fill(x.size as f64 * height);
            let windows = start / lanes..end.div_ceil(lanes);
            for window in (windows.start..windows.end.min(full.start)).chain(windows.start.max(full.end)..windows.end) {
                let results = (window * lanes).max(start) - start..((window + 1) * lanes).min(end) - start;
                part[results].fill(x.counted(window) as f64 * height);
            }
            (list, row, start) = (rest, row + 1, 0);
        }
    }
}

/// At least the most positions, real or counted, that any window has; just that many where no edge cuts one short.
pub fn largest_divisor(problem: &Problem) -> usize {
    let most = |axis: &Axis| axis.size.min(axis.counted_before + axis.len + axis.counted_after);
    most(&problem.axes[INNER]).saturating_mul(most(&problem.axes[OUTER]))
}
