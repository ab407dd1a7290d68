//! A strided buffer as it lies in a staging buffer, with its gaps closed, and the copies between the two.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::{array, iter, ptr, slice};

use arrayvec::ArrayVec;

use crate::backend::sieve::Sifter;
use crate::backend::threads::parallel_for;
use crate::error::Result;
use crate::problem::{Axis, Dtype, Map, Problem, Sieve};

/// What one thread copies at a time.
const TASK_BYTES: usize = 256 << 10;

/// The axes keep their order in memory and their directions, so that both sides are walked upwards in long runs.
#[derive(Clone, Debug)]
pub struct Packing {
    pub bytes: usize,
    /// Where the first item along every axis lies among the packed bytes.
    pub origin: usize,
    /// The axes' strides there. A broadcast stays one.
    pub strides: [isize; 4],
    /// The strided buffer's lowest address.
    lowest: usize,
    /// How many bytes are contiguous in the strided buffer.
    run: usize,
    /// The counts and distances of the runs, fastest first.
    repeats: ArrayVec<(usize, usize), 4>,
}

/// `count` runs of `width` bytes: `pitch` apart from `address`, and one after another from `offset` when packed.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    pub address: usize,
    pub pitch: usize,
    pub offset: usize,
    pub width: usize,
    pub count: usize,
}

impl Packing {
    /// No axis is empty.
    pub fn of_elements(data: usize, dtype: Dtype, axes: &[Axis; 4]) -> Self {
        Self::new(data, dtype.size(), axes.map(|axis| (axis.len, axis.stride)))
    }

    pub fn of_values(problem: &Problem) -> Option<Self> {
        let axes = problem.axes.map(|axis| (axis.results, axis.values_stride));
        problem.values.map(|origin| Self::new(origin, problem.output_dtype.size(), axes))
    }

    pub fn of_indices(problem: &Problem) -> Option<Self> {
        let axes = problem.axes.map(|axis| (axis.results, axis.indices_stride));
        problem.indices.map(|origin| Self::new(origin, size_of::<i64>(), axes))
    }

    fn new(origin: usize, item_size: usize, axes: [(usize, isize); 4]) -> Self {
        let repeats = ArrayVec::new();
        let mut packing =
            Self { bytes: item_size, origin: 0, strides: [0; 4], lowest: origin, run: item_size, repeats };
        let mut axis_indices: [usize; 4] = array::from_fn(|axis_index| axis_index);
        axis_indices.sort_unstable_by_key(|&axis_index| axes[axis_index].1.unsigned_abs());
        for axis_index in
            axis_indices.into_iter().filter(|&axis_index| axes[axis_index].0 > 1 && axes[axis_index].1 != 0)
        {
            let (count, stride) = axes[axis_index];
            let distance = stride.unsigned_abs();
            packing.strides[axis_index] = packing.bytes as isize * stride.signum();
            if stride < 0 {
                packing.origin += (count - 1) * packing.bytes;
                packing.lowest -= (count - 1) * distance;
            }
            packing.bytes *= count;
            match packing.repeats.last_mut() {
                None if distance == packing.run => packing.run *= count,
                Some((faster, step)) if distance == *faster * *step => *faster *= count,
                _ => packing.repeats.push((count, distance)),
            }
        }
        packing
    }

    /// Where the strided buffer starts, if it is packed already.
    pub fn contiguous(&self) -> Option<usize> {
        self.repeats.is_empty().then_some(self.lowest)
    }

    /// Covers some of the packed bytes, in order.
    pub fn rows(&self, mut bytes: Range<usize>) -> impl Iterator<Item = Rows> {
        let (per_plane, pitch) = self.repeats.first().copied().unwrap_or((1, self.run));
        iter::from_fn(move || {
            let (offset, left) = (bytes.start, NonZeroUsize::new(bytes.len())?.get());
            let (run, within) = (offset / self.run, offset % self.run);
            let locate =
                |(address, run), &(count, distance): &(usize, usize)| (address + run % count * distance, run / count);
            let (address, _) = self.repeats.iter().fold((self.lowest + within, run), locate);
            let width = left.min(self.run - within);
            let count = if width < self.run { 1 } else { (left / width).min(per_plane - run % per_plane) };
            bytes.start += width * count;
            Some(Rows { address, pitch, offset, width, count })
        })
    }

    /// Copies some of the packed bytes from the strided buffer to `to`.
    ///
    /// # Safety
    /// Both are host memory, and nothing else writes either meanwhile.
    pub unsafe fn gather(&self, bytes: Range<usize>, to: usize, threads: Option<NonZeroUsize>) -> Result<()> {
        // SAFETY: the rows lie in the strided buffer, and their offsets in `bytes`.
        self.in_parallel(bytes.clone(), threads, |rows| unsafe {
            rows.copy((to + (rows.offset - bytes.start), rows.width), (rows.address, rows.pitch));
        })
    }

    /// As [`Self::gather`], for whole elements at the addresses of a map. Their mask bytes follow each other at `mask`.
    ///
    /// # Safety
    /// As for [`Self::gather`], for the map's buffers and for `mask`. `to` is aligned for the elements.
    pub unsafe fn gather_mapped(
        &self,
        map: &Map,
        dtype: Dtype,
        bytes: Range<usize>,
        (to, mask): (usize, Option<usize>),
        threads: Option<NonZeroUsize>,
    ) -> Result<()> {
        let (sifter, size) = (Sifter::new(&Sieve { map: Some(*map), ..Sieve::default() }, dtype), dtype.size());
        self.in_parallel(bytes.clone(), threads, |rows| {
            // A column of single elements is one run.
            let (runs, stride) = if rows.width == size { (1, rows.pitch) } else { (rows.count, size) };
            let len = rows.count * rows.width / size / runs;
            for run in 0..runs {
                let first = (rows.offset - bytes.start) / size + run * len;
                // SAFETY: the run lies in the strided buffer, and no other thread has its place in either list.
                unsafe {
                    let list = |at: usize, len| slice::from_raw_parts_mut(ptr::with_exposed_provenance_mut(at), len);
                    let flags = mask.map_or(&mut [][..], |mask| list(mask + first, len));
                    let values = list(to + first * size, len * size);
                    sifter.read(rows.address + run * rows.pitch, stride as isize, 0, values, flags);
                }
            }
        })
    }

    /// Copies all the packed bytes at `from` into the strided buffer, and leaves its gaps alone.
    ///
    /// # Safety
    /// As for [`Self::gather`], and no two items of the strided buffer overlap.
    pub unsafe fn scatter(&self, from: usize, threads: Option<NonZeroUsize>) -> Result<()> {
        // SAFETY: the rows lie in the strided buffer, and no two threads have the same bytes.
        self.in_parallel(0..self.bytes, threads, |rows| unsafe {
            rows.copy((rows.address, rows.pitch), (from + rows.offset, rows.width));
        })
    }

    fn in_parallel(
        &self,
        bytes: Range<usize>,
        threads: Option<NonZeroUsize>,
        copy: impl Fn(Rows) + Sync,
    ) -> Result<()> {
        parallel_for(bytes.len().div_ceil(TASK_BYTES), threads, &|task| {
            let start = bytes.start + task * TASK_BYTES;
            self.rows(start..bytes.end.min(start + TASK_BYTES)).for_each(&copy);
        })
    }
}

impl Rows {
    /// Each side is an address and a pitch.
    ///
    /// # Safety
    /// The rows on both sides are host memory and share no byte, and nothing else uses those of `to` meanwhile.
    unsafe fn copy(&self, to: (usize, usize), from: (usize, usize)) {
        let copy_rows = |width: usize| {
            for row in 0..self.count {
                let source = ptr::with_exposed_provenance::<u8>(from.0 + row * from.1);
                // SAFETY: the caller promises the rows on both sides, and a staging buffer overlaps no other.
                unsafe { source.copy_to_nonoverlapping(ptr::with_exposed_provenance_mut(to.0 + row * to.1), width) };
            }
        };
        // With a constant width, a single item is one move rather than a call.
        match self.width {
            1 => copy_rows(1),
            2 => copy_rows(2),
            4 => copy_rows(4),
            8 => copy_rows(8),
            width => copy_rows(width),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_item_is_gathered_to_its_packed_place_wherever_the_bytes_are_cut() {
        let mut random = fastrand::Rng::with_seed(1);
        let memory: Vec<u8> = iter::repeat_with(|| random.u8(..)).take(4096).collect();
        for _ in 0..3000 {
            let size = 1 << random.usize(0..4);
            let axes = [(); 4].map(|()| (random.usize(1..5), random.isize(-9..10) * size as isize));
            let packing = Packing::new(memory.as_ptr().expose_provenance() + 2048, size, axes);
            let mut packed = vec![0_u8; packing.bytes];
            let cut = random.usize(..=packing.bytes);
            for bytes in [0..cut, cut..packing.bytes] {
                let to = packed[bytes.clone()].as_mut_ptr().expose_provenance();
                // SAFETY: the axes reach less than 2048 bytes either way, and `to` has room for the range.
                unsafe { packing.gather(bytes, to, None) }.unwrap();
            }
            let places = (0..4).fold(vec![(2048, packing.origin as isize)], |places, axis_index| {
                let along = |(a, b)| {
                    (0..axes[axis_index].0 as isize)
                        .map(move |i| (a + i * axes[axis_index].1, b + i * packing.strides[axis_index]))
                };
                places.into_iter().flat_map(along).collect()
            });
            for (strided, place) in places {
                assert_eq!(packed[place as usize..][..size], memory[strided as usize..][..size], "{axes:?}");
            }
        }
    }

    #[test]
    fn neighbours_in_memory_make_one_run() {
        assert_eq!(Packing::new(1000, 4, [(5, 12), (3, -4), (9, 0), (2, 60)]).contiguous(), Some(992));
        assert_eq!(Packing::new(1000, 4, [(5, 12), (3, 4), (9, 0), (2, 64)]).rows(0..120).count(), 1);
    }
}
