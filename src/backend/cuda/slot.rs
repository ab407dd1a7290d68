//! Small scratch memory that a stream keeps, so that a plan which cleans up after itself costs only its launches.
//!
//! The stream's order alone guards a slot. The library never learns that a stream has ended, so a slot is never handed
//! on: the first streams get one each, and later ones allocate for each call.

use std::sync::{Mutex, MutexGuard};

use once_cell::sync::OnceCell;

use super::plan::{COUNTER_BYTES, SLOT_BYTES};
use super::scratch::{allocate_pooled, zero};
use super::session::{Session, StreamId};
use crate::error::Result;

/// For each GPU.
pub const SLOT_COUNT: usize = 64;

#[derive(Default)]
pub struct Slot {
    owner: OnceCell<StreamId>,
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    /// From the pool, so it outlives a reset. Never freed.
    address: Option<usize>,
    /// The counters will be zero when the stream has run all that is queued.
    is_clean: bool,
}

/// Keeps other threads from putting their launches between this call's, on the same stream.
pub struct Claim {
    memory: MutexGuard<'static, Memory>,
    pub address: usize,
}

impl Claim {
    /// `None` where the stream has no slot, or another thread is using it. A graph gets none: it may run on any stream.
    pub fn new(session: &Session) -> Result<Option<Self>> {
        if session.capturing || !session.device.has_pools() {
            return Ok(None);
        }
        let stream = session.stream_id()?;
        let slot = session.device.slots.iter().find(|slot| *slot.owner.get_or_init(|| stream) == stream);
        let Some(mut memory) = slot.and_then(|slot| slot.memory.try_lock().ok()) else { return Ok(None) };
        let address = match memory.address {
            Some(address) => address,
            None => *memory.address.insert(allocate_pooled(session, SLOT_BYTES)?),
        };
        if !memory.is_clean {
            // SAFETY: the slot is this stream's, and larger than the counters.
            unsafe { zero(session, address, COUNTER_BYTES) }?;
        }
        memory.is_clean = false;
        Ok(Some(Self { memory, address }))
    }

    /// Says that the whole plan is queued. Without this, the next call zeroes the counters again.
    pub fn complete(mut self) {
        self.memory.is_clean = true;
    }
}
