//! Loads each kernel when it is first needed: its machine code where the GPU and the driver take that, else its PTX.

use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use cudarc::driver::sys::CUfunction_attribute::*;
use cudarc::driver::sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY;
use cudarc::driver::sys::{CUfunction, CUkern_st, CUkernel};

use super::driver::{self, Failure, LazyHandle, MOST_DEVICES, Session, written};
use super::modules::{Form, MODULE_COUNT, MODULES, Module, Unpacker};
use crate::backend::environment;
use crate::error::Result;

/// A module on one GPU. It starts as zeros, so the table takes no room in the library's file.
struct Loaded {
    /// Serves all the GPU's contexts. Threads that need it wait for a single compilation.
    kernel: LazyHandle<CUkern_st>,
    is_machine_code: AtomicBool,
    /// The [`key`] of the latest context in which the kernel was given all the shared memory, or 0.
    opted_in: AtomicU64,
}

/// GPUs share no kernel, or a full one would keep spoiling those of the others.
static LOADED: [[Loaded; MODULE_COUNT]; MOST_DEVICES] =
    [const { [const { Loaded::new() }; MODULE_COUNT] }; MOST_DEVICES];

/// Loads every kernel into the session's context.
pub fn load_all(session: &Session) -> Result<()> {
    let mut unpacker = Unpacker::default();
    MODULES.iter().try_for_each(|module| function(session, module, false, &mut unpacker).map(drop))
}

/// The module's kernel in the session's context.
pub fn function(
    session: &Session,
    module: &Module,
    uses_shared_memory: bool,
    unpacker: &mut Unpacker,
) -> Result<CUfunction> {
    let loaded = &LOADED[session.device.ordinal as usize][module.id];
    let machine_code = || Form::machine_code_for(session.device.capability).filter(|_| !environment::forces_ptx());
    let handle = loaded.kernel.get_or_make(|| loaded.load(module, machine_code(), unpacker))?;
    session.trace.add_form(|| {
        machine_code().filter(|_| loaded.is_machine_code.load(Ordering::Relaxed)).unwrap_or(Form::ptx()).name
    });
    // Other contexts may still run the kernel, so it is only forgotten.
    let function = function_of(handle).inspect_err(|_| loaded.kernel.forget(handle))?;
    let key = key(session, handle);
    if uses_shared_memory && loaded.opted_in.load(Ordering::Acquire) != key {
        opt_in(function, session.device.traits.shared_bytes_per_block)?;
        loaded.opted_in.store(key, Ordering::Release);
    }
    Ok(function)
}

impl Loaded {
    const fn new() -> Self {
        Self { kernel: LazyHandle::new(), is_machine_code: AtomicBool::new(false), opted_in: AtomicU64::new(0) }
    }

    /// Drivers have several codes for machine code that is too new, or not for their GPU. So the PTX gets its turn
    /// after any failure that it would not meet too.
    #[cold]
    fn load(&self, module: &Module, machine_code: Option<&'static Form>, unpacker: &mut Unpacker) -> Result<CUkernel> {
        if let Some(form) = machine_code {
            let outcome = load(module, unpacker.code(module, form)?);
            let is_refused = outcome.is_err_and(|failure| !failure.is(CUDA_ERROR_OUT_OF_MEMORY) && !failure.is_final());
            self.is_machine_code.store(!is_refused, Ordering::Relaxed);
            if !is_refused {
                return Ok(outcome?);
            }
        }
        Ok(load(module, unpacker.code(module, Form::ptx())?)?)
    }
}

fn load(module: &Module, code: &[u8]) -> Result<CUkernel, Failure> {
    // SAFETY: the code is a whole ELF file or a C string, of which the driver keeps its own copy. Nothing else has seen
    // a library that is unloaded.
    unsafe {
        let library = written(|library| {
            let code = code.as_ptr().cast();
            driver::cuLibraryLoadData(library, code, null_mut(), null_mut(), 0, null_mut(), null_mut(), 0)
        })?;
        let handle = written(|handle| driver::cuLibraryGetKernel(handle, library, module.name.as_ptr()));
        let handle = handle.and_then(|handle| function_of(handle).and(Ok(handle)));
        handle.inspect_err(|_| _ = driver::cuLibraryUnload(library))
    }
}

/// Brings the kernel's code into the current context. Where that has failed once, as on a full GPU, the driver gives a
/// function the next time, but refuses each of its launches with `CUDA_ERROR_UNKNOWN`. So it must be loaded anew.
fn function_of(handle: CUkernel) -> Result<CUfunction, Failure> {
    // SAFETY: a kernel that other threads have seen is never unloaded, and the driver writes one handle.
    written(|function| unsafe { driver::cuKernelGetFunction(function, handle) })
}

/// Tells one kernel in one context from any other that a module has had, and is never 0. Contexts are numbered in
/// turn, so their ids stay within the bits that an aligned address of 48 bits leaves free.
fn key(session: &Session, handle: CUkernel) -> u64 {
    (handle.addr() as u64).rotate_left(16) ^ session.context_id
}

/// Lifts the limit of 48 KiB. Always to the same value, so that no thread lowers it under another's launch.
#[cold]
fn opt_in(function: CUfunction, shared_bytes: usize) -> Result<(), Failure> {
    // SAFETY: the function belongs to the current context, and the driver writes one integer.
    unsafe {
        let fixed = written(|bytes| driver::cuFuncGetAttribute(bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function))?;
        driver::cuFuncSetAttribute(
            function,
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
            shared_bytes as c_int - fixed,
        )
    }
}
