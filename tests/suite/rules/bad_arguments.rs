//! A bad argument gets its status, a message that names the field and its value, and no write.

use crate::abi::{self, ERROR_ARGUMENT, ERROR_OUTPUT_TOO_SMALL, ERROR_UNSUPPORTED, Status};
use crate::call::{Call, Staged};
use crate::case::{Axis, Case, Op, Scope, Window};
use crate::dtype::{self, Dtype};
use crate::library::assert_failed;
use crate::trial::{test, typed};
use libtest_mimic::Trial;
use std::ptr::{null, null_mut};

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![
        test(a_short_output_is_refused),
        test(a_needed_pointer_cannot_be_null),
        test(a_needed_number_cannot_be_zero),
        test(unknown_numbers_are_unsupported),
        test(unknown_flags_are_unsupported),
        test(reserved_fields_must_be_zero),
        test(absurd_sizes_are_refused),
        test(strides_are_not_guessed),
        test(floats_do_not_become_integers),
        test(only_extremes_have_indices),
        test(output_rows_cannot_overlap),
    ];
    trials.extend(typed(&[Dtype::F16, Dtype::F32, Dtype::I64], misalignment_is_refused));
    trials
}

/// A valid max, with indices, of 2 matrices of 8 x 8 x 3.
fn staged(scope: Scope, dtype: Dtype) -> Staged {
    Staged::new(&Case::batched(Op::Max, scope, dtype, [2, 8, 8, 3]), &[0; 384])
}

/// Each of the four general calls refuses that max of floats once it is spoilt.
#[track_caller]
fn refused(status: Status, words: &[&str], spoil: impl Fn(&mut Call)) {
    for scope in Scope::EACH {
        staged(scope, Dtype::F32).assert_refused(status, words, &spoil);
    }
}

fn a_short_output_is_refused() {
    let pooling = Staged::new(&Case::new(Op::Max, Scope::tiles(2, 2), Dtype::F32, 8, 8), &[0; 64]);
    let message = "output.len is 12, but 8x8 input with 2x2 windows gives 16 results";
    pooling.assert_refused(ERROR_OUTPUT_TOO_SMALL, &[message], |call| call.output.len = 12);
    for scope in Scope::EACH {
        let staged = staged(scope, Dtype::F32);
        let needed = staged.call.output.len;
        for len in [0, needed - 1] {
            let words = [&format!("output.len is {len}")[..], &needed.to_string()];
            staged.assert_refused(ERROR_OUTPUT_TOO_SMALL, &words, |call| call.output.len = len);
        }
    }
}

fn a_needed_pointer_cannot_be_null() {
    refused(ERROR_ARGUMENT, &["input.data", "NULL"], |call| call.input.data = null());
    refused(ERROR_ARGUMENT, &["output.values", "NULL"], |call| {
        (call.output.values, call.output.indices) = (null_mut(), null_mut());
    });
    for scope in Scope::EACH {
        let staged = staged(scope, Dtype::F32);
        let call = staged.call;
        // SAFETY: each pointer is valid or NULL.
        unsafe {
            assert_failed(call.invoke_with(null(), &call.output, &call.options), ERROR_ARGUMENT, &["input", "NULL"]);
            assert_failed(call.invoke_with(&call.input, null(), &call.options), ERROR_ARGUMENT, &["output", "NULL"]);
        }
        staged.assert_untouched();
    }
}

fn a_needed_number_cannot_be_zero() {
    refused(ERROR_ARGUMENT, &["op is 0"], |call| call.op = 0);
    refused(ERROR_ARGUMENT, &["input.dtype is 0"], |call| call.input.dtype = 0);
    refused(ERROR_ARGUMENT, &["output.dtype is 0"], |call| call.output.dtype = 0);
}

fn unknown_numbers_are_unsupported() {
    for [op, dtype, backend] in [[14, 13, 3], [-1; 3], [i32::MAX; 3]] {
        refused(ERROR_UNSUPPORTED, &[&format!("op is {op}")], |call| call.op = op);
        refused(ERROR_UNSUPPORTED, &[&format!("input.dtype is {dtype}")], |call| call.input.dtype = dtype);
        refused(ERROR_UNSUPPORTED, &[&format!("output.dtype is {dtype}")], |call| call.output.dtype = dtype);
        refused(ERROR_UNSUPPORTED, &[&format!("options.backend is {backend}")], |call| call.options.backend = backend);
    }
}

/// That includes each flag put in the wrong struct.
fn unknown_flags_are_unsupported() {
    let staged = staged(Scope::tiles(2, 2), Dtype::F32);
    let others = |field, known: u32, set: fn(&mut Call, u32)| {
        for flag in (0..32).map(|bit| 1 << bit).filter(|flag| flag & known == 0) {
            staged.assert_refused(ERROR_UNSUPPORTED, &[field, &format!("{flag:#x}")], |call| set(call, flag));
        }
    };
    others("input.flags", abi::INPUT_LITERAL, |call, flag| call.input.flags = flag);
    others("output.flags", 0, |call, flag| call.output.flags = flag);
    others("options.flags", abi::SKIP_NAN | abi::ASYNC | abi::KEEP_SQUARES, |call, flag| call.options.flags = flag);
    others("window.flags", abi::WINDOW_CEIL | abi::WINDOW_COUNT_PADDING, |call, flag| call.window.flags = flag);
}

fn reserved_fields_must_be_zero() {
    let staged = staged(Scope::tiles(2, 2), Dtype::F32);
    let each = |field, reserved: fn(&mut Call) -> &mut [u64]| {
        for i in 0..reserved(&mut { staged.call }).len() {
            staged.assert_refused(ERROR_UNSUPPORTED, &[field], |call| reserved(call)[i] = 1 << 40);
        }
    };
    each("input.reserved", |call| &mut call.input.reserved);
    each("output.reserved", |call| &mut call.output.reserved);
    each("options.reserved", |call| &mut call.options.reserved);
    each("window.reserved", |call| &mut call.window.reserved);
    refused(ERROR_UNSUPPORTED, &["options.reserved"], |call| call.options.reserved0 = 1);
}

/// None of these would end, or fit in memory, if the library worked in proportion to the size.
fn absurd_sizes_are_refused() {
    for size in [1 << 63, usize::MAX] {
        let value = &size.to_string()[..];
        refused(ERROR_ARGUMENT, &["input.rows", value], |call| call.input.rows = size);
        refused(ERROR_ARGUMENT, &["input.cols", value], |call| call.input.cols = size);
        refused(ERROR_ARGUMENT, &["input.channels", value], |call| call.input.channels = size);
        refused(ERROR_ARGUMENT, &["input.batch", value], |call| call.input.batch = size);
    }
    // Each number is modest, but not the count or the extent that they make.
    refused(ERROR_ARGUMENT, &["input", "4294967296"], |call| (call.input.rows, call.input.cols) = (1 << 32, 1 << 32));
    refused(ERROR_ARGUMENT, &["input"], |call| (call.input.rows, call.input.cols) = (1 << 30, 1 << 29));
    refused(ERROR_ARGUMENT, &["input"], |call| {
        (call.input.flags, call.input.rows, call.input.cols) = (abi::INPUT_LITERAL, 1 << 40, 1 << 40);
    });
    for stride in [1 << 62, -1 << 62, isize::MIN] {
        refused(ERROR_ARGUMENT, &["input", "stride"], |call| call.input.row_stride_bytes = stride);
        let rows = staged(Scope::PerRow, Dtype::F32);
        rows.assert_refused(ERROR_ARGUMENT, &["output", "stride"], |call| call.output.row_stride_bytes = stride);
    }
    let counting = Window { count_padding: true, ..Window::new(Axis::sliding(3, 1), Axis::sliding(3, 1)) };
    staged(Scope::PerWindow(counting), Dtype::F32).assert_refused(
        ERROR_ARGUMENT,
        &["window.rows", "4294967297"],
        |call| {
            let vast = Axis::sliding((1 << 32) + 1, 1 << 31);
            (call.op, call.output.indices) = (Op::Mean as i32, null_mut());
            call.window = Window { rows: vast, cols: vast, ..counting }.raw();
        },
    );
    refused(ERROR_OUTPUT_TOO_SMALL, &["output.len"], |call| {
        (call.input.flags, call.input.batch) = (abi::INPUT_LITERAL, 1 << 50);
    });
}

fn strides_are_not_guessed() {
    let fields = ["batch_stride_bytes", "row_stride_bytes", "col_stride_bytes", "channel_stride_bytes"];
    let (planar, column_major) = ([768, 32, 4, 256], [768, 12, 96, 4]);
    for (strides, missing) in [(planar, 0), (planar, 1), (planar, 2), (column_major, 1), (column_major, 3)] {
        refused(ERROR_ARGUMENT, &[fields[missing], "0"], |Call { input, .. }| {
            [input.batch_stride_bytes, input.row_stride_bytes, input.col_stride_bytes, input.channel_stride_bytes] =
                std::array::from_fn(|axis| if axis == missing { 0 } else { strides[axis] });
        });
    }
}

fn floats_do_not_become_integers() {
    for from in dtype::FLOATS {
        let staged = staged(Scope::PerRow, from);
        for (to, op) in dtype::INTEGERS.into_iter().flat_map(|to| Op::all().map(move |op| (to, op))) {
            if op != Op::Count {
                staged.assert_refused(ERROR_ARGUMENT, &["output.dtype"], |call| {
                    (call.op, call.output.dtype, call.output.indices) = (op as i32, to as i32, null_mut());
                });
            }
        }
    }
}

fn only_extremes_have_indices() {
    for op in Op::all().filter(|op| !op.is_extreme()) {
        refused(ERROR_ARGUMENT, &["output.indices"], |call| call.op = op as i32);
    }
}

fn output_rows_cannot_overlap() {
    for stride in [4, 8, -8] {
        let words = ["output.row_stride_bytes", &stride.to_string()];
        refused(ERROR_ARGUMENT, &words, |call| call.output.row_stride_bytes = stride);
    }
}

fn misalignment_is_refused(dtype: Dtype) {
    let half = dtype.size() / 2;
    let stride = 1024 + half as isize;
    let value = &stride.to_string()[..];
    let staged = staged(Scope::PerRow, dtype);
    let refused = |words: &[&str], spoil: &dyn Fn(&mut Call)| staged.assert_refused(ERROR_ARGUMENT, words, spoil);
    refused(&["input.data"], &|call| call.input.data = call.input.data.wrapping_byte_add(half));
    refused(&["output.values"], &|call| call.output.values = call.output.values.wrapping_byte_add(half));
    refused(&["output.indices"], &|call| call.output.indices = call.output.indices.wrapping_byte_add(4));
    refused(&["output.row_stride_bytes", value], &|call| call.output.row_stride_bytes = stride);
    for (axis, field) in ["batch", "row", "col", "channel"].into_iter().enumerate() {
        refused(&[&format!("input.{field}_stride_bytes"), value], &|Call { input, .. }| {
            [input.batch_stride_bytes, input.row_stride_bytes, input.col_stride_bytes, input.channel_stride_bytes] =
                std::array::from_fn(|other| if other == axis { stride } else { 8 });
        });
    }
}
