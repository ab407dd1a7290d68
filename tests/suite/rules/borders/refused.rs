//! A bad border is refused by its field's name, and nothing is written.

use crate::abi::{self, ERROR_ARGUMENT, ERROR_UNSUPPORTED, Status};
use crate::buffer::{Buffer, Side};
use crate::call::Staged;
use crate::case::{Axis, Border, Case, Op, Scope, Window};
use crate::dtype::Dtype;
use crate::library::{LIBRARY, assert_failed};
use crate::statistics::Statistics;
use crate::trial::{Needs, test};
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    vec![
        test(an_unknown_border_is_unsupported),
        test(a_border_has_no_indices),
        test(an_empty_matrix_has_no_border),
        test(a_pad_has_a_limit),
        test(the_values_of_a_border_count_towards_the_limit_of_a_sum),
        test(the_constant_has_the_alignment_of_an_element),
        Needs::GpuTarget.test(the_constant_lies_in_host_memory),
    ]
}

fn case(op: Op) -> Case {
    let scope = Scope::bordered(Axis::sliding(3, 1), Axis::sliding(3, 1), Border::Constant(Some(1)));
    Case { fill: Some(0), ..Case::new(op, scope, Dtype::F32, 4, 4) }
}

/// A sum, alone or among statistics, is refused once it is spoilt.
#[track_caller]
fn refused(status: Status, words: &[&str], spoil: impl Fn(&mut abi::Input, &mut abi::Window)) {
    Staged::new(&case(Op::Sum), &[0; 16])
        .assert_refused(status, words, |call| spoil(&mut call.input, &mut call.window));
    Statistics::new(&[Op::Max, Op::Sum].map(case), &[0; 16]).assert_refused(status, words, |call| {
        spoil(call.input.as_mut().unwrap(), call.window.as_mut().unwrap());
    });
}

/// So is the question for the shape of its results.
#[track_caller]
fn shape_refused(status: Status, words: &[&str], spoil: impl Fn(&mut abi::Input, &mut abi::Window)) {
    refused(status, words, &spoil);
    let (staged, mut rows, mut cols) = (Staged::new(&case(Op::Sum), &[0; 16]), 0, 0);
    let (mut input, mut window) = (staged.call.input, staged.call.window);
    spoil(&mut input, &mut window);
    // SAFETY: each pointer is valid.
    let found = unsafe { (LIBRARY.window_shape)(input.rows, input.cols, &window, &mut rows, &mut cols) };
    assert_failed(found, status, words);
}

fn an_unknown_border_is_unsupported() {
    for border in [6, -1, i32::MAX] {
        shape_refused(ERROR_UNSUPPORTED, &[&format!("window.border is {border}")], |_, window| window.border = border);
    }
}

fn a_border_has_no_indices() {
    for (scope, border) in [(Scope::centred(3, 3), abi::BORDER_CONSTANT), (Scope::tiles(2, 2), abi::BORDER_WRAP)] {
        let cases = [Op::Mean, Op::Max].map(|op| Case::new(op, scope, Dtype::F32, 4, 4));
        let words = ["output.indices", "window.border"];
        Staged::new(&cases[1], &[0; 16]).assert_refused(ERROR_ARGUMENT, &words, |call| call.window.border = border);
        Statistics::new(&cases, &[0; 16]).assert_refused(ERROR_ARGUMENT, &["outputs[1].indices"], |call| {
            call.window.as_mut().unwrap().border = border;
        });
    }
}

fn an_empty_matrix_has_no_border() {
    for border in abi::BORDER_CONSTANT..=abi::BORDER_WRAP {
        shape_refused(ERROR_ARGUMENT, &["window.border", "rows"], |input, window| {
            (input.rows, window.pad_top, window.border) = (0, 2, border);
        });
        shape_refused(ERROR_ARGUMENT, &["window.border", "cols"], |input, window| {
            (input.cols, window.pad_left, window.border) = (0, 2, border);
        });
    }
}

fn a_pad_has_a_limit() {
    for (len, pad) in [(4, 65_537), (70_000, 70_001), (4, 1 << 60)] {
        for (i, field) in ["top", "bottom", "left", "right"].into_iter().enumerate() {
            shape_refused(ERROR_ARGUMENT, &[&format!("window.pad_{field} is {pad}"), "65536"], |input, window| {
                (input.rows, input.cols) = (len, len);
                *[&mut window.pad_top, &mut window.pad_bottom, &mut window.pad_left, &mut window.pad_right][i] = pad;
            });
        }
    }
}

/// A broadcast of 2^46 elements becomes one of 2^48.
fn the_values_of_a_border_count_towards_the_limit_of_a_sum() {
    let side = 1 << 23;
    let whole = Axis { before: side, ..Axis::side_by_side(2 * side) };
    refused(ERROR_ARGUMENT, &["2^47"], |input, window| {
        *input = abi::Input { flags: abi::INPUT_LITERAL, rows: side, cols: side, channels: 1, batch: 1, ..*input };
        *window = Window { border: Some(Border::Wrap), ..Window::new(whole, whole) }.raw();
    });
}

fn the_constant_has_the_alignment_of_an_element() {
    refused(ERROR_ARGUMENT, &["window.border_value", "multiple of 4"], |_, window| {
        window.border_value = window.border_value.wrapping_byte_sub(2);
    });
}

fn the_constant_lies_in_host_memory() {
    let constant = Buffer::new(Side::Device, 4, true);
    refused(ERROR_ARGUMENT, &["window.border_value", "host"], |_, window| window.border_value = constant.at(0));
}
