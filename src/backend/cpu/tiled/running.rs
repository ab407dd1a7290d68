//! Running sums, in place of the steps down and across, for windows that overlap so much that no result may be redone.
//!
//! Each column's sum gains and loses a row as the windows move down. A window's sum is then the difference of two sums
//! along that row. Neither costs more for a larger window.

use std::ops::Range;
use std::slice;

use super::buffer::Buffer;
use super::sheet::Sheet;
use crate::backend::cpu::memory::{Grid, copy};
use crate::backend::cpu::vector::{FixedPoint, Line, Scale, Sizes};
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
    loops: &'a FixedPoint,
    tile: &'a Problem,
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
    /// `None` where the tile's elements fit no scale.
    ///
    /// # Safety
    /// The tile's elements are floats in host memory, its windows are undilated, and the sheet is its spread one.
    pub unsafe fn new(
        loops: &'a FixedPoint,
        tile: &'a Problem,
        sheet: &'a Sheet,
        space: &'a mut Space,
    ) -> Result<Option<Self>> {
        let Space { columns, along, totals, gathered } = space;
        let mut sizes = Sizes::NONE;
        for row in 0..tile.axes[OUTER].len {
            // SAFETY: as for this function.
            sizes = unsafe { (loops.survey)(elements(tile, row, &mut gathered[0])?, sizes) };
        }
        let Some(scale) = Scale::new(sizes, tile.axes[INNER].most_taps() * tile.axes[OUTER].most_taps()) else {
            return Ok(None);
        };
        let len = sheet.row_stride();
        let parts = |buffer: &'a mut Buffer, len| buffer.zeroed(2 * len).map(|both| both.split_at_mut(len).into());
        let (columns, along) = (parts(columns, len)?, parts(along, len + sheet.lanes)?);
        let totals = totals.zeroed(((sheet.windows - 1) * sheet.step + 1) * sheet.lanes)?;
        Ok(Some(Self { loops, tile, sheet, scale, held: 0..0, columns, along, totals, gathered }))
    }

    /// The sums of one row of windows, and of the windows that the step skips. The rows must come in order.
    pub fn row(&mut self, window: usize) -> Result<Line> {
        let Sheet { lanes, before, size, .. } = *self.sheet;
        let taps = self.tile.axes[OUTER].taps(window);
        let wanted = taps.first..taps.first + taps.count;
        let mut entering = self.held.end.max(wanted.start)..wanted.end;
        let mut leaving = self.held.start..self.held.end.min(wanted.start);
        // SAFETY: `new` was promised the tile, and the rows are its own.
        unsafe {
            while !entering.is_empty() || !leaving.is_empty() {
                let [first, second] = &mut *self.gathered;
                let new = entering.next().map(|row| elements(self.tile, row, first)).transpose()?;
                let old = leaving.next().map(|row| elements(self.tile, row, second)).transpose()?;
                (self.loops.slide)(
                    self.scale,
                    new,
                    old,
                    self.columns.each_mut().map(|part| &mut part[before * lanes..]),
                );
            }
            self.held = wanted;
            self.add_along();
            let from = |first: usize| self.along.each_ref().map(|part| &part[first..]);
            (self.loops.differences)(self.scale, from(size * lanes), from(0), self.totals);
        }
        Ok(Line { address: self.totals.as_mut_ptr() as usize, word: size_of::<f64>(), planes: 1, plane_stride: 0 })
    }

    fn add_along(&mut self) {
        let lanes = self.sheet.lanes;
        for (along, columns) in self.along.iter_mut().zip(&self.columns) {
            if lanes == 1 {
                let mut sum = 0_i64;
                for (along, column) in along[1..].iter_mut().zip(columns.iter()) {
                    sum = sum.wrapping_add(*column);
                    *along = sum;
                }
            } else {
                for (i, column) in columns.iter().enumerate() {
                    along[i + lanes] = along[i].wrapping_add(*column);
                }
            }
        }
    }
}

/// One of the tile's rows, packed.
unsafe fn elements<'a>(tile: &Problem, row: usize, gathered: &'a mut Buffer) -> Result<&'a [f32]> {
    const SIZE: usize = size_of::<f32>();
    let [lanes, x, y, _] = &tile.axes;
    let (counts, len) = ([lanes.len, x.len, 1], lanes.len * x.len);
    let address = tile.data.wrapping_add_signed(row as isize * y.stride);
    let mut grid = Grid { address, strides: [lanes.stride, x.stride, 0] };
    // SAFETY: the caller vouches for the row, and the buffer has room for it.
    unsafe {
        if grid.packed_axes(SIZE, counts) < 3 {
            let packed = Grid::packed(gathered.bytes(len * SIZE)?, SIZE, counts);
            copy(grid, packed, SIZE, counts);
            grid = packed;
        }
        Ok(slice::from_raw_parts(grid.address as *const f32, len))
    }
}
