//! The passes in which `filter` widens its windows. A window grows from one column to its whole width, and each pass
//! merges a few windows of the width before.

use arrayvec::ArrayVec;

use crate::backend::cuda::params::{FILTER_OFFSETS, FILTER_PASSES};
use crate::backend::cuda::tuning::{FILTER_LAST_SUM_RADIX, FILTER_MOST_TAPS, FILTER_RADIX};

const _: () = assert!(FILTER_MOST_TAPS * size_of::<u32>() <= FILTER_OFFSETS);

/// `count` taps besides the window's own, at the multiples of `spacing`, but no further than `last`. Then `rest` more,
/// as far apart, which end at `rest_end` and go to the total.
#[derive(Clone, Copy)]
pub struct Pass {
    count: usize,
    spacing: usize,
    last: usize,
    rest: usize,
    rest_end: usize,
}

pub type Passes = ArrayVec<Pass, FILTER_PASSES>;

impl Pass {
    /// It merges nothing, and serves only to move the states to other columns.
    pub const EMPTY: Self = Self { count: 0, spacing: 1, last: 0, rest: 0, rest_end: 0 };

    /// In the window's own taps, from its first.
    pub fn merged(self) -> impl Iterator<Item = usize> {
        (1..=self.count).map(move |i| (i * self.spacing).min(self.last))
    }

    pub fn added(self) -> impl Iterator<Item = usize> {
        (1..=self.rest).map(move |i| self.rest_end - i * self.spacing)
    }

    pub fn taps(self) -> usize {
        self.count + self.rest
    }
}

/// For states that may be merged twice: the fewest passes, with about as many taps in each.
pub fn overlapping(size: usize) -> Option<Passes> {
    let count = (0..=FILTER_PASSES as u32).find(|&count| FILTER_RADIX.pow(count) >= size)?;
    let mut width = 1;
    let passes = (1..=count).rev().map(|left| {
        let radix = (2..FILTER_RADIX).find(|radix| width * radix.pow(left) >= size).unwrap_or(FILTER_RADIX);
        let spacing = width;
        width = size.min(width * radix);
        Pass { count: radix - 1, spacing, last: width - spacing, ..Pass::EMPTY }
    });
    Some(passes.collect())
}

/// For states that must hold each tap once, and at most `capacity` of them. What a radix leaves over at the window's end
/// goes to the total, and so does all that would pass the capacity.
pub fn disjoint(size: usize, capacity: usize) -> Option<Passes> {
    let (mut passes, mut width, mut count) = (Passes::new(), 1, size);
    while count > 1 {
        // Three is the cheapest radix, since one instruction adds as many states.
        let radices = if count > FILTER_LAST_SUM_RADIX { &[3, 4, 2][..] } else { &[count] };
        let radix =
            radices.iter().filter(|&radix| width * radix <= capacity).min_by_key(|&radix| count % radix > 1).copied();
        let (radix, rest) = radix.map_or((1, count - 1), |radix| (radix, count % radix));
        let (last, rest_end) = (width * (radix - 1), width * count);
        passes.try_push(Pass { count: radix - 1, spacing: width, last, rest, rest_end }).ok()?;
        (width, count) = (width * radix, (count - rest) / radix);
    }
    Some(passes)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How often the passes take each of a window's taps.
    fn uses(passes: &Passes, size: usize) -> Vec<usize> {
        let (mut state, mut total) = (vec![0], vec![]);
        for pass in passes {
            let moved = |by: usize| state.iter().map(move |tap| tap + by);
            total.extend(pass.added().flat_map(moved));
            state = moved(0).chain(pass.merged().flat_map(moved)).collect();
        }
        let mut uses = vec![0; size];
        state.iter().chain(&total).for_each(|&tap| uses[tap] += 1);
        uses
    }

    #[test]
    fn the_passes_take_each_tap_of_a_window_and_no_other() {
        for size in 1..600 {
            assert!(uses(&overlapping(size).unwrap(), size).iter().all(|&uses| uses > 0), "{size}");
            for capacity in [1, 2, 8, 36, 1 << 15] {
                let Some(passes) = disjoint(size, capacity) else {
                    assert!(size > 256, "only a wide window may need too many passes: {size} within {capacity}");
                    continue;
                };
                assert!(passes.iter().all(|pass| pass.spacing + pass.last <= capacity), "{size} within {capacity}");
                assert_eq!(uses(&passes, size), vec![1; size], "{size} within {capacity}");
            }
        }
    }
}
