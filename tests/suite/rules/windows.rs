//! The geometry of windows, and what padding is.

use crate::abi::{self, ERROR_ARGUMENT, ERROR_UNSUPPORTED, Status};
use crate::call::Staged;
use crate::case::{Axis, Case, Op, Scope, Window};
use crate::dtype::{self, Dtype};
use crate::library::{LIBRARY, assert_failed};
use crate::oracle::Spans;
use crate::random::data::{self, Data};
use crate::random::pick;
use crate::region::Layout;
use crate::settings::{Size, by_size};
use crate::trial::{Needs, test, typed};
use fastrand::Rng;
use libtest_mimic::Trial;
use std::ptr::{null, null_mut};

pub fn trials() -> Vec<Trial> {
    let mut trials = typed(&dtype::SIGNED, padding_never_wins_a_max);
    trials.extend(typed(&dtype::FLOATS, a_nan_or_a_spike_affects_only_the_windows_that_hold_it));
    trials.extend(typed(&dtype::ALL, pooling_is_exact_up_to_each_edge));
    trials.extend(typed(&dtype::ALL, a_window_may_span_whole_rows));
    trials.extend([
        Needs::Size(Size::Normal).test(a_window_may_be_huge_both_ways),
        test(a_mean_counts_padding_only_on_request_and_never_overhang),
        test(counted_padding_remains_when_every_value_is_skipped),
        test(a_large_total_of_bytes_is_rounded_once),
        test(dilation_steps_over_elements),
        test(window_shape_follows_the_formula),
        test(window_shape_takes_huge_sizes),
        test(window_shape_needs_its_pointers),
        test(bad_windows_are_refused_by_both_calls),
    ]);
    trials
}

const ONE: Axis = Axis::side_by_side(1);

/// The shape, or the status of a refusal that has left it unwritten.
fn shape(rows: usize, cols: usize, window: &abi::Window) -> Result<[usize; 2], Status> {
    let (mut out_rows, mut out_cols) = (77, 77);
    // SAFETY: every pointer is valid.
    match unsafe { (LIBRARY.window_shape)(rows, cols, window, &mut out_rows, &mut out_cols) } {
        abi::OK => Ok([out_rows, out_cols]),
        status => {
            assert_eq!([out_rows, out_cols], [77, 77]);
            Err(status)
        }
    }
}

fn padding_never_wins_a_max(dtype: Dtype) {
    for (op, sign) in [(Op::Max, -1.0), (Op::Min, 1.0)] {
        for size in [3, 9, 41] {
            let case = Case::new(op, Scope::centred(size, size), dtype, 2, 2);
            let results = case.check(&dtype.all_of(&[4.0, 2.0, 7.0, 9.0].map(|value| sign * value)));
            assert_eq!((results.values, results.indices), (vec![dtype.of(sign * 2.0); 4], vec![1; 4]));
        }
    }
}

fn a_nan_or_a_spike_affects_only_the_windows_that_hold_it(dtype: Dtype) {
    let (rows, cols) = by_size((40, 70), (150, 400));
    for size in [3, 7, 33] {
        for (op, odd) in [(Op::Max, dtype.mask()), (Op::Mean, dtype.mask()), (Op::Mean, dtype.highest() - 1)] {
            let mut elements = vec![dtype.of(0.1); rows * cols];
            elements[rows / 2 * cols + cols / 2] = odd;
            let results = Case::new(op, Scope::centred(size, size), dtype, rows, cols).check(&elements);
            assert_eq!(results.values.iter().filter(|&&value| value != dtype.of(0.1)).count(), size * size);
        }
    }
}

fn pooling_is_exact_up_to_each_edge(dtype: Dtype) {
    let rng = &mut Rng::with_seed(dtype as u64);
    let shapes = [
        [2, 37, 32, 1],
        [1, 9, 48, 1],
        [2, 19, 7, 16],
        [1, 50, 49, 16],
        [1, 8, 11, 3],
        [1, 75, 80, 1],
        [2, 49, 48, 3],
        [1, 25, 28, 4],
        [1, 26, 24, 2],
    ];
    for (size, stride, pad) in [(2, 2, 0), (2, 2, 1), (3, 1, 0), (3, 1, 1), (3, 2, 0), (3, 2, 1), (3, 3, 0), (3, 3, 2)]
    {
        for (shape, is_mean) in shapes.into_iter().flat_map(|shape| [(shape, false), (shape, true)]) {
            let axis = Axis { stride, ..Axis::sliding(size, pad) };
            let window = Window { ceil: rng.bool(), count_padding: rng.bool(), ..Window::new(axis, axis) };
            let op = if is_mean { Op::Mean } else { pick(rng, &Op::EXTREMES) };
            let case = Case::batched(op, Scope::PerWindow(window), dtype, shape);
            let case = Case { indices: false, layout: Layout { margins: [0, 0], ..case.layout }, ..case };
            case.check(&data::random(rng, &case));
        }
    }
}

/// Such windows are long rows, unless they overlap, overhang or are dilated.
fn a_window_may_span_whole_rows(dtype: Dtype) {
    let rng = &mut Rng::with_seed(dtype as u64);
    for shape in [[1, 62, 5, 1], [3, 30, 4, 1], [2, 41, 3, 3], [1, 10, 300, 1]] {
        for (size, stride, pad, dilation) in [(5, 5, 0, 1), (2, 7, 0, 1), (3, 2, 0, 1), (3, 3, 1, 1), (2, 4, 0, 2)] {
            for op in [Op::Max, Op::Min, Op::Mean] {
                let down = Axis { stride, dilation, ..Axis::sliding(size, pad) };
                let window = Window::new(down, Axis::side_by_side(shape[2]));
                let window = Window { ceil: rng.bool(), count_padding: rng.bool(), ..window };
                let case = Case::batched(op, Scope::PerWindow(window), dtype, shape);
                let packed = case.layout.strides;
                let planar = Layout::nested(shape, [2, 1, 3, 0], |_, least| least).strides;
                for strides in [packed, packed.map(|stride| -stride), planar] {
                    let case = Case { indices: op == Op::Max, layout: Layout { strides, margins: [0, 0] }, ..case };
                    case.check(&data::random(rng, &case));
                }
            }
        }
    }
}

fn a_window_may_be_huge_both_ways() {
    let window = Window::new(Axis::sliding(1499, 100), Axis::sliding(1500, 30));
    for (op, dtype) in [(Op::Min, Dtype::F32), (Op::Mean, Dtype::F32), (Op::Mean, Dtype::U8), (Op::Sum, Dtype::F64)] {
        let case = Case::new(op, Scope::PerWindow(window), dtype, 1530, 1700);
        case.check(&Data::Ordinary.generate(&mut Rng::with_seed(1), &case));
    }
}

/// The total passes 2^24, beyond which a float no longer holds it.
fn a_large_total_of_bytes_is_rounded_once() {
    let window = Window::new(Axis::sliding(259, 0), Axis::sliding(259, 0));
    let case = Case { output: Some(Dtype::F32), ..Case::new(Op::Mean, Scope::PerWindow(window), Dtype::U8, 300, 300) };
    assert_eq!(case.check(&[255; 300 * 300]).values, [Dtype::F32.of(255.0); 42 * 42]);
}

fn along_a_row(op: Op, window: Window, skip_nan: bool, row: &[f64], expected: &[f64]) {
    let case = Case { skip_nan, ..Case::new(op, Scope::PerWindow(window), Dtype::F32, 1, row.len()) };
    assert_eq!(case.check(&Dtype::F32.all_of(row)).values, Dtype::F32.all_of(expected), "{case:?}");
}

fn a_mean_counts_padding_only_on_request_and_never_overhang() {
    // The windows hold [pad 3 6], [6 9 12] and [12 pad overhang].
    let window = Window { ceil: true, ..Window::new(ONE, Axis { stride: 2, ..Axis::sliding(3, 1) }) };
    let (counting, row) = (Window { count_padding: true, ..window }, [3.0, 6.0, 9.0, 12.0]);
    along_a_row(Op::Mean, window, false, &row, &[4.5, 9.0, 12.0]);
    along_a_row(Op::Mean, counting, false, &row, &[3.0, 9.0, 6.0]);
    along_a_row(Op::Min, counting, false, &row, &[3.0, 6.0, 12.0]);
    along_a_row(Op::Mean, Window { ceil: false, ..counting }, false, &row, &[3.0, 9.0]);
}

fn counted_padding_remains_when_every_value_is_skipped() {
    let nan = f64::NAN;
    let window = Window { count_padding: true, ..Window::new(ONE, Axis::sliding(2, 1)) };
    along_a_row(Op::Mean, window, true, &[nan, nan, 6.0], &[0.0, nan, 6.0, 3.0]);
}

fn dilation_steps_over_elements() {
    let window = Window::new(ONE, Axis { dilation: 3, ..Axis::sliding(2, 1) });
    along_a_row(Op::Sum, window, false, &[1.0, 2.0, 4.0, 8.0, 16.0], &[4.0, 9.0, 18.0, 4.0]);
}

fn window_shape_follows_the_formula() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..100_000 {
        let (len, ceil) = (rng.usize(..9), rng.bool());
        let [size, stride, before, after] = [6, 7, 12, 12].map(|end| rng.usize(..end));
        let axis = Axis { size, stride, before, after, dilation: rng.usize(1..9) };
        let count = Spans::windows(len, axis, ceil).map(|spans| spans.list.len()).ok_or(ERROR_ARGUMENT);
        let [down, along] = [Window::new(axis, ONE), Window::new(ONE, axis)].map(|window| Window { ceil, ..window });
        assert_eq!(shape(len, 3, &down.raw()), count.map(|count| [count, 3]), "{len} rows, {down:?}");
        assert_eq!(shape(3, len, &along.raw()), count.map(|count| [3, count]), "{len} columns, {along:?}");
    }
}

/// None of these would end if the library looked at each window, or at each of a window's positions.
fn window_shape_takes_huge_sizes() {
    let down = |rows, axis| shape(rows, 1, &Window::new(axis, ONE).raw()).map(|[rows, _]| rows);
    assert_eq!(down(1 << 62, Axis::sliding(3, 1)), Ok(1 << 62));
    assert_eq!(down(1, Axis::sliding(1 << 60, (1 << 60) - 1)), Ok(1 << 60));
    assert_eq!(down(1 << 61, Axis { dilation: 1 << 60, ..Axis::sliding(2, 1 << 60) }), Ok(3 << 60));

    // The windows step over a matrix shorter than their dilation, unless their stride keeps them on it.
    let comb = Axis { dilation: 1 << 20, ..Axis::sliding((1 << 40) + 1, 1 << 60) };
    assert_eq!(down((1 << 20) - 1, comb), Err(ERROR_ARGUMENT));
    assert_eq!(down((1 << 20) - 1, Axis { stride: 2, ..comb }), Ok((1 << 59) + (1 << 19)));
}

fn window_shape_needs_its_pointers() {
    let (window, mut count) = (Window::new(ONE, ONE).raw(), 77);
    // SAFETY: each pointer is valid or NULL.
    unsafe {
        assert_failed((LIBRARY.window_shape)(4, 4, null(), &mut count, &mut count), ERROR_ARGUMENT, &["window"]);
        assert_failed((LIBRARY.window_shape)(4, 4, &window, null_mut(), &mut count), ERROR_ARGUMENT, &["out_rows"]);
        assert_failed((LIBRARY.window_shape)(4, 4, &window, &mut count, null_mut()), ERROR_ARGUMENT, &["out_cols"]);
    }
    assert_eq!(count, 77);
}

fn bad_windows_are_refused_by_both_calls() {
    let staged = Staged::new(&Case::new(Op::Max, Scope::tiles(2, 2), Dtype::F32, 8, 8), &[0; 64]);
    let refused = |status, words: &[&str], spoil: fn(&mut abi::Window)| {
        staged.assert_refused(status, words, |call| {
            spoil(&mut call.window);
            assert_failed(shape(8, 8, &call.window).expect_err(words[0]), status, words);
        });
    };
    refused(ERROR_ARGUMENT, &["window.rows is 0"], |window| window.rows = 0);
    refused(ERROR_ARGUMENT, &["window.cols is 0"], |window| window.cols = 0);
    refused(ERROR_ARGUMENT, &["window.stride_rows is 0"], |window| window.stride_rows = 0);
    refused(ERROR_ARGUMENT, &["window.stride_cols is 0"], |window| window.stride_cols = 0);
    refused(ERROR_ARGUMENT, &["window.rows", "9"], |window| window.rows = 9);
    refused(ERROR_ARGUMENT, &["window.cols", "9"], |window| window.cols = 9);
    refused(ERROR_ARGUMENT, &["dilation_cols", "8"], |window| window.dilation_cols = 8);
    refused(ERROR_ARGUMENT, &["pad_top", "2"], |window| window.pad_top = 2);
    refused(ERROR_ARGUMENT, &["pad_bottom", "2"], |window| window.pad_bottom = 2);
    refused(ERROR_ARGUMENT, &["pad_left", "3"], |window| window.pad_left = 3);
    refused(ERROR_ARGUMENT, &["pad_right", "3"], |window| window.pad_right = 3);
    refused(ERROR_ARGUMENT, &["dilation_rows", "9"], |window| {
        (window.dilation_rows, window.stride_rows, window.pad_top, window.pad_bottom) = (9, 1, 2, 2);
    });
    refused(ERROR_ARGUMENT, &["window.rows"], |window| window.rows = usize::MAX);
    refused(ERROR_ARGUMENT, &["window.stride_cols"], |window| window.stride_cols = 1 << 63);
    refused(ERROR_ARGUMENT, &["pad_left"], |window| window.pad_left = usize::MAX);
    refused(ERROR_ARGUMENT, &["dilation_rows"], |window| (window.rows, window.dilation_rows) = (5, 1 << 62));
    refused(ERROR_UNSUPPORTED, &["window.flags", "0x10"], |window| window.flags = abi::SKIP_NAN);
    refused(ERROR_UNSUPPORTED, &["window.reserved"], |window| window.reserved[0] = 1);
    refused(ERROR_UNSUPPORTED, &["window.reserved"], |window| window.reserved[7] = 1);

    let call = staged.call;
    // SAFETY: each pointer is valid or NULL.
    let status = unsafe { (LIBRARY.per_window)(call.op, &call.input, null(), &call.output, &call.options) };
    assert_failed(status, ERROR_ARGUMENT, &["window", "NULL"]);
    staged.assert_untouched();
}
