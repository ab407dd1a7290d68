//! Streams host input through the GPU: in pieces that each have all the elements of some results, where those fit.

use super::delivery::Routes;
use super::merge::reduce_in_parts;
use super::results::Results;
use super::upload::Uploads;
use crate::backend::cuda::driver::Session;
use crate::backend::cuda::memory::Buffers;
use crate::backend::cuda::tuning;
use crate::backend::staging::PieceShape;
use crate::error::{ErrorKind, Result};
use crate::problem::Bundle;

/// # Safety
/// The input is host memory, and the outputs are as `buffers` says. `reached` is the same bundle, with the addresses
/// and the routes by which the GPU writes them. Nothing else writes any buffer during the call.
pub unsafe fn reduce_host_input(
    session: &Session,
    bundle: Bundle,
    buffers: &Buffers,
    (routes, reached): (Routes, Bundle),
) -> Result<()> {
    let staging_bytes = Uploads::piece_bytes(buffers)?;
    let problem = reached.lead.normalised();
    // Earlier work on the stream may still be writing the input.
    session.wait()?;

    let growth = if problem.axes.iter().any(|axis| axis.overlaps()) {
        tuning::MOST_GROWTH_FOR_HALOS
    } else {
        tuning::MOST_GROWTH
    };
    let mut most_bytes = growth * staging_bytes;
    let (shape, mut uploads) = loop {
        let Some(shape) = PieceShape::for_input(&problem, staging_bytes, most_bytes) else {
            // SAFETY: the caller promises the buffers, and the problem is normalised.
            return unsafe { reduce_in_parts(session, bundle.over(&bundle.lead.normalised()), buffers, staging_bytes) };
        };
        let bytes = shape.input_bytes(problem.dtype, &problem.axes);
        match Uploads::new(session, buffers, problem.dtype, bytes) {
            Err(error) if error.kind == ErrorKind::OutOfMemory && bytes / 2 >= staging_bytes => most_bytes = bytes / 2,
            uploads => break (shape, uploads?),
        }
    };

    let mut results = Results::new(session, routes, reached.followers)?;
    for piece in shape.pieces(&problem) {
        // SAFETY: the caller promises the buffers until `finish`, and the upload buffer was sized for this shape.
        unsafe { results.queue(&uploads.queue(&piece)?) }?;
    }
    // Before the last wait, which is when a pool gives back what it holds beyond its limit.
    drop(uploads);
    results.finish()
}
