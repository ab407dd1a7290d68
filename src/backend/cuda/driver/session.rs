//! One call's stay in a CUDA context: chooses the context, and leaves the thread as it found it.

use std::cell::Cell;
use std::ffi::c_int;
use std::num::NonZeroUsize;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};

use cudarc::driver::sys::CUresult::*;
use cudarc::driver::sys::{CUcontext, CUstream, CUstreamCaptureMode, CUstreamCaptureStatus};

use super::api::{self, Failure, written};
use super::device::Device;
use super::loader;
use crate::backend::log::Trace;
use crate::backend::options::Options;
use crate::error::{Result, ensure};
use crate::thread_word::ThreadWord;

/// The handles up to this one (NULL, legacy, per-thread) mean a stream of whichever context is current.
const LAST_SPECIAL_STREAM: usize = PER_THREAD_STREAM;
const PER_THREAD_STREAM: usize = 2;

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
}

/// Where to work when the stream names no context.
#[derive(Clone, Copy, Debug)]
pub enum Site {
    /// The owner's context, else the current one if it is on the owner's device, else that device's primary one.
    With(Owner),
    /// The thread's current context, and only without one as above.
    CurrentOr(Owner),
}

/// Names a stream for all time, which its handle does not: handles are reused, and the special ones are shared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct StreamId {
    context: u64,
    stream: u64,
    /// For a per-thread stream, since NVIDIA's manual does not say that those have an id each.
    thread: usize,
}

pub struct Session {
    pub device: &'static Device,
    /// Unlike the handle, it is new after a reset.
    pub context_id: u64,
    pub capturing: bool,
    /// The most threads that may copy on the host.
    pub threads: Option<NonZeroUsize>,
    pub trace: Trace,
    context: CUcontext,
    stream: CUstream,
    /// Nothing was queued since the last wait.
    idle: Cell<bool>,
    /// The first failure in a destructor, which the call still reports.
    late_failure: Cell<Option<Failure>>,
}

impl Session {
    /// Runs `work` on the options' stream. Unless they are asynchronous, it then waits for the stream, even after an
    /// error, so that nothing touches the caller's buffers after the return.
    #[inline]
    pub fn run<T>(options: &Options, site: Site, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        Self::enter(options, site, |session| {
            session.capturing = is_capturing(options.stream)?;
            if options.asynchronous {
                return work(session);
            }
            ensure!(
                !session.capturing,
                Argument,
                "options.stream is {:#x} and is being captured, which allows only GPU calls with MATREDUCE_ASYNC",
                options.stream
            );
            let outcome = work(session);
            session.defer(session.wait());
            outcome
        })
    }

    /// Runs `work` with the right context current, and leaves the stream alone.
    #[inline]
    pub fn enter<T>(options: &Options, site: Site, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        loader::initialise()?;
        let mut visit = Visit::begin()?;
        let stream: CUstream = ptr::with_exposed_provenance_mut(options.stream);
        let current = current_context()?;
        let context = match options.stream {
            ..=LAST_SPECIAL_STREAM => choose(site, current)?,
            // SAFETY: the caller promises the stream, and the driver writes one handle.
            _ => written(|context| unsafe { api::cuStreamGetCtx(stream, context) })?,
        };
        if context != current {
            visit.push(context)?;
        }
        let mut session = Self {
            // SAFETY: the driver writes one integer.
            device: Device::get(written(|device| unsafe { api::cuCtxGetDevice(device) })?)?,
            // SAFETY: the context is current, so it exists, and the driver writes one integer.
            context_id: written(|id| unsafe { api::cuCtxGetId(context, id) })?,
            capturing: false,
            threads: options.threads,
            trace: Trace::default(),
            context,
            stream,
            idle: Cell::new(false),
            late_failure: Cell::new(None),
        };
        let value = work(&mut session)?;
        session.defer(visit.end());
        session.late_failure.get().map_or(Ok(value), |failure| Err(failure.into()))
    }

    /// Whether the stream can hold any work. Waiting for a default stream is no reason to create a context.
    pub fn stream_exists(stream: usize) -> Result<bool> {
        Ok(stream > LAST_SPECIAL_STREAM || !current_context()?.is_null() || Device::get(0)?.primary_is_active()?)
    }

    /// The stream, to queue work on.
    pub fn queue(&self) -> CUstream {
        self.idle.set(false);
        self.stream
    }

    pub fn stream_id(&self) -> Result<StreamId> {
        Ok(StreamId {
            context: self.context_id,
            // SAFETY: the stream outlives the call, and the driver writes one integer.
            stream: written(|id| unsafe { api::cuStreamGetId(self.stream, id) })?,
            thread: if self.stream.addr() == PER_THREAD_STREAM { thread_number()? } else { 0 },
        })
    }

    /// Waits for the stream alone.
    pub fn wait(&self) -> Result<(), Failure> {
        if !self.idle.get() {
            // SAFETY: the stream outlives the call.
            unsafe { api::cuStreamSynchronize(self.stream) }?;
            self.idle.set(true);
        }
        Ok(())
    }

    /// Whether device memory of this owner is this context's own.
    pub fn holds(&self, owner: Owner) -> bool {
        owner.device == self.device.ordinal && (owner.context.is_null() || owner.context == self.context)
    }

    /// Keeps a failure that cannot be returned where it happens, so that the call reports it at its end.
    pub fn defer(&self, outcome: Result<(), Failure>) {
        self.late_failure.set(self.late_failure.get().or(outcome.err()));
    }
}

/// Also where an error has broken the capture.
pub fn is_capturing(stream: usize) -> Result<bool, Failure> {
    let stream = ptr::with_exposed_provenance_mut(stream);
    // SAFETY: the library's caller promises the stream, and the driver writes one integer.
    let status = written(|status| unsafe { api::cuStreamIsCapturing(stream, status) })?;
    Ok(status != CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE as u32)
}

/// Never 0. Unlike a `pthread_t`, it is not used again after its thread has ended.
fn thread_number() -> Result<usize> {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    static NUMBER: ThreadWord = ThreadWord::new(None);
    if NUMBER.get() == 0 {
        // SAFETY: nothing is done with this word when a thread ends.
        unsafe { NUMBER.set(NEXT.fetch_add(1, Ordering::Relaxed)) }?;
    }
    Ok(NUMBER.get())
}

fn current_context() -> Result<CUcontext, Failure> {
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
    if owner.context.is_null() { Device::get(owner.device)?.primary_context() } else { Ok(owner.context) }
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
struct Visit {
    capture_mode: Option<u32>,
    pushed: bool,
}

impl Visit {
    /// In the default capture mode, allocating or waiting here would break a capture on any other stream or thread.
    fn begin() -> Result<Self, Failure> {
        let mut mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED as u32;
        // SAFETY: the driver swaps one integer.
        unsafe { api::cuThreadExchangeStreamCaptureMode(&mut mode) }?;
        Ok(Self { capture_mode: Some(mode), pushed: false })
    }

    fn push(&mut self, context: CUcontext) -> Result<(), Failure> {
        // SAFETY: the handle is the driver's own.
        unsafe { api::cuCtxPushCurrent_v2(context) }?;
        self.pushed = true;
        Ok(())
    }

    fn end(&mut self) -> Result<(), Failure> {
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
