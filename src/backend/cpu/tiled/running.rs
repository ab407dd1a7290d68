//! Running sums, in place of the steps down and across, for windows that overlap so much that no result may be redone.
//!
//! Each column's sum gains and loses a row as the windows move down. A window's sum is then the difference of two sums
//! along that row. Neither costs more for a larger window.

use std::ops::Range;

use super::sheet::Sheet;
use crate::backend::cpu::arithmetic::{FixedPoint, Scale, Sizes};
use crate::backend::cpu::buffer::Buffer;
use crate::backend::cpu::memory::{Elements, HostProblem};
use crate::error::Result;
use crate::problem::{INNER, OUTER, Problem};

#[derive(Default)]
pub struct Space {
    columns: Buffer,
    along: Buffer,
    totals: Buffer,
    gathered: [Buffer; 2],
}

pub struct Sums<'a> {
    loops: &'a dyn FixedPoint,
    tile: &'a Problem,
    elements: Elements<'a>,
    sheet: &'a Sheet,
    scale: Scale,
    /// The rows that the columns' sums hold.
    held: Range<usize>,
    columns: [&'a mut [i64]; 2],
    /// For each position, the sum of the columns before it.
    along: [&'a mut [i64]; 2],
    totals: &'a mut [f64],
    gathered: &'a mut [Buffer; 2],
}

impl<'a> Sums<'a> {
    /// `None` where the tile's elements fit no scale. They are `f32`, its windows are undilated, and the sheet is its
    /// spread one.
    pub fn new(
        loops: &'a dyn FixedPoint,
        tile: &HostProblem<'a>,
        sheet: &'a Sheet,
        space: &'a mut Space,
    ) -> Result<Option<Self>> {
        let Space { columns, along, totals, gathered } = space;
        let (tile, elements, mut sizes) = (tile.problem(), tile.elements(), Sizes::NONE);
        for row in 0..tile.axes[OUTER].len {
            sizes = loops.survey(packed_row(elements, row, &mut gathered[0])?, sizes);
        }
        let Some(scale) = Scale::new(sizes, tile.axes[INNER].most_taps() * tile.axes[OUTER].most_taps()) else {
            return Ok(None);
        };
        let len = sheet.row_stride();
        let parts = |buffer: &'a mut Buffer, len| buffer.zeroed(2 * len).map(|both| both.split_at_mut(len).into());
        let (columns, along) = (parts(columns, len)?, parts(along, len + sheet.channels)?);
        let totals = totals.zeroed(((sheet.windows - 1) * sheet.step + 1) * sheet.channels)?;
        Ok(Some(Self { loops, tile, elements, sheet, scale, held: 0..0, columns, along, totals, gathered }))
    }

    /// The sums of one row of windows, and of the windows that the step skips. The rows must come in order.
    pub fn row(&mut self, window: usize) -> Result<&[f64]> {
        let Sheet { channels, before, size, .. } = *self.sheet;
        let taps = self.tile.axes[OUTER].taps(window);
        let wanted = taps.first..taps.first + taps.count;
        let mut entering = self.held.end.max(wanted.start)..wanted.end;
        let mut leaving = self.held.start..self.held.end.min(wanted.start);
        while !entering.is_empty() || !leaving.is_empty() {
            let [first, second] = &mut *self.gathered;
            let new = entering.next().map(|row| packed_row(self.elements, row, first)).transpose()?;
            let old = leaving.next().map(|row| packed_row(self.elements, row, second)).transpose()?;
            self.loops.slide(self.scale, new, old, self.columns.each_mut().map(|part| &mut part[before * channels..]));
        }
        self.held = wanted;
        self.add_along();
        let from = |first: usize| self.along.each_ref().map(|part| &part[first..]);
        self.loops.differences(self.scale, from(size * channels), from(0), self.totals);
        Ok(self.totals)
    }

    fn add_along(&mut self) {
        let channels = self.sheet.channels;
        for (along, columns) in self.along.iter_mut().zip(&self.columns) {
            if channels == 1 {
                let mut sum = 0_i64;
                for (along, column) in along[1..].iter_mut().zip(columns.iter()) {
                    sum = sum.wrapping_add(*column);
                    *along = sum;
                }
            } else {
                for (i, column) in columns.iter().enumerate() {
                    along[i + channels] = along[i].wrapping_add(*column);
                }
            }
        }
    }
}

fn packed_row<'a>(elements: Elements<'a>, row: usize, gathered: &'a mut Buffer) -> Result<&'a [f32]> {
    Ok(bytemuck::cast_slice(elements.narrowed(OUTER, row, 1, 1).packed(gathered)?))
}
