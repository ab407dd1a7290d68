//! Decides where dilated windows are taken apart into their [phases](Problem::phases), which are not dilated.

use super::tiles::overlap;
use super::tuning::{MOST_REREADS_ACROSS, MOST_REREADS_DOWN, Tuning};
use crate::problem::{Axis, CHANNELS, INNER, OUTER, Problem, Reduction};

/// An axis of a normalised problem whose phases are better taken apart. The traversals take a dilation along
/// [`INNER`] as it is, so long as a window's span fits their lines.
pub fn axis_to_part(problem: &Problem, tuning: &Tuning) -> Option<usize> {
    let [_, x, y, _] = &problem.axes;
    let slides = |axis: &Axis| overlap(axis) > MOST_REREADS_ACROSS;
    let span_bytes = x.span().saturating_mul(problem.axes[CHANNELS].len * problem.dtype.size());
    let shares_rows = match problem.op.reduction() {
        Reduction::Extreme(_) => overlap(y) > MOST_REREADS_DOWN,
        // Running sums take no dilation down, whichever axis their windows overlap on.
        Reduction::Sum | Reduction::Moments => slides(x) || slides(y),
    };
    if y.dilation > 1 && shares_rows {
        Some(OUTER)
    } else {
        (x.dilation > 1 && slides(x) && span_bytes > tuning.longest_dilated_span).then_some(INNER)
    }
}
