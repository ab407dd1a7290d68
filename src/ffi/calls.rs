//! The reductions: the four short calls, and the general ones that they wrap.

use std::ptr;

use super::arguments::{self, check_pointer, required};
use super::status::{guard, matreduce_status};
use super::types::*;
use crate::backend;
use crate::error::Result;
use crate::problem::{Problem, Scope};

/// The largest of `rows` x `cols` packed, row-major floats. Like all four short calls, it takes host or GPU memory on
/// either side, is ordered on the legacy default stream, and returns when its results are written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matreduce_global_max(
    data: *const f32,
    rows: usize,
    cols: usize,
    max: *mut f32,
) -> matreduce_status {
    // SAFETY: the caller promises the buffers.
    unsafe { global_of_floats(MATREDUCE_MAX, data, rows, cols, max) }
}

/// The exact mean of `rows` x `cols` packed floats, rounded once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matreduce_global_mean(
    data: *const f32,
    rows: usize,
    cols: usize,
    mean: *mut f32,
) -> matreduce_status {
    // SAFETY: the caller promises the buffers.
    unsafe { global_of_floats(MATREDUCE_MEAN, data, rows, cols, mean) }
}

/// The largest value of each row. Writes `rows` floats; `out` has room for `out_len`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matreduce_row_max(
    data: *const f32,
    rows: usize,
    cols: usize,
    out: *mut f32,
    out_len: usize,
) -> matreduce_status {
    // SAFETY: the structs describe just the buffers that the caller promises.
    unsafe { matreduce_per_row(MATREDUCE_MAX, &packed(data, rows, cols), &floats(out, out_len), ptr::null()) }
}

/// The largest value of each window, with the windows side by side. Writes (rows / window_rows) x (cols / window_cols)
/// floats, row by row, and so drops a ragged edge; `out` has room for `out_len`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matreduce_window_max(
    data: *const f32,
    rows: usize,
    cols: usize,
    window_rows: usize,
    window_cols: usize,
    out: *mut f32,
    out_len: usize,
) -> matreduce_status {
    let window = matreduce_window {
        rows: window_rows,
        cols: window_cols,
        stride_rows: window_rows,
        stride_cols: window_cols,
        ..Default::default()
    };
    // SAFETY: the structs describe just the buffers that the caller promises.
    unsafe {
        matreduce_per_window(MATREDUCE_MAX, &packed(data, rows, cols), &window, &floats(out, out_len), ptr::null())
    }
}

/// One result for each matrix and channel. An index is row * cols + col. `options` may be NULL, here and below.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matreduce_global(
    op: matreduce_op,
    input: *const matreduce_input,
    output: *const matreduce_output,
    options: *const matreduce_options,
) -> matreduce_status {
    // SAFETY: the caller's promises are those that `reduce` needs.
    guard(|| unsafe { reduce(op, input, &Scope::Global, output, options) })
}

/// `rows` x 1 results for each matrix and channel. An index is the column.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matreduce_per_row(
    op: matreduce_op,
    input: *const matreduce_input,
    output: *const matreduce_output,
    options: *const matreduce_options,
) -> matreduce_status {
    // SAFETY: the caller's promises are those that `reduce` needs.
    guard(|| unsafe { reduce(op, input, &Scope::PerRow, output, options) })
}

/// 1 x `cols` results for each matrix and channel. An index is the row.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matreduce_per_col(
    op: matreduce_op,
    input: *const matreduce_input,
    output: *const matreduce_output,
    options: *const matreduce_options,
) -> matreduce_status {
    // SAFETY: the caller's promises are those that `reduce` needs.
    guard(|| unsafe { reduce(op, input, &Scope::PerCol, output, options) })
}

/// One result for each window, matrix and channel; `matreduce_window_shape` says how many windows there are.
/// An index is row * cols + col in the input.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matreduce_per_window(
    op: matreduce_op,
    input: *const matreduce_input,
    window: *const matreduce_window,
    output: *const matreduce_output,
    options: *const matreduce_options,
) -> matreduce_status {
    // SAFETY: the caller's promises are those that `required` and `reduce` need.
    guard(|| unsafe {
        let window = arguments::window(required("window", window)?, arguments::dtype_of(input))?;
        reduce(op, input, &Scope::PerWindow(window), output, options)
    })
}

/// How many rows and columns of windows a `rows` x `cols` matrix holds. Refuses the windows that
/// `matreduce_per_window` refuses.
///
/// Along an axis, with span = (size - 1) * dilation + 1 and room = length + both pads - span, there are
/// floor(room / stride) + 1. With `MATREDUCE_WINDOW_CEIL` there are ceil(room / stride) + 1, less one if the last
/// would start beyond the last element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matreduce_window_shape(
    rows: usize,
    cols: usize,
    window: *const matreduce_window,
    out_rows: *mut usize,
    out_cols: *mut usize,
) -> matreduce_status {
    guard(|| {
        // SAFETY: the caller promises a window.
        let window = unsafe { arguments::window(required("window", window)?, None) }?;
        check_pointer("out_rows", out_rows)?;
        check_pointer("out_cols", out_cols)?;
        let shape = window.shape(rows, cols)?;
        // SAFETY: the caller promises room for two sizes.
        unsafe { (*out_rows, *out_cols) = shape };
        Ok(())
    })
}

/// # Safety
/// As for `matreduce_global_max`.
unsafe fn global_of_floats(
    op: matreduce_op,
    data: *const f32,
    rows: usize,
    cols: usize,
    value: *mut f32,
) -> matreduce_status {
    // SAFETY: the structs describe just the buffers that the caller promises.
    unsafe { matreduce_global(op, &packed(data, rows, cols), &floats(value, 1), ptr::null()) }
}

fn packed(data: *const f32, rows: usize, cols: usize) -> matreduce_input {
    matreduce_input { data: data.cast(), dtype: MATREDUCE_F32, rows, cols, ..Default::default() }
}

fn floats(values: *mut f32, len: usize) -> matreduce_output {
    matreduce_output { values: values.cast(), dtype: MATREDUCE_F32, len, ..Default::default() }
}

/// # Safety
/// Each pointer is NULL or points to its struct, and the structs describe buffers that exist.
unsafe fn reduce(
    op: matreduce_op,
    input: *const matreduce_input,
    scope: &Scope,
    output: *const matreduce_output,
    options: *const matreduce_options,
) -> Result<()> {
    // SAFETY: the caller promises the structs.
    let (input, output) = unsafe { (required("input", input)?, required("output", output)?) };
    // SAFETY: the caller promises the options.
    let (options, skip_nan) = unsafe { arguments::options(options) }?;
    let (op, checked) = (arguments::op(op)?, &mut arguments::view(input)?);
    // SAFETY: the caller promises what the structs point to.
    let output = unsafe {
        arguments::add_holes(checked, input)?;
        &arguments::output(output)?
    };
    // SAFETY: the caller promises the buffers.
    Problem::with(op, skip_nan, checked, scope, output, |problem| unsafe { backend::run(problem, &options) })
}
