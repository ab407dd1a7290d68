//! The C interface, declared apart from the library's own source so that a change to a number or a field shows.

use std::ffi::c_void;

pub type Status = i32;
pub const OK: Status = 0;
pub const ERROR_ARGUMENT: Status = 1;
pub const ERROR_OUTPUT_TOO_SMALL: Status = 2;
pub const ERROR_EMPTY: Status = 3;
pub const ERROR_NO_GPU: Status = 4;
pub const ERROR_OUT_OF_MEMORY: Status = 5;
pub const ERROR_CUDA: Status = 6;
pub const ERROR_INTERNAL: Status = 7;
pub const ERROR_UNSUPPORTED: Status = 8;

pub const BACKEND_AUTO: i32 = 0;
pub const BACKEND_CPU: i32 = 1;
pub const BACKEND_CUDA: i32 = 2;

pub const GLOBAL: i32 = 1;
pub const PER_ROW: i32 = 2;
pub const PER_COL: i32 = 3;
pub const PER_WINDOW: i32 = 4;

pub const BORDER_CONSTANT: i32 = 1;
pub const BORDER_REPLICATE: i32 = 2;
pub const BORDER_SYMMETRIC: i32 = 3;
pub const BORDER_REFLECT_101: i32 = 4;
pub const BORDER_WRAP: i32 = 5;

pub const SKIP_NAN: u32 = 0x10;
pub const ASYNC: u32 = 0x20;
pub const KEEP_SQUARES: u32 = 0x40;
pub const INPUT_LITERAL: u32 = 0x1_0000;
pub const WINDOW_CEIL: u32 = 0x100_0000;
pub const WINDOW_COUNT_PADDING: u32 = 0x200_0000;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Input {
    pub data: *const c_void,
    pub dtype: i32,
    pub flags: u32,
    pub rows: usize,
    pub cols: usize,
    pub channels: usize,
    pub batch: usize,
    pub row_stride_bytes: isize,
    pub col_stride_bytes: isize,
    pub channel_stride_bytes: isize,
    pub batch_stride_bytes: isize,
    pub mask: *const Input,
    pub nodata: *const c_void,
    pub reserved: [u64; 4],
}

impl Input {
    /// Points to the mask, if there is one.
    pub fn under(self, mask: &Option<Self>) -> Self {
        Self { mask: mask.as_ref().map_or(self.mask, std::ptr::from_ref), ..self }
    }
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Output {
    pub values: *mut c_void,
    pub dtype: i32,
    pub flags: u32,
    pub len: usize,
    pub indices: *mut i64,
    pub row_stride_bytes: isize,
    pub min_count: u64,
    pub fill: *const c_void,
    pub reserved: [u64; 9],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Window {
    pub rows: usize,
    pub cols: usize,
    pub stride_rows: usize,
    pub stride_cols: usize,
    pub pad_top: usize,
    pub pad_bottom: usize,
    pub pad_left: usize,
    pub pad_right: usize,
    pub dilation_rows: usize,
    pub dilation_cols: usize,
    pub flags: u32,
    pub border: i32,
    pub border_value: *const c_void,
    pub reserved: [u64; 8],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub backend: i32,
    pub flags: u32,
    pub stream: *mut c_void,
    pub threads: u32,
    pub reserved0: u32,
    pub workspace: *mut c_void,
    pub workspace_bytes: usize,
    pub reserved: [u64; 11],
}

#[repr(C, align(8))]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Accumulator(pub [u8; 1024]);
