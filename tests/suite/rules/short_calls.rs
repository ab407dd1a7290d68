//! The four short calls, on the questions that they answer.

use crate::abi::{ERROR_ARGUMENT, ERROR_EMPTY, ERROR_OUTPUT_TOO_SMALL, Status};
use crate::call::{Call, Staged};
use crate::case::{Case, Op, Scope};
use crate::dtype::Dtype::F32;
use crate::library::{LIBRARY, assert_failed, assert_ok};
use crate::random::{data, data::Data, for_each_seed, geometry, layout, pick};
use crate::region::Layout;
use crate::settings::by_size;
use crate::trial::test;
use fastrand::Rng;
use libtest_mimic::Trial;
use std::ptr::{null, null_mut};

pub fn trials() -> Vec<Trial> {
    vec![
        test(window_max_pools_side_by_side),
        test(window_max_keeps_its_order_from_run_to_run),
        test(row_max_takes_wide_negative_rows),
        test(global_mean_divides_the_exact_sum),
        test(global_max_loses_no_value),
        test(short_calls_are_exact),
        test(a_few_floats_are_exact),
        test(short_calls_refuse_as_the_general_ones_do),
        test(short_calls_take_empty_input),
    ]
}

const JOBS: [(Op, Scope); 4] =
    [(Op::Max, Scope::Global), (Op::Mean, Scope::Global), (Op::Max, Scope::PerRow), (Op::Max, Scope::tiles(2, 2))];

fn job((op, scope): (Op, Scope), rows: usize, cols: usize) -> Case {
    Case { indices: false, ..Case::new(op, scope, F32, rows, cols) }
}

/// Makes the short call that stands for `call`.
fn invoke(call: &Call) -> Status {
    let (data, rows, cols) = (call.input.data.cast(), call.input.rows, call.input.cols);
    let (out, len) = (call.output.values.cast(), call.output.len);
    // SAFETY: the arguments are those of a staged case, or ones that the library refuses.
    unsafe {
        match call.scope {
            Scope::Global if call.op == Op::Mean as i32 => (LIBRARY.global_mean)(data, rows, cols, out),
            Scope::Global => (LIBRARY.global_max)(data, rows, cols, out),
            Scope::PerRow => (LIBRARY.row_max)(data, rows, cols, out, len),
            Scope::PerWindow(_) => (LIBRARY.window_max)(data, rows, cols, call.window.rows, call.window.cols, out, len),
            Scope::PerCol => unreachable!("there is no such short call"),
        }
    }
}

/// Runs `case` through its short call and its general one.
#[track_caller]
fn check(case: &Case, elements: &[u64]) -> Vec<u64> {
    let staged = Staged::new(case, elements);
    staged.verify(invoke(&staged.call));
    case.check(elements).values
}

fn a_few_floats_are_exact() {
    for_each_seed("a_few_floats", F32, by_size(100, 4000), |seed, rng| {
        let case = job(JOBS[seed as usize % 2], rng.usize(1..=4), rng.usize(1..=17));
        check(&case, &data::random(rng, &case));
    });
    // The most elements, of the largest significand, at each distance in size from the smallest.
    for binades in 20..40 {
        let mut values = [f64::from(2f32.next_down()) * 2f64.powi(binades); 64];
        values[9] = 1f32.next_up().into();
        check(&job(JOBS[1], 8, 8), &F32.all_of(&values));
    }
}

fn floats(values: &[u16]) -> Vec<u64> {
    values.iter().map(|&value| F32.of(value.into())).collect()
}

fn window_max_pools_side_by_side() {
    let matrix = [
        [1, 2, 2, 3, 6, 7, 5, 6],
        [3, 4, 4, 5, 8, 9, 7, 8],
        [1, 1, 2, 2, 3, 3, 4, 4],
        [1, 1, 2, 2, 3, 3, 4, 4],
        [4, 5, 6, 6, 9, 7, 1, 2],
        [6, 7, 8, 9, 8, 8, 2, 3],
        [1, 2, 3, 4, 5, 6, 7, 8],
        [8, 7, 6, 5, 4, 3, 2, 1],
    ];
    let pool = |size| check(&job((Op::Max, Scope::tiles(size, size)), 8, 8), &floats(matrix.as_flattened()));
    assert_eq!(pool(2), floats(&[4, 5, 9, 8, 1, 2, 3, 4, 7, 9, 9, 3, 8, 6, 6, 8]));
    assert_eq!(pool(4), floats(&[5, 9, 9, 9]));
    assert_eq!(pool(8), floats(&[9]));
    assert_eq!(pool(3), floats(&[4, 9, 8, 9]), "a ragged edge is dropped");
}

fn window_max_keeps_its_order_from_run_to_run() {
    for side in [256, 1024] {
        let case = job(JOBS[3], side, side);
        let elements = Data::Ordinary.generate(&mut Rng::with_seed(1), &case);
        assert!(check(&case, &elements) == check(&case, &elements));
    }
}

fn row_max_takes_wide_negative_rows() {
    for (rows, cols) in [(1, 1), (1, 1025), (37, 3001), (3001, 3), (1000, 1), (3, by_size(70_001, 2_000_003))] {
        let case = job(JOBS[2], rows, cols);
        let maxima = check(&case, &Data::Negative.generate(&mut Rng::with_seed(2), &case));
        assert!(maxima.iter().all(|&max| f32::from_bits(max as u32) < 0.0));
    }
}

fn global_mean_divides_the_exact_sum() {
    let rows = [1, 2, 1, 4, 1, 6, 1, 1, 9, 1, 1, 2, 3, 1, 5, 1].map(|value| [value; 16]);
    assert_eq!(check(&job(JOBS[1], 16, 16), &floats(rows.as_flattened())), [F32.of(2.5)]);
}

fn global_max_loses_no_value() {
    let values = floats(&[221, 100, 2, 340, 47, 36, 500, 1, 33, 4460, 5, 6, 7, 8, 9, 11]);
    assert_eq!(check(&job(JOBS[0], 4, 4), &values), floats(&[4460]));
    for rows in 1..=by_size(1, 3) {
        let mut elements = values[..8].repeat(rows << 17);
        elements[(rows << 20) / 3 * 2] = values[9];
        assert_eq!(check(&job(JOBS[0], rows, 1 << 20), &elements), floats(&[4460]));
    }
}

fn short_calls_are_exact() {
    for_each_seed("short_calls", F32, by_size(24, 200), |_, rng| {
        let (_, [_, rows, cols, _]) = geometry::lines(rng, 20_000);
        let tiles = Scope::tiles(rng.usize(1..=rows.min(9)), rng.usize(1..=cols.min(9)));
        let case = job(pick(rng, &[JOBS[0], JOBS[1], JOBS[2], (Op::Max, tiles)]), rows, cols);
        let case = Case { layout: Layout { margins: layout::margins(rng), ..case.layout }, ..case };
        check(&case, &data::random(rng, &case));
    });
}

fn short_calls_refuse_as_the_general_ones_do() {
    for (op, scope) in JOBS {
        let staged = Staged::new(&job((op, scope), 8, 8), &[0; 64]);
        let refused = |status, words: &[&str], spoil: fn(&mut Call)| {
            let mut call = staged.call;
            spoil(&mut call);
            assert_failed(invoke(&call), status, words);
            staged.assert_untouched();
        };
        refused(ERROR_ARGUMENT, &["data", "NULL"], |call| call.input.data = null());
        refused(ERROR_ARGUMENT, &["NULL"], |call| call.output.values = null_mut());
        refused(ERROR_ARGUMENT, &["rows"], |call| call.input.rows = usize::MAX);
        refused(ERROR_ARGUMENT, &["overlap"], |call| call.output.values = call.input.data.cast_mut());
        if staged.call.output.len > 1 {
            refused(ERROR_OUTPUT_TOO_SMALL, &["len is 7"], |call| call.output.len = 7);
        }
        if let Scope::PerWindow(_) = scope {
            refused(ERROR_ARGUMENT, &["rows is 0"], |call| call.window.rows = 0);
            refused(ERROR_ARGUMENT, &["cols", "9"], |call| call.window.cols = 9);
        }
    }
}

fn short_calls_take_empty_input() {
    for global in [JOBS[0], JOBS[1]] {
        let staged = Staged::new(&job(global, 0, 5), &[]);
        assert_failed(invoke(&staged.call), ERROR_EMPTY, &[]);
        staged.assert_untouched();
    }
    assert_ok(invoke(&Call::new(&job(JOBS[2], 0, 5))));
}
