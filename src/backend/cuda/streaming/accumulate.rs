//! Summarises a part on the GPU, in bounded pieces. The host adds up one piece's reports while the GPU reads the next.

use super::reports;
use super::upload::Uploads;
use crate::backend::cuda::driver::Session;
use crate::backend::cuda::memory::{Buffers, Ring};
use crate::backend::cuda::plan::accumulate::{MOST_AXIS_ELEMENTS, MOST_ELEMENTS, MOST_RESULTS};
use crate::backend::options::Options;
use crate::backend::staging::PieceShape;
use crate::error::Result;
use crate::exact::Summary;
use crate::problem::{Axis, BATCH, CHANNELS, Dtype, INNER, OUTER, Part};

/// Gives `add` summaries with their accumulators' addresses. A failure may come after some have been given.
///
/// # Safety
/// The part has elements. They are as `buffers` says, and nothing writes them during the call.
pub unsafe fn accumulate(
    part: &Part,
    buffers: &Buffers,
    options: &Options,
    add: &dyn Fn(usize, &Summary),
) -> Result<()> {
    let input = buffers.first();
    Session::run(options, buffers.site_of_gpu_call(), |session| {
        session.device.check_usable()?;
        let mut part = *part;
        // With every element taken for a result, a piece shape cuts the elements too.
        let elements = part.axes.map(|axis| Axis::kept(axis.len, axis.stride));
        let (shape, mut uploads) = if input.is_on_gpu() {
            buffers.reach_input(session, &mut part.data, &mut part.sieve)?;
            (piece_shape(part.dtype, &elements, usize::MAX), None)
        } else {
            // Earlier work on the stream may still be writing the input.
            session.wait()?;
            let shape = piece_shape(part.dtype, &elements, Uploads::piece_bytes(buffers)?);
            (shape, Some(Uploads::new(session, buffers, part.dtype, shape.input_bytes(part.dtype, &elements))?))
        };

        let (mut ring, mut pending) = (Ring::new(session), [None; 2]);
        // SAFETY: each use below follows a wait for the launch that writes these reports.
        let collect = |(piece, reports): (Part, usize)| unsafe { reports::add(&piece, reports, add) };
        for [channels, inner, outer, batch] in shape.ranges(&elements) {
            let mut piece =
                part.select(CHANNELS, channels).select(INNER, inner).select(OUTER, outer).select(BATCH, batch);
            if let Some(uploads) = &mut uploads {
                // SAFETY: the caller promises the input, and the buffer was sized for pieces of this shape.
                unsafe { uploads.queue_elements(piece.dtype, &mut piece.data, &mut piece.axes, &mut piece.sieve) }?;
            }
            let turn = ring.advance()?;
            pending[turn].take().map(collect);
            let reports = ring.buffer(reports::bytes(&piece))?;
            // SAFETY: the GPU reaches the piece, and the pinned buffer, which the ring keeps until the work is done.
            unsafe { reports::queue(session, &piece, reports) }?;
            pending[turn] = Some((piece, reports));
        }
        drop(uploads);
        session.wait()?;
        pending.into_iter().flatten().for_each(collect);
        session.trace.log(&part);
        Ok(())
    })
}

/// The largest pieces that one launch takes, and whose packed elements fit in `most_bytes`.
fn piece_shape(dtype: Dtype, elements: &[Axis; 4], most_bytes: usize) -> PieceShape {
    PieceShape::ONE.grown(elements, |shape| {
        shape.0[CHANNELS] * shape.0[BATCH] <= MOST_RESULTS
            && shape.0[INNER].max(shape.0[OUTER]) <= MOST_AXIS_ELEMENTS
            && shape.results() <= MOST_ELEMENTS
            && shape.input_bytes(dtype, elements) <= most_bytes
    })
}
