//! The C structs and constants. Their numbers, sizes and field order never change.

use std::ffi::c_void;

/// What to compute: `MATREDUCE_MAX` and the twelve after it. Each result is exact, and then rounded once. Below, n is
/// the number of values, with any padding that is counted.
pub type matreduce_op = i32;
/// The largest value. -0 is below +0.
pub const MATREDUCE_MAX: matreduce_op = 1;
/// The smallest value.
pub const MATREDUCE_MIN: matreduce_op = 2;
/// The sum.
pub const MATREDUCE_SUM: matreduce_op = 3;
/// The sum over n.
pub const MATREDUCE_MEAN: matreduce_op = 4;
/// The largest absolute value: 128 for an `int8_t` of -128.
pub const MATREDUCE_MAX_ABS: matreduce_op = 5;
/// How many elements are values: all but the skipped NaNs, the no-data and the masked. Any input may have any output
/// type.
pub const MATREDUCE_COUNT: matreduce_op = 6;
/// The sum of the squared distances from the mean, over n. It is NaN if a value is infinite, and never negative.
pub const MATREDUCE_VARIANCE: matreduce_op = 7;
/// The square root of the exact variance.
pub const MATREDUCE_STDDEV: matreduce_op = 8;
/// As the variance, but over n - 1. Where n is below 2 it is missing.
pub const MATREDUCE_SAMPLE_VARIANCE: matreduce_op = 9;
/// The square root of the exact sample variance.
pub const MATREDUCE_SAMPLE_STDDEV: matreduce_op = 10;
/// The sum of the squares.
pub const MATREDUCE_SUM_SQUARES: matreduce_op = 11;
/// The square root of the exact sum of the squares: the Euclidean, or Frobenius, norm.
pub const MATREDUCE_NORM: matreduce_op = 12;
/// The square root of the exact mean of the squares.
pub const MATREDUCE_RMS: matreduce_op = 13;

/// An element type: `MATREDUCE_F32` and the eleven after it.
pub type matreduce_dtype = i32;
/// `float`
pub const MATREDUCE_F32: matreduce_dtype = 1;
/// `double`
pub const MATREDUCE_F64: matreduce_dtype = 2;
/// IEEE half precision
pub const MATREDUCE_F16: matreduce_dtype = 3;
/// bfloat16
pub const MATREDUCE_BF16: matreduce_dtype = 4;
/// `uint8_t`
pub const MATREDUCE_U8: matreduce_dtype = 5;
/// `int8_t`
pub const MATREDUCE_I8: matreduce_dtype = 6;
/// `uint16_t`
pub const MATREDUCE_U16: matreduce_dtype = 7;
/// `int16_t`
pub const MATREDUCE_I16: matreduce_dtype = 8;
/// `uint32_t`
pub const MATREDUCE_U32: matreduce_dtype = 9;
/// `int32_t`
pub const MATREDUCE_I32: matreduce_dtype = 10;
/// `uint64_t`
pub const MATREDUCE_U64: matreduce_dtype = 11;
/// `int64_t`
pub const MATREDUCE_I64: matreduce_dtype = 12;

/// In `matreduce_input.flags`, for bindings: a count of 0 means none, and a stride of 0 is a broadcast.
pub const MATREDUCE_INPUT_LITERAL: u32 = 0x10000;

/// A batch of matrices with interleaved or planar channels, in host or GPU memory. Zero it, then set what you need.
///
/// The element (b, r, c, k) lies at data + b * batch_stride + r * row_stride + c * col_stride + k * channel_stride.
/// Strides may be negative. They and `data` must be multiples of the element's size. A stride left 0 is packed; but
/// once a column or channel stride is not the packed one, every axis longer than 1 needs its stride.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct matreduce_input {
    /// The element (0, 0, 0, 0). May be NULL where there are no elements.
    pub data: *const c_void,
    /// Required.
    pub dtype: matreduce_dtype,
    /// 0 or `MATREDUCE_INPUT_LITERAL`.
    pub flags: u32,
    /// Rows of each matrix.
    pub rows: usize,
    /// Columns of each matrix.
    pub cols: usize,
    /// Default 1. Each channel is reduced by itself.
    pub channels: usize,
    /// Default 1. Each matrix is reduced by itself.
    pub batch: usize,
    /// Default: cols * the column stride.
    pub row_stride_bytes: isize,
    /// Default: channels * the element's size.
    pub col_stride_bytes: isize,
    /// Default: the element's size.
    pub channel_stride_bytes: isize,
    /// Default: rows * |the row stride|.
    pub batch_stride_bytes: isize,
    /// Optional: a byte for each element, of which 0 leaves that element out. It has the type `MATREDUCE_U8` or `_I8`,
    /// strides of its own, and the input's `rows` and `cols`; its `channels` and `batch` are the input's, or 1 to serve
    /// them all. Its bytes lie on the input's side, host or GPU. It has no mask or `nodata` itself.
    pub mask: *const matreduce_input,
    /// Optional: one element of `dtype`, in host memory. Those that equal it are left out: -0 equals +0, and a NaN
    /// every NaN.
    pub nodata: *const c_void,
    /// Must be zero.
    pub reserved: [u64; 4],
}

/// Where results go, in host or GPU memory. Zero it, then set what you need.
///
/// Results are ordered by matrix, result row, result column and channel. They may share no byte with the input or its
/// mask.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct matreduce_output {
    /// May be NULL where only indices are wanted.
    pub values: *mut c_void,
    /// Required with `values`. Floating-point input needs a floating-point type, but for a count; integers may have
    /// any. Results round to nearest, ties to even; one too large becomes an infinity, or is clamped in an integer.
    pub dtype: matreduce_dtype,
    /// Must be zero.
    pub flags: u32,
    /// How many results `values` and `indices` have room for, not counting gaps between rows.
    pub len: usize,
    /// Optional, for max, min and max-abs: where each result stands. Of equals the lowest index wins, and it is -1
    /// for a missing result. Always packed.
    pub indices: *mut i64,
    /// From one row of `values` to the next, counted on through the batch. May be negative. Default: packed.
    pub row_stride_bytes: isize,
    /// A result over fewer values is missing, and so is one that is undefined, such as the max or the mean of none. A
    /// count never is.
    pub min_count: u64,
    /// Optional: one value of `dtype`, in host memory, that is written bit for bit for a missing result. Default: NaN,
    /// or 0 in an integer type. With it, input without elements gives missing results, not `MATREDUCE_ERROR_EMPTY`.
    pub fill: *const c_void,
    /// Must be zero.
    pub reserved: [u64; 9],
}

/// In `matreduce_window.flags`: keep the windows that overhang the bottom and right edges.
pub const MATREDUCE_WINDOW_CEIL: u32 = 0x1000000;
/// In `matreduce_window.flags`: the ops that divide by n count padding as zeros.
pub const MATREDUCE_WINDOW_COUNT_PADDING: u32 = 0x2000000;

/// What a window's padding holds: one of `MATREDUCE_BORDER_*`. Each shows the two positions before `a b c`.
pub type matreduce_border = i32;
/// `. . | a b c`: no values.
pub const MATREDUCE_BORDER_NONE: matreduce_border = 0;
/// `v v | a b c`, where v is `border_value`. It is never masked, but may be the no-data value or a skipped NaN.
pub const MATREDUCE_BORDER_CONSTANT: matreduce_border = 1;
/// `a a | a b c`
pub const MATREDUCE_BORDER_REPLICATE: matreduce_border = 2;
/// `b a | a b c`
pub const MATREDUCE_BORDER_SYMMETRIC: matreduce_border = 3;
/// `c b | a b c`
pub const MATREDUCE_BORDER_REFLECT_101: matreduce_border = 4;
/// `b c | a b c`
pub const MATREDUCE_BORDER_WRAP: matreduce_border = 5;

/// A window and how it moves. Zero it, then set what you need.
///
/// Without a border, padding is no value: it never wins a max, and a mean divides by the real elements. Every window
/// must then hold one.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct matreduce_window {
    /// The window's height. Required.
    pub rows: usize,
    /// The window's width. Required.
    pub cols: usize,
    /// Required: 1 slides the window, and its height puts windows side by side.
    pub stride_rows: usize,
    /// Required: 1 slides the window, and its width puts windows side by side.
    pub stride_cols: usize,
    /// Rows of padding above the matrix.
    pub pad_top: usize,
    /// Rows of padding below it.
    pub pad_bottom: usize,
    /// Columns of padding to its left.
    pub pad_left: usize,
    /// Columns of padding to its right.
    pub pad_right: usize,
    /// From one of the window's rows to the next. Default 1.
    pub dilation_rows: usize,
    /// From one of the window's columns to the next. Default 1.
    pub dilation_cols: usize,
    /// Any of `MATREDUCE_WINDOW_CEIL` and `MATREDUCE_WINDOW_COUNT_PADDING`.
    pub flags: u32,
    /// Fills the padding with values, and extends any mask alike. A pad may then be as wide as its axis is long, or up
    /// to 65536. `MATREDUCE_WINDOW_COUNT_PADDING` has no effect, and indices are refused.
    pub border: matreduce_border,
    /// For `MATREDUCE_BORDER_CONSTANT`: one element of the input's type, in host memory. Default 0.
    pub border_value: *const c_void,
    /// Must be zero.
    pub reserved: [u64; 8],
}

/// Where a call runs: one of `MATREDUCE_BACKEND_*`.
pub type matreduce_backend = i32;
/// Where the input lives. `MATREDUCE_BACKEND=cuda` in the environment sends host input to the GPU too.
pub const MATREDUCE_BACKEND_AUTO: matreduce_backend = 0;
/// On the CPU. The input may not be in device memory.
pub const MATREDUCE_BACKEND_CPU: matreduce_backend = 1;
/// On a GPU. Host input is streamed through it in pieces.
pub const MATREDUCE_BACKEND_CUDA: matreduce_backend = 2;

/// In `matreduce_options.flags`: leave NaNs out. Without it, a NaN makes its result NaN.
pub const MATREDUCE_SKIP_NAN: u32 = 0x10;
/// In `matreduce_options.flags`: a GPU call returns once its work is queued, and may be captured in a graph.
/// Its buffers must then be device, managed or pinned memory.
pub const MATREDUCE_ASYNC: u32 = 0x20;
/// In `matreduce_options.flags`: `matreduce_accumulate` also keeps the sum of the squares, which the variances, the
/// deviations and the norms need. Other calls ignore it.
pub const MATREDUCE_KEEP_SQUARES: u32 = 0x40;

/// How a call runs. All zero, or a NULL pointer, gives the defaults.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct matreduce_options {
    /// Default: `MATREDUCE_BACKEND_AUTO`.
    pub backend: matreduce_backend,
    /// Any of `MATREDUCE_SKIP_NAN`, `MATREDUCE_ASYNC` and `MATREDUCE_KEEP_SQUARES`.
    pub flags: u32,
    /// The `cudaStream_t` or `CUstream` that orders the work. Default: the legacy default stream.
    pub stream: *mut c_void,
    /// The most CPU threads to use. Default: the cores that this process may run on, within a container's CPU quota.
    pub threads: u32,
    /// Must be zero.
    pub reserved0: u32,
    /// Device memory from which a GPU call takes its scratch memory, so that with `MATREDUCE_ASYNC` it allocates
    /// nothing. It is aligned to 256 bytes, may hold anything, overlaps no buffer, and serves one call at a time. CPU
    /// calls and `matreduce_accumulate` ignore it. Default: none.
    pub workspace: *mut c_void,
    /// Its size: at least what `matreduce_prepare` gives.
    pub workspace_bytes: usize,
    /// Must be zero.
    pub reserved: [u64; 11],
}
