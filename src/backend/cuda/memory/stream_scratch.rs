//! Small scratch memory that a stream keeps, so that a plan which cleans up after itself costs only its launches.
//!
//! The stream's order alone guards the memory. The library never learns that a stream has ended, so the memory is never
//! handed on: the first streams get some each, and later ones allocate for each call.

use std::sync::{Mutex, MutexGuard};

use arrayvec::ArrayVec;

use super::scratch::{allocate_pooled, zero};
use crate::backend::cuda::driver::{MOST_DEVICES, Session, StreamId};
use crate::backend::cuda::plan::COUNTER_BYTES;
use crate::backend::cuda::tuning::STREAM_SCRATCH_BYTES;
use crate::backend::threads::lock;
use crate::error::Result;

/// How many streams of each GPU keep such memory.
const MOST_STREAMS: usize = 64;

/// It starts as zeros, so it takes no room in the library's file.
static KEPT: [Kept; MOST_DEVICES] = [const { Kept::new() }; MOST_DEVICES];

/// What the streams of one GPU keep.
struct Kept {
    /// In the order of their memories.
    owners: Mutex<ArrayVec<StreamId, MOST_STREAMS>>,
    memories: [Mutex<Memory>; MOST_STREAMS],
}

struct Memory {
    /// 0 until the first use. From the pool, so it outlives a reset. Never freed.
    address: usize,
    /// The counters will be zero when the stream has run all that is queued.
    is_clean: bool,
}

impl Kept {
    const fn new() -> Self {
        Self {
            owners: Mutex::new(ArrayVec::new_const()),
            memories: [const { Mutex::new(Memory { address: 0, is_clean: false }) }; MOST_STREAMS],
        }
    }

    /// `None` where other streams have taken them all.
    fn memory_of(&self, stream: StreamId) -> Option<&Mutex<Memory>> {
        let mut owners = lock(&self.owners);
        let place = owners.iter().position(|&owner| owner == stream).unwrap_or(owners.len());
        if place == owners.len() {
            owners.try_push(stream).ok()?;
        }
        Some(&self.memories[place])
    }
}

/// A stream's memory, with its counters zero. While it lives, no other thread puts launches that use the memory between
/// this call's.
pub struct StreamScratch(MutexGuard<'static, Memory>);

impl StreamScratch {
    /// `None` where the stream has none, or another thread is using it. A graph gets none: it may run on any stream.
    /// Nor does a call with a workspace, which must not allocate.
    pub fn claim(session: &Session) -> Result<Option<Self>> {
        if session.capturing || session.arena.is_open() || !session.device.has_pools() {
            return Ok(None);
        }
        let memory = KEPT[session.device.ordinal as usize].memory_of(session.stream_id()?);
        let Some(mut memory) = memory.and_then(|memory| memory.try_lock().ok()) else { return Ok(None) };
        if memory.address == 0 {
            memory.address = allocate_pooled(session, STREAM_SCRATCH_BYTES)?;
        }
        if !memory.is_clean {
            // SAFETY: the memory is this stream's, and larger than the counters.
            unsafe { zero(session, memory.address, COUNTER_BYTES) }?;
        }
        memory.is_clean = false;
        Ok(Some(Self(memory)))
    }

    pub fn address(&self) -> usize {
        self.0.address
    }

    /// Says that the whole plan is queued. Without this, the next call zeroes the counters again.
    pub fn complete(mut self) {
        self.0.is_clean = true;
    }
}
