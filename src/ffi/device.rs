//! GPU memory and devices, for programs built without the CUDA toolkit.

use std::ffi::c_void;
use std::ptr;

use super::arguments::check_pointer;
use super::status::{guard, matreduce_status};
use crate::backend;

/// How many GPUs there are. 0 without a usable one; `matreduce_last_error()` then says why.
#[unsafe(no_mangle)]
pub extern "C" fn matreduce_device_count() -> i32 {
    let mut count = 0;
    guard(|| backend::device_count().map(|found| count = found));
    count
}

/// Allocates `bytes` of memory on a GPU, numbered from 0. Free it with `matreduce_device_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matreduce_device_alloc(
    device: i32,
    bytes: usize,
    pointer: *mut *mut c_void,
) -> matreduce_status {
    guard(|| {
        check_pointer("pointer", pointer)?;
        let address = backend::device_alloc(device, bytes)?;
        // SAFETY: the caller promises room for a pointer.
        unsafe { *pointer = ptr::with_exposed_provenance_mut(address) };
        Ok(())
    })
}

/// Frees memory from `matreduce_device_alloc`. NULL is fine, even without a GPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matreduce_device_free(pointer: *mut c_void) -> matreduce_status {
    // SAFETY: the caller promises that nothing uses the memory any longer.
    guard(|| unsafe { backend::device_free(pointer.expose_provenance()) })
}

/// Copies `bytes`, with host or GPU memory on either side, and returns when they have arrived.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matreduce_copy(to: *mut c_void, from: *const c_void, bytes: usize) -> matreduce_status {
    // SAFETY: the caller promises both buffers.
    guard(|| unsafe { backend::copy(to.expose_provenance(), from.expose_provenance(), bytes) })
}

/// Loads every kernel on a GPU now. Otherwise each is loaded, and compiled by the driver, when first needed.
#[unsafe(no_mangle)]
pub extern "C" fn matreduce_warm_up(device: i32) -> matreduce_status {
    guard(|| backend::warm_up(device))
}
