//! Matrices that are made of blocks, so that a test can choose the values of each result.

use super::{magnitude, one_in, pick};
use crate::case::{Axis, Case, Op, Scope, Window};
use crate::dtype::Dtype;
use fastrand::Rng;

/// Each pair is down the rows and along the columns.
pub struct Blocks {
    scope: Scope,
    size: [usize; 2],
    /// How often a block is repeated, and how many different ones there are.
    repeats: [usize; 2],
    count: [usize; 2],
}

impl Blocks {
    /// Tiles with one of the sides, or rows or columns of at least `shortest`, with about so many elements in all.
    /// Now and then a single line is far longer.
    pub fn apart(rng: &mut Rng, sides: &[usize], shortest: usize, elements: usize) -> Self {
        let side = pick(rng, sides);
        let line =
            if one_in(rng, 10) { rng.usize(5 * elements..15 * elements) } else { magnitude(rng, shortest, 3000) };
        let size = pick(rng, &[[side, side], [side, side], [1, line], [line, 1]]);
        let results = (elements / (size[0] * size[1])).clamp(1, 256);
        let (scope, count) = match size {
            [1, _] => (Scope::PerRow, [results, 1]),
            [_, 1] => (Scope::PerCol, [1, results]),
            [height, width] => (Scope::tiles(height, width), [2, results.div_ceil(2)]),
        };
        Self { scope, size, repeats: [1, 1], count }
    }

    /// A window of the size slides over three strips, each of one block over and over. Wherever it lies within a
    /// strip, it holds that block's values.
    pub fn sliding([height, width]: [usize; 2]) -> Self {
        let scope = Scope::PerWindow(Window::new(Axis::sliding(height, 0), Axis::sliding(width, 0)));
        Self { scope, size: [height, width], repeats: [2, 1 + 48_usize.div_ceil(width)], count: [3, 1] }
    }

    pub fn case(&self, op: Op, dtype: Dtype) -> Case {
        let [rows, cols] = [0, 1].map(|axis| self.size[axis] * self.repeats[axis] * self.count[axis]);
        Case::new(op, self.scope, dtype, rows, cols)
    }

    /// `values` makes a block's values, given their number. Zeros make up for any that it leaves out, and where the
    /// case skips NaNs, those take some of the places. The order is random.
    pub fn fill(&self, rng: &mut Rng, case: &Case, mut values: impl FnMut(&mut Rng, usize) -> Vec<u64>) -> Vec<u64> {
        let [height, width] = self.size;
        let block = |_| {
            let nans = case.dtype.float().filter(|_| case.skip_nan);
            let mut block = nans.map_or(Vec::new(), |float| vec![float.nan(); rng.usize(..height * width)]);
            block.extend(values(rng, height * width - block.len()));
            block.resize(height * width, 0);
            rng.shuffle(&mut block);
            block
        };
        let blocks: Vec<_> = (0..self.count[0] * self.count[1]).map(block).collect();
        let element = |i: usize| {
            let (row, col) = (i / case.shape[2], i % case.shape[2]);
            let (down, along) = (row / height / self.repeats[0], col / width / self.repeats[1]);
            blocks[down * self.count[1] + along][row % height * width + col % width]
        };
        (0..case.len()).map(element).collect()
    }
}
