//! Two pinned buffers that take turns, so that the host works on one while the GPU works on the other.

use super::lease::{Lease, Side};
use crate::backend::cuda::driver::Session;
use crate::error::Result;

pub struct Ring<'s> {
    session: &'s Session,
    buffers: [Option<Lease<'s>>; 2],
    turn: usize,
}

impl<'s> Ring<'s> {
    pub fn new(session: &'s Session) -> Self {
        Self { session, buffers: [None, None], turn: 0 }
    }

    /// Moves on to the other buffer, once the work queued in its previous turn is done, and says which it is.
    pub fn advance(&mut self) -> Result<usize> {
        self.buffers[self.turn].as_ref().map_or(Ok(()), Lease::mark)?;
        self.turn ^= 1;
        self.buffers[self.turn].as_ref().map_or(Ok(()), Lease::wait)?;
        Ok(self.turn)
    }

    /// The address of this turn's buffer, which holds at least `bytes` of anything.
    pub fn buffer(&mut self, bytes: usize) -> Result<usize> {
        let buffer = &mut self.buffers[self.turn];
        match buffer {
            Some(lease) if lease.bytes() >= bytes => Ok(lease.address()),
            _ => Ok(buffer.insert(Lease::new(self.session, Side::Pinned, bytes)?).address()),
        }
    }
}
