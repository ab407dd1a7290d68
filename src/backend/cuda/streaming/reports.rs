//! What the GPU finds in one piece of a part, in pinned memory: a report for each accumulator, and then any totals.
//!
//! `accumulate` gives the reports in one pass. It has no sieve, so behind one the two extremes take a pass each.

use std::{ptr, slice};

use super::totals::Totals;
use crate::backend::cuda::driver::Session;
use crate::backend::cuda::launch::launch;
use crate::backend::cuda::params::Report;
use crate::backend::cuda::plan;
use crate::error::Result;
use crate::exact::Summary;
use crate::problem::{Bundle, CHANNELS, Missing, Op, Part, Problem};

/// Behind a sieve, these take the reports' place. Each has a list of values, with room for the widest, and one of
/// indices.
const EXTREMES: [Op; 2] = [Op::Max, Op::Min];
const _: () = assert!(EXTREMES.len() * 2 * size_of::<u64>() <= size_of::<Report>());

pub fn bytes(piece: &Part) -> usize {
    totals_offset(piece) + totals_of(piece).map_or(0, Totals::bytes)
}

/// # Safety
/// The GPU reaches the piece. The pinned memory has room for [`bytes`], and outlasts the work.
pub unsafe fn queue(session: &Session, piece: &Part, pinned: usize) -> Result<()> {
    let device = &session.device.traits;
    // SAFETY: the caller promises the piece, and each launch writes its own share of the pinned memory.
    unsafe {
        if piece.sieve.is_none() {
            launch(session, &plan::accumulate::plan(piece, pinned, device)?)?;
        } else {
            for (i, op) in EXTREMES.into_iter().enumerate() {
                let [values, indices] = lists_of(piece, pinned, i);
                let extreme = as_problem(piece, op).with_packed_results(values, piece.dtype, Some(indices));
                launch(session, &plan::plan(Bundle::single(&extreme), device)?)?;
            }
        }
        let Some(totals) = totals_of(piece) else { return Ok(()) };
        totals.queue(session, [Ok(as_problem(piece, Op::Sum))].into_iter(), pinned + totals_offset(piece))
    }
}

/// Gives `add` each summary with its accumulator's address.
///
/// # Safety
/// The work of [`queue`] for this piece and this memory is done.
pub unsafe fn add(piece: &Part, pinned: usize, add: &dyn Fn(usize, &Summary)) {
    let channels = piece.axes[CHANNELS].len;
    for result in 0..piece.results() {
        let mut summary = Summary::new(piece.dtype);
        // SAFETY: the caller promises all that is read, in pinned memory, which is aligned to a page. Whole reports keep
        // the alignment of the totals.
        unsafe {
            let moments = totals_of(piece).map(|totals| totals.read(pinned + totals_offset(piece), result));
            summary.squares = moments.filter(|_| piece.keeps_squares).map(|moments| moments.squares);
            match moments.filter(|_| piece.sieve.is_some()) {
                None => add_report(&mut summary, piece, &list(pinned, piece.results())[result]),
                Some(moments) => {
                    (summary.count, summary.skipped) = (piece.elements() - moments.sum.skipped, moments.sum.skipped);
                    summary.sum = moments.sum;
                    add_extremes(&mut summary, piece, pinned, result);
                }
            }
        }
        add(piece.accumulator(result % channels, result / channels), &summary);
    }
}

fn add_report(summary: &mut Summary, piece: &Part, Report { digits, findings }: &Report) {
    summary.count = piece.elements() - findings.nans;
    summary.sum.add_digits(digits);
    if summary.count > 0 {
        summary.offer_max(findings.max.key, 0, || piece.first_index + findings.max.index);
        summary.offer_min(findings.min.key, 0, || piece.first_index + findings.min.index);
    }
    if findings.nans > 0 {
        summary.add_nans(findings.nans, piece.skip_nan, 0, || piece.first_index + findings.first_nan);
    }
}

/// # Safety
/// As for [`add`], and the piece has a sieve.
unsafe fn add_extremes(summary: &mut Summary, piece: &Part, pinned: usize, result: usize) {
    let (size, results) = (piece.dtype.size(), piece.results());
    let [(max, max_index), (min, min_index)] = [0, 1].map(|i| {
        let [values, indices] = lists_of(piece, pinned, i);
        // SAFETY: the caller promises both lists, which are aligned.
        let (values, indices): (&[u8], &[i64]) = unsafe { (list(values, results * size), list(indices, results)) };
        (values[result * size..][..size].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)), indices[result])
    });
    if summary.count > 0 {
        summary.offer_max(max, 0, || max_index);
        summary.offer_min(min, 0, || min_index);
    }
}

/// # Safety
/// So many items stand at the address, and nothing writes them during `'a`.
unsafe fn list<'a, T>(address: usize, len: usize) -> &'a [T] {
    // SAFETY: the caller promises them.
    unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(address), len) }
}

/// Where one of the [`EXTREMES`] has its values and its indices.
fn lists_of(piece: &Part, pinned: usize, extreme: usize) -> [usize; 2] {
    [0, 1].map(|list| pinned + (2 * extreme + list) * piece.results() * size_of::<u64>())
}

fn totals_offset(piece: &Part) -> usize {
    piece.results() * size_of::<Report>()
}

/// A further pass over the piece gives the squares, and behind a sieve the sum and the count.
fn totals_of(piece: &Part) -> Option<Totals> {
    let totals = Totals { results: piece.results(), has_squares: piece.keeps_squares };
    (piece.keeps_squares || piece.sieve.is_some()).then_some(totals)
}

fn as_problem(piece: &Part, op: Op) -> Problem {
    let Part { skip_nan, sieve, dtype, data, first_index, axes, .. } = *piece;
    let (missing, values, indices) = (Missing::default(), None, None);
    Problem { op, skip_nan, sieve, missing, dtype, output_dtype: dtype, data, values, indices, first_index, axes }
}
