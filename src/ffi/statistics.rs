//! Several results of the same elements in one call, and that call's preparation.

use std::slice;

use arrayvec::ArrayVec;

use super::arguments::{self, check_pointer, required};
use super::status::{guard, matreduce_status};
use super::types::*;
use crate::backend::{self, Options};
use crate::error::{Result, ensure, error};
use crate::problem::{Dtype, MOST_OPS, Problem, Problems, Scope, about_output};

/// Which elements make one result: `MATREDUCE_GLOBAL`, `_PER_ROW`, `_PER_COL` or `_PER_WINDOW`.
pub type matreduce_scope = i32;
/// As in `matreduce_global`.
pub const MATREDUCE_GLOBAL: matreduce_scope = 1;
/// As in `matreduce_per_row`.
pub const MATREDUCE_PER_ROW: matreduce_scope = 2;
/// As in `matreduce_per_col`.
pub const MATREDUCE_PER_COL: matreduce_scope = 3;
/// As in `matreduce_per_window`.
pub const MATREDUCE_PER_WINDOW: matreduce_scope = 4;

/// Writes `ops[i]` to `outputs[i]`, for 1 to 16 of them, with the bits that single calls would give. `window` is NULL
/// unless `scope` is `MATREDUCE_PER_WINDOW`. An op may come twice. No two outputs may share a byte, and if any is
/// refused, none is written.
///
/// The ops built on sums share one read of the input, unless separate reads are faster. So do a max and a min whose
/// windows do not overlap, without a mask, `nodata`, a border, `min_count` or `fill`. To share, outputs must lie in the
/// same kind of memory, have their rows the same number of results apart, and all or none need one of those five.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matreduce_statistics(
    scope: matreduce_scope,
    input: *const matreduce_input,
    window: *const matreduce_window,
    ops: *const matreduce_op,
    outputs: *const matreduce_output,
    count: usize,
    options: *const matreduce_options,
) -> matreduce_status {
    // SAFETY: the caller promises the arguments and their buffers.
    guard(|| unsafe {
        with_problems(scope, input, window, (ops, outputs, count), options, &mut |problems, options| {
            backend::run_several(problems, options)
        })
    })
}

/// Checks the call of `matreduce_statistics` with these arguments and loads its kernels, but does not run it, and
/// touches no element. That call then loads no kernel. With a `count` of 1, the same goes for the single call.
///
/// Unless `workspace_bytes` is NULL, it gets the size that the call needs in `options.workspace`, which is ignored here:
/// at most 64 MiB, and 0 on the CPU. It holds for other buffers too, if they are the same kind of memory, and their
/// addresses differ from these by multiples of 256.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matreduce_prepare(
    scope: matreduce_scope,
    input: *const matreduce_input,
    window: *const matreduce_window,
    ops: *const matreduce_op,
    outputs: *const matreduce_output,
    count: usize,
    options: *const matreduce_options,
    workspace_bytes: *mut usize,
) -> matreduce_status {
    guard(|| {
        if !workspace_bytes.is_null() {
            check_pointer("workspace_bytes", workspace_bytes)?;
        }
        let mut bytes = 0;
        let mut prepare =
            |problems: &[Problem], options: &Options| backend::prepare(problems, options).map(|needed| bytes = needed);
        // SAFETY: the caller promises the arguments, and room for any size, whose pointer has been checked.
        unsafe {
            with_problems(scope, input, window, (ops, outputs, count), options, &mut prepare)?;
            if let Some(workspace_bytes) = workspace_bytes.as_mut() {
                *workspace_bytes = bytes;
            }
        }
        Ok(())
    })
}

/// Checks the arguments, and gives `work` their problems, unless there are no results.
///
/// # Safety
/// Each pointer is NULL, misaligned, or points to its struct or to `count` of them.
unsafe fn with_problems(
    scope: matreduce_scope,
    input: *const matreduce_input,
    window: *const matreduce_window,
    (ops, outputs, count): (*const matreduce_op, *const matreduce_output, usize),
    options: *const matreduce_options,
    work: &mut dyn FnMut(&[Problem], &Options) -> Result<()>,
) -> Result<()> {
    ensure!((1..=MOST_OPS).contains(&count), Argument, "count is {count}, but must be 1 to {MOST_OPS}");
    check_pointer("ops", ops)?;
    check_pointer("outputs", outputs)?;
    // SAFETY: the caller promises the structs, and `count` ops and outputs, whose pointers have been checked.
    let (scope, input, (options, skip_nan), wanted) = unsafe {
        let wanted = slice::from_raw_parts(ops, count).iter().zip(slice::from_raw_parts(outputs, count));
        (
            self::scope(scope, window, arguments::dtype_of(input))?,
            required("input", input)?,
            arguments::options(options)?,
            wanted,
        )
    };
    let mut checked = ArrayVec::<_, MOST_OPS>::new();
    for (i, (&op, output)) in wanted.enumerate() {
        let op = arguments::named_op(format_args!("ops[{i}]"), op)?;
        // SAFETY: the caller promises any fill.
        checked.push((op, unsafe { arguments::output(output) }.map_err(about_output(i))?));
    }
    // SAFETY: the caller promises any mask and no-data value.
    let input = unsafe { arguments::input(input) }?;
    let mut problems = Problems::new();
    Problem::several(skip_nan, &input, &scope, &checked, &mut problems)?;
    if problems.is_empty() { Ok(()) } else { work(&problems, &options) }
}

/// # Safety
/// `window` is NULL, misaligned, or points to its struct, whose constant is an element of the type.
unsafe fn scope(scope: matreduce_scope, window: *const matreduce_window, dtype: Option<Dtype>) -> Result<Scope> {
    let whole = match scope {
        MATREDUCE_GLOBAL => Scope::Global,
        MATREDUCE_PER_ROW => Scope::PerRow,
        MATREDUCE_PER_COL => Scope::PerCol,
        MATREDUCE_PER_WINDOW => {
            // SAFETY: the caller's promise is the one that both calls need.
            return Ok(Scope::PerWindow(unsafe { arguments::window(required("window", window)?, dtype) }?));
        }
        0 => return Err(error!(Argument, "scope is 0, but needs a scope such as MATREDUCE_GLOBAL")),
        _ => return Err(error!(Unsupported, "scope is {scope}, but this release knows 1 to {MATREDUCE_PER_WINDOW}")),
    };
    ensure!(window.is_null(), Argument, "window is {window:p}, but must be NULL unless scope is MATREDUCE_PER_WINDOW");
    Ok(whole)
}
