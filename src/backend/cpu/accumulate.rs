//! Summarises a part on the host's cores, in patches that fit the nearest cache, so that memory is read once.

use std::num::NonZeroUsize;
use std::sync::Mutex;

use super::float_mode::DefaultFloatMode;
use super::memory::Steps;
use super::vector::InstructionSet;
use super::vector::patch::{self, Patch, Staging, Summarise};
use crate::backend::threads::{Tasks, lock, share};
use crate::error::Result;
use crate::exact::Summary;
use crate::problem::{BATCH, INNER, LANES, OUTER, Part};

/// Interleaved channels are taken this many at a time, each in turn while their patch of at most this size is cached.
const MOST_LANES: usize = 64;
const SHARED_PATCH_BYTES: usize = 128 << 10;
/// What one thread takes at a time. An accumulator's own upkeep costs as much as reading the second number of bytes.
const TASK_BYTES: usize = 512 << 10;
const UPKEEP_BYTES: usize = 4 << 10;
/// Groups share this many locks, so that threads seldom wait to add to different accumulators.
const LOCKS: usize = 32;

/// Gives `add` summaries with their accumulators' addresses, never two for the same one at once.
///
/// # Safety
/// The part has elements. They are in host memory, and nothing writes them during the call.
pub unsafe fn accumulate(
    problem: &Part,
    threads: Option<NonZeroUsize>,
    add: &(dyn Fn(usize, &Summary) + Sync),
) -> Result<()> {
    let walk = Walk::new(problem, InstructionSet::fastest());
    // SAFETY: as for this function.
    share(walk.steps.div_ceil(walk.steps_per_task), threads, &|tasks| unsafe { walk.run(tasks, add) })
}

/// A step is one patch of one group of neighbouring lanes. A group's steps follow each other.
struct Walk<'a> {
    problem: &'a Part,
    summarise: Summarise,
    lanes: usize,
    /// A patch's elements along the inner and the outer axis.
    width: usize,
    height: usize,
    steps_per_group: usize,
    steps: usize,
    steps_per_task: usize,
    locks: [Mutex<()>; LOCKS],
}

impl<'a> Walk<'a> {
    fn new(problem: &'a Part, instructions: InstructionSet) -> Self {
        let [channels, inner, outer, batch] = &problem.axes;
        let are_interleaved = channels.stride.unsigned_abs() < inner.stride.unsigned_abs();
        let lanes = if are_interleaved { channels.len.min(MOST_LANES) } else { 1 };
        let size = problem.dtype.size();
        let elements = patch::most_elements(problem.dtype).min(SHARED_PATCH_BYTES / (lanes * size));
        let width = inner.len.min(elements);
        let height = outer.len.min(elements / width);
        let steps_per_group = inner.len.div_ceil(width) * outer.len.div_ceil(height);
        Self {
            problem,
            summarise: patch::summariser(problem.dtype, instructions),
            lanes,
            width,
            height,
            steps_per_group,
            steps: steps_per_group * channels.len.div_ceil(lanes) * batch.len,
            steps_per_task: TASK_BYTES.div_ceil(lanes * (width * height * size + UPKEEP_BYTES / steps_per_group)),
            locks: Default::default(),
        }
    }

    /// A thread keeps its summaries until it leaves their group.
    unsafe fn run(&self, tasks: &Tasks, add: &dyn Fn(usize, &Summary)) -> Result<()> {
        let mut staging = Staging::new()?;
        let mut summaries = Vec::new();
        summaries.try_reserve_exact(self.lanes)?;
        let _mode = DefaultFloatMode::enter();

        let steps_of = |task| task * self.steps_per_task..self.steps.min((task + 1) * self.steps_per_task);
        let mut steps = tasks.flat_map(steps_of).peekable();
        while let Some(number) = steps.peek().map(|step| step / self.steps_per_group) {
            let group = self.group(number);
            let lanes = &group.axes[LANES];
            summaries.resize(lanes.len, Summary::new(group.dtype));
            while let Some(step) = steps.next_if(|step| step / self.steps_per_group == number) {
                let mut patch = self.patch(&group, step % self.steps_per_group);
                for summary in &mut summaries {
                    // SAFETY: the patch lies in the input, and is small enough.
                    unsafe { (self.summarise)(&patch, &mut staging, summary) };
                    patch.address = patch.address.wrapping_add_signed(lanes.stride);
                }
            }
            let _lock = lock(&self.locks[number % LOCKS]);
            for (lane, summary) in summaries.iter().enumerate() {
                add(group.accumulator(lane, 0), summary);
            }
            summaries.clear();
        }
        Ok(())
    }

    fn group(&self, number: usize) -> Part {
        let channels = self.problem.axes[LANES].len;
        let per_matrix = channels.div_ceil(self.lanes);
        let (matrix, first) = (number / per_matrix, number % per_matrix * self.lanes);
        self.problem.select(BATCH, matrix..matrix + 1).select(LANES, first..channels.min(first + self.lanes))
    }

    /// For the group's first lane.
    fn patch(&self, group: &Part, number: usize) -> Patch {
        let per_row = group.axes[INNER].len.div_ceil(self.width);
        let mut corner = (group.data, group.first_index);
        let mut side = |slot: usize, number: usize, most: usize| {
            let (axis, first) = (&group.axes[slot], number * most);
            let steps = Steps::along(axis, most.min(axis.len - first), 1);
            corner = steps.advance(corner, first);
            steps
        };
        let sides = (side(INNER, number % per_row, self.width), side(OUTER, number / per_row, self.height));
        Patch::new(corner, sides, group.skip_nan)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exact::{Accumulator, Number};
    use crate::problem::{Dtype, Op};

    /// The suite reaches only the fastest instruction set.
    #[test]
    fn every_instruction_set_summarises_as_single_elements_do() {
        let mut random = fastrand::Rng::with_seed(1);
        for dtype in Dtype::ALL.into_iter().flat_map(|dtype| [dtype; 60]) {
            let (len, step, size) = (random.usize(1..600), random.usize(1..6), dtype.size());
            let (base, varying) =
                (random.u64(..), u64::MAX >> (64 - dtype.bits()) >> random.u32(..14).min(7 * size as u32));
            let mut words = vec![0_u64; len * step];
            let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut words);
            let mut expected = Summary::new(dtype);
            for i in 0..len {
                let bits =
                    (base ^ random.u64(..) & (varying | 1 << (dtype.bits() - 1))) & u64::MAX >> (64 - dtype.bits());
                bytes[i * step * size..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
                if Number::from_bits(dtype, bits) == Number::Nan {
                    expected.skipped += 1;
                    continue;
                }
                expected.count += 1;
                expected.sum.add(dtype, bits, false);
                [Op::Max, Op::Min].into_iter().for_each(|op| expected.offer(op, bits, 0, || i as i64));
            }
            let line = Steps { count: len, stride: (step * size) as isize, index_weight: 1 };
            let patch = Patch::new((words.as_ptr().expose_provenance(), 0), (line, Steps::ONE), true);
            for instructions in InstructionSet::available() {
                let mut found = Summary::new(dtype);
                // SAFETY: the patch lies in `words`, and is small.
                unsafe { patch::summariser(dtype, instructions)(&patch, &mut Staging::new().unwrap(), &mut found) };
                let [found, expected] = [found, expected].map(|summary| Accumulator::new(&summary));
                assert!(bytemuck::bytes_of(&found) == bytemuck::bytes_of(&expected), "{dtype} {instructions:?}");
            }
        }
    }
}
