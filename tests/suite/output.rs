//! One op's guarded output buffers, and the verdict on what a call wrote to them.

use crate::abi;
use crate::buffer::HostValue;
use crate::call::unless;
use crate::case::{Case, Results, Spelling};
use crate::oracle;
use crate::region::{Layout, Region};
use std::fmt::LowerHex;
use std::ptr::null_mut;

const GUARD: u64 = 0xa5a5_a5a5_a5a5_a5a5;

pub struct Output {
    pub raw: abi::Output,
    pub fill: HostValue,
    case: Case,
    values: Option<Region>,
    indices: Option<Region>,
}

impl Output {
    pub fn new(case: &Case) -> Self {
        let [rows, cols] = oracle::spans(case).expect("valid windows").map(|spans| spans.list.len());
        let (rows, row_len) = (case.shape[0] * rows, cols * case.shape[3]);
        let pitch = (row_len + case.output_gap) as isize * if case.output_flipped { -1 } else { 1 };
        let region = |side, width, pitch| {
            let layout = Layout { strides: [0, pitch, 1, 0], margins: case.output_margins };
            Region::new(side, width, [1, rows, row_len, 1], layout, GUARD, &[])
        };
        let values = case.output.map(|dtype| region(case.output_sides[0], dtype.size(), pitch));
        let indices = case.indices.then(|| region(case.output_sides[1], 8, row_len as isize));

        let pitch = if case.spelling == Spelling::Terse { unless(pitch, row_len as isize) } else { pitch };
        let fill = HostValue::new(case.fill, case.output.unwrap_or(case.dtype).size());
        let raw = abi::Output {
            values: values.as_ref().map_or(null_mut(), Region::pointer),
            dtype: case.output.map_or(0, |dtype| dtype as i32),
            len: rows * row_len,
            indices: indices.as_ref().map_or(null_mut(), Region::pointer),
            row_stride_bytes: pitch * case.output.map_or(0, |dtype| dtype.size() as isize),
            min_count: case.min_count,
            fill: fill.pointer(),
            ..Default::default()
        };
        Self { raw, fill, case: *case, values, indices }
    }

    /// The buffers hold the oracle's results for the elements, and their guards are intact.
    #[track_caller]
    pub fn verify(&self, elements: &[u64]) -> Results {
        let case = &self.case;
        let written = |region: &Option<Region>| region.as_ref().map_or(Some(Vec::new()), Region::written);
        let (Some(values), Some(indices)) = (written(&self.values), written(&self.indices)) else {
            panic!("an output's guard has changed\n{case:?}");
        };
        let results = Results { values, indices: indices.into_iter().map(u64::cast_signed).collect() };
        let expected = oracle::reduce(case, elements);
        if results != expected {
            let values = differences("values", &results.values, &expected.values);
            let indices = differences("indices", &results.indices, &expected.indices);
            let start = &elements[..elements.len().min(48)];
            panic!("{values}{indices}{case:?}\nthe input starts with {start:x?}");
        }
        results
    }

    pub fn is_untouched(&self) -> bool {
        [&self.values, &self.indices].into_iter().flatten().all(Region::is_untouched)
    }
}

fn differences<T: PartialEq + LowerHex>(name: &str, found: &[T], expected: &[T]) -> String {
    let wrong: Vec<_> = (0..expected.len()).filter(|&i| found[i] != expected[i]).collect();
    if wrong.is_empty() {
        return String::new();
    }
    let first = wrong.iter().take(4).map(|&i| format!(" [{i}] is {:#x}, not {:#x};", found[i], expected[i]));
    format!("{} of {} {name} are wrong:{}\n", wrong.len(), expected.len(), first.collect::<String>())
}
