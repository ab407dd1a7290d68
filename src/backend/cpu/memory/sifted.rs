//! Gathers elements through a sieve.

use super::{Grid, Steps};
use crate::backend::cpu::buffer::Buffer;
use crate::backend::cpu::tuning::{SHORTEST_BORDERED_RUN, SHORTEST_RUN};
use crate::backend::sieve::Sifter;
use crate::error::Result;
use crate::problem::{Dtype, Sieve};

#[derive(Clone, Copy)]
pub(super) struct Sifted<'a> {
    pub sieve: &'a Sieve,
    pub dtype: Dtype,
    /// What stands for an element that is left out. Without one, the flags are gathered instead of the values.
    pub filler: Option<u64>,
}

impl Sifted<'_> {
    /// Packs each row, and starts one every `pitch` items, with zeros between them.
    ///
    /// # Safety
    /// These are elements of a problem with the sieve, whose input and mask are host memory that nothing writes.
    #[inline(never)]
    pub unsafe fn gather(self, address: usize, axes: [Steps; 3], pitch: usize, buffer: &mut Buffer) -> Result<&[u8]> {
        let (size, counts) = (self.filler.map_or(1, |_| self.dtype.size()), axes.map(|steps| steps.count));
        let (row, items) = (counts[0] * counts[1], counts.iter().product::<usize>());
        let spread_items = (counts[2] - 1) * pitch + row;

        // Runs lie along the fastest axes, unless those are short and another is longer.
        let (mut order, mut run) = ([0, 1, 2], Run::along(axes));
        let longest = if counts[1] > counts[2] { 1 } else { 2 };
        let has_border = self.sieve.map.as_ref().is_some_and(|map| map.border.is_some());
        let shortest = if has_border { SHORTEST_BORDERED_RUN } else { SHORTEST_RUN };
        let is_turned = run.steps.count < shortest.min(counts[longest]);
        if is_turned {
            order.swap(0, longest);
            run = Run::along(order.map(|axis| axes[axis]));
        }
        let is_direct = !is_turned && spread_items == items;
        let bytes = buffer.items::<u8>(size * if is_direct { items } else { items + spread_items })?;
        let (read, spread) = bytes.split_at_mut(size * items);

        let (sifter, [near, far]) = (Sifter::new(self.sieve, self.dtype), run.others);
        let offsets = (0..far.count as isize)
            .flat_map(|j| (0..near.count as isize).map(move |i| i * near.stride + j * far.stride));
        for (to, offset) in read.chunks_exact_mut(size * run.steps.count).zip(offsets) {
            let (values, flags) = if self.filler.is_some() { (to, &mut [][..]) } else { (&mut [][..], to) };
            let (first, filler) = (address.wrapping_add_signed(offset), self.filler.unwrap_or(0));
            // SAFETY: the run is among the elements that the caller promises.
            unsafe { sifter.read(first, run.steps.stride, filler, values, flags) };
        }
        if is_direct {
            return Ok(read);
        }
        let (mut strides, mut stride) = ([0; 3], 1);
        for axis in order {
            (strides[axis], stride) = (stride, stride * counts[axis]);
        }
        if spread_items > items {
            spread.fill(0);
        }
        Grid::within(read, size, counts, strides).gather_rows(spread, pitch * size);
        Ok(spread)
    }
}

/// Evenly spaced elements, and the axes along which there are more such.
struct Run {
    steps: Steps,
    others: [Steps; 2],
}

impl Run {
    /// Takes in as many axes as carry on where those before them end.
    fn along([mut steps, second, third]: [Steps; 3]) -> Self {
        let mut others = [second, third];
        for other in &mut others {
            if steps.count == 1 {
                steps = *other;
            } else if other.count == 1 || steps.stride.checked_mul(steps.count as isize) == Some(other.stride) {
                steps.count *= other.count;
            } else {
                break;
            }
            *other = Steps::ONE;
        }
        Self { steps, others }
    }
}
