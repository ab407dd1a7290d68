//! One call's stay in a CUDA context, and its work on a stream there.

use std::cell::Cell;
use std::num::NonZeroUsize;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};

use cudarc::driver::sys::{CUcontext, CUstream, CUstreamCaptureStatus};

use super::api::{self, Failure, written};
use super::arena::Arena;
use super::context::{LAST_SPECIAL_STREAM, Owner, PER_THREAD_STREAM, Site, Visit, context_for, current_context};
use super::device::Device;
use super::loader;
use crate::backend::log::Trace;
use crate::backend::options::Options;
use crate::error::{Result, ensure};
use crate::thread_word::ThreadWord;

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
    /// As the options say. Whatever touches the caller's buffers on the host must ask.
    pub rehearses: bool,
    pub arena: Arena,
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
        let context = context_for(stream, site, current)?;
        if context != current {
            visit.push(context)?;
        }
        let mut session = Self {
            // SAFETY: the driver writes one integer.
            device: Device::get(written(|device| unsafe { api::cuCtxGetDevice(device) })?)?,
            // SAFETY: the context is current, so it exists, and the driver writes one integer.
            context_id: written(|id| unsafe { api::cuCtxGetId(context, id) })?,
            capturing: false,
            rehearses: options.rehearses,
            arena: Arena::default(),
            threads: options.threads,
            trace: Trace::default(),
            context,
            stream,
            idle: Cell::new(options.rehearses),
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

    /// Gives `work` the stream, except in a rehearsal.
    pub fn queue(&self, work: impl FnOnce(CUstream) -> Result<(), Failure>) -> Result<(), Failure> {
        if self.rehearses {
            return Ok(());
        }
        self.idle.set(false);
        work(self.stream)
    }

    /// Queues a copy.
    ///
    /// # Safety
    /// Both buffers hold these bytes, and outlast it.
    pub unsafe fn copy(&self, to: usize, from: usize, bytes: usize) -> Result<(), Failure> {
        // SAFETY: the caller promises the buffers.
        self.queue(|stream| unsafe { api::cuMemcpyAsync(to, from, bytes, stream) })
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
