//! One thread's way through tiles: it guesses a scale, moves the windows down, and starts again where the guess fails.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::down::{self, Columns, Course};
use super::plan::Plan;
use super::terms::Scaling;
use crate::backend::cpu::arithmetic::{Scale, Spread};
use crate::backend::cpu::buffer::Buffer;
use crate::backend::cpu::census::{Census, Integers};
use crate::backend::cpu::memory::HostProblem;
use crate::backend::cpu::sheet::Sheet;
use crate::backend::cpu::tiles::TileWorker;
use crate::backend::cpu::tuning::{LEAST_SAMPLES_PER_GUESS, SMALL_TILES_PER_SURVEY};
use crate::backend::cpu::writer;
use crate::backend::float_mode::DefaultFloatMode;
use crate::error::Result;
use crate::problem::{Axis, OUTER};

pub struct Worker<'a> {
    plan: &'a Plan<'a>,
    scale: Scale,
    /// How many more small tiles may try the scale as it is.
    trust: usize,
    space: Space,
    _float_mode: DefaultFloatMode,
}

#[derive(Default)]
struct Space {
    elements: down::Space,
    flags: down::Space,
    spare: Buffer,
    writer: writer::Space,
}

impl<'a> Worker<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self {
            plan,
            scale: Scale::default(),
            trust: 0,
            space: Space::default(),
            _float_mode: DefaultFloatMode::enter(),
        }
    }

    fn survey(
        &mut self,
        scaling: &dyn Scaling,
        tile: &HostProblem,
        rows: Range<usize>,
        spread: &mut Spread,
    ) -> Result<()> {
        for first in rows.clone().step_by(self.plan.stack) {
            let stack = tile.elements().narrowed(OUTER, first, self.plan.stack.min(rows.end - first), 1);
            scaling.survey(stack.packed(&mut self.space.elements.gathered[0])?, spread);
        }
        Ok(())
    }

    /// Writes the rows of results from `first` on, until an element does not fit the scale. Returns the row after them.
    fn sweep(&mut self, tile: &mut HostProblem, first: usize) -> Result<usize> {
        let (Self { plan, scale, space, .. }, y) = (self, &tile.problem().axes[OUTER]);
        let Space { elements, flags, spare, writer } = space;
        let (start, end) = (y.window_start(first), y.window_start(y.results - 1) + 1);
        let stack = plan.stack.min(y.len.max(end.abs_diff(start)));
        let course = &Course { sheet: Sheet::spread(tile), real: start.max(0)..y.len as isize, stack };
        // The columns of the elements, and those of their flags, move in step.
        let mut all = ArrayVec::<Columns, 2>::new();
        all.push(Columns::new(plan.terms, scale, tile.elements(), course, elements)?);
        if let Some(counts) = plan.counts {
            all.push(Columns::new(counts, scale, tile.elements().flags(), course, flags)?);
        }

        // The first window, but for its last row.
        let held = course.real.start..course.real.end.min(start + y.size as isize - 1);
        for row in held.clone().step_by(stack) {
            for columns in &mut all {
                if !columns.slide(row, None, stack.min(held.end.abs_diff(row)), spare)? {
                    return Ok(first);
                }
            }
        }
        if stack > 1 && !held.is_empty() {
            all.iter_mut().try_for_each(|columns| columns.carry_over(stack))?;
        }

        let (mut next, is_scanned) = (first, stack > 1 && y.size > 1);
        for position in (start..end).step_by(stack) {
            let count = stack.min(end.abs_diff(position));
            let leaving = (y.size > 1).then_some(position - 1);
            for columns in &mut all {
                if !columns.slide(position + y.size as isize - 1, leaving, count, spare)? {
                    return Ok(next);
                }
                if is_scanned {
                    columns.carry_over(count)?;
                }
            }
            let rows = next..windows_before(y, position + count as isize);
            if !rows.is_empty() {
                let row = y.window_start(next).abs_diff(position);
                let mut windows = all.iter_mut().map(|columns| columns.windows(is_scanned, row, rows.len(), y.step));
                let (sums, counts) = (windows.next().expect("the elements have columns")?, windows.next().transpose()?);
                let results = rows.len() * course.sheet.windows * course.sheet.channels;
                let census = Census { counts: counts.map(|counts| Integers::of(counts, results)), firsts: None };
                writer::write(tile, rows.clone(), census, writer, |writer| {
                    plan.terms.finish(scale, sums, writer, spare)
                })?;
                next = rows.end;
            }
            if y.size == 1 {
                all.iter_mut().for_each(|columns| columns.clear(count));
            }
        }
        Ok(next)
    }
}

impl TileWorker for Worker<'_> {
    fn reduce_tile(&mut self, tile: &mut HostProblem) -> Result<()> {
        let (y, sample, mut done) = (&tile.problem().axes[OUTER], self.plan.sample, 0);
        if let Some(scaling) = self.plan.terms.scaling() {
            let (mut spread, is_large) = (Spread::NONE, y.len >= LEAST_SAMPLES_PER_GUESS * sample);
            if is_large {
                self.survey(scaling, tile, 0..sample, &mut spread)?;
                self.survey(scaling, tile, y.len - sample..y.len, &mut spread)?;
                scaling.fit(&mut self.scale, &spread, true);
            }
            if is_large || self.trust > 0 {
                (done, self.trust) = (self.sweep(tile, 0)?, self.trust.saturating_sub(1));
                if done == y.results {
                    return Ok(());
                }
            }
            self.survey(scaling, tile, y.taps(done).first..y.len, &mut spread)?;
            scaling.fit(&mut self.scale, &spread, false);
            // The survey of a small tile is the sample for the next few.
            self.trust = if is_large { 0 } else { SMALL_TILES_PER_SURVEY };
        }
        assert!(self.sweep(tile, done)? == y.results, "each element fits the scale of a survey that saw it");
        Ok(())
    }
}

/// How many windows start before a position that is after the first one's start.
fn windows_before(y: &Axis, position: isize) -> usize {
    let positions = position.abs_diff(y.start);
    if y.step == 1 { positions } else { positions.div_ceil(y.step) }
}
