//! Reads host elements through a [`Sieve`], for both back ends.
//!
//! A run of addresses is cut into stretches, in each of which the real elements and their mask bytes are evenly spaced.
//! So only a stretch's first address is decoded, and the loops over its elements vectorise.

mod loops;
#[cfg(test)]
mod tests;

use std::mem::MaybeUninit;
use std::ops::Range;
use std::{ptr, slice};

use arrayvec::ArrayVec;
use num_integer::gcd;

use self::loops::{Test, gather, repeat, sift};
use super::isa::{InstructionSet, with_isa};
use crate::exact::Word;
use crate::problem::{Border, Dtype, MapAxis, Sieve};

/// Elements pass through the loops this many at a time, so that copies of strided ones stay in the first-level cache.
const PASS: usize = 1024;
/// An axis of up to this length, such as a pixel's channels, is too short to make stretches of its own.
const LONGEST_GROUP: usize = 64;

/// A sieve that is ready for many runs.
pub struct Sifter {
    size: usize,
    test: Option<Test>,
    origin: usize,
    data: usize,
    mask: Option<usize>,
    border: Option<Border>,
    /// The fastest first. Without a map, one of them spans the address space.
    digits: ArrayVec<Digit, 4>,
    instructions: InstructionSet,
}

/// An axis of the map, or several that adjoin.
#[derive(Clone, Copy)]
struct Digit {
    axis: MapAxis,
    /// No position is this large. It includes the border.
    extent: usize,
}

/// Groups of items that are evenly spaced, as are the items of each. Its strides are those within a group and between
/// groups.
#[derive(Clone, Copy)]
struct Spacing {
    address: usize,
    strides: [isize; 2],
}

struct Stretch {
    /// The elements of a group, and the groups.
    counts: [usize; 2],
    data: Spacing,
    mask: Option<Spacing>,
}

impl Sifter {
    pub fn new(sieve: &Sieve, dtype: Dtype) -> Self {
        let (compared, pattern) = sieve.nodata_pattern(dtype).unwrap_or((0, 1));
        let magnitude = if sieve.skips_nan { dtype.magnitude_mask() } else { 0 };
        let test = Test { compared, pattern, magnitude, largest: dtype.largest_magnitude() };
        let mut sifter = Self {
            size: dtype.size(),
            test: (sieve.nodata.is_some() || sieve.skips_nan).then_some(test),
            origin: 0,
            data: 0,
            mask: None,
            border: None,
            digits: ArrayVec::new(),
            instructions: InstructionSet::fastest(),
        };
        let Some(map) = &sieve.map else {
            let axis = MapAxis { pitch: 1, before: 0, len: isize::MAX as usize, stride: 1, mask_stride: 0 };
            sifter.digits.push(Digit { axis, extent: axis.len });
            return sifter;
        };
        (sifter.origin, sifter.data, sifter.mask, sifter.border) = (map.origin, map.data, map.mask, map.border);
        let mut axes = map.digits().rev().peekable();
        while let Some(&axis) = axes.next() {
            let extent = match (map.border, axes.peek()) {
                (None, _) => axis.len,
                (Some(_), Some(slower)) => slower.pitch / axis.pitch,
                (Some(_), None) => isize::MAX as usize,
            };
            let digit = Digit { axis, extent };
            match sifter.digits.last_mut().filter(|faster| faster.is_continued_by(&digit)) {
                Some(faster) => (faster.axis.len, faster.extent) = (faster.extent * axis.len, faster.extent * axis.len),
                None => sifter.digits.push(digit),
            }
        }
        sifter
    }

    /// Reads elements that lie `stride` apart. Packs each value, or else the filler, into `values`, and gives it a flag
    /// of 1, or else 0. Either list may be empty, and is then not worked out.
    ///
    /// # Safety
    /// Each address is one of the elements of a problem with this sieve and type, whose input and mask are host memory
    /// that nothing writes during the call.
    pub unsafe fn read(
        &self,
        mut address: usize,
        stride: isize,
        filler: u64,
        mut values: &mut [u8],
        mut flags: &mut [u8],
    ) {
        while let left @ 1.. = flags.len().max(values.len() >> self.size.trailing_zeros()) {
            let (period, len) = self.repetition(address, stride, left).unwrap_or((left, left));
            let values = values.split_off_mut(..len * self.size).unwrap_or_default();
            let flags = flags.split_off_mut(..len).unwrap_or_default();
            let (first_values, first_flags) = (values.get_mut(..period * self.size), flags.get_mut(..period));
            // SAFETY: these are the next of the elements that the caller promises.
            unsafe {
                self.read_each(
                    address,
                    stride,
                    filler,
                    first_values.unwrap_or_default(),
                    first_flags.unwrap_or_default(),
                )
            };
            repeat(values, period * self.size);
            repeat(flags, period);
            address = address.wrapping_add_signed(stride.wrapping_mul(len as isize));
        }
    }

    /// A border that mirrors or wraps a short axis would give short stretches, but it repeats itself. Returns after how
    /// many steps a run of `len` elements does, and for how many.
    #[inline(always)]
    fn repetition(&self, address: usize, stride: isize, len: usize) -> Option<(usize, usize)> {
        let (border, step) = (self.border?, stride.unsigned_abs());
        let is_short = |digit: &&Digit| digit.has_border() && digit.axis.len < len.min(PASS) && step > 0;
        self.digits.iter().filter(is_short).find_map(|Digit { axis, extent }| {
            // Addresses that are a multiple of this apart are alike, while the slower axes stand still.
            let period = border.folding(axis.len)?.0.checked_mul(axis.pitch)?;
            let span = extent.saturating_mul(axis.pitch);
            let offset = (address - self.origin) % span;
            let room = if stride > 0 { span - 1 - offset } else { offset };
            let (period, len) = (period / gcd(period, step), len.min(room / step + 1));
            (period < len).then_some((period, len))
        })
    }

    /// # Safety
    /// As for [`Self::read`].
    unsafe fn read_each(&self, address: usize, stride: isize, filler: u64, values: &mut [u8], flags: &mut [u8]) {
        // SAFETY: the caller makes the same promise, and each arm has the elements' width.
        unsafe {
            match self.size {
                1 => self.read_words::<u8>(address, stride, filler, values, flags),
                2 => self.read_words::<u16>(address, stride, filler, values, flags),
                4 => self.read_words::<u32>(address, stride, filler, values, flags),
                _ => self.read_words::<u64>(address, stride, filler, values, flags),
            }
        }
    }

    /// # Safety
    /// As for [`Self::read`], and `W` is as wide as an element.
    unsafe fn read_words<W: Word>(
        &self,
        address: usize,
        stride: isize,
        filler: u64,
        values: &mut [u8],
        flags: &mut [u8],
    ) {
        let mut values: &mut [W] = if values.is_empty() { &mut [] } else { bytemuck::cast_slice_mut(values) };
        let (mut flags, mut address, filler) = (flags, address, W::truncated(filler));
        let constant = W::truncated(if let Some(Border::Constant(bits)) = self.border { bits } else { 0 });
        let (mut elements, mut bytes) = ([MaybeUninit::<W>::uninit(); PASS], [MaybeUninit::<u8>::uninit(); PASS]);
        let reads_elements = self.test.is_some() || !values.is_empty();
        while let left @ 1.. = values.len().max(flags.len()) {
            let Stretch { counts: [group, groups], mut data, mut mask } =
                self.stretch(address, stride, left, ptr::from_ref(&constant).expose_provenance());
            address = address.wrapping_add_signed(stride.wrapping_mul((group * groups) as isize));
            let per_pass = PASS / group;
            for first in (0..groups).step_by(per_pass) {
                let counts = [group, per_pass.min(groups - first)];
                let len = group * counts[1];
                let values = values.split_off_mut(..len).unwrap_or_default();
                let flags = flags.split_off_mut(..len).unwrap_or_default();
                // SAFETY: the caller promises the run's elements and mask bytes, and these are the next of them.
                let (elements, mask) = unsafe {
                    (
                        if reads_elements { data.take(self.instructions, counts, &mut elements) } else { &[] },
                        mask.as_mut().map(|mask| mask.take(self.instructions, counts, &mut bytes)),
                    )
                };
                with_isa!(self.instructions, |isa| sift(isa, self.test, elements, mask, filler, values, flags));
            }
        }
    }

    /// The longest stretch that starts a run of `len` elements. `constant` is where a border's constant can be read.
    #[inline(never)]
    fn stretch(&self, address: usize, stride: isize, len: usize, constant: usize) -> Stretch {
        let at = self.positions(address);
        // Positions that move evenly give addresses that do, and an address has only one set of positions. So the first
        // step holds until a position leaves its extent.
        let (mut steps, mut counts) = ([0; 4], [1, len]);
        let mut data = Spacing { address: self.data, strides: [0; 2] };
        let mut mask = Spacing { address: self.mask.unwrap_or(0), strides: [0; 2] };
        match &self.digits[..] {
            [group, next, ..] if at[0] == 0 && group.makes_groups(next, stride, len) => {
                (steps[1], counts) = (1, [group.extent, len / group.extent]);
                (data.strides[0], mask.strides[0]) = (group.axis.stride, group.axis.mask_stride);
            }
            [fastest, ..] if stride == fastest.axis.pitch as isize && at[0] + 1 < fastest.extent => steps[0] = 1,
            _ if len > 1 => {
                let next = self.positions(address.wrapping_add_signed(stride));
                steps = std::array::from_fn(|digit| next[digit] as isize - at[digit] as isize);
            }
            _ => {}
        }
        let mut is_constant = false;
        for ((digit, at), step) in self.digits.iter().zip(at).zip(steps) {
            let (element, slope, piece) = digit.piece(at, self.border);
            let room = if step > 0 { piece.end - 1 - at } else { at - piece.start };
            if step != 0 {
                counts[1] = counts[1].min(if step == 1 { room } else { room / step.unsigned_abs() } + 1);
            }
            is_constant |= element.is_none();
            for (spacing, stride) in [(&mut data, digit.axis.stride), (&mut mask, digit.axis.mask_stride)] {
                spacing.address = spacing.address.wrapping_add_signed(element.unwrap_or(0) as isize * stride);
                spacing.strides[1] = spacing.strides[1].wrapping_add((step * slope).wrapping_mul(stride));
            }
        }
        if is_constant {
            return Stretch { counts, data: Spacing { address: constant, strides: [0; 2] }, mask: None };
        }
        Stretch { counts, data, mask: self.mask.map(|_| mask) }
    }

    #[inline(always)]
    fn positions(&self, address: usize) -> [usize; 4] {
        let (mut rest, mut positions) = (address - self.origin, [0; 4]);
        for (position, Digit { axis, .. }) in positions.iter_mut().zip(&self.digits).rev() {
            (*position, rest) = if axis.pitch.is_power_of_two() {
                (rest >> axis.pitch.trailing_zeros(), rest & (axis.pitch - 1))
            } else {
                (rest / axis.pitch, rest % axis.pitch)
            };
        }
        positions
    }
}

impl Digit {
    fn has_border(&self) -> bool {
        self.extent != self.axis.len
    }

    /// Whether the two are as one axis, in the addresses, the elements and the mask.
    fn is_continued_by(&self, slower: &Self) -> bool {
        let strides = |Self { axis, .. }: &Self| [axis.pitch as isize, axis.stride, axis.mask_stride];
        let ends = strides(self).map(|stride| stride.checked_mul(self.extent as isize));
        !self.has_border() && !slower.has_border() && ends == strides(slower).map(Some)
    }

    /// Whether a run takes all of this short axis, and then goes on with the next position of the slower one.
    fn makes_groups(&self, slower: &Self, stride: isize, len: usize) -> bool {
        let is_short = self.extent <= LONGEST_GROUP.min(len) && !self.has_border();
        is_short && stride == self.axis.pitch as isize && slower.axis.pitch == self.extent * self.axis.pitch
    }

    /// The element at a position, or `None` for the constant; what a further position adds to that; and the positions
    /// for which this holds.
    #[inline(always)]
    fn piece(&self, at: usize, border: Option<Border>) -> (Option<usize>, isize, Range<usize>) {
        let MapAxis { before, len, .. } = self.axis;
        let Some(border) = border.filter(|_| !(before..before + len).contains(&at)) else {
            return (Some(at - before), 1, before..before + len);
        };
        let position = at as isize - before as isize;
        let [element, next] = [position, position + 1].map(|position| border.repeats(position, len));
        let side = if at < before { 0..before } else { before + len..self.extent };
        let (element, is_rising) = match (border, element) {
            (Border::Constant(_) | Border::Replicate, _) | (_, None) => return (element, 0, side),
            _ if len == 1 => return (element, 0, side),
            (Border::Wrap, Some(element)) => (element, true),
            // Where an element stands twice, the last ends a rising piece and the first a falling one.
            (Border::Symmetric | Border::Reflect101, Some(element)) => {
                (element, next > Some(element) || (next == Some(element) && element > 0))
            }
        };
        let (behind, ahead) = if is_rising { (element, len - element) } else { (len - 1 - element, element + 1) };
        (Some(element), if is_rising { 1 } else { -1 }, at.saturating_sub(behind)..self.extent.min(at + ahead))
    }
}

impl Spacing {
    /// The next groups, packed: in place where they lie so already, and otherwise in the buffer.
    ///
    /// # Safety
    /// Their items are aligned, and can be read for `'a`.
    #[inline(always)]
    unsafe fn take<'a, W: Word>(
        &mut self,
        instructions: InstructionSet,
        counts @ [group, groups]: [usize; 2],
        buffer: &'a mut [MaybeUninit<W>],
    ) -> &'a [W] {
        let (mut first, size) = (ptr::with_exposed_provenance::<W>(self.address), size_of::<W>() as isize);
        self.address = self.address.wrapping_add_signed(self.strides[1].wrapping_mul(groups as isize));
        let strides = self.strides.map(|stride| stride / size);
        // SAFETY: the caller promises the items. They are contiguous, or else `gather` writes a copy of each.
        unsafe {
            if (group > 1 && strides[0] != 1) || (groups > 1 && strides[1] != group as isize) {
                gather(instructions, first, counts, strides, &mut buffer[..group * groups]);
                first = buffer.as_ptr().cast();
            }
            slice::from_raw_parts(first, group * groups)
        }
    }
}
