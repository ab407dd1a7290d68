//! Copies between strided items and packed ones. Sizes and strides are known only at run time.

use std::marker::PhantomData;
use std::{mem, ptr, slice};

use crate::backend::cpu::tuning::SHORTEST_RUN;
use crate::backend::isa::{InstructionSet, Isa, with_isa};

/// Items along three axes, the fastest first, with strides in bytes.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub address: usize,
    pub size: usize,
    pub counts: [usize; 3],
    pub strides: [isize; 3],
}

/// Items that can be read for `'a`.
#[derive(Clone, Copy)]
pub struct Grid<'a> {
    pub(super) shape: Shape,
    pub(super) memory: PhantomData<&'a [u8]>,
}

/// Items that nothing else uses during `'a`.
pub struct GridMut<'a> {
    pub(super) shape: Shape,
    pub(super) memory: PhantomData<&'a mut [u8]>,
}

impl<'a> Grid<'a> {
    /// Items of a slice, with strides in items.
    #[inline]
    pub fn within(memory: &'a [u8], size: usize, counts: [usize; 3], strides: [usize; 3]) -> Self {
        let reach = |axis: usize| counts[axis].saturating_sub(1).saturating_mul(strides[axis]);
        assert!((0..3).map(reach).fold(1, usize::saturating_add).saturating_mul(size) <= memory.len());
        let strides = strides.map(|stride| stride.wrapping_mul(size) as isize);
        let shape = Shape { address: memory.as_ptr().expose_provenance(), size, counts, strides };
        Self { shape, memory: PhantomData }
    }

    /// What the items take when packed.
    pub fn bytes(&self) -> usize {
        self.shape.bytes()
    }

    #[inline]
    pub fn as_packed(&self) -> Option<&'a [u8]> {
        let start = ptr::with_exposed_provenance(self.shape.address);
        // SAFETY: packed items leave no gaps, so each of these bytes is an item's.
        self.shape.is_packed().then(|| unsafe { slice::from_raw_parts(start, self.bytes()) })
    }

    pub fn gather(&self, to: &mut [u8]) {
        let to = self.shape.packed_at(to[..self.bytes()].as_mut_ptr().expose_provenance());
        // SAFETY: the slice has room for the items, and is borrowed mutably, so it holds none of this grid's.
        unsafe { copy(self.shape, to) };
    }

    /// As [`Self::gather`], with `pitch` bytes from one position on the slowest axis to the next.
    pub fn gather_rows(&self, to: &mut [u8], pitch: usize) {
        let Shape { size, counts, .. } = self.shape;
        let to =
            &mut to[..counts[2].saturating_sub(1).saturating_mul(pitch).saturating_add(size * counts[0] * counts[1])];
        let mut to = self.shape.packed_at(to.as_mut_ptr().expose_provenance());
        to.strides[2] = pitch as isize;
        // SAFETY: the slice reaches to the end of the last row, and is borrowed mutably, so it holds none of our items.
        unsafe { copy(self.shape, to) };
    }
}

impl<'a> GridMut<'a> {
    /// As [`Grid::within`].
    pub fn within(memory: &'a mut [u8], size: usize, counts: [usize; 3], strides: [usize; 3]) -> Self {
        let shape = Grid::within(memory, size, counts, strides).shape;
        Self { shape: Shape { address: memory.as_mut_ptr().expose_provenance(), ..shape }, memory: PhantomData }
    }

    /// What the items take when packed.
    pub fn bytes(&self) -> usize {
        self.shape.bytes()
    }

    #[inline]
    pub fn is_packed(&self) -> bool {
        self.shape.is_packed()
    }

    #[inline]
    pub fn as_packed(&mut self) -> Option<&mut [u8]> {
        let start = ptr::with_exposed_provenance_mut(self.shape.address);
        // SAFETY: packed items leave no gaps, so each of these bytes is an item's, and the grid stays borrowed.
        self.shape.is_packed().then(|| unsafe { slice::from_raw_parts_mut(start, self.bytes()) })
    }

    /// The items at one position on the slowest axis, which must be packed.
    #[inline(always)]
    pub fn row(&mut self, row: usize) -> &mut [u8] {
        let Shape { address, size, counts, strides } = self.shape;
        assert!(row < counts[2] && self.shape.packed_axes() >= 2);
        let start = ptr::with_exposed_provenance_mut(address.wrapping_add_signed(row as isize * strides[2]));
        // SAFETY: the row leaves no gaps, so each of these bytes is an item's, and the grid stays borrowed.
        unsafe { slice::from_raw_parts_mut(start, size * counts[0] * counts[1]) }
    }

    pub fn scatter(&mut self, from: &[u8]) {
        let from = self.shape.packed_at(from[..self.bytes()].as_ptr().expose_provenance());
        // SAFETY: the slice has all the items, and none of this grid's, which nothing else may use.
        unsafe { copy(from, self.shape) };
    }
}

impl Shape {
    #[inline(always)]
    fn bytes(&self) -> usize {
        self.size * self.counts[0] * self.counts[1] * self.counts[2]
    }

    #[inline(always)]
    fn packed_at(&self, address: usize) -> Self {
        let Self { size, counts, .. } = *self;
        let strides = [size, size * counts[0], size * counts[0] * counts[1]].map(|stride| stride as isize);
        Self { address, size, counts, strides }
    }

    /// How many of the axes, from the fastest on, are packed.
    #[inline(always)]
    pub fn packed_axes(&self) -> usize {
        let packed = self.packed_at(self.address);
        (0..3).take_while(|&axis| self.counts[axis] == 1 || self.strides[axis] == packed.strides[axis]).count()
    }

    #[inline(always)]
    fn is_packed(&self) -> bool {
        self.packed_axes() == 3
    }
}

/// # Safety
/// The two have the same size and counts. `from` can be read, `to` can be written, and they share no byte.
pub(super) unsafe fn copy(from: Shape, to: Shape) {
    // SAFETY: the caller makes the same promise.
    unsafe { copy_along(None, from, to) }
}

/// As [`copy`], with the innermost loop along a given axis rather than the longest.
///
/// # Safety
/// As for [`copy`].
pub(super) unsafe fn copy_along(near: Option<usize>, mut from: Shape, to: Shape) {
    // The axes that are packed on both sides become one larger item.
    let packed_axes = from.packed_axes().min(to.packed_axes());
    let run = from.counts[..packed_axes].iter_mut().fold(from.size, |run, count| run * mem::replace(count, 1));
    let pairs = Pairs { from, to, near };
    // SAFETY: each pair is `run` bytes on both sides, and each arm copies just those.
    unsafe {
        match run {
            1 => copy_words::<u8>(pairs, packed_axes),
            2 => copy_words::<u16>(pairs, packed_axes),
            3 => pairs.for_each(|from, to| copy_ends::<2>(from, to, 3)),
            4 => copy_words::<u32>(pairs, packed_axes),
            5..8 => pairs.for_each(|from, to| copy_ends::<4>(from, to, run)),
            8 => copy_words::<u64>(pairs, packed_axes),
            9..16 => pairs.for_each(|from, to| copy_ends::<8>(from, to, run)),
            16..=32 => pairs.for_each(|from, to| copy_ends::<16>(from, to, run)),
            _ => pairs.for_each(|from, to| from.copy_to_nonoverlapping(to, run)),
        }
    }
}

/// # Safety
/// As for [`copy`], with items as large as `W`.
#[inline(always)]
unsafe fn copy_words<W>(pairs: Pairs, axis: usize) {
    let word = size_of::<W>() as isize;
    let packs_long_lines = axis < 3 && pairs.to.strides[axis] == word && pairs.from.counts[axis] >= SHORTEST_RUN;
    // SAFETY: the caller promises the items, and each `deinterleave` has the strides that it needs.
    unsafe {
        match packs_long_lines.then(|| pairs.from.strides[axis]) {
            Some(stride) if stride == 2 * word => deinterleave::<W, 2>(pairs, axis),
            Some(stride) if stride == 3 * word => deinterleave::<W, 3>(pairs, axis),
            Some(stride) if stride == 4 * word => deinterleave::<W, 4>(pairs, axis),
            _ => pairs.for_each(|from, to| from.copy_to_nonoverlapping(to, size_of::<W>())),
        }
    }
}

/// A constant step lets the compiler shuffle one of a few channels out of whole vectors.
///
/// # Safety
/// As for [`copy_words`]. Along the axis, the source's stride is `STEP` items and the target's one.
#[inline(never)]
unsafe fn deinterleave<W, const STEP: usize>(mut pairs: Pairs, axis: usize) {
    let len = mem::replace(&mut pairs.from.counts[axis], 1);
    with_isa!(InstructionSet::fastest(), |isa| pairs.for_each(|from, to| {
        isa.run(move || {
            let (from, to, len) = (from.cast::<W>(), to.cast::<W>(), len);
            // SAFETY: with those strides, these are the items of one line along the axis.
            (0..len).for_each(|i| unsafe { to.add(i).write_unaligned(from.add(i * STEP).read_unaligned()) });
        });
    }));
}

/// Copies from `N` to twice `N` bytes without a call.
///
/// # Safety
/// As for [`ptr::copy_nonoverlapping`].
#[inline(always)]
unsafe fn copy_ends<const N: usize>(from: *const u8, to: *mut u8, bytes: usize) {
    // SAFETY: `N <= bytes`, so both the first and the last `N` bytes are among those promised.
    unsafe {
        from.copy_to_nonoverlapping(to, N);
        from.add(bytes - N).copy_to_nonoverlapping(to.add(bytes - N), N);
    }
}

/// The matching items of two shapes, by the counts of the first.
#[derive(Clone, Copy)]
struct Pairs {
    from: Shape,
    to: Shape,
    near: Option<usize>,
}

impl Pairs {
    #[inline(always)]
    fn for_each(self, visit: impl Fn(*const u8, *mut u8)) {
        let Self { from, to, near } = self;
        let near = near.or_else(|| (0..3).max_by_key(|&axis| from.counts[axis])).unwrap_or(0);
        let [middle, far] = [(near + 1) % 3, (near + 2) % 3];
        for k in 0..from.counts[far] as isize {
            for j in 0..from.counts[middle] as isize {
                let line = |shape: Shape| {
                    let offset = j * shape.strides[middle] + k * shape.strides[far];
                    ptr::with_exposed_provenance_mut::<u8>(shape.address.wrapping_add_signed(offset))
                };
                let (mut source, mut target) = (line(from), line(to));
                for _ in 0..from.counts[near] {
                    visit(source, target);
                    source = source.wrapping_offset(from.strides[near]);
                    target = target.wrapping_offset(to.strides[near]);
                }
            }
        }
    }
}
