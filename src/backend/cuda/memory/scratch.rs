//! Device memory for the work that a call queues: from the caller's workspace, or allocated in the stream's order.

use super::lease::{Lease, Side};
use crate::backend::cuda::driver::{self, Loan, Session, written};
use crate::backend::options::Workspace;
use crate::error::{Result, ensure, error};

/// It may be dropped as soon as the work that uses it is queued.
pub enum Scratch<'s> {
    Lent(Loan<'s>),
    Pooled {
        session: &'s Session,
        address: usize,
    },
    /// On a GPU without pools.
    Leased(Lease<'s>),
}

impl<'s> Scratch<'s> {
    /// What the kernels need. Any workspace was checked to have room, but for the pieces that an upload takes where
    /// the GPU is not full.
    pub fn new(session: &'s Session, bytes: usize) -> Result<Self> {
        if !session.arena.is_open() {
            return Self::allocate(session, bytes);
        }
        session.arena.lend(bytes).map(Self::Lent).ok_or_else(|| {
            error!(
                OutOfMemory,
                "the GPU is too full for the pieces that options.workspace has room for; free some memory"
            )
        })
    }

    /// For data on its way to or from the host, which an asynchronous call never has.
    pub fn allocate(session: &'s Session, bytes: usize) -> Result<Self> {
        if session.device.has_pools() {
            return Ok(Self::Pooled { session, address: allocate_pooled(session, bytes)? });
        }
        Lease::new(session, Side::Device, bytes).map(Self::Leased)
    }

    /// A graph would go on using a leased buffer after it was handed back.
    pub fn check_capture(session: &Session) -> Result<()> {
        ensure!(
            !session.capturing || session.device.has_pools() || session.arena.is_open(),
            Argument,
            "options.stream is being captured, but GPU {} has no memory pools, from which a graph could allocate; \
             give options.workspace, or make the call outside the capture",
            session.device.ordinal
        );
        Ok(())
    }

    /// For all that the session has taken so far. Without pools it is never 0, since a capture there must be given a
    /// workspace, and CUDA gives NULL for no bytes.
    pub fn workspace_bytes(session: &Session) -> usize {
        session.arena.most_used().max(if session.device.has_pools() { 0 } else { Workspace::ALIGNMENT })
    }

    pub fn address(&self) -> usize {
        match self {
            Self::Lent(loan) => loan.address,
            Self::Pooled { address, .. } => *address,
            Self::Leased(lease) => lease.address(),
        }
    }
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        let Self::Pooled { session, address } = *self else { return };
        // SAFETY: all the work that uses the memory is queued before this on the same stream.
        let freed = session.queue(|stream| unsafe { driver::cuMemFreeAsync(address, stream) });
        session.defer(freed);
        if freed.is_err() && !session.capturing && session.wait().is_ok() {
            // SAFETY: the wait has shown that the work which uses the memory is done.
            session.defer(unsafe { driver::cuMemFree_v2(address) });
        }
    }
}

/// Memory for the work that is queued on the stream from now on. A rehearsal gets the address 0.
pub fn allocate_pooled(session: &Session, bytes: usize) -> Result<usize> {
    let pool = session.device.pool()?;
    Ok(written(|address| {
        // SAFETY: the pool is never destroyed, and the driver writes one address.
        session.queue(|stream| unsafe { driver::cuMemAllocFromPoolAsync(address, bytes, pool, stream) })
    })?)
}

/// # Safety
/// `address` is scratch memory of the session's stream, of at least these bytes.
pub unsafe fn zero(session: &Session, address: usize, bytes: usize) -> Result<()> {
    // SAFETY: the caller promises these bytes, and the stream's order keeps other work off them.
    Ok(session.queue(|stream| unsafe { driver::cuMemsetD8Async(address, 0, bytes, stream) })?)
}
