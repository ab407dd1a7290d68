//! Pieces of a problem that have only some of a result's elements, or that lie in other buffers.

use std::ops::Range;

use super::{Axis, Dtype, Problem};

impl Axis {
    /// Whether neighbouring windows share positions.
    pub fn overlaps(&self) -> bool {
        self.results > 1 && self.span() > self.step
    }
}

impl Problem {
    /// Along an axis with one window, keeps only these of its real taps, as a whole axis without padding.
    pub fn select_taps(&self, slot: usize, taps: Range<usize>) -> Self {
        let axis = self.axes[slot];
        let mut piece = *self;
        piece.advance(slot, axis.taps(0).first + taps.start * axis.dilation, 0);
        let spacing = if taps.len() > 1 { axis.dilation } else { 0 };
        let whole = Axis::whole(taps.len(), axis.stride * spacing as isize);
        piece.axes[slot] = Axis { index_weight: axis.index_weight * spacing as i64, ..whole };
        piece
    }

    /// Sends the results to packed buffers instead, first slot fastest.
    pub fn with_packed_results(&self, values: usize, dtype: Dtype, indices: Option<usize>) -> Self {
        let mut piece = Self { values: Some(values), output_dtype: dtype, indices, ..*self };
        let mut before = 1;
        for axis in &mut piece.axes {
            axis.values_stride = (before * dtype.size()) as isize;
            axis.indices_stride = indices.map_or(0, |_| (before * size_of::<i64>()) as isize);
            before *= axis.results;
        }
        piece
    }
}
