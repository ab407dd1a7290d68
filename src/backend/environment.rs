//! The environment variables. Each is read once, with no allocation, and no lock that a `fork` could leave held.

use std::ffi::CStr;
use std::num::NonZeroUsize;

use once_cell::race::{OnceBool, OnceNonZeroUsize};

use super::options::Backend;
use crate::error::{Result, error};

/// Large enough to hide the cost of waking threads and queueing a copy, small enough for the pipeline to fill early.
const DEFAULT_STAGING_BYTES: usize = 16 << 20;
const LEAST_STAGING_BYTES: usize = 64;

/// What `AUTO` means: itself, or `CUDA` where host input is to run on the GPU too.
#[inline]
pub fn backend() -> Result<Backend> {
    static UPLOADS: OnceBool = OnceBool::new();
    let uploads = UPLOADS.get_or_try_init(|| {
        read(c"MATREDUCE_BACKEND", |value| match value {
            "" | "cpu" => Ok(false),
            "cuda" => Ok(true),
            _ => Err(error!(Argument, "MATREDUCE_BACKEND is \"{value}\", but must be \"cpu\" or \"cuda\"")),
        })
    })?;
    Ok(if uploads { Backend::Cuda } else { Backend::Auto })
}

#[inline]
pub fn logs() -> bool {
    static LOGS: OnceBool = OnceBool::new();
    LOGS.get_or_init(|| read(c"MATREDUCE_LOG", |value| value == "1"))
}

/// NVIDIA's own variable, with which a program's machine code gives way to its PTX.
pub fn forces_ptx() -> bool {
    static FORCES: OnceBool = OnceBool::new();
    FORCES.get_or_init(|| read(c"CUDA_FORCE_PTX_JIT", |value| value == "1"))
}

/// The size of the pieces that travel between the host and a GPU.
pub fn staging_bytes() -> Result<usize> {
    static BYTES: OnceNonZeroUsize = OnceNonZeroUsize::new();
    let bytes = BYTES.get_or_try_init(|| {
        read(c"MATREDUCE_STAGING_BYTES", |value| {
            let bytes = if value.is_empty() { Some(DEFAULT_STAGING_BYTES) } else { value.parse().ok() };
            let allowed = LEAST_STAGING_BYTES..=DEFAULT_STAGING_BYTES;
            bytes.filter(|bytes| allowed.contains(bytes)).and_then(NonZeroUsize::new).ok_or_else(|| {
                let (least, most) = allowed.into_inner();
                error!(Argument, "MATREDUCE_STAGING_BYTES is \"{value}\", but must be a number from {least} to {most}")
            })
        })
    })?;
    Ok(bytes.get())
}

/// A variable that is not set reads as empty.
#[cold]
fn read<T>(name: &CStr, parse: impl FnOnce(&str) -> T) -> T {
    // SAFETY: `getenv` gives NULL or a C string, which lasts unless the host program changes it at this very moment.
    let value = unsafe { libc::getenv(name.as_ptr()).as_ref().map(|value| CStr::from_ptr(value)) };
    parse(value.unwrap_or_default().to_str().unwrap_or("\u{fffd}"))
}
