//! Takes the edges of a matrix with a border through bounded memory, where the fastest kernels can read them.

use crate::backend::cuda::driver::Session;
use crate::backend::cuda::launch::launch;
use crate::backend::cuda::memory::Scratch;
use crate::backend::cuda::plan::gather;
use crate::backend::cuda::tuning::{GATHERED_BYTES, MOST_GATHERINGS};
use crate::backend::staging::PieceShape;
use crate::error::Result;
use crate::problem::{Bundle, Problem};

/// Gives `queue` leads that have all the bundle's results together. Where the windows are too large for pieces, that is
/// the lead itself, which the kernels read through its map.
///
/// # Safety
/// The GPU reaches the input, and `queue` puts its work on the session's stream.
pub unsafe fn gather_borders(
    session: &Session,
    bundle: Bundle,
    mut queue: impl FnMut(&Problem) -> Result<()>,
) -> Result<()> {
    if bundle.lead.map().is_none_or(|map| map.border.is_none()) {
        return queue(bundle.lead);
    }
    let problem = &bundle.lead.normalised();
    let bytes = |shape: PieceShape| gather::bytes(problem, shape.lens(&problem.axes));
    let fits = |shape| bytes(shape) <= GATHERED_BYTES;
    let shape = PieceShape::efficient(problem, GATHERED_BYTES).shrunk(fits).grown(&problem.axes, fits);
    let whole = PieceShape(problem.axes.map(|axis| axis.results));
    if !fits(shape) || bytes(shape).saturating_mul(whole.results() / shape.results()) / MOST_GATHERINGS > bytes(whole) {
        return queue(problem);
    }
    let scratch = Scratch::new(session, bytes(shape))?;
    shape.pieces(problem).try_for_each(|piece| {
        let (plan, gathered) = gather::plan(&piece, scratch.address())?;
        // SAFETY: the caller promises the input, and the stream's order guards the scratch memory, which has room.
        unsafe { launch(session, &plan) }?;
        queue(&bundle.with_least_sieve(gathered))
    })
}
