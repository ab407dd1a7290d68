//! Every op in one pass, over data that arrives in parts or lies on many machines.

use super::arguments::{self, check_pointer, required};
use super::status::{guard, matreduce_status};
use super::types::*;
use crate::backend::accumulators;
use crate::error::ensure;
use crate::problem::{Part, Placement};

/// The max and the min with their indices, the exact sum and the count of fewer than 2^63 elements of one type; and
/// with `MATREDUCE_KEEP_SQUARES` the exact sum of their squares.
///
/// It lives in host memory, and is empty when all zero. It is plain bytes: copy, send and store them. They are the
/// same however the elements were split, carry a format version and a checksum, and every later release reads them.
/// A call refuses damaged bytes with `MATREDUCE_ERROR_ARGUMENT`, and a later format with `_UNSUPPORTED`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct matreduce_accumulator {
    /// Defined in docs/accumulators.md.
    pub opaque: [u64; 128],
}

/// Reads a part of a matrix, in host or GPU memory, and adds it to the accumulators: one for each matrix and channel,
/// in that order. `accumulators` has room for `len`.
///
/// The part's element (r, c) has the index first_index + r * whole_cols + c. A `whole_cols` of 0 means the part's own
/// `cols`. `MATREDUCE_SKIP_NAN`, a mask and a no-data value apply to this part alone, and `MATREDUCE_ASYNC` is refused.
/// An empty part changes nothing, nor does one of integers that are all left out, nor a call that fails, for any
/// reason. `options` may be NULL.
///
/// The variances, deviations, `MATREDUCE_SUM_SQUARES`, `_NORM` and `_RMS` need `MATREDUCE_KEEP_SQUARES` on every part,
/// which writes format 2. Without it the bytes are format 1. An accumulator that is not empty keeps its format, and a
/// part that differs is `MATREDUCE_ERROR_ARGUMENT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matreduce_accumulate(
    input: *const matreduce_input,
    first_index: i64,
    whole_cols: usize,
    accumulators: *mut matreduce_accumulator,
    len: usize,
    options: *const matreduce_options,
) -> matreduce_status {
    guard(|| {
        // SAFETY: the caller promises the structs.
        let (input, (options, skip_nan)) = unsafe { (required("input", input)?, arguments::options(options)?) };
        ensure!(
            !options.asynchronous,
            Argument,
            "options.flags has MATREDUCE_ASYNC, but matreduce_accumulate always waits for its results"
        );
        let placement = Placement { first_index, whole_cols: (whole_cols != 0).then_some(whole_cols) };
        // SAFETY: the caller promises any mask and no-data value.
        let input = unsafe { arguments::input(input) }?;
        match Part::new(&input, skip_nan, options.keeps_squares, placement, accumulators.expose_provenance(), len)? {
            // SAFETY: the caller promises the buffers.
            Some(part) => unsafe { accumulators::accumulate(&part, &options) },
            None => Ok(()),
        }
    })
}

/// Adds the elements of `from` to `into`. The order of merges never changes a bit. Unless one is empty, both have the
/// same element type, and both or neither were made with `MATREDUCE_KEEP_SQUARES`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matreduce_merge(
    into: *mut matreduce_accumulator,
    from: *const matreduce_accumulator,
) -> matreduce_status {
    guard(|| {
        check_pointer("into", into)?;
        check_pointer("from", from)?;
        // SAFETY: the caller promises both.
        unsafe { accumulators::merge(into.expose_provenance(), from.expose_provenance()) }
    })
}

/// Writes the one result that `matreduce_global` would give for all the parts together, to host or GPU memory. The
/// accumulator stays as it is. An empty one has a count, a sum, a sum of squares and a norm of 0, and gives
/// `MATREDUCE_ERROR_EMPTY` for the other ops unless there is a fill. Any other needs `MATREDUCE_KEEP_SQUARES` for the
/// ops that use squares.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matreduce_finish(
    op: matreduce_op,
    accumulator: *const matreduce_accumulator,
    output: *const matreduce_output,
) -> matreduce_status {
    guard(|| {
        check_pointer("accumulator", accumulator)?;
        // SAFETY: the caller promises the accumulator, the struct and its buffers.
        unsafe {
            let output = arguments::output(required("output", output)?)?;
            accumulators::finish(arguments::op(op)?, accumulator.expose_provenance(), &output)
        }
    })
}

/// How many values an accumulator holds: its elements, less those left out. `count` is in host memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matreduce_accumulator_count(
    accumulator: *const matreduce_accumulator,
    count: *mut u64,
) -> matreduce_status {
    guard(|| {
        check_pointer("accumulator", accumulator)?;
        check_pointer("count", count)?;
        // SAFETY: the caller promises the accumulator, and room for the count.
        unsafe { accumulators::count(accumulator.expose_provenance(), count.expose_provenance()) }
    })
}
