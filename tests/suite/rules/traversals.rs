//! Puts one list of values through every traversal, so that a known answer is asked of each.

use crate::case::{Axis, Case, Op, Scope, Window};
use crate::dtype::Dtype;
use crate::region::Layout;
use crate::settings::by_size;

/// The first result of a reduction; its scope and shape are chosen by [`assert_everywhere`].
pub fn reduction(op: Op, dtype: Dtype) -> Case {
    Case::new(op, Scope::Global, dtype, 1, 1)
}

/// Lengths for one thread, for one block, and for several blocks.
pub fn lengths() -> &'static [usize] {
    by_size(&[8, 1000], &[8, 1000, 70_000])
}

/// `len` times `background`, with `values` spread evenly in it; the i-th stands at `(i + 1) * len / 8`.
pub fn spread(len: usize, background: u64, values: &[u64]) -> Vec<u64> {
    let mut line = vec![background; len];
    for (i, &value) in values.iter().enumerate() {
        line[(i + 1) * len / 8] = value;
    }
    line
}

/// Reducing `line` gives `value` and `index` as a matrix, a row, a column, a tile and a sliding window.
#[track_caller]
pub fn assert_everywhere(case: &Case, line: &[u64], value: u64, index: Option<usize>) {
    let len = line.len();
    let (height, copies) = (if len.is_multiple_of(2) { 2 } else { 1 }, if len < 10_000 { 16 } else { 2 });
    let sliding = Window::new(Axis::side_by_side(1), Axis { after: len.min(40) - 1, ..Axis::sliding(len, 0) });
    let columns = line.iter().flat_map(|&element| vec![element; copies]).collect();
    let arrangements = [
        (Scope::Global, [1, height, len / height, 1], line.to_vec()),
        (Scope::PerRow, [1, copies, len, 1], line.repeat(copies)),
        (Scope::PerCol, [1, len, copies, 1], columns),
        (Scope::tiles(height, len / height), [1, 2 * height, len / height, 1], line.repeat(2)),
        (Scope::PerWindow(sliding), [1, 1, len, 1], line.to_vec()),
    ];
    for (scope, shape, elements) in arrangements {
        let case = Case { scope, shape, layout: Layout::packed(shape), ..*case };
        let results = case.check(&elements);
        assert_eq!(results.values[0], value, "{case:?}");
        if case.indices {
            assert_eq!(results.indices[0], index.map_or(-1, |index| index as i64), "{case:?}");
        }
    }
}
