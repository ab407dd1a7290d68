//! Summarises a part on the GPU, in bounded pieces. The host adds up one piece's reports while the GPU reads the next.

use std::{ptr, slice};

use super::launch::launch;
use super::memory::Buffers;
use super::params::Report;
use super::plan::accumulate::{MOST_AXIS_ELEMENTS, MOST_ELEMENTS, MOST_RESULTS, plan};
use super::ring::Ring;
use super::session::Session;
use super::upload::Uploads;
use super::{input_address, site_of_gpu_call};
use crate::backend::tile::Tile;
use crate::backend::{Options, environment, log};
use crate::error::Result;
use crate::exact::Summary;
use crate::problem::{Axis, BATCH, INNER, LANES, OUTER, Op, Problem};

/// Gives `add` summaries with their accumulators' addresses.
///
/// # Safety
/// The problem is a part's, and has elements. They are as `buffers` says, and nothing writes them during the call.
pub unsafe fn accumulate(
    problem: &Problem,
    buffers: &Buffers,
    options: &Options,
    add: &dyn Fn(usize, &Summary),
) -> Result<()> {
    let input = buffers.first();
    Session::run(options, site_of_gpu_call(buffers), |session| {
        session.device.check_usable()?;
        let mut problem = *problem;
        let (tile, mut uploads) = if input.is_on_gpu() {
            problem.data = input_address(session, input)?;
            (tile(&problem, usize::MAX), None)
        } else {
            // Earlier work on the stream may still be writing the input.
            session.wait()?;
            let tile = tile(&problem, environment::staging_bytes()?);
            (tile, Some(Uploads::new(session, buffers, tile.input_bytes(&by_element(&problem)))?))
        };

        let (mut ring, mut pending) = (Ring::new(session), [None; 2]);
        // SAFETY: the work that writes the reports is done.
        let collect = |(piece, reports): (Problem, usize)| unsafe { add_reports(&piece, reports, add) };
        for [lanes, inner, outer, batch] in tile.ranges(&by_element(&problem)) {
            let piece = problem.select(LANES, lanes).select(BATCH, batch);
            let piece = piece.select_taps(INNER, inner).select_taps(OUTER, outer);
            // SAFETY: the caller promises the input, and the piece is no larger than its tile.
            let piece = uploads.as_mut().map_or(Ok(piece), |uploads| unsafe { uploads.queue(&piece) })?;
            let turn = ring.advance()?;
            pending[turn].take().map(collect);
            let reports = ring.buffer(piece.results() * size_of::<Report>())?;
            // SAFETY: the GPU reaches the piece, and the pinned buffer.
            unsafe { launch(session, &plan(&piece, reports, &session.device.traits)?) }?;
            pending[turn] = Some((piece, reports));
        }
        drop(uploads);
        session.wait()?;
        pending.into_iter().flatten().for_each(collect);
        log::call("cuda", &session.trace, &problem);
        Ok(())
    })
}

/// With every element taken for a result, tiles cut the elements too.
fn by_element(problem: &Problem) -> Problem {
    Problem { axes: problem.axes.map(|axis| Axis::kept(axis.len, axis.stride)), ..*problem }
}

fn tile(problem: &Problem, most_bytes: usize) -> Tile {
    let elements = by_element(problem);
    Tile::ONE.grown(&elements, |tile| {
        tile.0[LANES] * tile.0[BATCH] <= MOST_RESULTS
            && tile.0[INNER].max(tile.0[OUTER]) <= MOST_AXIS_ELEMENTS
            && tile.results() <= MOST_ELEMENTS
            && tile.input_bytes(&elements) <= most_bytes
    })
}

/// # Safety
/// The piece's reports stand at the address.
unsafe fn add_reports(piece: &Problem, reports: usize, add: &dyn Fn(usize, &Summary)) {
    // SAFETY: as for this function.
    let reports: &[Report] = unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(reports), piece.results()) };
    let (lanes, elements) = (piece.axes[LANES].len, (piece.axes[INNER].len * piece.axes[OUTER].len) as u64);
    for (result, Report { digits, findings }) in reports.iter().enumerate() {
        let mut summary = Summary::new(piece.dtype);
        summary.count = elements - findings.nans;
        summary.sum.add_digits(digits);
        if summary.count > 0 {
            for (op, best) in [(Op::Max, findings.max), (Op::Min, findings.min)] {
                summary.offer(op, best.key, 0, || piece.first_index + best.index);
            }
        }
        if findings.nans > 0 {
            summary.add_nans(findings.nans, piece.skip_nan, 0, || piece.first_index + findings.first_nan);
        }
        add(piece.accumulator(result % lanes, result / lanes), &summary);
    }
}
