//! Pieces of a problem that have only some of a result's elements, or that lie in other buffers.

use std::ops::Range;

use super::{Dtype, Problem};

impl Problem {
    /// Along an axis with one window, keeps only these of its real taps, as a whole axis without padding.
    pub fn select_taps(&self, axis_index: usize, taps: Range<usize>) -> Self {
        let axis = self.axes[axis_index];
        let mut piece = *self;
        piece.advance(axis_index, axis.taps(0).first + taps.start * axis.dilation, 0);
        piece.axes[axis_index] = axis.whole_over(taps.len());
        piece
    }

    /// Sends the results to packed buffers instead, first axis fastest.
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
