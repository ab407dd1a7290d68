//! Rewrites a problem into the simplest one with the same results, so that the back ends meet few shapes.

use super::{Axis, BATCH, CHANNELS, INNER, OUTER, Problem};

impl Problem {
    /// Afterwards:
    /// - an axis with one window is whole unless padding counts, and one with windows of one element is kept;
    /// - strides are not negative, except along a reducing axis where indices are wanted;
    /// - windows that each take whole, adjoining rows are long rows, unless they run backwards;
    /// - neighbours in memory are merged where both are kept or both are whole;
    /// - axes stand in the order of their strides, as far as their roles allow, and [`Axis::UNIT`] fills the rest. So
    ///   column-major data looks row-major, and [`CHANNELS`] is in use when the fastest axis is kept.
    pub fn normalised(&self) -> Self {
        let mut problem = *self;
        if !self.has_elements() {
            return problem;
        }
        let mut axes = [Axis::UNIT; 4];
        let mut len = 0;
        for axis_index in 0..4 {
            if self.axes[axis_index].len > 1 || self.axes[axis_index].size > 1 {
                problem.simplify(axis_index);
                if problem.axes[axis_index].len > 1 || problem.axes[axis_index].size > 1 {
                    axes[len] = problem.axes[axis_index];
                    len += 1;
                }
            }
        }
        sort(&mut axes[..len]);
        if let Some((faster, pair)) = (1..len).find_map(|i| Some((i - 1, long_rows(&axes[i - 1], &axes[i])?))) {
            axes[faster..][..2].copy_from_slice(&pair);
            sort(&mut axes[..len]);
        }
        problem.axes = arranged(merge_neighbours(&mut axes[..len]));
        problem
    }

    fn simplify(&mut self, axis_index: usize) {
        if self.indices.is_none() {
            self.axes[axis_index].index_weight = 0;
        }
        let axis = self.axes[axis_index];
        let taps = axis.taps(0);
        self.axes[axis_index] = if axis.size == 1 {
            spaced(&axis, Axis::kept(axis.results, 0), axis.step)
        } else if axis.results == 1 && axis.counted(0) == taps.count {
            self.advance(axis_index, taps.first, 0);
            // Of equal values the first wins, so an extreme needs only as many copies of a broadcast as it must count.
            let min_count = self.sieve.map_or(0, |_| self.missing.min_count);
            let copies = usize::try_from(min_count).unwrap_or(usize::MAX).clamp(1, taps.count);
            let len = if axis.stride == 0 && self.op.reduction().selects() { copies } else { taps.count };
            spaced(&axis, Axis::whole(len, 0), axis.dilation)
        } else {
            axis.select(0..axis.results).0
        };

        let axis = self.axes[axis_index];
        if axis.stride < 0 && (axis.size == 1 || self.indices.is_none()) {
            self.advance(axis_index, axis.len - 1, axis.results - 1);
            self.axes[axis_index] = axis.reversed();
        }
    }
}

/// Fastest first. A broadcast axis is no neighbour of any other, so it goes last.
pub(super) fn sort(axes: &mut [Axis]) {
    axes.sort_unstable_by_key(|axis| axis.stride.unsigned_abs().wrapping_sub(1));
}

fn continues(faster_step: isize, count: usize, slower_step: isize) -> bool {
    faster_step.checked_mul(count as isize) == Some(slower_step)
}

/// Whether the slower axis carries on where the faster ends, in memory and in its indices.
fn adjoin(faster: &Axis, slower: &Axis) -> bool {
    continues(faster.stride, faster.len, slower.stride)
        && continues(faster.index_weight as isize, faster.len, slower.index_weight as isize)
}

/// A whole axis and a kept one, for windows that span the faster axis and neither overlap nor overhang on the slower.
fn long_rows(faster: &Axis, slower: &Axis) -> Option<[Axis; 2]> {
    let Axis { size, step, results, .. } = *slower;
    let is_banded = results > 1 && (2..=step).contains(&size) && slower.start == 0 && slower.dilation == 1;
    let fits = is_banded && (results - 1) * step + size == slower.len;
    // A kept axis must not run backwards.
    if !(fits && slower.stride >= 0 && faster.is_whole() && adjoin(faster, slower)) {
        return None;
    }
    let len = faster.len * size;
    Some([Axis { len, size: len, ..*faster }, spaced(slower, Axis::kept(results, 0), step)])
}

/// The geometry of `simple`, over elements that lie `spacing` apart on `axis`, and with the outputs of `axis`.
fn spaced(axis: &Axis, simple: Axis, spacing: usize) -> Axis {
    let spacing = if simple.len > 1 { spacing } else { 0 };
    Axis {
        stride: axis.stride * spacing as isize,
        index_weight: axis.index_weight * spacing as i64,
        values_stride: axis.values_stride,
        indices_stride: axis.indices_stride,
        ..simple
    }
}

/// Merges the sorted axes that adjoin, and returns those that remain.
#[inline]
pub(super) fn merge_neighbours(sorted: &mut [Axis]) -> &[Axis] {
    let mut len = sorted.len();
    for slower in (1..len).rev() {
        if let Some(both) = merged(&sorted[slower - 1], &sorted[slower]) {
            sorted[slower - 1] = both;
            sorted[slower..].rotate_left(1);
            len -= 1;
        }
    }
    &sorted[..len]
}

/// One axis for two that adjoin.
pub(super) fn merged(faster: &Axis, slower: &Axis) -> Option<Axis> {
    if !adjoin(faster, slower) {
        return None;
    }
    let len = faster.len * slower.len;
    if faster.is_whole() && slower.is_whole() {
        return Some(Axis { len, size: len, ..*faster });
    }
    (faster.is_kept()
        && slower.is_kept()
        && continues(faster.values_stride, faster.len, slower.values_stride)
        && continues(faster.indices_stride, faster.len, slower.indices_stride))
    .then_some(Axis { len, results: len, ..*faster })
}

/// Gives each axis its axis index. At most two reduce, so the kept ones can always take [`CHANNELS`] and [`BATCH`].
fn arranged(sorted: &[Axis]) -> [Axis; 4] {
    let channels = sorted.iter().position(Axis::is_kept).filter(|&first| first == 0 || sorted.len() == 4);
    let batch = sorted.iter().rposition(Axis::is_kept).filter(|_| sorted.len() - usize::from(channels.is_some()) == 3);
    let mut axes = [Axis::UNIT; 4];
    let mut free = INNER..=OUTER;
    for (i, axis) in sorted.iter().enumerate() {
        let axis_index = if Some(i) == channels {
            CHANNELS
        } else if Some(i) == batch {
            BATCH
        } else {
            free.next().expect("at most two axes reduce")
        };
        axes[axis_index] = *axis;
    }
    axes
}
