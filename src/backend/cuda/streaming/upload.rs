//! Copies one piece of host input after another to the GPU, with its gaps closed.

use crate::backend::cuda::driver::{self, Session};
use crate::backend::cuda::memory::{Buffers, Kind, Ring, Scratch};
use crate::backend::environment;
use crate::backend::staging::Packing;
use crate::error::Result;
use crate::problem::{Axis, Dtype, Problem};

/// One buffer on the GPU, which the stream's order guards. The host gathers the next bytes while the last travel.
pub struct Uploads<'s> {
    session: &'s Session,
    on_device: Scratch<'s>,
    ring: Ring<'s>,
    staging_bytes: usize,
    is_pinned: bool,
}

impl<'s> Uploads<'s> {
    /// For pieces of at most `bytes` when packed.
    pub fn new(session: &'s Session, buffers: &Buffers, bytes: usize) -> Result<Self> {
        Ok(Self {
            session,
            staging_bytes: environment::staging_bytes()?,
            on_device: Scratch::new(session, bytes)?,
            ring: Ring::new(session),
            is_pinned: buffers.first().kind == Kind::Pinned,
        })
    }

    /// Returns the piece with its input on the GPU, for work that is queued before the next upload.
    ///
    /// # Safety
    /// The piece's input is host memory, and fits.
    pub unsafe fn queue(&mut self, piece: &Problem) -> Result<Problem> {
        // SAFETY: the caller promises these elements.
        let (data, axes) = unsafe { self.queue_elements(piece.data, piece.dtype, piece.axes) }?;
        Ok(Problem { data, axes, ..*piece })
    }

    /// Returns the elements' address and axes on the GPU, for work that is queued before the next upload.
    ///
    /// # Safety
    /// The elements are host memory, and fit.
    pub unsafe fn queue_elements(
        &mut self,
        data: usize,
        dtype: Dtype,
        mut axes: [Axis; 4],
    ) -> Result<(usize, [Axis; 4])> {
        let packing = Packing::of_elements(data, dtype, &axes);
        let to = self.on_device.address();
        // SAFETY: the source is pinned and outlasts the copy, and the bytes lie within the piece.
        let send =
            |offset, from, bytes| unsafe { driver::cuMemcpyAsync(to + offset, from, bytes, self.session.queue()) };
        if let Some(from) = packing.contiguous().filter(|_| self.is_pinned) {
            send(0, from, packing.bytes)?;
        } else {
            for start in (0..packing.bytes).step_by(self.staging_bytes) {
                let bytes = start..packing.bytes.min(start + self.staging_bytes);
                self.ring.advance()?;
                let pinned = self.ring.buffer(bytes.len())?;
                // SAFETY: the caller promises the input, and the GPU is done with this buffer.
                unsafe { packing.gather(bytes.clone(), pinned, self.session.threads) }?;
                send(start, pinned, bytes.len())?;
            }
        }
        axes.iter_mut().zip(packing.strides).for_each(|(axis, stride)| axis.stride = stride);
        Ok((to + packing.origin, axes))
    }
}
