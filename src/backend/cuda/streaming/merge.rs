//! Streams results whose elements are too many for one piece: the GPU reduces parts, and the host merges them.

use std::mem;

use arrayvec::ArrayVec;

use super::delivery::{Route, Routes, deliver_from_host};
use super::results::Results;
use super::totals::Totals;
use super::upload::Uploads;
use crate::backend::cuda::driver::Session;
use crate::backend::cuda::memory::{Buffers, Lease, Side};
use crate::backend::cuda::tuning;
use crate::backend::staging::{PieceShape, store};
use crate::error::Result;
use crate::exact::{Order, Rank};
use crate::problem::{Axis, Bundle, Dtype, Missing, Op, Problem, Reduction};

/// # Safety
/// The lead is normalised. Its input is host memory, its outputs are as `buffers` says, and nothing else writes any
/// of them during the call.
pub unsafe fn reduce_in_parts(session: &Session, bundle: Bundle, buffers: &Buffers, part_bytes: usize) -> Result<()> {
    let problem = bundle.lead;
    let mut shape = PieceShape::efficient(problem, part_bytes);
    for (results, _) in shape.0.iter_mut().zip(problem.axes).filter(|(_, axis)| !axis.is_kept()) {
        *results = 1;
    }
    let most_results =
        tuning::MOST_MERGED_RESULTS.min(part_bytes / problem.dtype.size() / tuning::LEAST_MERGED_ELEMENTS);
    let shape = shape.shrunk(|shape| shape.results() <= most_results);

    let mut uploads = Uploads::new(session, buffers, problem.dtype, part_bytes)?;
    let mut reduce = |piece: Bundle| {
        let parts = parts(piece.lead, part_bytes);
        // SAFETY: the parts fit the upload buffer, and the piece's outputs are host memory.
        unsafe {
            match piece.lead.op.reduction() {
                Reduction::Extreme(_) => merge_extremes(session, &mut uploads, piece, parts),
                Reduction::Sum | Reduction::Moments => merge_sums(session, &mut uploads, piece, parts),
            }
        }
    };
    let routes = Routes::from_host(buffers);
    // SAFETY: the routes are made from `buffers`, which the caller promises to describe the outputs.
    shape
        .pieces(problem)
        .try_for_each(|piece| unsafe { deliver_from_host(session, bundle.over(&piece), routes, &mut reduce) })
}

/// Each part has all the piece's results, and some elements of each. An axis that is not kept has one window.
fn parts(piece: &Problem, part_bytes: usize) -> impl Iterator<Item = Problem> {
    let reducing = || (0..4).filter(|&axis_index| !piece.axes[axis_index].is_kept());
    let whole = reducing()
        .fold(*piece, |whole, axis_index| whole.select_taps(axis_index, 0..piece.axes[axis_index].taps(0).count));
    // With every element taken for a result, a piece shape cuts the elements.
    let elements = whole.axes.map(|axis| Axis::kept(axis.len, axis.stride));
    let shape = PieceShape(whole.axes.map(|axis| axis.results))
        .grown(&elements, |shape| shape.input_bytes(whole.dtype, &elements) <= part_bytes);
    shape.ranges(&elements).map(move |ranges| {
        reducing().fold(whole, |part, axis_index| part.select_taps(axis_index, ranges[axis_index].clone()))
    })
}

/// The GPU adds every part to the same Kulisch accumulators, and the host rounds each of those once.
///
/// # Safety
/// The parts are the piece's, lie in host memory and fit the upload buffer. The piece's outputs are host memory.
unsafe fn merge_sums(
    session: &Session,
    uploads: &mut Uploads,
    piece: Bundle,
    parts: impl Iterator<Item = Problem>,
) -> Result<()> {
    let has_squares = piece.outputs().any(|output| output.op.uses_squares());
    let totals = Totals { results: piece.lead.results(), has_squares };
    let on_host = Lease::new(session, Side::Pinned, totals.bytes())?;
    // SAFETY: the caller promises the parts, each is uploaded just before its launch, and the wait follows.
    unsafe { totals.queue(session, parts.map(|part| uploads.queue(&part)), on_host.address()) }?;
    session.wait()?;
    if session.rehearses {
        return Ok(());
    }
    let elements = piece.lead.axes.iter().map(|axis| axis.taps(0).count as u64).product();
    let positions = piece.lead.axes.iter().map(|axis| axis.counted(0) as u64).product();
    for (i, result) in PieceShape::ONE.pieces(piece.lead).enumerate() {
        // SAFETY: the work is done, and pinned memory is aligned to a page.
        let moments = unsafe { totals.read(on_host.address(), i) };
        for member in piece.over(&result).members() {
            let (Problem { op, output_dtype, missing, .. }, left_out) = (member, moments.sum.skipped);
            let is_missing = member.sieve.is_some() && missing.applies(op, elements - left_out, positions - left_out);
            let bits = if is_missing {
                missing.bits(output_dtype)
            } else {
                moments.finish(op, elements, positions, output_dtype)
            };
            // SAFETY: the caller promises the outputs.
            unsafe { store(&member, bits, 0) };
        }
    }
    Ok(())
}

/// The GPU leaves a partial result of each member for each part, and the host keeps the best.
///
/// # Safety
/// The parts are the piece's, lie in host memory and fit the upload buffer. The piece's outputs are host memory.
unsafe fn merge_extremes(
    session: &Session,
    uploads: &mut Uploads,
    piece: Bundle,
    parts: impl Iterator<Item = Problem>,
) -> Result<()> {
    let mut contests = ArrayVec::<_, 2>::new();
    for member in piece.members() {
        contests.push(Contest::new(member)?);
    }
    let indices_route = if piece.lead.indices.is_some() { Route::ToHost } else { Route::Direct };
    let mut results = Results::new(session, Routes { values: Route::ToHost, indices: indices_route }, &[])?;
    let mut counts = Results::new(session, Routes { values: Route::ToHost, indices: Route::Direct }, &[])?;
    let mut parts = parts.peekable();
    while parts.peek().is_some() {
        for part in parts.by_ref().take(tuning::PARTS_AT_ONCE) {
            // SAFETY: the caller promises the parts, and each contest has room for the results of this many.
            unsafe {
                let uploaded = uploads.queue(&part)?;
                for contest in &mut contests {
                    contest.count(&uploaded).map_or(Ok(()), |count| counts.queue(&count))?;
                    results.queue(&contest.enter(&uploaded))?;
                }
            }
        }
        results.finish()?;
        counts.finish()?;
        contests.iter_mut().for_each(Contest::judge);
    }
    if session.rehearses {
        return Ok(());
    }
    for Contest { member, order, best, .. } in contests {
        let Problem { op, output_dtype, missing, .. } = member;
        for (result, (winner, values)) in PieceShape::ONE.pieces(&member).zip(best) {
            let (bits, index) = match winner.filter(|_| member.sieve.is_none() || !missing.applies(op, values, values))
            {
                Some(winner) => (order.value(winner.key, output_dtype), winner.index()),
                None => (missing.bits(output_dtype), -1),
            };
            // SAFETY: the caller promises the outputs.
            unsafe { store(&result, bits, index) };
        }
    }
    Ok(())
}

/// One extreme's best partial results so far, and room for those of some more parts.
struct Contest {
    member: Problem,
    order: Order,
    /// That of the partial results.
    dtype: Dtype,
    values: Vec<u8>,
    indices: Vec<i64>,
    /// How many values each has. Only a sieve has them counted, and otherwise they stay 1.
    counts: Vec<u64>,
    /// How many of those are on their way.
    entered: usize,
    /// With the total of their counts.
    best: Vec<(Option<Rank>, u64)>,
}

impl Contest {
    fn new(member: Problem) -> Result<Self> {
        let Reduction::Extreme(extreme) = member.op.reduction() else { unreachable!("extremes bundle only with such") };
        let order = Order::new(extreme, member.dtype, member.skip_nan);
        // A partial result must have the key of the element that it came from. The absolute value of a signed integer
        // may not fit its own type, so it comes back as a u64, whose low bits are an element with that absolute value.
        let dtype = if order.gives_elements() { member.dtype } else { Dtype::U64 };
        let room = tuning::PARTS_AT_ONCE * member.results();
        let (values, indices) = (filled(0, room * dtype.size())?, filled(0, room)?);
        let (counts, best) = (filled(1, room)?, filled((None, 0), member.results())?);
        Ok(Self { member, order, dtype, values, indices, counts, entered: 0, best })
    }

    /// Behind a sieve: the count of the part that enters next, with its results sent here.
    fn count(&mut self, part: &Problem) -> Option<Problem> {
        let counts = self.counts.as_mut_ptr().expose_provenance() + self.entered * size_of::<u64>();
        part.sieve.map(|_| Problem { op: Op::Count, ..part.with_packed_results(counts, Dtype::U64, None) })
    }

    /// The part as this extreme's problem, with its results sent here.
    fn enter(&mut self, part: &Problem) -> Problem {
        let values = self.values.as_mut_ptr().expose_provenance() + self.entered * self.dtype.size();
        let indices = self.indices.as_mut_ptr().expose_provenance() + self.entered * size_of::<i64>();
        self.entered += self.best.len();
        let packed = part.with_packed_results(values, self.dtype, part.indices.map(|_| indices));
        Problem { op: self.member.op, missing: Missing::default(), ..packed }
    }

    /// Once the results of all that were entered have arrived.
    fn judge(&mut self) {
        let (count, partials) = (self.best.len(), self.values.chunks(self.dtype.size()).zip(&self.indices));
        for (i, (value, &index)) in partials.take(mem::take(&mut self.entered)).enumerate() {
            let bits = value.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            // Parts that skipped everything without a sieve all have the index -1.
            let (best, values) = &mut self.best[i % count];
            *best = (*best).max((self.counts[i] > 0).then(|| Rank::new(self.order.key(bits), index)));
            *values += self.counts[i];
        }
    }
}

fn filled<T: Clone>(item: T, len: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(len)?;
    items.resize(len, item);
    Ok(items)
}
