//! Turns the C structs into the library's own types: numbers into enums, zeros into defaults.

use std::ffi::c_void;
use std::fmt::Display;
use std::num::NonZeroUsize;
use std::slice;

use super::types::*;
use crate::backend::{Backend, Options, Workspace, check_on_host};
use crate::error::{Result, ensure, error};
use crate::problem::{Border, Dtype, Input, Layout, Missing, Op, Output, Window, WindowAxis};

/// Checks that a pointer argument can be followed.
pub fn check_pointer<T>(name: &str, pointer: *const T) -> Result<()> {
    ensure!(!pointer.is_null(), Argument, "{name} is NULL, but is required");
    ensure!(pointer.is_aligned(), Argument, "{name} is {pointer:p}, but needs a multiple of {}", align_of::<T>());
    Ok(())
}

/// # Safety
/// `pointer` is NULL, misaligned, or points to a `T` that outlives the call.
pub unsafe fn required<'a, T>(name: &str, pointer: *const T) -> Result<&'a T> {
    check_pointer(name, pointer)?;
    // SAFETY: the caller's promise, with the two other cases ruled out.
    Ok(unsafe { &*pointer })
}

#[inline(always)]
pub fn op(op: matreduce_op) -> Result<Op> {
    named_op("op", op)
}

#[inline(always)]
pub fn named_op(name: impl Display, op: matreduce_op) -> Result<Op> {
    match op {
        MATREDUCE_MAX => Ok(Op::Max),
        MATREDUCE_MIN => Ok(Op::Min),
        MATREDUCE_SUM => Ok(Op::Sum),
        MATREDUCE_MEAN => Ok(Op::Mean),
        MATREDUCE_MAX_ABS => Ok(Op::MaxAbs),
        MATREDUCE_COUNT => Ok(Op::Count),
        MATREDUCE_VARIANCE => Ok(Op::Variance),
        MATREDUCE_STDDEV => Ok(Op::Stddev),
        MATREDUCE_SAMPLE_VARIANCE => Ok(Op::SampleVariance),
        MATREDUCE_SAMPLE_STDDEV => Ok(Op::SampleStddev),
        MATREDUCE_SUM_SQUARES => Ok(Op::SumSquares),
        MATREDUCE_NORM => Ok(Op::Norm),
        MATREDUCE_RMS => Ok(Op::Rms),
        0 => Err(error!(Argument, "{name} is 0, but needs an op such as MATREDUCE_MAX")),
        _ => Err(error!(Unsupported, "{name} is {op}, but this release knows the ops 1 to {MATREDUCE_RMS}")),
    }
}

/// The bits of the one value at a pointer, unless that is NULL.
///
/// # Safety
/// `pointer` is NULL, misaligned, known to CUDA as device memory, or points to a value of the type.
#[inline(always)]
unsafe fn value(name: &'static str, pointer: *const c_void, dtype: Dtype) -> Result<Option<u64>> {
    if pointer.is_null() {
        return Ok(None);
    }
    let (address, size) = (pointer.addr(), dtype.size());
    ensure!(address.is_multiple_of(size), Argument, "{name} is {address:#x}, but {dtype} needs a multiple of {size}");
    check_on_host(name, address..address.saturating_add(size))?;
    // SAFETY: the caller's promise, with the three other cases ruled out.
    let bytes = unsafe { slice::from_raw_parts(pointer.cast::<u8>(), size) };
    Ok(Some(bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))))
}

/// # Safety
/// Its `mask` is as for [`required`], and its `nodata` as for [`value`].
#[inline(always)]
pub unsafe fn input(input: &matreduce_input) -> Result<Input> {
    let mut checked = view(input)?;
    // SAFETY: the caller's promise is the one that it needs.
    unsafe { add_holes(&mut checked, input) }.map(|()| checked)
}

/// Makes a [`view`] an [`input`] in place. Once it may have a mask, moving it takes a tenth of a small call's time.
///
/// # Safety
/// As for [`input`].
#[inline(always)]
pub unsafe fn add_holes(checked: &mut Input, input: &matreduce_input) -> Result<()> {
    // SAFETY: the caller promises both.
    unsafe {
        checked.nodata = value("input.nodata", input.nodata, checked.dtype())?;
        if !input.mask.is_null() {
            checked.set_mask(&mask(required("input.mask", input.mask)?)?)?;
        }
    }
    Ok(())
}

#[inline(never)]
fn mask(mask: &matreduce_input) -> Result<Input> {
    for (field, pointer) in [("mask", mask.mask.cast()), ("nodata", mask.nodata)] {
        ensure!(pointer.is_null(), Argument, "input.mask.{field} is {pointer:p}, but must be NULL");
    }
    ensure!(
        matches!(mask.dtype, MATREDUCE_U8 | MATREDUCE_I8),
        Argument,
        "input.mask.dtype is {}, but must be MATREDUCE_U8 or MATREDUCE_I8",
        mask.dtype
    );
    view(mask).map_err(|error| error.renamed("input", format_args!("input.mask")))
}

/// The input without its mask and its no-data value.
#[inline(always)]
pub fn view(input: &matreduce_input) -> Result<Input> {
    check_flags("input", input.flags, MATREDUCE_INPUT_LITERAL)?;
    check_reserved("input", 0, &input.reserved)?;
    let dtype = dtype("input", input.dtype)?
        .ok_or_else(|| error!(Argument, "input.dtype is 0, but needs a type such as MATREDUCE_F32"))?;
    let literal = input.flags & MATREDUCE_INPUT_LITERAL != 0;
    let count = |count: usize| if literal { count } else { count.max(1) };
    let strides =
        [input.channel_stride_bytes, input.col_stride_bytes, input.row_stride_bytes, input.batch_stride_bytes];
    let layout = Layout {
        channels: count(input.channels),
        cols: input.cols,
        rows: input.rows,
        batch: count(input.batch),
        strides: strides.map(|stride| (literal || stride != 0).then_some(stride)),
    };
    Input::new(input.data.expose_provenance(), dtype, layout)
}

/// # Safety
/// Its `fill` is as for [`value`].
#[inline(always)]
pub unsafe fn output(output: &matreduce_output) -> Result<Output> {
    check_flags("output", output.flags, 0)?;
    check_reserved("output", 0, &output.reserved)?;
    let dtype = dtype("output", output.dtype)?;
    let fill = match dtype.filter(|_| !output.values.is_null()) {
        // SAFETY: the caller promises the fill.
        Some(dtype) => unsafe { value("output.fill", output.fill, dtype) }?,
        // No value is written, but empty input is still allowed.
        None => (!output.fill.is_null()).then_some(0),
    };
    Ok(Output {
        values: (!output.values.is_null()).then(|| output.values.expose_provenance()),
        dtype,
        len: output.len,
        indices: (!output.indices.is_null()).then(|| output.indices.expose_provenance()),
        row_stride: (output.row_stride_bytes != 0).then_some(output.row_stride_bytes),
        missing: Missing { min_count: output.min_count, fill },
    })
}

/// For elements of a type. Without one, the constant of a border is not read.
///
/// # Safety
/// With a type, its `border_value` is as for [`value`] where the border is constant.
#[inline(always)]
pub unsafe fn window(window: &matreduce_window, dtype: Option<Dtype>) -> Result<Window> {
    check_flags("window", window.flags, MATREDUCE_WINDOW_CEIL | MATREDUCE_WINDOW_COUNT_PADDING)?;
    check_reserved("window", 0, &window.reserved)?;
    let border = match window.border {
        MATREDUCE_BORDER_NONE => None,
        MATREDUCE_BORDER_CONSTANT => {
            // SAFETY: the caller promises the constant.
            let constant = |dtype| unsafe { value("window.border_value", window.border_value, dtype) };
            Some(Border::Constant(dtype.map_or(Ok(None), constant)?.unwrap_or(0)))
        }
        MATREDUCE_BORDER_REPLICATE => Some(Border::Replicate),
        MATREDUCE_BORDER_SYMMETRIC => Some(Border::Symmetric),
        MATREDUCE_BORDER_REFLECT_101 => Some(Border::Reflect101),
        MATREDUCE_BORDER_WRAP => Some(Border::Wrap),
        other => {
            return Err(error!(
                Unsupported,
                "window.border is {other}, but this release knows 0 to {MATREDUCE_BORDER_WRAP}"
            ));
        }
    };
    Ok(Window {
        rows: WindowAxis {
            size: window.rows,
            stride: window.stride_rows,
            pad_before: window.pad_top,
            pad_after: window.pad_bottom,
            dilation: window.dilation_rows.max(1),
        },
        cols: WindowAxis {
            size: window.cols,
            stride: window.stride_cols,
            pad_before: window.pad_left,
            pad_after: window.pad_right,
            dilation: window.dilation_cols.max(1),
        },
        ceil: window.flags & MATREDUCE_WINDOW_CEIL != 0,
        count_padding: window.flags & MATREDUCE_WINDOW_COUNT_PADDING != 0,
        border,
    })
}

/// The options or their defaults, and whether NaNs are skipped.
///
/// # Safety
/// As for [`required`].
#[inline(always)]
pub unsafe fn options(pointer: *const matreduce_options) -> Result<(Options, bool)> {
    if pointer.is_null() {
        return Ok((Options::default(), false));
    }
    // SAFETY: the caller promises the options, unless the pointer is one that `required` refuses.
    let options = unsafe { required("options", pointer) }?;
    Ok((given_options(options)?, options.flags & MATREDUCE_SKIP_NAN != 0))
}

#[inline(always)]
fn given_options(options: &matreduce_options) -> Result<Options> {
    check_flags("options", options.flags, MATREDUCE_SKIP_NAN | MATREDUCE_ASYNC | MATREDUCE_KEEP_SQUARES)?;
    check_reserved("options", options.reserved0, &options.reserved)?;
    let backend = match options.backend {
        MATREDUCE_BACKEND_AUTO => Backend::Auto,
        MATREDUCE_BACKEND_CPU => Backend::Cpu,
        MATREDUCE_BACKEND_CUDA => Backend::Cuda,
        other => return Err(error!(Unsupported, "options.backend is {other}, but this release knows 0, 1 and 2")),
    };
    Ok(Options {
        backend,
        asynchronous: options.flags & MATREDUCE_ASYNC != 0,
        keeps_squares: options.flags & MATREDUCE_KEEP_SQUARES != 0,
        stream: options.stream.expose_provenance(),
        threads: NonZeroUsize::new(options.threads as usize),
        workspace: (!options.workspace.is_null())
            .then(|| Workspace { address: options.workspace.expose_provenance(), bytes: options.workspace_bytes }),
        rehearses: false,
    })
}

/// The input's type, if it is there and has one. Any fault is reported when the input is checked.
///
/// # Safety
/// As for [`required`].
pub unsafe fn dtype_of(input: *const matreduce_input) -> Option<Dtype> {
    // SAFETY: the caller's promise is the one that `required` needs.
    dtype("input", unsafe { required("input", input) }.ok()?.dtype).ok()?
}

#[inline(always)]
fn dtype(owner: &str, dtype: matreduce_dtype) -> Result<Option<Dtype>> {
    Ok(Some(match dtype {
        0 => return Ok(None),
        MATREDUCE_F32 => Dtype::F32,
        MATREDUCE_F64 => Dtype::F64,
        MATREDUCE_F16 => Dtype::F16,
        MATREDUCE_BF16 => Dtype::Bf16,
        MATREDUCE_U8 => Dtype::U8,
        MATREDUCE_I8 => Dtype::I8,
        MATREDUCE_U16 => Dtype::U16,
        MATREDUCE_I16 => Dtype::I16,
        MATREDUCE_U32 => Dtype::U32,
        MATREDUCE_I32 => Dtype::I32,
        MATREDUCE_U64 => Dtype::U64,
        MATREDUCE_I64 => Dtype::I64,
        _ => {
            return Err(error!(Unsupported, "{owner}.dtype is {dtype}, but this release knows 1 to {MATREDUCE_I64}"));
        }
    }))
}

#[inline(always)]
fn check_flags(owner: &str, flags: u32, known: u32) -> Result<()> {
    let unknown = flags & !known;
    ensure!(
        unknown == 0,
        Unsupported,
        "{owner}.flags is {flags:#x}, but this release knows no flag {unknown:#x} there"
    );
    Ok(())
}

#[inline(always)]
fn check_reserved(owner: &str, first: u32, rest: &[u64]) -> Result<()> {
    ensure!(first == 0, Unsupported, "{owner}.reserved0 is {first}, but must be 0: zero the struct first");
    if rest.iter().fold(0, |bits, word| bits | word) != 0 {
        for (i, word) in rest.iter().enumerate() {
            ensure!(*word == 0, Unsupported, "{owner}.reserved[{i}] is {word}, but must be 0: zero the struct first");
        }
    }
    Ok(())
}
