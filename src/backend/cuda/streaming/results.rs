//! Runs problems whose input the GPU can read, in bounded pieces where it cannot write an output.

use super::delivery::{Delivery, Routes};
use crate::backend::cuda::driver::Session;
use crate::backend::cuda::launch::launch;
use crate::backend::cuda::memory::{Ring, Scratch};
use crate::backend::cuda::plan;
use crate::backend::cuda::tuning;
use crate::backend::environment;
use crate::error::Result;
use crate::problem::{Bundle, Follower, Problem};

/// The host delivers one piece while the GPU computes the next.
pub struct Results<'s> {
    session: &'s Session,
    routes: Routes,
    /// Those of every problem that is queued.
    followers: &'s [Follower],
    piece_bytes: usize,
    ring: Ring<'s>,
    /// The piece whose results each of the ring's buffers is about to hold, and its address.
    pending: [Option<(Problem, usize)>; 2],
}

impl<'s> Results<'s> {
    pub fn new(session: &'s Session, routes: Routes, followers: &'s [Follower]) -> Result<Self> {
        Ok(Self {
            session,
            routes,
            followers,
            piece_bytes: environment::staging_bytes()?,
            ring: Ring::new(session),
            pending: [None, None],
        })
    }

    /// # Safety
    /// The GPU can read the input, and the outputs are as the routes say until [`Self::finish`] returns.
    pub unsafe fn queue(&mut self, problem: &Problem) -> Result<()> {
        let (session, bundle) = (self.session, Bundle { lead: problem, followers: self.followers });
        // SAFETY: every output of the piece is the GPU's to write, or has been redirected.
        let compute = |piece: Bundle| unsafe { launch(session, &plan::plan(piece, &session.device.traits)?) };
        if self.routes.are_direct() {
            return compute(bundle);
        }
        for piece in self.routes.piece_shape(bundle, self.piece_bytes).pieces(problem) {
            let turn = self.ring.advance()?;
            // SAFETY: the ring has waited for this buffer's work.
            unsafe { self.deliver(turn) }?;
            let delivery = Delivery { piece: bundle.over(&piece), routes: self.routes };
            let bytes = delivery.bytes();
            let pinned = self.ring.buffer(bytes)?;
            if bytes <= tuning::MOST_MAPPED_BYTES.min(self.piece_bytes / 4) {
                compute(delivery.redirected(pinned).bundle())?;
            } else {
                let on_device = Scratch::allocate(session, bytes)?;
                compute(delivery.redirected(on_device.address()).bundle())?;
                // SAFETY: both buffers hold these bytes, and outlast the copy.
                unsafe { session.copy(pinned, on_device.address(), bytes) }?;
            }
            self.pending[turn] = Some((piece, pinned));
        }
        Ok(())
    }

    /// Returns when all the queued results are written.
    pub fn finish(&mut self) -> Result<()> {
        self.session.wait()?;
        // SAFETY: all work is done.
        (0..self.pending.len()).try_for_each(|turn| unsafe { self.deliver(turn) })
    }

    /// # Safety
    /// The work that fills this buffer is done.
    unsafe fn deliver(&mut self, turn: usize) -> Result<()> {
        let Some((lead, pinned)) = &self.pending[turn].take() else { return Ok(()) };
        let delivery = Delivery { piece: Bundle { lead, followers: self.followers }, routes: self.routes };
        // SAFETY: the results are there, and whoever queued them promised the outputs.
        unsafe { delivery.deliver(self.session, *pinned) }
    }
}
