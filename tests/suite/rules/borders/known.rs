//! Answers that are known without the oracle.

use crate::case::Border::{self, *};
use crate::case::{Axis, Case, Op, Scope, Window};
use crate::dtype::Dtype::{F32, U8, U16, U32};
use crate::library::{LIBRARY, assert_ok};
use crate::mask::{Bytes, Mask};
use crate::trial::test;
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    vec![
        test(each_mode_extends_as_numpy_pad_does),
        test(a_border_may_need_several_reflections),
        test(a_single_element_is_repeated),
        test(a_corner_is_extended_along_both_axes),
        test(the_mask_is_extended_with_the_matrix),
        test(the_constant_is_left_out_as_no_data_or_a_skipped_nan),
        test(what_overhangs_the_padding_holds_no_values),
        test(a_pad_may_reach_the_limit),
        test(the_shape_allows_windows_that_lie_in_the_border),
    ]
}

const ONE: Axis = Axis::side_by_side(1);

fn row(op: Op, along: Axis, border: Border, len: usize) -> Case {
    Case::new(op, Scope::bordered(ONE, along, border), U16, 1, len)
}

/// As a row and as a column.
#[track_caller]
fn assert_sums(along: Axis, border: Border, line: &[u64], sums: &[u64]) {
    let column = Case::new(Op::Sum, Scope::bordered(along, ONE, border), U16, line.len(), 1);
    for case in [row(Op::Sum, along, border, line.len()), column] {
        assert_eq!(case.check(line).values, sums, "{border:?}");
    }
}

fn each_mode_extends_as_numpy_pad_does() {
    for (border, padded) in [
        (Constant(None), [0, 0, 0, 0, 0, 1, 2, 3, 0, 0, 0, 0]),
        (Constant(Some(9)), [9, 9, 9, 9, 9, 1, 2, 3, 9, 9, 9, 9]),
        (Replicate, [1, 1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3]),
        (Symmetric, [2, 3, 3, 2, 1, 1, 2, 3, 3, 2, 1, 1]),
        (Reflect101, [2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3]),
        (Wrap, [2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1]),
    ] {
        assert_sums(Axis { before: 5, after: 4, ..ONE }, border, &[1, 2, 3], &padded);
    }
}

fn a_border_may_need_several_reflections() {
    for (border, sums) in
        [(Replicate, [315, 414, 513]), (Symmetric, [432, 333, 234]), (Reflect101, [243, 252, 342]), (Wrap, [333; 3])]
    {
        assert_sums(Axis::sliding(9, 4), border, &[1, 10, 100], &sums);
    }
}

fn a_single_element_is_repeated() {
    for border in Border::REPEATING {
        assert_sums(Axis::sliding(5, 3), border, &[7], &[35; 3]);
    }
}

fn a_corner_is_extended_along_both_axes() {
    let first = Axis { before: 1, stride: 3, ..ONE };
    for (border, corner) in [(Constant(Some(77)), 77), (Replicate, 1), (Symmetric, 1), (Reflect101, 5), (Wrap, 9)] {
        let case = Case::new(Op::Max, Scope::bordered(first, first, border), U8, 3, 3);
        assert_eq!(case.check(&[1, 2, 3, 4, 5, 6, 7, 8, 9]).values[0], corner, "{border:?}");
    }
}

fn the_mask_is_extended_with_the_matrix() {
    for (border, counts) in [
        (Constant(None), [1, 1, 0, 1, 1, 1, 1]),
        (Replicate, [0, 0, 0, 1, 1, 1, 1]),
        (Symmetric, [1, 0, 0, 1, 1, 1, 1]),
        (Reflect101, [1, 1, 0, 1, 1, 1, 0]),
        (Wrap, [1, 1, 0, 1, 1, 0, 1]),
    ] {
        let case = row(Op::Count, Axis::sliding(1, 2), border, 3);
        let case = Case { mask: Some(Mask::packed(case.shape, Bytes::Given(&[0, 1, 1]))), ..case };
        assert_eq!(case.check(&[4, 5, 6]).values, counts, "{border:?}");
    }
}

fn the_constant_is_left_out_as_no_data_or_a_skipped_nan() {
    let nan = f64::NAN;
    for (constant, nodata, skip_nan, mean) in
        [(-0.0, None, true, 2.0), (-0.0, Some(0), false, 6.0), (nan, None, false, nan), (nan, None, true, 6.0)]
    {
        let scope = Scope::bordered(ONE, Axis::sliding(3, 1), Constant(Some(F32.of(constant))));
        let case = Case { nodata, skip_nan, ..Case::new(Op::Mean, scope, F32, 1, 1) };
        assert_eq!(case.check(&[F32.of(6.0)]).values, [F32.of(mean)]);
    }
}

/// Counted padding has no effect, there or elsewhere.
fn what_overhangs_the_padding_holds_no_values() {
    for count_padding in [false, true] {
        let along = Axis { after: 1, ..Axis::side_by_side(3) };
        let window = Window { ceil: true, count_padding, border: Some(Wrap), ..Window::new(ONE, along) };
        let results = |op| Case::new(op, Scope::PerWindow(window), U8, 1, 4).check(&[2, 4, 6, 20]).values;
        assert_eq!([results(Op::Count), results(Op::Mean)], [[3, 2], [4, 11]]);
    }
}

fn a_pad_may_reach_the_limit() {
    for (len, pad) in [(2, 65_536), (65_600, 65_600)] {
        let whole = Axis { before: pad, ..Axis::side_by_side(pad + len) };
        let case = Case { output: Some(U32), ..row(Op::Sum, whole, Symmetric, len) };
        assert_eq!(case.check(&vec![3; len]).values, [3 * (pad + len) as u64]);
    }
}

fn the_shape_allows_windows_that_lie_in_the_border() {
    let window = Window { border: Some(Wrap), ..Window::new(Axis::sliding(2, 5), Axis::sliding(1, 3)) };
    let (mut rows, mut cols) = (0, 0);
    // SAFETY: each pointer is valid.
    assert_ok(unsafe { (LIBRARY.window_shape)(3, 4, &window.raw(), &mut rows, &mut cols) });
    assert_eq!((rows, cols), (12, 10));
}
