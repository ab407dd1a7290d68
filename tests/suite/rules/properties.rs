//! Random cases against the oracle: op, types, layout, shape, window, data, NaN rule and indices all vary.

use crate::case::{Case, Spelling};
use crate::dtype::{self, Dtype};
use crate::random::geometry::{self, Family};
use crate::random::{self, data, for_each_seed, layout, magnitude};
use crate::region::Layout;
use crate::settings::by_size;
use crate::trial::typed;
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    trials.extend(typed(&dtype::ALL, long_lines_are_exact));
    trials.extend(typed(&dtype::ALL, big_inputs_are_exact));
    trials.extend(typed(&dtype::ALL, large_windows_are_exact));
    trials.extend(typed(&dtype::ALL, small_windows_are_exact));
    trials.extend(typed(&dtype::ALL, side_by_side_windows_are_exact));
    trials.extend(typed(&dtype::ALL, odd_windows_are_exact));
    trials.extend(typed(&dtype::ALL, vast_windows_are_exact));
    trials.extend(typed(&dtype::ALL, lines_are_exact));
    trials.extend(typed(&dtype::ALL, short_lines_are_exact));
    trials.extend(typed(&dtype::ALL, tiny_inputs_are_exact));
    trials.extend(typed(&dtype::ALL, bits_depend_on_neither_layout_nor_threads));
    trials
}

/// `seeds` cases of `family`, of at most `elements` each.
fn check(name: &str, family: Family, dtype: Dtype, (seeds, elements): (u64, usize)) {
    for_each_seed(name, dtype, seeds, |seed, rng| {
        let geometry = family(rng, elements);
        let case = random::case(seed, rng, dtype, geometry);
        case.check(&data::random(rng, &case));
    });
}

fn tiny_inputs_are_exact(dtype: Dtype) {
    let tiny: Family = |rng, elements| {
        let elements = magnitude(rng, 1, elements);
        geometry::any(rng, elements)
    };
    check("tiny_inputs", tiny, dtype, by_size((40, 2000), (300, 2000)));
}

fn lines_are_exact(dtype: Dtype) {
    check("lines", geometry::lines, dtype, by_size((48, 40_000), (120, 200_000)));
}

fn short_lines_are_exact(dtype: Dtype) {
    check("short_lines", geometry::short_lines, dtype, by_size((24, 20_000), (60, 100_000)));
}

fn long_lines_are_exact(dtype: Dtype) {
    check("long_lines", geometry::long_lines, dtype, by_size((16, 300_000), (24, 3_000_000)));
}

fn side_by_side_windows_are_exact(dtype: Dtype) {
    check("side_by_side_windows", geometry::side_by_side, dtype, by_size((32, 20_000), (100, 150_000)));
}

fn small_windows_are_exact(dtype: Dtype) {
    check("small_windows", geometry::small_windows, dtype, by_size((32, 10_000), (80, 100_000)));
}

fn large_windows_are_exact(dtype: Dtype) {
    check("large_windows", geometry::large_windows, dtype, by_size((24, 20_000), (60, 150_000)));
}

fn odd_windows_are_exact(dtype: Dtype) {
    check("odd_windows", geometry::odd_windows, dtype, by_size((16, 5000), (60, 30_000)));
}

fn vast_windows_are_exact(dtype: Dtype) {
    check("vast_windows", geometry::vast_windows, dtype, by_size((8, 1000), (40, 3000)));
}

fn big_inputs_are_exact(dtype: Dtype) {
    check("big_inputs", geometry::any, dtype, by_size((5, 300_000), (12, 4_000_000)));
}

fn bits_depend_on_neither_layout_nor_threads(dtype: Dtype) {
    for_each_seed("same_bits", dtype, 5, |seed, rng| {
        let geometry = geometry::any(rng, by_size(20_000, 600_000));
        let case = random::case(seed, rng, dtype, geometry);
        let elements = data::random(rng, &case);
        let first = Case { layout: Layout::packed(case.shape), threads: 1, ..case }.check(&elements);
        for threads in [2, 3, 64] {
            // Elements that shared an address would not be the same data.
            let apart = |layout: &Layout| !layout.strides.contains(&0) && layout.strides[1] != layout.strides[2];
            let layout = std::iter::repeat_with(|| layout::random(rng, case.shape)).find(apart).unwrap();
            let other = Case { layout, threads, spelling: Spelling::Full, ..case };
            assert!(other.check(&elements) == first, "{other:?}");
        }
    });
}
