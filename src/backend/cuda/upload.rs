//! Streams host input through the GPU in bounded pieces, each with all the elements of some results.

use super::delivery::Routes;
use super::memory::{Buffers, Kind};
use super::results::Results;
use super::ring::Ring;
use super::scratch::Scratch;
use super::session::Session;
use super::{driver, merge};
use crate::backend::environment;
use crate::backend::staging::{Packing, PieceShape};
use crate::error::{ErrorKind, Result};
use crate::problem::{Axis, Dtype, Problem};

/// How many staging buffers' worth a piece may take on the GPU, to keep each result's elements together.
const MOST_GROWTH: usize = 4;
/// The same where windows overlap: a piece that is not much larger than they are uploads each element many times.
const MOST_GROWTH_FOR_HALOS: usize = 128;

/// # Safety
/// The input is host memory, the outputs are as `buffers` says, and nothing else writes any of them during the call.
pub unsafe fn run(session: &Session, problem: &Problem, buffers: &Buffers) -> Result<()> {
    let staging_bytes = environment::staging_bytes()?;
    let mut problem = problem.normalised();
    // Earlier work on the stream may still be writing the input.
    session.wait()?;

    let growth = if problem.axes.iter().any(|axis| axis.overlaps()) { MOST_GROWTH_FOR_HALOS } else { MOST_GROWTH };
    let mut most_bytes = growth * staging_bytes;
    let (shape, mut uploads) = loop {
        let Some(shape) = PieceShape::for_input(&problem, staging_bytes, most_bytes) else {
            // SAFETY: as for this function.
            return unsafe { merge::run(session, &problem, buffers, staging_bytes) };
        };
        let bytes = shape.input_bytes(problem.dtype, &problem.axes);
        match Uploads::new(session, buffers, bytes) {
            Err(error) if error.kind == ErrorKind::OutOfMemory && bytes / 2 >= staging_bytes => most_bytes = bytes / 2,
            uploads => break (shape, uploads?),
        }
    };

    let mut results = Results::new(session, Routes::from_gpu(session, buffers, &mut problem)?)?;
    for piece in shape.pieces(&problem) {
        // SAFETY: as for this function, and the piece is no larger than its shape.
        unsafe { results.queue(&uploads.queue(&piece)?) }?;
    }
    // Before the last wait, which is when a pool gives back what it holds beyond its limit.
    drop(uploads);
    results.finish()
}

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
