//! Loads each kernel when it is first needed, and queues a plan's launches.

use std::ffi::{c_int, c_void};
use std::ptr::{self, null_mut};
use std::sync::atomic::{AtomicU64, Ordering};

use arrayvec::ArrayVec;
use cudarc::driver::sys::CUfunction_attribute::*;
use cudarc::driver::sys::{CUfunction, CUkern_st, CUkernel};

use super::driver::{self, Failure, LazyHandle, MOST_DEVICES, Session, written};
use super::memory::{Scratch, StreamScratch, zero};
use super::modules::{MODULE_COUNT, MODULES, Module};
use super::plan::{COUNTER_BYTES, MOST_PARAM_WORDS, Plan};
use super::tuning::STREAM_SCRATCH_BYTES;
use crate::error::Result;

/// For each GPU and module, the `CUkernel` that serves all its contexts. Threads that need the same one wait for a
/// single compilation. GPUs share none, or a full one would keep spoiling those of the others.
static LOADED: [[LazyHandle<CUkern_st>; MODULE_COUNT]; MOST_DEVICES] =
    [const { [const { LazyHandle::new() }; MODULE_COUNT] }; MOST_DEVICES];
/// For each GPU and module, the [`key`] of the latest context in which its kernel was given all the shared memory. 0
/// means never, so the table takes no room in the library's file.
static OPTED_IN: [[AtomicU64; MODULE_COUNT]; MOST_DEVICES] =
    [const { [const { AtomicU64::new(0) }; MODULE_COUNT] }; MOST_DEVICES];

/// # Safety
/// The session's GPU can use every address in the plan until the stream has run it.
pub unsafe fn launch(session: &Session, plan: &Plan) -> Result<()> {
    session.trace.add(plan);
    // SAFETY: the caller promises the plan's addresses, and the scratch memory is this stream's and as the plan asks.
    unsafe {
        if plan.scratch_bytes == 0 {
            return queue(session, plan, 0);
        }
        if plan.zeroed_bytes == COUNTER_BYTES
            && plan.scratch_bytes <= STREAM_SCRATCH_BYTES
            && let Some(scratch) = StreamScratch::claim(session)?
        {
            return queue(session, plan, scratch.address()).map(|()| scratch.complete());
        }
        let scratch = Scratch::new(session, plan.scratch_bytes)?;
        if plan.zeroed_bytes > 0 {
            zero(session, scratch.address(), plan.zeroed_bytes)?;
        }
        queue(session, plan, scratch.address())
    }
}

/// # Safety
/// As for [`launch`], and `scratch` is memory as the plan asks.
unsafe fn queue(session: &Session, plan: &Plan, scratch: usize) -> Result<()> {
    for launch in &plan.launches {
        let function = function(session, Module::of(launch.kernel), launch.shared_bytes > 0)?;
        let mut resolved = ArrayVec::<u64, MOST_PARAM_WORDS>::new();
        for word in launch.scratch_offsets() {
            resolved.extend(launch.params[resolved.len()..].iter().copied());
            resolved[word] = resolved[word].wrapping_add(scratch as u64);
        }
        let params: &[u64] = if resolved.is_empty() { &launch.params } else { &resolved };
        let [members, sieve] =
            [&launch.members, &launch.sieve].map(|words| if words.is_empty() { &[0][..] } else { words });
        let arguments: [*const c_void; 4] =
            [params.as_ptr().cast(), ptr::from_ref(&scratch).cast(), members.as_ptr().cast(), sieve.as_ptr().cast()];
        let (blocks, threads, shared) = (launch.blocks, launch.threads, launch.shared_bytes);
        // SAFETY: no kernel takes more than these arguments, and the caller promises the memory that they name.
        unsafe {
            driver::cuLaunchKernel(
                function,
                blocks,
                1,
                1,
                threads,
                1,
                1,
                shared,
                session.queue(),
                arguments.as_ptr(),
                null_mut(),
            )
        }?;
    }
    Ok(())
}

/// Loads every kernel into the session's context.
pub fn load_all(session: &Session) -> Result<()> {
    MODULES.iter().try_for_each(|module| function(session, module, false).map(drop))
}

fn function(session: &Session, module: &Module, uses_shared_memory: bool) -> Result<CUfunction> {
    let loaded = &LOADED[session.device.ordinal as usize][module.id];
    let handle = loaded.get_or_make(|| load(module))?;
    // Other contexts may still run the kernel, so it is only forgotten.
    let function = function_of(handle).inspect_err(|_| loaded.forget(handle))?;
    let (opted_in, key) = (&OPTED_IN[session.device.ordinal as usize][module.id], key(session, handle));
    if uses_shared_memory && opted_in.load(Ordering::Acquire) != key {
        opt_in(function, session.device.traits.shared_bytes_per_block)?;
        opted_in.store(key, Ordering::Release);
    }
    Ok(function)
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

#[cold]
fn load(module: &Module) -> Result<CUkernel> {
    let ptx = module.ptx()?;
    let code = ptx.as_ptr().cast();
    // SAFETY: the PTX and the name are C strings, of which the driver keeps its own copy. Nothing else has seen a
    // library that is unloaded.
    unsafe {
        let library = written(|library| {
            driver::cuLibraryLoadData(library, code, null_mut(), null_mut(), 0, null_mut(), null_mut(), 0)
        })?;
        let handle = written(|handle| driver::cuLibraryGetKernel(handle, library, module.name.as_ptr()));
        let handle = handle.and_then(|handle| function_of(handle).and(Ok(handle)));
        Ok(handle.inspect_err(|_| _ = driver::cuLibraryUnload(library))?)
    }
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
