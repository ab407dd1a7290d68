//! Keeps a border, and the results that an edge leaves missing, away from the windows in the middle.

use std::ops::Range;

use super::map::Mask;
use super::{Axis, BATCH, Bundle, INNER, Map, Missing, OUTER, Op, Problem, Sieve};

/// For fewer results, the further calls cost more than they save.
const LEAST_FRAMED_RESULTS: usize = 4096;
/// Edges of up to this share of the results are worked out twice, which keeps the alignment of the middle's rows.
const LEAST_RESULTS_PER_OVERWRITTEN: usize = 8;

impl Bundle<'_> {
    /// Leads that give all the members' results if they are run in turn: the middle, with no more of a sieve than it
    /// needs, and then any edges. A later one may overwrite results of the first. The lead is as its call gave it.
    pub fn framed(&self) -> impl Iterator<Item = Problem> + use<> {
        let lead = *self.lead;
        let (first, middle) = match self.middle() {
            Some((first, middle)) => (first, middle),
            None => (self.with_least_sieve(lead), [INNER, OUTER].map(|axis| 0..lead.axes[axis].results)),
        };
        let ([columns, rows], [_, x, y, _]) = (middle, lead.axes);
        let edge = move |columns: Range<usize>, rows: Range<usize>| {
            (!columns.is_empty() && !rows.is_empty()).then(|| lead.select(INNER, columns).select(OUTER, rows))
        };
        let opposites = [
            [(0..x.results, 0..rows.start), (0..x.results, rows.end..y.results)],
            [(0..columns.start, rows.clone()), (columns.end..x.results, rows)],
        ];
        let edges = opposites.into_iter().flat_map(move |pair| {
            let [near, far] = pair.map(|(columns, rows)| edge(columns, rows));
            near.zip(far).and_then(|(near, far)| near.beside(&far)).map_or([near, far], |both| [Some(both), None])
        });
        [first].into_iter().chain(edges.flatten())
    }

    /// A problem that is cheaper than the lead, and the columns and rows of results for which it stands in.
    fn middle(&self) -> Option<(Problem, [Range<usize>; 2])> {
        let lead = self.lead;
        if lead.sieve.is_none() || !lead.has_elements() || lead.results() < LEAST_FRAMED_RESULTS {
            return None;
        }
        let unbordered = lead.without_border();
        let whole = unbordered.as_ref().unwrap_or(lead);
        let [columns, rows] = [INNER, OUTER].map(|axis| whole.axes[axis].unclipped());
        let all = whole.axes[INNER].results * whole.axes[OUTER].results;
        let edges = all - columns.len() * rows.len();
        if edges > all / 2 {
            return None;
        }
        let middle = self.with_least_sieve(whole.select(INNER, columns.clone()).select(OUTER, rows.clone()));
        let holds_elements = |axis: &Axis| {
            axis.dilation <= axis.len && [0, axis.results - 1].iter().all(|&result| axis.taps(result).count > 0)
        };
        let first = if edges <= all / LEAST_RESULTS_PER_OVERWRITTEN && whole.axes.iter().all(holds_elements) {
            Problem { sieve: middle.sieve, skip_nan: middle.skip_nan, ..*whole }
        } else {
            middle
        };
        (unbordered.is_some() || middle.sieve.is_none()).then_some((first, [columns, rows]))
    }

    /// Drops the sieve where plain loads give every member's results.
    pub fn with_least_sieve(&self, problem: Problem) -> Problem {
        let Some(Sieve { nodata: None, map: None, skips_nan }) = problem.sieve else { return problem };
        let least_taps = |axis: &Axis| match axis.len {
            0 => 0,
            _ if axis.unclipped().len() == axis.results => axis.size as u64,
            _ => 1,
        };
        let least = if skips_nan { 0 } else { least_taps(&problem.axes[INNER]) * least_taps(&problem.axes[OUTER]) };
        let is_plain = self.outputs().all(|output| {
            // A count that reads nothing would be in no bundle.
            let stays_a_member = output.op != Op::Count || skips_nan || self.followers.is_empty();
            stays_a_member && (output.missing == Missing::default() || !output.missing.applies(output.op, least, least))
        });
        if is_plain { Problem { sieve: None, skip_nan: skips_nan, ..problem } } else { problem }
    }
}

impl Problem {
    /// Two pieces of one matrix as a batch, if they are alike.
    fn beside(&self, other: &Self) -> Option<Self> {
        let distance = |own: Option<usize>, to: Option<usize>| to.unwrap_or(0).wrapping_sub(own.unwrap_or(0)) as isize;
        let mut both = *self;
        both.axes[BATCH] = Axis {
            index_weight: other.first_index - self.first_index,
            values_stride: distance(self.values, other.values),
            indices_stride: distance(self.indices, other.indices),
            ..Axis::kept(2, distance(Some(self.data), Some(other.data)))
        };
        (self.axes == other.axes && self.axes[BATCH].len == 1).then_some(both)
    }

    /// The same windows over padding that holds no values, so some may hold no element. `None` without a border.
    fn without_border(&self) -> Option<Self> {
        let sieve = self.sieve?;
        let map = sieve.map.filter(|map| map.border.is_some())?;
        let (mut data, mut real) = (map.data, map.axes.map(|axis| Axis::kept(axis.len, axis.stride)));
        let mask = map.mask.map(|data| Mask { data, strides: map.axes.map(|axis| axis.mask_stride) });
        let masked = mask.map(|_| Map::new((&mut data, &mut real), self.dtype, mask, None, [[0; 2]; 4]));
        let axes = std::array::from_fn(|axis| Axis {
            len: real[axis].len,
            stride: real[axis].stride,
            start: -(map.axes[axis].before as isize),
            ..self.axes[axis]
        });
        Some(Self { data, axes, sieve: Some(Sieve { map: masked.transpose().ok()?, ..sieve }), ..*self })
    }
}
