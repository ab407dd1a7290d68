//! Turns windows with a dilation `d` into undilated ones on every `d`th element.
//!
//! Only windows whose taps leave the same remainder by `d` share elements. Each such *phase* is an undilated problem.
//! Neighbouring phases mostly have the same geometry, and then stand side by side along a further axis.

use num_integer::gcd;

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
        Reduction::Sum => slides(x) || slides(y),
    };
    if y.dilation > 1 && shares_rows {
        Some(OUTER)
    } else {
        (x.dilation > 1 && slides(x) && span_bytes > tuning.longest_dilated_span).then_some(INNER)
    }
}

/// Problems that are not dilated along the axis, and that have each of its results once.
pub fn parts(problem: &Problem, axis_index: usize) -> impl Iterator<Item = Problem> {
    let axis = &problem.axes[axis_index];
    let spare = problem.axes.iter().position(|axis| axis.len == 1 && axis.size == 1);
    let (phases, mut next) = (period(axis).min(axis.results), 0);
    std::iter::from_fn(move || {
        let first = Some(next).filter(|&first| first < phases)?;
        let (undilated, element) = phase(axis, first);
        let is_alike = |&other: &usize| phase(axis, other) == (undilated, element + (other - first) * axis.step);
        let count = 1 + spare.map_or(0, |_| (first + 1..phases).take_while(is_alike).count());
        next += count;

        let mut part = Problem {
            data: problem.data.wrapping_add_signed(element as isize * axis.stride),
            first_index: problem.first_index + element as i64 * axis.index_weight,
            values: problem.values.map(|at| at.wrapping_add_signed(first as isize * axis.values_stride)),
            indices: problem.indices.map(|at| at.wrapping_add_signed(first as isize * axis.indices_stride)),
            ..*problem
        };
        part.axes[axis_index] = undilated;
        if let Some(spare) = spare.filter(|_| count > 1) {
            part.axes[spare] = Axis {
                index_weight: axis.index_weight * axis.step as i64,
                values_stride: axis.values_stride,
                indices_stride: axis.indices_stride,
                ..Axis::kept(count, axis.stride * axis.step as isize)
            };
        }
        Some(part)
    })
}

/// Windows this far apart are in the same phase.
fn period(axis: &Axis) -> usize {
    axis.dilation / gcd(axis.dilation, axis.step)
}

/// The axis of the phase that starts with this window, and its first element.
fn phase(axis: &Axis, window: usize) -> (Axis, usize) {
    let (dilation, first, start) = (axis.dilation, axis.taps(window).first, axis.window_start(window));
    let (len, results) = ((axis.len - first).div_ceil(dilation), (axis.results - window).div_ceil(period(axis)));
    let (element_spacing, result_spacing) =
        (if len > 1 { dilation } else { 0 }, if results > 1 { period(axis) } else { 0 });
    let undilated = Axis {
        len,
        stride: axis.stride * element_spacing as isize,
        index_weight: axis.index_weight * element_spacing as i64,
        results,
        size: axis.size,
        step: axis.step / (dilation / period(axis)),
        dilation: 1,
        start: -((start.abs_diff(first as isize) / dilation) as isize),
        counted_before: if start < 0 { (first + axis.counted_before) / dilation } else { 0 },
        counted_after: (axis.len + axis.counted_after - first).div_ceil(dilation) - len,
        values_stride: axis.values_stride * result_spacing as isize,
        indices_stride: axis.indices_stride * result_spacing as isize,
    };
    (undilated, first)
}
