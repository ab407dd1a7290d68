//! What each sum is divided by.

use std::ops::Range;

use super::arithmetic::RunDivisors;
use super::memory::Position;
use super::tuning::SHORTEST_EVEN_RUN;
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

/// The divisors of some rows of packed results, prepared once for them all.
pub struct Divisors<'a> {
    /// No divisor is larger. 1 for an op that does not divide.
    pub largest: u64,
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
            return Self { largest: 1, uneven: None };
        }
        let [_, x, y, _] = &problem.axes;
        let is_full = |axis: &Axis, window: usize| axis.counted(window) == axis.size;
        let are_even = is_full(x, 0) && is_full(x, x.results - 1) && is_full(y, rows.start) && is_full(y, rows.end - 1);
        let uneven = (!are_even).then(|| Uneven { axes: &problem.axes, first_row: rows.start, full: full_windows(x) });
        Self { largest: most_positions(problem) as u64, uneven }
    }

    /// The divisor of one result.
    #[inline(always)]
    pub fn at(&self, result: usize) -> u64 {
        let Some(Uneven { axes: [channels, x, y, _], first_row, .. }) = &self.uneven else { return self.largest };
        let window = result / channels.results;
        x.counted(window % x.results) as u64 * y.counted(first_row + window / x.results) as u64
    }

    /// How many results from `first` on make a run, at most as many as the list has room for, and their divisors.
    #[inline(always)]
    pub fn run<'b>(&self, first: usize, list: &'b mut [f64]) -> (usize, RunDivisors<'b>) {
        self.uneven
            .as_ref()
            .map_or((list.len(), RunDivisors::Same(self.largest as f64)), |uneven| uneven.run(first, list))
    }
}

impl Uneven<'_> {
    fn run<'b>(&self, first: usize, list: &'b mut [f64]) -> (usize, RunDivisors<'b>) {
        let [channels, x, y, _] = self.axes;
        let (row_len, full) =
            (channels.results * x.results, self.full.start * channels.results..self.full.end * channels.results);
        let (row, start) = (self.first_row + first / row_len, first % row_len);
        if full.len() < SHORTEST_EVEN_RUN {
            let (head, rows) = list.split_at_mut(list.len().min((row_len - start) % row_len));
            self.list_in_row(start, y.counted(row) as f64, head);
            self.list_rows(row + usize::from(start > 0), row_len, rows);
            return (list.len(), RunDivisors::Listed(list));
        }
        let height = y.counted(row) as f64;
        if full.contains(&start) {
            return (list.len().min(full.end - start), RunDivisors::Same(x.size as f64 * height));
        }
        let count = list.len().min(if start < full.start { full.start } else { row_len } - start);
        self.list_in_row(start, height, &mut list[..count]);
        (count, RunDivisors::Listed(&list[..count]))
    }

    fn list_in_row(&self, start: usize, height: f64, mut list: &mut [f64]) {
        let [channels, x, ..] = self.axes;
        let (mut window, mut passed) = (start / channels.results, start % channels.results);
        while !list.is_empty() {
            let part;
            (part, list) = list.split_at_mut(list.len().min(channels.results - passed));
            part.fill(x.counted(window) as f64 * height);
            (window, passed) = (window + 1, 0);
        }
    }

    /// All rows have the same widths, so those are listed once, in the first row's place.
    fn list_rows(&self, first_row: usize, row_len: usize, list: &mut [f64]) {
        if list.is_empty() {
            return;
        }
        let height = |row: usize| self.axes[OUTER].counted(row) as f64;
        let (widths, others) = list.split_at_mut(list.len().min(row_len));
        self.list_in_row(0, 1.0, widths);
        for (row, divisors) in (first_row + 1..).zip(others.chunks_mut(row_len)) {
            let height = height(row);
            divisors.iter_mut().zip(&*widths).for_each(|(divisor, width)| *divisor = width * height);
        }
        let height = height(first_row);
        widths.iter_mut().for_each(|width| *width *= height);
    }
}

/// The windows whose taps all count.
fn full_windows(axis: &Axis) -> Range<usize> {
    let first = axis.start.unsigned_abs().saturating_sub(axis.counted_before).div_ceil(axis.step);
    let room = (axis.start.unsigned_abs() + axis.len).saturating_add(axis.counted_after).checked_sub(axis.span());
    let end = room.map_or(0, |room| axis.results.min(room / axis.step + 1));
    first.min(end)..end
}
