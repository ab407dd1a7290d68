//! Device memory for the work that a call queues, allocated and freed in the stream's order.

use super::lease::{Lease, Side};
use crate::backend::cuda::driver::{self, Session, written};
use crate::error::{Result, ensure};

/// It may be dropped as soon as the work that uses it is queued.
pub enum Scratch<'s> {
    Pooled {
        session: &'s Session,
        address: usize,
    },
    /// On a GPU without pools.
    Leased(Lease<'s>),
}

impl<'s> Scratch<'s> {
    pub fn new(session: &'s Session, bytes: usize) -> Result<Self> {
        if session.device.has_pools() {
            return Ok(Self::Pooled { session, address: allocate_pooled(session, bytes)? });
        }
        Lease::new(session, Side::Device, bytes).map(Self::Leased)
    }

    /// A graph would go on using a leased buffer after it was handed back.
    pub fn check_capture(session: &Session) -> Result<()> {
        ensure!(
            !session.capturing || session.device.has_pools(),
            Argument,
            "options.stream is being captured, but GPU {} has no memory pools, which a graph needs; make the call \
             outside the capture",
            session.device.ordinal
        );
        Ok(())
    }

    pub fn address(&self) -> usize {
        match self {
            Self::Pooled { address, .. } => *address,
            Self::Leased(lease) => lease.address(),
        }
    }
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        let Self::Pooled { session, address } = *self else { return };
        // SAFETY: all the work that uses the memory is queued before this on the same stream.
        let freed = unsafe { driver::cuMemFreeAsync(address, session.queue()) };
        session.defer(freed);
        if freed.is_err() && !session.capturing && session.wait().is_ok() {
            // SAFETY: the wait has shown that the work which uses the memory is done.
            session.defer(unsafe { driver::cuMemFree_v2(address) });
        }
    }
}

/// Memory for the work that is queued on the stream from now on.
pub fn allocate_pooled(session: &Session, bytes: usize) -> Result<usize> {
    let pool = session.device.pool()?;
    // SAFETY: the pool is never destroyed, and the driver writes one address.
    Ok(written(|address| unsafe { driver::cuMemAllocFromPoolAsync(address, bytes, pool, session.queue()) })?)
}

/// # Safety
/// `address` is scratch memory of the session's stream, of at least these bytes.
pub unsafe fn zero(session: &Session, address: usize, bytes: usize) -> Result<()> {
    // SAFETY: the caller promises these bytes, and the stream's order keeps other work off them.
    Ok(unsafe { driver::cuMemsetD8Async(address, 0, bytes, session.queue()) }?)
}
