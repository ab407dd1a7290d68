//! Turns the driver's failures into errors that say what the user can do.

use std::ffi::{CStr, c_char};

use cudarc::driver::sys::CUresult::{self, *};

use super::api::{self, Failure, written};
use crate::error::{Error, ErrorKind};

pub const UPDATE_ADVICE: &str = "update it to 525 or later, which supports CUDA 12.0";
pub const FORKED_ADVICE: &str = "CUDA does not work in a process that was forked after its parent had initialised it; \
                                 use the CPU here, or fork earlier, or exec";

/// Codes that every later call repeats, with their cause. Those given by number are not in cudarc's CUDA 12.0.
const POISONS: [(&[u32], &str); 6] = [
    (
        &[
            CUDA_ERROR_ILLEGAL_ADDRESS as u32,
            CUDA_ERROR_ASSERT as u32,
            CUDA_ERROR_HARDWARE_STACK_ERROR as u32,
            CUDA_ERROR_ILLEGAL_INSTRUCTION as u32,
            CUDA_ERROR_MISALIGNED_ADDRESS as u32,
            CUDA_ERROR_INVALID_ADDRESS_SPACE as u32,
            CUDA_ERROR_INVALID_PC as u32,
            CUDA_ERROR_LAUNCH_FAILED as u32,
            721, // TENSOR_MEMORY_LEAK
        ],
        "a kernel, perhaps an earlier one of the program's own, faulted; find the fault with compute-sanitizer",
    ),
    (
        &[CUDA_ERROR_LAUNCH_TIMEOUT as u32],
        "a kernel, perhaps an earlier one of the program's own, ran for longer than the watchdog allows on a GPU that \
         drives a display; make smaller calls, or use a GPU without one",
    ),
    (
        &[CUDA_ERROR_ECC_UNCORRECTABLE as u32, CUDA_ERROR_NVLINK_UNCORRECTABLE as u32],
        "the GPU's hardware failed; check nvidia-smi -q, and the Xid messages in the system's log",
    ),
    (
        &[226], // CONTAINED
        "the GPU contained a hardware error, or a bad access to another GPU over NVLink; check the Xid messages in the \
         system's log",
    ),
    (&[CUDA_ERROR_MPS_CLIENT_TERMINATED as u32], "the MPS server has ended this client; check the server's log"),
    (&[CUDA_ERROR_EXTERNAL_DEVICE as u32], "another device, whose signal CUDA waited for, reported an error; check it"),
];

const DIAGNOSES: [(&[CUresult], ErrorKind, &str); 11] = [
    (
        &[CUDA_ERROR_OUT_OF_MEMORY],
        ErrorKind::OutOfMemory,
        "free some GPU or pinned memory, such as a framework's cache, and call again",
    ),
    (&[CUDA_ERROR_NOT_INITIALIZED], ErrorKind::NoGpu, FORKED_ADVICE),
    (&[CUDA_ERROR_DEINITIALIZED], ErrorKind::Cuda, "the process is exiting; make GPU calls before main returns"),
    (
        &[CUDA_ERROR_STUB_LIBRARY],
        ErrorKind::NoGpu,
        "libcuda.so.1 is a toolkit's stub; take its folder off LD_LIBRARY_PATH, and install the NVIDIA driver",
    ),
    (&[CUDA_ERROR_NO_DEVICE], ErrorKind::NoGpu, NO_DEVICE_ADVICE),
    (
        &[CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE],
        ErrorKind::NoGpu,
        "libcuda.so.1 does not match the kernel's driver; reboot after an update, or remove the cuda-compat package",
    ),
    (
        &[CUDA_ERROR_DEVICE_UNAVAILABLE],
        ErrorKind::NoGpu,
        "another process has the GPU to itself; check the compute mode with nvidia-smi",
    ),
    (
        &[CUDA_ERROR_JIT_COMPILER_NOT_FOUND, CUDA_ERROR_JIT_COMPILATION_DISABLED, CUDA_ERROR_UNSUPPORTED_PTX_VERSION],
        ErrorKind::Cuda,
        "the driver cannot compile the kernels; update it, with its libnvidia-ptxjitcompiler, and unset \
         CUDA_DISABLE_PTX_JIT",
    ),
    (
        &[CUDA_ERROR_INVALID_HANDLE, CUDA_ERROR_INVALID_CONTEXT, CUDA_ERROR_CONTEXT_IS_DESTROYED],
        ErrorKind::Cuda,
        "check that options.stream and its context still exist; a device reset destroys them",
    ),
    (
        &[CUDA_ERROR_STREAM_CAPTURE_IMPLICIT],
        ErrorKind::Argument,
        "options.stream is the legacy default stream, which cannot be used while a blocking stream is being \
         captured; pass another stream",
    ),
    (
        &[CUDA_ERROR_STREAM_CAPTURE_INVALIDATED],
        ErrorKind::Cuda,
        "an earlier error broke the stream's capture; end it and capture again",
    ),
];

pub const NO_DEVICE_ADVICE: &str = "the driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES";

impl Failure {
    /// Whether the driver will never work again in this process.
    pub fn is_final(self) -> bool {
        self.is(CUDA_ERROR_DEINITIALIZED) || self.poison().is_some()
    }

    fn poison(self) -> Option<&'static str> {
        POISONS.iter().find(|(codes, _)| codes.contains(&self.code)).map(|(_, cause)| *cause)
    }

    fn text(self, look_up: unsafe fn(u32, *mut *const c_char) -> Result<(), Failure>) -> Option<&'static str> {
        // SAFETY: both look-ups take any code, and write NULL or a static C string.
        unsafe { CStr::from_ptr(written(|text| look_up(self.code, text)).ok()?.as_ref()?) }.to_str().ok()
    }
}

impl From<Failure> for Error {
    #[cold]
    fn from(failure: Failure) -> Self {
        let Failure { function, code } = failure;
        if code == Failure::MISSING {
            return Self::new(ErrorKind::NoGpu, format_args!("the NVIDIA driver lacks {function}; {UPDATE_ADVICE}"));
        }
        let (kind, advice) = DIAGNOSES
            .iter()
            .find(|(codes, ..)| codes.iter().any(|&code| failure.is(code)))
            .map_or((ErrorKind::Cuda, "check the GPU with nvidia-smi, and the kernel's log"), |row| (row.1, row.2));
        let name = failure.text(api::cuGetErrorName).unwrap_or("an unknown CUDA error");
        let meaning = failure.text(api::cuGetErrorString).unwrap_or("see the driver's manual");
        let (advice, restart) = match failure.poison() {
            Some(cause) => (cause, ". That has poisoned the CUDA context: restart the process to use the GPU again"),
            None => (advice, ""),
        };
        Self::new(kind, format_args!("{function} failed with {name} (code {code}, {meaning}): {advice}{restart}"))
    }
}

/// For a failure to start the driver, whatever its code.
pub fn without_gpu(failure: Failure) -> Error {
    let mut error = Error::from(failure);
    if error.kind == ErrorKind::Cuda {
        error.kind = ErrorKind::NoGpu;
    }
    error
}
