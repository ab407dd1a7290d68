//! Chooses the context for a call, and leaves the thread as it found it.

use std::ffi::c_int;
use std::ptr;

use cudarc::driver::sys::CUresult::*;
use cudarc::driver::sys::{CUcontext, CUstream, CUstreamCaptureMode};

use super::api::{self, Failure, written};
use super::device::Device;
use crate::error::Result;

/// The handles up to this one (NULL, legacy, per-thread) mean a stream of whichever context is current.
pub const LAST_SPECIAL_STREAM: usize = PER_THREAD_STREAM;
pub const PER_THREAD_STREAM: usize = 2;

/// Whom some memory belongs to.
#[derive(Clone, Copy, Debug)]
pub struct Owner {
    /// Null for memory from a pool or a mapping, which belongs to the device alone.
    pub context: CUcontext,
    pub device: c_int,
}

impl Owner {
    pub const fn device(device: c_int) -> Self {
        Self { context: ptr::null_mut(), device }
    }

    /// Its own, or else its device's primary one.
    fn context(self) -> Result<CUcontext> {
        if self.context.is_null() { Device::get(self.device)?.primary_context() } else { Ok(self.context) }
    }
}

/// Where to work when the stream names no context.
#[derive(Clone, Copy, Debug)]
pub enum Site {
    /// The owner's context, else the current one if it is on the owner's device, else that device's primary one.
    With(Owner),
    /// The thread's current context, and only without one as above.
    CurrentOr(Owner),
}

/// The context in which to work on a stream, given the thread's current one.
///
/// A green context may be current on only one thread, so one is never made current here. Its streams take work from
/// the primary context just as well. A thread that has one current keeps it for the legacy stream, which is its
/// own. It has no per-thread stream.
pub fn context_for(stream: CUstream, site: Site, current: CUcontext) -> Result<CUcontext> {
    if stream.addr() > LAST_SPECIAL_STREAM {
        return Ok(context_of(stream)?);
    }
    let chosen = choose(site, current)?;
    let may_be_green = !current.is_null() && chosen != current && stream.addr() != PER_THREAD_STREAM;
    let stays = may_be_green && unless_destroyed(context_of(ptr::null_mut()))? == Some(chosen);
    Ok(if stays { current } else { chosen })
}

/// For a stream of a green context, the primary one. Only the second version of the call says that: the first refuses
/// such a stream in CUDA 12.6 to 12.9, and later gives the green context.
fn context_of(stream: CUstream) -> Result<CUcontext, Failure> {
    // SAFETY: the library's caller promises the stream, and the driver writes one handle to each address.
    written(|context| unsafe {
        match api::cuStreamGetCtx_v2(stream, context, &mut ptr::null_mut()) {
            Err(failure) if failure.code == Failure::MISSING => api::cuStreamGetCtx(stream, context),
            outcome => outcome,
        }
    })
}

/// Waits for all the work in the owner's context, and in the green contexts that are part of it.
pub fn wait_for_all(owner: Owner) -> Result<()> {
    let mut visit = Visit::begin()?;
    visit.push(owner.context()?)?;
    // SAFETY: a context is current.
    unsafe { api::cuCtxSynchronize() }?;
    Ok(visit.end()?)
}

pub fn current_context() -> Result<CUcontext, Failure> {
    // SAFETY: the driver writes one handle.
    written(|context| unsafe { api::cuCtxGetCurrent(context) })
}

fn choose(site: Site, current: CUcontext) -> Result<CUcontext> {
    let (Site::With(owner) | Site::CurrentOr(owner)) = site;
    let prefers_current = matches!(site, Site::CurrentOr(_));
    if !current.is_null() && (prefers_current || owner.context.is_null()) {
        // SAFETY: the driver writes one integer.
        let device = unless_destroyed(written(|device| unsafe { api::cuCtxGetDevice(device) }))?;
        if let Some(device) = device.filter(|&device| prefers_current || device == owner.device) {
            // A reset leaves the dead primary context current, until something retains it again.
            // SAFETY: the driver writes one integer.
            let is_alive = unless_destroyed(written(|id| unsafe { api::cuCtxGetId(current, id) }))?.is_some();
            return if is_alive { Ok(current) } else { Device::get(device)?.primary_context() };
        }
    }
    owner.context()
}

fn unless_destroyed<T>(outcome: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match outcome {
        Err(failure) if failure.is(CUDA_ERROR_CONTEXT_IS_DESTROYED) || failure.is(CUDA_ERROR_INVALID_CONTEXT) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// The changes to the thread's state, which are undone on every way out.
pub struct Visit {
    capture_mode: Option<u32>,
    pushed: bool,
}

impl Visit {
    /// In the default capture mode, allocating or waiting here would break a capture on any other stream or thread.
    pub fn begin() -> Result<Self, Failure> {
        let mut mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED as u32;
        // SAFETY: the driver swaps one integer.
        unsafe { api::cuThreadExchangeStreamCaptureMode(&mut mode) }?;
        Ok(Self { capture_mode: Some(mode), pushed: false })
    }

    pub fn push(&mut self, context: CUcontext) -> Result<(), Failure> {
        // SAFETY: the handle is the driver's own.
        unsafe { api::cuCtxPushCurrent_v2(context) }?;
        self.pushed = true;
        Ok(())
    }

    pub fn end(&mut self) -> Result<(), Failure> {
        if self.pushed {
            // SAFETY: the context on top is the one that was pushed, and the driver writes one handle.
            written(|context| unsafe { api::cuCtxPopCurrent_v2(context) })?;
            self.pushed = false;
        }
        if let Some(mut mode) = self.capture_mode {
            // SAFETY: the driver swaps one integer.
            unsafe { api::cuThreadExchangeStreamCaptureMode(&mut mode) }?;
            self.capture_mode = None;
        }
        Ok(())
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        // Something is left to undo only when the call is failing already.
        let _ = self.end();
    }
}
