//! The embedded kernels, one PTX module each.

use std::ffi::CStr;

#[derive(Debug)]
pub struct Kernel {
    /// Its place in [`KERNELS`].
    pub id: usize,
    /// The name of the module's one entry point.
    pub name: &'static CStr,
    /// Ends in a zero byte.
    pub ptx: &'static [u8],
}

pub const KERNEL_COUNT: usize = 0;
pub static KERNELS: [Kernel; KERNEL_COUNT] = [];
