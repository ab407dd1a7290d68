//! Buffers that are kept between calls, because allocating one is slow and freeing one waits for the whole GPU.
//!
//! They belong to a context, not to a thread or a stream, and the driver frees them when that context ends.

use std::ptr;
use std::sync::{Mutex, MutexGuard};

use cudarc::driver::sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_BUFFER_ID;
use cudarc::driver::sys::CUresult::CUDA_ERROR_NOT_READY;
use cudarc::driver::sys::{CU_MEMHOSTALLOC_DEVICEMAP, CUevent, CUevent_flags};

use super::pointer::attribute;
use crate::backend::cuda::driver::{self, Failure, Session, StreamId, written};
use crate::backend::cuda::tuning;
use crate::backend::threads::lock;
use crate::error::Result;

/// The least recently used first.
static IDLE: Mutex<Vec<Entry>> = Mutex::new(Vec::new());

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// Host memory that kernels reach at the same address.
    Pinned,
    Device,
}

#[derive(Clone, Copy)]
struct Entry {
    context_id: u64,
    side: Side,
    bytes: usize,
    address: usize,
    /// The driver's id for the allocation, which tells whether it still exists.
    buffer_id: u64,
    event: usize,
    /// The stream that may use a device buffer before its event is done.
    stream_id: Option<StreamId>,
}

/// A buffer and an event. Dropping a pinned one waits for the stream; dropping a device one does not. In a
/// rehearsal there is neither, and the address is 0.
pub struct Lease<'s> {
    session: &'s Session,
    entry: Entry,
}

impl<'s> Lease<'s> {
    pub fn new(session: &'s Session, side: Side, bytes: usize) -> Result<Self> {
        let bytes = bytes
            .max(tuning::SMALLEST_LEASE_BYTES)
            .next_power_of_two()
            .min(bytes.max(1).next_multiple_of(tuning::LEASE_STEP_BYTES));
        let stream_id = (side == Side::Device).then(|| session.stream_id()).transpose()?;
        let wanted =
            Entry { context_id: session.context_id, side, bytes, address: 0, buffer_id: 0, event: 0, stream_id };
        if session.rehearses {
            return Ok(Self { session, entry: wanted });
        }
        let entry = match wanted.take_idle()? {
            Some(entry) => Entry { stream_id, ..entry },
            None => wanted.allocate()?,
        };
        Ok(Self { session, entry })
    }

    pub fn address(&self) -> usize {
        self.entry.address
    }

    pub fn bytes(&self) -> usize {
        self.entry.bytes
    }

    /// Marks the work that is queued so far.
    pub fn mark(&self) -> Result<(), Failure> {
        // SAFETY: the event and the stream belong to the current context.
        self.session.queue(|stream| unsafe { driver::cuEventRecord(self.entry.event(), stream) })
    }

    /// Waits for the work before the latest mark.
    pub fn wait(&self) -> Result<(), Failure> {
        // SAFETY: the event belongs to the current context.
        if self.session.rehearses { Ok(()) } else { unsafe { driver::cuEventSynchronize(self.entry.event()) } }
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        if self.session.rehearses {
            return;
        }
        let guarded = if self.entry.side == Side::Pinned { self.session.wait() } else { self.mark() };
        self.session.defer(guarded);
        if guarded.is_err() || !self.entry.keep() {
            self.session.defer(self.entry.free());
        }
        while let Some(oldest) = self.entry.take_excess() {
            self.session.defer(oldest.free());
        }
    }
}

impl Entry {
    fn event(&self) -> CUevent {
        ptr::with_exposed_provenance_mut(self.event)
    }

    fn shares_limit_with(&self, other: &Self) -> bool {
        (self.context_id, self.side) == (other.context_id, other.side)
    }

    /// An idle buffer like this one that no other stream still uses.
    fn take_idle(&self) -> Result<Option<Self>, Failure> {
        let mut idle = idle();
        for (i, entry) in idle.iter().enumerate().rev() {
            if entry.shares_limit_with(self)
                && entry.bytes == self.bytes
                && (entry.stream_id == self.stream_id || entry.is_done()?)
            {
                return Ok(Some(idle.remove(i)));
            }
        }
        Ok(None)
    }

    fn is_done(&self) -> Result<bool, Failure> {
        // SAFETY: the event belongs to the current context.
        match unsafe { driver::cuEventQuery(self.event()) } {
            Err(failure) if failure.is(CUDA_ERROR_NOT_READY) => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    #[cold]
    fn allocate(mut self) -> Result<Self, Failure> {
        // A new context comes here first, so this is the time to forget the buffers of those that have ended.
        let exists = |entry: &Self| {
            !attribute(CU_POINTER_ATTRIBUTE_BUFFER_ID, entry.address).is_ok_and(|id| id != entry.buffer_id)
        };
        idle().retain(|entry| entry.context_id == self.context_id || exists(entry));

        // SAFETY: the driver writes one address.
        self.address = written(|address| unsafe {
            match self.side {
                Side::Pinned => driver::cuMemHostAlloc(address, self.bytes, CU_MEMHOSTALLOC_DEVICEMAP),
                Side::Device => driver::cuMemAlloc_v2(address, self.bytes),
            }
        })?;
        let completed = attribute(CU_POINTER_ATTRIBUTE_BUFFER_ID, self.address).and_then(|buffer_id| {
            // SAFETY: the driver writes one handle.
            let event = written(|event| unsafe {
                driver::cuEventCreate(event, CUevent_flags::CU_EVENT_DISABLE_TIMING as u32)
            })?;
            Ok(Self { buffer_id, event: event.expose_provenance(), ..self })
        });
        completed.inspect_err(|_| _ = self.free_memory())
    }

    /// False where the host has no memory left to note it.
    fn keep(self) -> bool {
        let mut idle = idle();
        idle.try_reserve(1).map(|()| idle.push(self)).is_ok()
    }

    fn take_excess(&self) -> Option<Self> {
        let mut idle = idle();
        let kept: usize = idle.iter().filter(|entry| entry.shares_limit_with(self)).map(|entry| entry.bytes).sum();
        let oldest = idle.iter().position(|entry| entry.shares_limit_with(self))?;
        (kept > tuning::MOST_IDLE_BYTES).then(|| idle.remove(oldest))
    }

    fn free(self) -> Result<(), Failure> {
        // SAFETY: the event belongs to the current context, and nothing else has this entry.
        let destroyed = unsafe { driver::cuEventDestroy_v2(self.event()) };
        self.free_memory().and(destroyed)
    }

    fn free_memory(&self) -> Result<(), Failure> {
        // SAFETY: nothing else has this entry, and both calls wait for the GPU's work on the memory.
        unsafe {
            match self.side {
                Side::Pinned => driver::cuMemFreeHost(self.address),
                Side::Device => driver::cuMemFree_v2(self.address),
            }
        }
    }
}

/// Never locked in a forked child: only a parent that uses CUDA can hold it, and its children make no GPU calls.
fn idle() -> MutexGuard<'static, Vec<Entry>> {
    lock(&IDLE)
}
