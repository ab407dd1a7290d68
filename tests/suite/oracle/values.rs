//! Which value, if any, stands at each position of a matrix and of its border.

use crate::case::{Axis, Border, Case, Scope, Window};

pub struct Values<'a> {
    case: &'a Case,
    elements: &'a [u64],
    /// For each element, whether the mask leaves it out. Empty without a mask.
    masked: Vec<bool>,
    /// With a border, the row and the column that each position repeats, and the constant.
    border: Option<([Vec<Option<usize>>; 2], u64)>,
}

impl<'a> Values<'a> {
    /// `elements` are packed as the case's shape.
    pub fn new(case: &'a Case, elements: &'a [u64]) -> Self {
        let border = match case.scope {
            Scope::PerWindow(Window { rows, cols, border: Some(border), .. }) => {
                let sources = [sources(border, case.shape[1], rows), sources(border, case.shape[2], cols)];
                Some((sources, if let Border::Constant(Some(bits)) = border { bits } else { 0 }))
            }
            _ => None,
        };
        Self { case, elements, masked: case.mask.map_or(Vec::new(), |mask| mask.left_out(case.shape)), border }
    }

    /// The bits at `row * cols + col` in one channel of one matrix, where rows and columns include any border.
    pub fn at(&self, matrix: usize, channel: usize, position: usize) -> Option<u64> {
        let [_, rows, cols, channels] = self.case.shape;
        let position = match &self.border {
            None => position,
            Some(([down, along], constant)) => match (down[position / along.len()], along[position % along.len()]) {
                (Some(row), Some(col)) => row * cols + col,
                _ => return self.unless_left_out(*constant),
            },
        };
        let i = (matrix * rows * cols + position) * channels + channel;
        if self.masked.get(i) == Some(&true) { None } else { self.unless_left_out(self.elements[i]) }
    }

    fn unless_left_out(&self, bits: u64) -> Option<u64> {
        let Case { dtype, skip_nan, nodata, .. } = *self.case;
        let is_zero = |bits| dtype.float().is_some_and(|float| bits == 0 || bits == float.sign());
        let equals =
            |other| bits == other || is_zero(bits) && is_zero(other) || dtype.is_nan(bits) && dtype.is_nan(other);
        (!(skip_nan && dtype.is_nan(bits) || nodata.is_some_and(equals))).then_some(bits)
    }
}

/// Which of `len` elements stands at each position of the padded axis; `None` where the constant does.
fn sources(border: Border, len: usize, Axis { before, after, .. }: Axis) -> Vec<Option<usize>> {
    // What follows the last element, over and over.
    let period: Vec<_> = match border {
        Border::Constant(_) => vec![None],
        Border::Replicate => vec![Some(len - 1)],
        Border::Reflect101 if len == 1 => vec![Some(0)],
        Border::Symmetric => (0..len).rev().chain(0..len).map(Some).collect(),
        Border::Reflect101 => (0..len - 1).rev().chain(1..len).map(Some).collect(),
        Border::Wrap => (0..len).map(Some).collect(),
    };
    let outwards = |count| period.iter().copied().cycle().take(count);
    // Every border looks the same from either end.
    let mut line: Vec<_> = outwards(before).map(|source| source.map(|i| len - 1 - i)).collect();
    line.reverse();
    line.extend((0..len).map(Some).chain(outwards(after)));
    line
}
