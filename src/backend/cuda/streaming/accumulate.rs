//! Summarises a part on the GPU, in bounded pieces. The host adds up one piece's reports while the GPU reads the next.

use std::{ptr, slice};

use super::totals::Totals;
use super::upload::Uploads;
use crate::backend::cuda::driver::Session;
use crate::backend::cuda::launch::launch;
use crate::backend::cuda::memory::{Buffers, Ring};
use crate::backend::cuda::params::Report;
use crate::backend::cuda::plan::accumulate::{MOST_AXIS_ELEMENTS, MOST_ELEMENTS, MOST_RESULTS, plan};
use crate::backend::options::Options;
use crate::backend::staging::PieceShape;
use crate::backend::{environment, log};
use crate::error::Result;
use crate::exact::Summary;
use crate::problem::{Axis, BATCH, CHANNELS, Dtype, INNER, OUTER, Op, Part, Problem};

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
            part.data = input.input_address(session)?;
            (piece_shape(part.dtype, &elements, usize::MAX), None)
        } else {
            // Earlier work on the stream may still be writing the input.
            session.wait()?;
            let shape = piece_shape(part.dtype, &elements, environment::staging_bytes()?);
            (shape, Some(Uploads::new(session, buffers, shape.input_bytes(part.dtype, &elements))?))
        };

        let (mut ring, mut pending) = (Ring::new(session), [None; 2]);
        // SAFETY: each use below follows a wait for the launch that writes these reports.
        let collect = |(piece, reports): (Part, usize)| unsafe { add_reports(&piece, reports, add) };
        for [channels, inner, outer, batch] in shape.ranges(&elements) {
            let mut piece =
                part.select(CHANNELS, channels).select(INNER, inner).select(OUTER, outer).select(BATCH, batch);
            if let Some(uploads) = &mut uploads {
                // SAFETY: the caller promises the input, and the buffer was sized for pieces of this shape.
                (piece.data, piece.axes) = unsafe { uploads.queue_elements(piece.data, piece.dtype, piece.axes) }?;
            }
            let turn = ring.advance()?;
            pending[turn].take().map(collect);
            let reports = ring.buffer(reports_bytes(&piece) + squares_of(&piece).map_or(0, Totals::bytes))?;
            // SAFETY: the GPU reaches the piece, and the pinned buffer, which the ring keeps until the launch is done.
            unsafe { launch(session, &plan(&piece, reports, &session.device.traits)?) }?;
            if let Some(squares) = squares_of(&piece) {
                // SAFETY: as for the launch before, and the buffer has room for the totals after the reports.
                unsafe {
                    squares.queue(session, [Ok(as_problem(&piece))].into_iter(), reports + reports_bytes(&piece))
                }?;
            }
            pending[turn] = Some((piece, reports));
        }
        drop(uploads);
        session.wait()?;
        pending.into_iter().flatten().for_each(collect);
        log::call("cuda", &session.trace, &part);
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

fn reports_bytes(piece: &Part) -> usize {
    piece.results() * size_of::<Report>()
}

/// The squares are summed by a second pass over the piece, while it is on the GPU.
fn squares_of(piece: &Part) -> Option<Totals> {
    piece.keeps_squares.then_some(Totals { results: piece.results(), has_squares: true })
}

fn as_problem(piece: &Part) -> Problem {
    let Part { skip_nan, sieve, dtype, data, first_index, axes, .. } = *piece;
    let (op, missing) = (Op::SumSquares, Default::default());
    Problem {
        op,
        skip_nan,
        sieve,
        missing,
        dtype,
        output_dtype: dtype,
        data,
        values: None,
        indices: None,
        first_index,
        axes,
    }
}

/// # Safety
/// The piece's reports stand at the address, and any totals of its squares after them.
unsafe fn add_reports(piece: &Part, reports: usize, add: &dyn Fn(usize, &Summary)) {
    let totals = reports + reports_bytes(piece);
    // SAFETY: the caller promises one report for each result, in pinned memory, which is aligned to a page.
    let reports: &[Report] = unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(reports), piece.results()) };
    let (channels, elements) = (piece.axes[CHANNELS].len, piece.elements());
    for (result, Report { digits, findings }) in reports.iter().enumerate() {
        let mut summary = Summary::new(piece.dtype);
        summary.count = elements - findings.nans;
        summary.sum.add_digits(digits);
        // SAFETY: the caller promises the totals, and whole reports keep their alignment.
        summary.squares = squares_of(piece).map(|squares| unsafe { squares.read(totals, result) }.squares);
        if summary.count > 0 {
            summary.offer_max(findings.max.key, 0, || piece.first_index + findings.max.index);
            summary.offer_min(findings.min.key, 0, || piece.first_index + findings.min.index);
        }
        if findings.nans > 0 {
            summary.add_nans(findings.nans, piece.skip_nan, 0, || piece.first_index + findings.first_nan);
        }
        add(piece.accumulator(result % channels, result / channels), &summary);
    }
}
