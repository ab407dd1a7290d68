//! Copies one piece of host input after another to the GPU, with its gaps closed.

use crate::backend::cuda::catalog::CHUNK_BYTES;
use crate::backend::cuda::driver::Session;
use crate::backend::cuda::memory::{Buffers, Kind, Ring, Scratch};
use crate::backend::environment;
use crate::backend::staging::Packing;
use crate::error::Result;
use crate::problem::{Axis, Dtype, Map, Problem, Sieve};

/// One buffer on the GPU, which the stream's order guards. The host gathers the next bytes while the last travel.
pub struct Uploads<'s> {
    session: &'s Session,
    on_device: Scratch<'s>,
    /// Where a mask follows the elements there.
    mask_offset: usize,
    ring: Ring<'s>,
    staging_bytes: usize,
    is_pinned: bool,
}

impl<'s> Uploads<'s> {
    /// For pieces of at most `bytes` when packed, and their mask.
    pub fn new(session: &'s Session, buffers: &Buffers, dtype: Dtype, bytes: usize) -> Result<Self> {
        let mask_offset = bytes.next_multiple_of(CHUNK_BYTES);
        let bytes = if buffers.mask.is_some() { mask_offset + bytes / dtype.size() } else { bytes };
        Ok(Self {
            session,
            staging_bytes: environment::staging_bytes()?,
            on_device: Scratch::allocate(session, bytes)?,
            mask_offset,
            ring: Ring::new(session),
            is_pinned: buffers.first().kind == Kind::Pinned,
        })
    }

    /// How many bytes a piece's elements should take. With a mask, they leave half of the room to that.
    pub fn piece_bytes(buffers: &Buffers) -> Result<usize> {
        Ok(environment::staging_bytes()? >> usize::from(buffers.mask.is_some()))
    }

    /// Returns the piece with its input on the GPU, for work that is queued before the next upload.
    ///
    /// # Safety
    /// The piece's input is host memory, and fits.
    pub unsafe fn queue(&mut self, piece: &Problem) -> Result<Problem> {
        let mut piece = *piece;
        // SAFETY: the caller promises these elements.
        unsafe { self.queue_elements(piece.dtype, &mut piece.data, &mut piece.axes, &mut piece.sieve) }?;
        Ok(piece)
    }

    /// Makes the address, the axes and the sieve those of the elements on the GPU, for work that is queued before the
    /// next upload. A border's elements are then like any others.
    ///
    /// # Safety
    /// The elements and any mask are host memory, and fit.
    pub unsafe fn queue_elements(
        &mut self,
        dtype: Dtype,
        data: &mut usize,
        axes: &mut [Axis; 4],
        sieve: &mut Option<Sieve>,
    ) -> Result<()> {
        let (packing, to, size) = (Packing::of_elements(*data, dtype, axes), self.on_device.address(), dtype.size());
        let map = sieve.as_mut().and_then(|sieve| sieve.map.take());
        let (session, mask_at) = (self.session, to + self.mask_offset);
        // SAFETY: the source is pinned and outlasts the copy, and the bytes lie within the piece or its mask.
        let send = |to, from, bytes| unsafe { session.copy(to, from, bytes) };
        let has_mask = map.is_some_and(|map| map.mask.is_some());
        if let Some(from) = packing.contiguous().filter(|_| self.is_pinned && map.is_none()) {
            send(to, from, packing.bytes)?;
        } else if !session.rehearses {
            let at_once = self.staging_bytes / (size + usize::from(has_mask)) * size;
            for start in (0..packing.bytes).step_by(at_once) {
                let bytes = start..packing.bytes.min(start + at_once);
                let mask_bytes = if has_mask { bytes.len() / size } else { 0 };
                self.ring.advance()?;
                let pinned = self.ring.buffer(bytes.len() + mask_bytes)?;
                let mask = has_mask.then_some(pinned + bytes.len());
                // SAFETY: the caller promises the input, and the GPU is done with this buffer.
                unsafe {
                    match &map {
                        Some(map) => packing.gather_mapped(map, dtype, bytes.clone(), (pinned, mask), session.threads),
                        None => packing.gather(bytes.clone(), pinned, session.threads),
                    }
                }?;
                send(to + start, pinned, bytes.len())?;
                mask.map_or(Ok(()), |mask| send(mask_at + start / size, mask, mask_bytes))?;
            }
        }
        axes.iter_mut().zip(packing.strides).for_each(|(axis, stride)| axis.stride = stride);
        *data = to + packing.origin;
        if let Some(sieve) = sieve.as_mut().filter(|_| has_mask) {
            sieve.map = Some(Map::packed(to, dtype, packing.bytes / size, mask_at));
        }
        Ok(())
    }
}
