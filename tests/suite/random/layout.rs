//! The ways in which programs lay out a tensor, and some in which none would.

use super::{one_in, pick};
use crate::region::{Layout, Shape};
use fastrand::Rng;

const BATCH: usize = 0;
const ROW: usize = 1;
const COL: usize = 2;
const CHANNEL: usize = 3;

const INTERLEAVED: [usize; 4] = [CHANNEL, COL, ROW, BATCH];
const PLANAR: [usize; 4] = [COL, ROW, CHANNEL, BATCH];
const COLUMN_MAJOR: [usize; 4] = [CHANNEL, ROW, COL, BATCH];

/// Aligned, off alignment, or touching either end of the allocation.
pub fn margins(rng: &mut Rng) -> [usize; 2] {
    let odd = rng.usize(1..32);
    pick(rng, &[Layout::MARGINS, Layout::MARGINS, [0, 0], [0, 0], [0, 64], [odd, 0], [64 + odd, 64]])
}

pub fn random(rng: &mut Rng, shape: Shape) -> Layout {
    let mut layout = match rng.u32(..16) {
        0..6 => Layout::packed(shape),
        6..9 => pitched(rng, shape, INTERLEAVED, ROW),
        9 => pitched(rng, shape, INTERLEAVED, BATCH),
        10 => pitched(rng, shape, PLANAR, ROW),
        11 => pitched(rng, shape, COLUMN_MAJOR, COL),
        12 => Layout::nested(shape, pick(rng, &[PLANAR, COLUMN_MAJOR]), |_, least| least),
        13 => Layout::nested(shape, INTERLEAVED, |axis, least| least + usize::from(axis == COL)),
        _ => {
            let mut order = INTERLEAVED;
            rng.shuffle(&mut order);
            Layout::nested(shape, order, |_, least| least + pick(rng, &[0, 0, 1, 2]))
        }
    };
    match rng.u32(..16) {
        0 => layout.strides[ROW] *= -1,
        1 | 2 => layout.strides = layout.strides.map(|stride| if rng.bool() { -stride } else { stride }),
        3 => layout.strides = layout.strides.map(|stride| if one_in(rng, 3) { 0 } else { stride }),
        // Rows that overlap, as the frames of a signal do.
        4 if layout.strides[COL] < layout.strides[ROW] && rng.bool() => layout.strides[ROW] = layout.strides[COL],
        // No step is taken along an axis of one element, so its stride may be anything.
        5 => {
            (0..4).filter(|&axis| shape[axis] == 1).for_each(|axis| layout.strides[axis] = rng.isize(-1 << 59..1 << 59))
        }
        _ => {}
    }
    Layout { margins: margins(rng), ..layout }
}

/// With a gap after each step along `padded`, which keeps the alignment or loses it.
fn pitched(rng: &mut Rng, shape: Shape, order: [usize; 4], padded: usize) -> Layout {
    Layout::nested(shape, order, |axis, least| match axis == padded {
        true if rng.bool() => (least + 1).next_multiple_of(16),
        true => least + rng.usize(1..8),
        false => least,
    })
}
