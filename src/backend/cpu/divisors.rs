//! What each sum is divided by.

use std::ops::Range;

use super::arithmetic::RunDivisors;
use super::census::Integers;
use super::memory::Position;
use super::tuning::SHORTEST_EVEN_RUN;
use crate::error::Result;
use crate::problem::{Axis, INNER, OUTER, Op, Problem};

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

/// The divisors of some rows of packed results, prepared once for them all. For a count they are the real taps, or
/// the values where there is a sieve.
pub struct Divisors<'a> {
    /// No divisor is larger. 1 for an op that does not divide.
    pub largest: u64,
    uneven: Option<Uneven<'a>>,
    sifted: Option<Sifted<'a>>,
}

/// Each result has its own number of values.
struct Sifted<'a> {
    counts: Integers<'a>,
    /// No divisor is smaller. One that would be 0 belongs to a missing result, which is overwritten.
    least: u8,
    padding: Option<Padding<'a>>,
}

/// Some windows reach into padding that counts.
#[derive(Clone, Copy)]
struct Padding<'a> {
    axes: &'a [Axis; 4],
    first_row: usize,
    /// With the padding and without.
    widths: &'a [Widths; 2],
}

/// Some windows are cut short by an edge.
struct Uneven<'a> {
    axes: &'a [Axis; 4],
    first_row: usize,
    /// The rows whose windows are not cut short along [`OUTER`].
    full_rows: Range<usize>,
    widths: &'a Widths,
}

/// What [`INNER`] adds to the divisor of each result in a row. It is kept from row to row, and from tile to tile.
#[derive(Default)]
pub struct Widths {
    list: Vec<f64>,
    /// The results whose windows are not cut short along that axis.
    full: Range<usize>,
    /// The axis and the channels that they were listed for.
    geometry: Option<(Axis, usize)>,
}

impl Widths {
    fn list(&mut self, x: &Axis, channels: usize) -> Result<()> {
        if self.geometry == Some((*x, channels)) {
            return Ok(());
        }
        self.geometry = None;
        self.list.clear();
        self.list.try_reserve_exact(x.results * channels)?;
        self.list.resize(x.results * channels, x.size as f64);
        let full = full_windows(x);
        for window in (0..full.start).chain(full.end..x.results) {
            self.list[window * channels..][..channels].fill(x.counted(window) as f64);
        }
        (self.full, self.geometry) = (full.start * channels..full.end * channels, Some((*x, channels)));
        Ok(())
    }
}

impl<'a> Divisors<'a> {
    /// A count behind a sieve that has no `counts` is a sum of flags, and is not divided.
    #[inline]
    pub fn of(
        problem: &'a Problem,
        rows: Range<usize>,
        counts: Option<Integers<'a>>,
        widths: &'a mut [Widths; 2],
    ) -> Result<Self> {
        let is_count = problem.op == Op::Count && (problem.sieve.is_none() || counts.is_some());
        if !problem.op.divides() && !is_count {
            return Ok(Self { largest: 1, uneven: None, sifted: None });
        }
        let ([channels, x, y, _], largest) = (&problem.axes, most_positions(problem) as u64);
        if let Some(counts) = counts {
            return Ok(Self { largest, uneven: None, sifted: Some(Sifted::new(problem, rows, counts, widths)?) });
        }
        let is_full = |axis: &Axis, window: usize| axis.counted(window) == axis.size;
        if is_full(x, 0) && is_full(x, x.results - 1) && is_full(y, rows.start) && is_full(y, rows.end - 1) {
            return Ok(Self { largest, uneven: None, sifted: None });
        }
        widths[0].list(x, channels.results)?;
        let uneven =
            Uneven { axes: &problem.axes, first_row: rows.start, full_rows: full_windows(y), widths: &widths[0] };
        Ok(Self { largest, uneven: Some(uneven), sifted: None })
    }

    /// The divisor of one result.
    #[inline(always)]
    pub fn at(&self, result: usize) -> u64 {
        if let Some(sifted) = &self.sifted {
            return sifted.at(result);
        }
        let Some(Uneven { axes: [channels, x, y, _], first_row, .. }) = &self.uneven else { return self.largest };
        let window = result / channels.results;
        x.counted(window % x.results) as u64 * y.counted(first_row + window / x.results) as u64
    }

    /// Whether any divisor has counted padding beside the values of a sieve.
    pub fn adds_padding(&self) -> bool {
        self.sifted.as_ref().is_some_and(|sifted| sifted.padding.is_some())
    }

    /// Lists the values and the counted padding of the results from `first` on, also where those are 0.
    pub fn list_positions(&self, first: usize, list: &mut [f64]) {
        self.sifted.as_ref().expect("there is a census").list(first, 0, list);
    }

    /// How many results from `first` on make a run, at most as many as the list has room for, and their divisors.
    #[inline(always)]
    pub fn run<'b>(&self, first: usize, list: &'b mut [f64]) -> (usize, RunDivisors<'b>) {
        if let Some(sifted) = &self.sifted {
            sifted.list(first, sifted.least, list);
            return (list.len(), RunDivisors::Listed(list));
        }
        self.uneven
            .as_ref()
            .map_or((list.len(), RunDivisors::Same(self.largest as f64)), |uneven| uneven.run(first, list))
    }
}

impl<'a> Sifted<'a> {
    #[inline(never)]
    fn new(
        problem: &'a Problem,
        rows: Range<usize>,
        counts: Integers<'a>,
        widths: &'a mut [Widths; 2],
    ) -> Result<Self> {
        let [channels, x, y, _] = &problem.axes;
        let is_padded = |axis: &Axis, windows: &Range<usize>| {
            let unclipped = axis.unclipped();
            (axis.counted_before, axis.counted_after) != (0, 0)
                && (windows.start < unclipped.start || windows.end > unclipped.end)
        };
        let mut padding = None;
        if is_padded(x, &(0..x.results)) || is_padded(y, &rows) {
            widths[0].list(x, channels.results)?;
            widths[1].list(&Axis { counted_before: 0, counted_after: 0, ..*x }, channels.results)?;
            padding = Some(Padding { axes: &problem.axes, first_row: rows.start, widths });
        }
        Ok(Self { counts, least: problem.op.divides().into(), padding })
    }

    #[inline(never)]
    fn at(&self, result: usize) -> u64 {
        (self.counts.get(result) as u64 + self.padding_at(result)).max(self.least.into())
    }

    fn padding_at(&self, result: usize) -> u64 {
        let Some(Padding { axes: [channels, x, y, _], first_row, .. }) = self.padding else { return 0 };
        let window = result / channels.results;
        let (column, row) = (window % x.results, first_row + window / x.results);
        x.counted(column) as u64 * y.counted(row) as u64 - (x.taps(column).count * y.taps(row).count) as u64
    }

    #[inline(never)]
    fn list(&self, first: usize, least: u8, mut list: &mut [f64]) {
        let Some(Padding { axes: [_, _, y, _], first_row, widths: [counted, real] }) = self.padding else {
            return self.counts.list(first, least, list);
        };
        self.counts.list(first, 0, list);
        let (mut row, mut start) = (first_row + first / real.list.len(), first % real.list.len());
        while !list.is_empty() {
            let part;
            (part, list) = list.split_at_mut(list.len().min(real.list.len() - start));
            let heights = [y.counted(row), y.taps(row).count].map(|height| height as f64);
            for (divisor, (counted, real)) in part.iter_mut().zip(counted.list[start..].iter().zip(&real.list[start..]))
            {
                let positions = *divisor + (counted * heights[0] - real * heights[1]);
                *divisor = if positions < least.into() { least.into() } else { positions };
            }
            (row, start) = (row + 1, 0);
        }
    }
}

impl Uneven<'_> {
    fn run<'b>(&self, first: usize, list: &'b mut [f64]) -> (usize, RunDivisors<'b>) {
        let ([_, x, y, _], Widths { list: widths, full, .. }) = (self.axes, self.widths);
        let (mut row, mut start) = (self.first_row + first / widths.len(), first % widths.len());
        let mut count = list.len();
        if full.len() == widths.len() && self.full_rows.contains(&row) {
            let results = (self.full_rows.end - row).saturating_mul(widths.len()) - start;
            return (count.min(results), RunDivisors::Same(x.size as f64 * y.size as f64));
        }
        if full.len() >= SHORTEST_EVEN_RUN {
            if full.contains(&start) {
                return (count.min(full.end - start), RunDivisors::Same(x.size as f64 * y.counted(row) as f64));
            }
            count = count.min(if start < full.start { full.start } else { widths.len() } - start);
        }
        let mut rest = &mut list[..count];
        while !rest.is_empty() {
            let (part, height);
            ((part, rest), height) = (rest.split_at_mut(rest.len().min(widths.len() - start)), y.counted(row) as f64);
            part.iter_mut().zip(&widths[start..]).for_each(|(divisor, width)| *divisor = width * height);
            (row, start) = (row + 1, 0);
        }
        (count, RunDivisors::Listed(&list[..count]))
    }
}

/// The windows whose taps all count.
pub fn full_windows(axis: &Axis) -> Range<usize> {
    let first = axis.start.unsigned_abs().saturating_sub(axis.counted_before).div_ceil(axis.step);
    let room = (axis.start.unsigned_abs() + axis.len).saturating_add(axis.counted_after).checked_sub(axis.span());
    let end = room.map_or(0, |room| axis.results.min(room / axis.step + 1));
    first.min(end)..end
}
