//! Streams results whose elements are too many for one piece: the GPU reduces parts, and the host merges them.

use std::ptr;

use super::delivery::{Route, Routes, deliver_from_host};
use super::results::Results;
use super::upload::Uploads;
use crate::backend::cuda::driver::{self, Session};
use crate::backend::cuda::launch::launch;
use crate::backend::cuda::memory::{Buffers, Lease, Scratch, Side};
use crate::backend::cuda::tuning;
use crate::backend::cuda::{params, plan};
use crate::backend::staging::{PieceShape, store};
use crate::error::Result;
use crate::exact::{KulischSum, Order, Rank};
use crate::problem::{Axis, Bundle, Dtype, Extreme, Problem, Reduction};

/// # Safety
/// The problem is normalised. Its input is host memory, its outputs are as `buffers` says, and nothing else writes any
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

    let mut uploads = Uploads::new(session, buffers, part_bytes)?;
    let mut reduce = |bundle: Bundle| {
        bundle.members().try_for_each(|piece| {
            let (piece, parts) = (&piece, parts(&piece, part_bytes));
            // SAFETY: the parts fit the upload buffer, and the piece's outputs are host memory.
            unsafe {
                match piece.op.reduction() {
                    Reduction::Extreme(extreme) => merge_extremes(session, &mut uploads, piece, extreme, parts),
                    Reduction::Sum | Reduction::Moments => merge_sums(session, &mut uploads, piece, parts),
                }
            }
        })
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
    piece: &Problem,
    parts: impl Iterator<Item = Problem>,
) -> Result<()> {
    let bytes = piece.results() * size_of::<params::ExactSum>();
    let (on_device, on_host) = (Scratch::new(session, bytes)?, Lease::new(session, Side::Pinned, bytes)?);
    // SAFETY: both buffers hold the sums and outlast the work, and the caller promises the parts.
    let sums: &[params::ExactSum] = unsafe {
        driver::cuMemsetD8Async(on_device.address(), 0, bytes, session.queue())?;
        for part in parts {
            launch(
                session,
                &plan::plan_exact_sums(&uploads.queue(&part)?, on_device.address(), &session.device.traits)?,
            )?;
        }
        driver::cuMemcpyAsync(on_host.address(), on_device.address(), bytes, session.queue())?;
        session.wait()?;
        std::slice::from_raw_parts(ptr::with_exposed_provenance(on_host.address()), piece.results())
    };
    let positions = piece.axes.iter().map(|axis| axis.counted(0) as u64).product();
    for (result, sum) in PieceShape::ONE.pieces(piece).zip(sums) {
        let bits = KulischSum::from(sum).finish(piece.op.divides().then_some(positions), piece.output_dtype);
        // SAFETY: the caller promises the outputs.
        unsafe { store(&result, bits, 0) };
    }
    Ok(())
}

const _: () = assert!(params::SUM_UNIT_DIGIT == KulischSum::UNIT_DIGIT, "the GPU's digits have the host's weights");

impl From<&params::ExactSum> for KulischSum {
    fn from(sum: &params::ExactSum) -> Self {
        let mut exact = Self::ZERO;
        exact.add_digits(&sum.digits);
        exact.skipped = sum.skipped;
        exact.saw_nan = sum.specials & params::SAW_NAN != 0;
        exact.saw_plus_infinity = sum.specials & params::SAW_PLUS_INFINITY != 0;
        exact.saw_minus_infinity = sum.specials & params::SAW_MINUS_INFINITY != 0;
        exact
    }
}

/// The GPU leaves a partial result for each part, and the host keeps the best.
///
/// # Safety
/// The parts are the piece's, lie in host memory and fit the upload buffer. The piece's outputs are host memory.
unsafe fn merge_extremes(
    session: &Session,
    uploads: &mut Uploads,
    piece: &Problem,
    extreme: Extreme,
    parts: impl Iterator<Item = Problem>,
) -> Result<()> {
    let order = Order::new(extreme, piece.dtype, piece.skip_nan);
    // A partial result must have the key of the element that it came from. The absolute value of a signed integer may
    // not fit its own type, so it comes back as a u64, whose low bits are an element with that absolute value.
    let dtype = if order.gives_elements() { piece.dtype } else { Dtype::U64 };
    let (count, size) = (piece.results(), dtype.size());
    let mut values = filled(0_u8, tuning::PARTS_AT_ONCE * count * size)?;
    let mut indices = filled(0_i64, tuning::PARTS_AT_ONCE * count)?;
    let mut best = filled(None, count)?;

    let indices_route = if piece.indices.is_some() { Route::ToHost } else { Route::Direct };
    let mut results = Results::new(session, Routes { values: Route::ToHost, indices: indices_route }, &[])?;
    let mut parts = parts.peekable();
    while parts.peek().is_some() {
        let mut found = 0;
        let (values_at, indices_at) =
            (values.as_mut_ptr().expose_provenance(), indices.as_mut_ptr().expose_provenance());
        for part in parts.by_ref().take(tuning::PARTS_AT_ONCE) {
            let indices_at = piece.indices.map(|_| indices_at + found * size_of::<i64>());
            let part = part.with_packed_results(values_at + found * size, dtype, indices_at);
            // SAFETY: the caller promises the parts, and the vectors have room for their results.
            unsafe { results.queue(&uploads.queue(&part)?) }?;
            found += count;
        }
        results.finish()?;
        for (i, (value, &index)) in values.chunks(size).zip(&indices).take(found).enumerate() {
            let bits = value.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            // Parts that skipped everything all have the index -1.
            best[i % count] = best[i % count].max(Some(Rank::new(order.key(bits), index)));
        }
    }
    for (result, winner) in PieceShape::ONE.pieces(piece).zip(best.into_iter().flatten()) {
        // SAFETY: the caller promises the outputs.
        unsafe { store(&result, order.value(winner.key, piece.output_dtype), winner.index()) };
    }
    Ok(())
}

fn filled<T: Clone>(item: T, len: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(len)?;
    items.resize(len, item);
    Ok(items)
}
