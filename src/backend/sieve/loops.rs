//! The loops over the elements of one stretch.

use std::hint::black_box;
use std::mem::MaybeUninit;
use std::slice;

use crate::backend::isa::{InstructionSet, Isa, with_isa};
use crate::exact::Word;

/// Leaves out an element if `bits & compared == pattern`, or if `bits & magnitude > largest`.
#[derive(Clone, Copy)]
pub struct Test {
    pub compared: u64,
    pub pattern: u64,
    pub magnitude: u64,
    pub largest: u64,
}

impl Test {
    #[inline(always)]
    fn keeps<W: Word>(self, bits: W) -> bool {
        (bits & W::truncated(self.compared) != W::truncated(self.pattern))
            & (bits & W::truncated(self.magnitude) <= W::truncated(self.largest))
    }
}

/// Fills the bytes with copies of the first few.
pub fn repeat(bytes: &mut [u8], mut filled: usize) {
    while filled < bytes.len() {
        let more = filled.min(bytes.len() - filled);
        bytes.copy_within(..more, filled);
        filled += more;
    }
}

/// Takes strides in items. Constant ones let the compiler shuffle whole vectors.
///
/// # Safety
/// The items can be read, and the list is as long as they are many.
#[inline(never)]
pub unsafe fn gather<W: Word>(
    instructions: InstructionSet,
    first: *const W,
    [group, groups]: [usize; 2],
    strides: [isize; 2],
    to: &mut [MaybeUninit<W>],
) {
    #[inline(always)]
    unsafe fn copy<W: Word>(
        first: *const W,
        group: usize,
        groups: usize,
        strides: [isize; 2],
        to: &mut [MaybeUninit<W>],
    ) {
        for i in 0..groups {
            for j in 0..group {
                // SAFETY: this is one of the items that the caller promises, and the list has a place for each.
                unsafe {
                    let item = first.offset(i as isize * strides[1] + j as isize * strides[0]).read();
                    to.get_unchecked_mut(i * group + j).write(item);
                }
            }
        }
    }
    // SAFETY: each arm has the group and the strides that it was given, but for the stride within a group of one.
    unsafe {
        with_isa!(instructions, |isa| isa.run(
            #[inline(always)]
            move || {
                let (first, groups, strides, to) = (first, groups, strides, to);
                match (group, strides) {
                    (_, [0, 0]) => to.fill(MaybeUninit::new(first.read())),
                    (1, [_, -1]) => copy(first, 1, groups, [0, -1], to),
                    (1, [_, 3]) => copy(first, 1, groups, [0, 3], to),
                    (1, _) => copy(first, 1, groups, strides, to),
                    (_, [0, 1]) if size_of::<W>() == 1 => {
                        let bytes = slice::from_raw_parts_mut(to.as_mut_ptr().cast(), to.len());
                        let done = isa.repeat_bytes(slice::from_raw_parts(first.cast(), groups), group, bytes);
                        copy(first.add(done), group, groups - done, [0, 1], &mut to[done * group..]);
                    }
                    _ => copy(first, group, groups, strides, to),
                }
            }
        ));
    }
}

/// The lists are equally long, but for those that are not wanted, which are empty.
#[inline(never)]
pub fn sift<W: Word>(
    isa: impl Isa,
    test: Option<Test>,
    elements: &[W],
    mask: Option<&[u8]>,
    filler: W,
    values: &mut [W],
    flags: &mut [u8],
) {
    #[inline(always)]
    fn each<W: Word>(from: impl Iterator<Item = (W, bool)> + Clone, filler: W, values: &mut [W], flags: &mut [u8]) {
        values
            .iter_mut()
            .zip(from.clone())
            .for_each(|(value, (bits, keeps))| *value = if keeps { bits } else { filler });
        flags.iter_mut().zip(from).for_each(|(flag, (_, keeps))| *flag = keeps.into());
    }
    isa.run(
        #[inline(always)]
        move || {
            let (elements, filler, values, flags) = (elements, filler, values, flags);
            match (test, mask) {
                (None, None) => {
                    values.copy_from_slice(&elements[..values.len()]);
                    flags.fill(1);
                }
                (None, Some(mask)) => {
                    each(elements.iter().zip(mask).map(|(&bits, &mask)| (bits, mask != 0)), filler, values, &mut []);
                    flags.iter_mut().zip(mask).for_each(|(flag, &mask)| *flag = mask.min(1));
                }
                (Some(test), None) => {
                    each(elements.iter().map(|&bits| (bits, test.keeps(bits))), filler, values, flags)
                }
                (Some(test), Some(mask)) => {
                    // With a zero that it knows, the compiler compares bytes, and narrows the other tests to those.
                    let zero = black_box(W::zero());
                    let keeps =
                        |(&bits, &mask): (&W, &u8)| (bits, (W::truncated(mask.into()) != zero) & test.keeps(bits));
                    each(elements.iter().zip(mask).map(keeps), filler, values, flags);
                }
            }
        },
    );
}
