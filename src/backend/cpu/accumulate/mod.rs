//! Summarises a part on the host's cores, in blocks that fit the nearest cache, so that memory is read once.

mod block;
mod sums;

use std::num::NonZeroUsize;
use std::sync::Mutex;

use super::blocks;
use super::memory::Elements;
use super::tuning::{
    ACCUMULATE_TASK_BYTES, ACCUMULATOR_LOCKS, ACCUMULATOR_UPKEEP_BYTES, MOST_BLOCK_CHANNELS, SHARED_BLOCK_BYTES,
    SHORTEST_RUN,
};
use crate::backend::float_mode::DefaultFloatMode;
use crate::backend::isa::InstructionSet;
use crate::backend::threads::{Tasks, lock, share};
use crate::error::Result;
use crate::exact::{SquareSum, Summary};
use crate::problem::{BATCH, CHANNELS, INNER, OUTER, Part};

/// Gives `add` summaries with their accumulators' addresses, never two for the same one at once.
///
/// # Safety
/// The part has elements. They are in host memory, and nothing writes them during the call.
pub unsafe fn accumulate(
    part: &Part,
    threads: Option<NonZeroUsize>,
    add: &(dyn Fn(usize, &Summary) + Sync),
) -> Result<()> {
    // SAFETY: the caller promises these elements for the call, which the view does not outlive.
    let elements = unsafe { Elements::new(part.data, part.first_index, part.dtype, &part.axes, part.sieve.as_ref()) };
    let walk = Walk::new(part, elements);
    share(walk.steps.div_ceil(walk.steps_per_task), threads, &|tasks| walk.run(tasks, add))
}

/// A step is one block of one group of neighbouring channels. A group's steps follow each other.
struct Walk<'a> {
    part: &'a Part,
    elements: Elements<'a>,
    /// Those of a group.
    channels: usize,
    /// A block's elements along the inner and the outer axis.
    width: usize,
    height: usize,
    steps_per_group: usize,
    steps: usize,
    steps_per_task: usize,
    locks: [Mutex<()>; ACCUMULATOR_LOCKS],
}

impl<'a> Walk<'a> {
    fn new(part: &'a Part, elements: Elements<'a>) -> Self {
        let [all_channels, inner, outer, batch] = &part.axes;
        let are_interleaved = all_channels.stride.unsigned_abs() < inner.stride.unsigned_abs();
        let channels = if are_interleaved { all_channels.len.min(MOST_BLOCK_CHANNELS) } else { 1 };
        let size = part.dtype.size();
        let most_elements = blocks::most_elements(part.dtype).min(SHARED_BLOCK_BYTES / (channels * size));
        let width = inner.len.min(most_elements);
        let height = outer.len.min(most_elements / width);
        let steps_per_group = inner.len.div_ceil(width) * outer.len.div_ceil(height);
        let step_bytes = channels * (width * height * size + ACCUMULATOR_UPKEEP_BYTES / steps_per_group);
        Self {
            part,
            elements,
            channels,
            width,
            height,
            steps_per_group,
            steps: steps_per_group * all_channels.len.div_ceil(channels) * batch.len,
            steps_per_task: ACCUMULATE_TASK_BYTES.div_ceil(step_bytes),
            locks: Default::default(),
        }
    }

    /// A thread keeps its summaries until it leaves their group.
    fn run(&self, tasks: &Tasks, add: &dyn Fn(usize, &Summary)) -> Result<()> {
        let (part, instructions) = (self.part, InstructionSet::fastest());
        let (mut gathered, mut summaries) = (block::Space::default(), Vec::new());
        summaries.try_reserve_exact(self.channels)?;
        let mut empty = Summary::new(part.dtype);
        empty.squares = part.keeps_squares.then_some(SquareSum::ZERO);
        let _mode = DefaultFloatMode::enter();

        let groups_per_matrix = part.axes[CHANNELS].len.div_ceil(self.channels);
        let steps_of = |task| task * self.steps_per_task..self.steps.min((task + 1) * self.steps_per_task);
        let mut steps = tasks.flat_map(steps_of).peekable();
        while let Some(group) = steps.peek().map(|step| step / self.steps_per_group) {
            let (matrix, first_channel) = (group / groups_per_matrix, group % groups_per_matrix * self.channels);
            summaries.resize(self.channels.min(part.axes[CHANNELS].len - first_channel), empty);
            while let Some(step) = steps.next_if(|step| step / self.steps_per_group == group) {
                let elements = self.block(matrix, step % self.steps_per_group);
                for (channel, summary) in (first_channel..).zip(&mut summaries) {
                    let elements = elements.narrowed(CHANNELS, channel, 1, 1);
                    block::summarise(instructions, &elements, part.skip_nan, &mut gathered, summary)?;
                }
            }
            let _lock = lock(&self.locks[group % ACCUMULATOR_LOCKS]);
            for (channel, summary) in (first_channel..).zip(&summaries) {
                add(part.accumulator(channel, matrix), summary);
            }
            summaries.clear();
        }
        Ok(())
    }

    /// One block of a matrix, in all its channels. A narrow one is transposed, so that its lines are long.
    #[inline(always)]
    fn block(&self, matrix: usize, number: usize) -> Elements<'a> {
        let [_, inner, outer, _] = &self.part.axes;
        let per_row = inner.len.div_ceil(self.width);
        let (column, row) = (number % per_row * self.width, number / per_row * self.height);
        let (width, height) = (self.width.min(inner.len - column), self.height.min(outer.len - row));
        let rows = self.elements.narrowed(BATCH, matrix, 1, 1).narrowed(OUTER, row, height, 1);
        let block = rows.narrowed(INNER, column, width, 1);
        if width < height.min(SHORTEST_RUN) { block.transposed() } else { block }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exact::{Accumulator, Number};
    use crate::problem::{Axis, Dtype};

    /// The suite reaches only the fastest instruction set.
    #[test]
    fn every_instruction_set_summarises_as_single_elements_do() {
        let mut random = fastrand::Rng::with_seed(1);
        for dtype in Dtype::ALL.into_iter().flat_map(|dtype| [dtype; 240]) {
            let (len, step, size, skip_nan) = (random.usize(1..600), random.usize(1..6), dtype.size(), random.bool());
            let (base, varying) =
                (random.u64(..), u64::MAX >> (64 - dtype.bits()) >> random.u32(..14).min(7 * size as u32));
            let mut words = vec![0_u64; len * step];
            let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut words);
            let mut empty = Summary::new(dtype);
            empty.squares = random.bool().then_some(SquareSum::ZERO);
            let mut expected = empty;
            for i in 0..len {
                let bits =
                    (base ^ random.u64(..) & (varying | 1 << (dtype.bits() - 1))) & u64::MAX >> (64 - dtype.bits());
                bytes[i * step * size..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
                let number = Number::from_bits(dtype, bits);
                if number == Number::Nan {
                    expected.add_nans(1, skip_nan, 0, || i as i64);
                    continue;
                }
                expected.count += 1;
                expected.sum.add(number, false);
                expected.squares.iter_mut().for_each(|squares| squares.add_square(number));
                expected.offer_max(bits, 0, || i as i64);
                expected.offer_min(bits, 0, || i as i64);
            }
            let line = Axis { index_weight: 1, ..Axis::whole(len, (step * size) as isize) };
            let axes = [Axis::UNIT, line, Axis::UNIT, Axis::UNIT];
            // SAFETY: the line lies in `words`, which is not written any more.
            let elements = unsafe { Elements::new(words.as_ptr().expose_provenance(), 0, dtype, &axes, None) };
            for instructions in InstructionSet::available() {
                let mut found = empty;
                block::summarise(instructions, &elements, skip_nan, &mut Default::default(), &mut found).unwrap();
                let [found, expected] = [found, expected].map(|summary| Accumulator::new(&summary));
                assert!(bytemuck::bytes_of(&found) == bytemuck::bytes_of(&expected), "{dtype} {instructions:?}");
                assert!(found.read("found").is_ok(), "{dtype} {instructions:?}");
            }
        }
    }
}
