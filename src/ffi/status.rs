//! Statuses, the thread's latest failure, versions, and the guard that every export runs under.

use std::ffi::{CStr, c_char};
use std::panic::{self, AssertUnwindSafe};

use super::last_error;
use crate::error::{Error, ErrorKind, Result, error};

/// `MATREDUCE_OK` or one of `MATREDUCE_ERROR_*`. After an error, `matreduce_last_error()` gives the cause.
pub type matreduce_status = i32;
/// The call succeeded.
pub const MATREDUCE_OK: matreduce_status = 0;
/// An argument breaks a rule. Nothing was written.
pub const MATREDUCE_ERROR_ARGUMENT: matreduce_status = 1;
/// The output has room for fewer results than the call gives. Nothing was written.
pub const MATREDUCE_ERROR_OUTPUT_TOO_SMALL: matreduce_status = 2;
/// A result would be taken over no elements, which only the count, the sums, the norm and an op with a `fill` allow.
/// Nothing was written.
pub const MATREDUCE_ERROR_EMPTY: matreduce_status = 3;
/// The call needs a GPU, and there is no usable one.
pub const MATREDUCE_ERROR_NO_GPU: matreduce_status = 4;
/// The host or the GPU is out of memory. The outputs are unspecified.
pub const MATREDUCE_ERROR_OUT_OF_MEMORY: matreduce_status = 5;
/// The CUDA driver reported a failure. The outputs are unspecified.
pub const MATREDUCE_ERROR_CUDA: matreduce_status = 6;
/// A fault in the library itself.
pub const MATREDUCE_ERROR_INTERNAL: matreduce_status = 7;
/// An op, type, back end, flag or reserved field that this release does not know. Nothing was written.
pub const MATREDUCE_ERROR_UNSUPPORTED: matreduce_status = 8;

/// This thread's latest failure, in words; empty before the first, and never NULL. A success leaves it alone.
/// The library owns the text, which lasts until the thread's next failure or its end.
#[unsafe(no_mangle)]
pub extern "C" fn matreduce_last_error() -> *const c_char {
    last_error::get()
}

/// For layers over this library, such as matreduce_mpi.h: makes a copy of `message` this thread's latest failure.
/// At most 511 bytes are kept. NULL empties it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn matreduce_set_last_error(message: *const c_char) {
    // SAFETY: the caller promises a C string.
    let message = if message.is_null() { c"" } else { unsafe { CStr::from_ptr(message) } };
    // SAFETY: the bytes are that string's.
    unsafe { last_error::set(message.to_bytes()) };
}

/// The name of a status's macro, such as "MATREDUCE_OK", or "unknown". The text is static.
#[unsafe(no_mangle)]
pub extern "C" fn matreduce_status_name(status: matreduce_status) -> *const c_char {
    let name: &CStr = match status {
        MATREDUCE_OK => c"MATREDUCE_OK",
        MATREDUCE_ERROR_ARGUMENT => c"MATREDUCE_ERROR_ARGUMENT",
        MATREDUCE_ERROR_OUTPUT_TOO_SMALL => c"MATREDUCE_ERROR_OUTPUT_TOO_SMALL",
        MATREDUCE_ERROR_EMPTY => c"MATREDUCE_ERROR_EMPTY",
        MATREDUCE_ERROR_NO_GPU => c"MATREDUCE_ERROR_NO_GPU",
        MATREDUCE_ERROR_OUT_OF_MEMORY => c"MATREDUCE_ERROR_OUT_OF_MEMORY",
        MATREDUCE_ERROR_CUDA => c"MATREDUCE_ERROR_CUDA",
        MATREDUCE_ERROR_INTERNAL => c"MATREDUCE_ERROR_INTERNAL",
        MATREDUCE_ERROR_UNSUPPORTED => c"MATREDUCE_ERROR_UNSUPPORTED",
        _ => c"unknown",
    };
    name.as_ptr()
}

/// The library's version, as "major.minor.patch". The text is static.
#[unsafe(no_mangle)]
pub extern "C" fn matreduce_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// The library's version, as major * 10000 + minor * 100 + patch.
#[unsafe(no_mangle)]
pub extern "C" fn matreduce_version_number() -> u32 {
    const fn part(digits: &str) -> u32 {
        let Ok(number) = u32::from_str_radix(digits, 10) else { panic!("a version's parts are numbers") };
        number
    }
    const {
        part(env!("CARGO_PKG_VERSION_MAJOR")) * 10000
            + part(env!("CARGO_PKG_VERSION_MINOR")) * 100
            + part(env!("CARGO_PKG_VERSION_PATCH"))
    }
}

/// Runs an export's body, and turns an error or a panic into a status and the thread's latest failure.
pub(super) fn guard(body: impl FnOnce() -> Result<()>) -> matreduce_status {
    let outcome = panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| {
        let cause = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Err(error!(Internal, "a fault in libmatreduce, please report it: {}", cause.unwrap_or("no details")))
    });
    outcome.map_or_else(|error| record(&error), |()| MATREDUCE_OK)
}

#[cold]
fn record(error: &Error) -> matreduce_status {
    // SAFETY: the error outlives the call.
    unsafe { last_error::set(error.message().as_bytes()) };
    match error.kind {
        ErrorKind::Argument => MATREDUCE_ERROR_ARGUMENT,
        ErrorKind::OutputTooSmall => MATREDUCE_ERROR_OUTPUT_TOO_SMALL,
        ErrorKind::Empty => MATREDUCE_ERROR_EMPTY,
        ErrorKind::NoGpu => MATREDUCE_ERROR_NO_GPU,
        ErrorKind::OutOfMemory => MATREDUCE_ERROR_OUT_OF_MEMORY,
        ErrorKind::Cuda => MATREDUCE_ERROR_CUDA,
        ErrorKind::Internal => MATREDUCE_ERROR_INTERNAL,
        ErrorKind::Unsupported => MATREDUCE_ERROR_UNSUPPORTED,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_and_a_message() {
        assert_eq!(guard(|| panic!("broken")), MATREDUCE_ERROR_INTERNAL);
        // SAFETY: the text ends in a zero, and this thread fails no further call while it is read.
        let message = unsafe { CStr::from_ptr(matreduce_last_error()) };
        assert!(message.to_str().unwrap().ends_with("broken"));
    }
}
