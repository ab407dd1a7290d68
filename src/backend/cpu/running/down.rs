//! The step down: the sums of a tile's columns, with a row for each position of a stack.

use std::ops::Range;

use super::across::Across;
use super::terms::{Change, Terms};
use crate::backend::cpu::arithmetic::Scale;
use crate::backend::cpu::buffer::Buffer;
use crate::backend::cpu::line::{Layout, Line, LineBuffer, LineMut};
use crate::backend::cpu::memory::Elements;
use crate::backend::cpu::sheet::Sheet;
use crate::error::Result;
use crate::problem::OUTER;

#[derive(Default)]
pub struct Space {
    /// The sums of the columns. In a stack, the rows after the first hold only their changes.
    sums: LineBuffer,
    /// The sums of the columns for each row of a stack.
    scanned: LineBuffer,
    across: Across,
    pub gathered: [Buffer; 2],
}

/// What the windows sweep over.
pub struct Course {
    pub sheet: Sheet,
    /// Only these rows enter and leave.
    pub real: Range<isize>,
    /// How many rows pass through the loops together.
    pub stack: usize,
}

pub struct Columns<'a> {
    terms: &'a dyn Terms,
    scale: &'a Scale,
    elements: Elements<'a>,
    course: &'a Course,
    layout: Layout,
    sums: LineMut<'a>,
    scanned: &'a mut LineBuffer,
    across: &'a mut Across,
    gathered: &'a mut [Buffer; 2],
}

impl<'a> Columns<'a> {
    /// They hold no row yet.
    pub fn new(
        terms: &'a dyn Terms,
        scale: &'a Scale,
        elements: Elements<'a>,
        course: &'a Course,
        Space { sums, scanned, across, gathered }: &'a mut Space,
    ) -> Result<Self> {
        let (layout, states) = (terms.layout(scale), course.stack * course.sheet.row_stride());
        let mut sums = sums.fresh(layout, states)?;
        sums.clear(states);
        Ok(Self { terms, scale, elements, course, layout, sums, scanned, across, gathered })
    }

    /// Adds `count` rows from `entering` on to as many of the stack, and takes out those from `leaving` on. Returns
    /// whether they fit the scale.
    pub fn slide(&mut self, entering: isize, leaving: Option<isize>, count: usize, spare: &mut Buffer) -> Result<bool> {
        let Self { terms, scale, elements, course: Course { sheet, real, .. }, ref mut sums, .. } = *self;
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
            change.map_or(Ok(true), |change| terms.slide(scale, change, sums.skip(sheet.start(start as usize)), spare))
        };
        if entering_part == leaving_part {
            slide(entering.zip(leaving).map(|(entering, leaving)| Change::Replace { entering, leaving }), entering_part)
        } else {
            Ok(slide(entering.map(Change::Enter), entering_part)? && slide(leaving.map(Change::Leave), leaving_part)?)
        }
    }

    /// Adds up the first rows of the stack into `scanned`, and starts the next stack from the last of those.
    pub fn carry_over(&mut self, rows: usize) -> Result<()> {
        let (row, layout) = (self.course.sheet.row_stride(), self.layout);
        let mut scanned = self.scanned.fresh(layout, self.course.stack * row)?;
        for plane in 0..layout.planes {
            let to = &mut scanned.plane(plane)[..rows * row * layout.field_bytes];
            self.terms.prefixes().scan(self.sums.plane(plane), row, to);
        }
        self.sums.clear(rows * row);
        self.sums.copy_from(scanned.as_line().skip((rows - 1) * row), row);
        Ok(())
    }

    /// The sums of the windows in `rows` rows of the stack, which lie `spacing` apart from `first` on.
    pub fn windows(&mut self, is_scanned: bool, first: usize, rows: usize, spacing: usize) -> Result<Line<'_>> {
        let (sums, sheet) = (if is_scanned { self.scanned.line() } else { self.sums.as_line() }, &self.course.sheet);
        self.across.reduce(
            self.terms.prefixes(),
            sheet,
            self.layout,
            sums.skip(first * sheet.row_stride()),
            rows,
            spacing,
        )
    }

    pub fn clear(&mut self, rows: usize) {
        self.sums.clear(rows * self.course.sheet.row_stride());
    }
}
