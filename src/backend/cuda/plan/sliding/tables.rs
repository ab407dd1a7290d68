//! The tables of states that `sliding` folds beforehand, where windows are far larger than a block's share.

use bytemuck::Zeroable;

use super::shape::Build;
use crate::backend::cuda::catalog::{Branch, CHUNK_BYTES};
use crate::backend::cuda::params::{COUNTER_BYTES, Fold, Job, SlidingParams, Totals};
use crate::backend::cuda::plan::job;
use crate::backend::cuda::plan::launch::{DeviceTraits, Launch, MAX_SCRATCH_BYTES, Plan, threads_for};
use crate::backend::cuda::tuning::{self, WIDE_BLOCK};
use crate::problem::{OUTER, Problem};

/// `count` ranges of `size` positions along an axis, `step` apart.
#[derive(Clone, Copy)]
pub struct Ranges {
    pub axis_index: usize,
    pub start: isize,
    pub step: usize,
    pub size: usize,
    pub count: usize,
}

#[derive(Clone, Copy)]
pub struct Table {
    /// Where it lies in the scratch memory; `None` for the input itself.
    pub offset: Option<usize>,
    lens: [usize; 4],
}

/// Collects the launches that make tables. Where those outgrow the scratch memory, its functions return `None`.
pub struct Tables<'a> {
    pub plan: Plan,
    pub input: Table,
    job: Job,
    build: Build,
    least_group: usize,
    device: &'a DeviceTraits,
}

impl<'a> Tables<'a> {
    pub fn new(problem: &Problem, job: Job, build: Build, device: &'a DeviceTraits) -> Self {
        let input = Table { offset: None, lens: problem.axes.map(|axis| axis.len) };
        let area = problem.most_taps();
        let most_totals = MAX_SCRATCH_BYTES / tuning::SLIDING_SCRATCH_PER_TOTALS / build.state_bytes;
        let least_group = (area / most_totals).max(tuning::SLIDING_LEAST_GROUP);
        Self { plan: Plan::default(), input, job, build, least_group, device }
    }

    /// Totals that stand in for the middle of each range, unless reading every range in full is about as fast.
    pub fn totals_for(&mut self, source: &Table, ranges: &Ranges) -> Option<Totals> {
        let len = source.lens[ranges.axis_index];
        let size = ranges.size.min(len);
        // The loose ends of a range then cost as much as its totals.
        let group = (size.isqrt() * tuning::SLIDING_GROUP_FACTOR).max(self.least_group);
        let is_reread = size.saturating_mul(ranges.count) > tuning::SLIDING_REREADS.saturating_mul(len);
        let is_serial = size > tuning::SLIDING_LONGEST_WALK;
        if size < 2 * group || !(is_reread || is_serial) {
            return Some(no_totals());
        }
        let groups = Ranges { start: 0, step: group, size: group, count: len / group, ..*ranges };
        let offset = self.fold_with(source, &groups, no_totals(), Branch::Totals)?.offset?;
        Some(Totals { offset: offset as u64, group: job::divisor(group), groups: groups.count as u64 })
    }

    pub fn fold(&mut self, source: &Table, ranges: &Ranges) -> Option<Table> {
        let totals = self.totals_for(source, ranges)?;
        self.fold_with(source, ranges, totals, Branch::Ranges)
    }

    fn fold_with(&mut self, source: &Table, ranges: &Ranges, totals: Totals, branch: Branch) -> Option<Table> {
        let mut lens = source.lens;
        lens[ranges.axis_index] = ranges.count;
        let entries = lens.iter().try_fold(1, |entries: usize, &len| entries.checked_mul(len))?;
        let offset = self.plan.scratch_bytes.max(COUNTER_BYTES).next_multiple_of(CHUNK_BYTES);
        let end = entries.checked_mul(self.build.state_bytes)?.checked_add(offset);
        self.plan.scratch_bytes = end.filter(|&end| end <= MAX_SCRATCH_BYTES)?;

        let (len, below) = (source.lens[ranges.axis_index], lens[..ranges.axis_index].iter().product::<usize>());
        let (size, group) = (ranges.size.min(len), totals.group.value as usize);
        let loads = if totals.groups > 0 { size / group + group } else { size };
        // Where entries are neighbours in memory, neighbouring threads should take one each.
        let busy_threads = self.device.multiprocessors * tuning::BUSY_THREADS;
        let most =
            if below >= tuning::FOLD_NEIGHBOURS { threads_for(busy_threads, entries, WIDE_BLOCK) } else { WIDE_BLOCK };
        let team = threads_for(loads, tuning::FOLD_LOADS_PER_THREAD, most);
        let fold = Fold {
            lens: [lens[0], lens[1], lens[2]].map(job::divisor),
            entries: entries as u64,
            below: below as u64,
            target_offset: offset as u64,
            source_offset: source.offset.unwrap_or(0) as u64,
            totals,
            start: ranges.start as i64,
            step: ranges.step as i64,
            size: ranges.size as i64,
            len: len as i64,
            is_outer: (ranges.axis_index == OUTER).into(),
            reads_input: source.offset.is_none().into(),
            team_log2: team.ilog2().into(),
        };
        let params = SlidingParams { job: self.job, fold, ..SlidingParams::zeroed() };
        let blocks = entries.div_ceil(WIDE_BLOCK / team);
        self.plan.push(Launch::new(self.build.kernel, branch, blocks, WIDE_BLOCK, &params));
        Some(Table { offset: Some(offset), lens })
    }
}

fn no_totals() -> Totals {
    Totals { offset: 0, group: job::divisor(1), groups: 0 }
}
