//! The step down: the sums of a tile's columns, with a row for each position of a stack.

use std::ops::Range;

use super::plan::Plan;
use super::terms::Change;
use crate::backend::cpu::arithmetic::Scale;
use crate::backend::cpu::buffer::Buffer;
use crate::backend::cpu::line::{Layout, LineBuffer, LineMut};
use crate::backend::cpu::memory::Elements;
use crate::backend::cpu::sheet::Sheet;
use crate::error::Result;
use crate::problem::OUTER;

pub struct Columns<'a> {
    pub plan: &'a Plan<'a>,
    pub scale: &'a Scale,
    pub elements: Elements<'a>,
    pub sheet: Sheet,
    pub layout: Layout,
    /// Only these rows enter and leave.
    pub real: Range<isize>,
    pub sums: LineMut<'a>,
    pub gathered: &'a mut [Buffer; 2],
}

impl Columns<'_> {
    /// Adds `count` rows from `entering` on to as many of the stack, and takes out those from `leaving` on. Returns
    /// whether they fit the scale.
    pub fn slide(&mut self, entering: isize, leaving: Option<isize>, count: usize, spare: &mut Buffer) -> Result<bool> {
        let Self { plan, scale, elements, ref sheet, ref real, ref mut sums, .. } = *self;
        // The rows of the stack for which a side has real rows.
        let part = |first: isize| [real.start, real.end].map(|end| end.saturating_sub(first).clamp(0, count as isize));
        let (entering_part, leaving_part) = (part(entering), leaving.map_or([0; 2], part));
        let read = |first: isize, [start, end]: [isize; 2], buffer| {
            let rows = || elements.narrowed(OUTER, (first + start) as usize, end.abs_diff(start), 1);
            (start < end).then(|| rows().spread(sheet.pitch, buffer)).transpose()
        };
        let [first, second] = &mut *self.gathered;
        let (entering, leaving) =
            (read(entering, entering_part, first)?, read(leaving.unwrap_or(0), leaving_part, second)?);
        let mut slide = |change: Option<Change>, [start, _]: [isize; 2]| {
            change.map_or(Ok(true), |change| {
                plan.terms.slide(scale, change, sums.skip(sheet.start(start as usize)), spare)
            })
        };
        if entering_part == leaving_part {
            slide(entering.zip(leaving).map(|(entering, leaving)| Change::Replace { entering, leaving }), entering_part)
        } else {
            Ok(slide(entering.map(Change::Enter), entering_part)? && slide(leaving.map(Change::Leave), leaving_part)?)
        }
    }

    /// Adds up the first rows of the stack into `scanned`, and starts the next stack from the last of those.
    pub fn carry_over(&mut self, rows: usize, stack: usize, scanned: &mut LineBuffer) -> Result<()> {
        let (row, layout) = (self.sheet.row_stride(), self.layout);
        let mut scanned = scanned.fresh(layout, stack * row)?;
        for plane in 0..layout.planes {
            let to = &mut scanned.plane(plane)[..rows * row * layout.field_bytes];
            self.plan.terms.prefixes().scan(self.sums.plane(plane), row, to);
        }
        self.sums.clear(rows * row);
        self.sums.copy_from(scanned.as_line().skip((rows - 1) * row), row);
        Ok(())
    }
}
