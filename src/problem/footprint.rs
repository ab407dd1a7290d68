//! The bytes that a strided buffer occupies, and whether two buffers share any.

use std::ops::Range;

use super::{Axis, Dtype};
use crate::error::{Result, ensure, error};

/// How many candidates the search for a shared byte tries before it gives up. Regions of one image take a handful,
/// and regions with unrelated pitches about one for each row.
const SEARCH_BUDGET: u32 = 1 << 22;

#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    pub origin: usize,
    pub item_size: usize,
    /// Counts, all at least 1, and strides in bytes. Together they reach over less than 2^63 bytes.
    pub axes: [(usize, isize); 4],
}

impl Footprint {
    pub fn contiguous(origin: usize, bytes: usize) -> Self {
        Self { origin, item_size: bytes, axes: [(1, 0); 4] }
    }

    /// The elements along some axes. `None` where there are none.
    #[inline(always)]
    pub fn of_elements(data: usize, dtype: Dtype, axes: &[Axis; 4]) -> Option<Self> {
        let axes = axes.each_ref().map(|axis| (axis.len, axis.stride));
        axes.iter().all(|&(len, _)| len > 0).then_some(Self { origin: data, item_size: dtype.size(), axes })
    }

    /// `None` where the buffer would run off either end of the address space.
    #[inline(always)]
    pub fn extent(&self) -> Option<Range<usize>> {
        let (mut below, mut above) = (0, 0);
        for (count, stride) in self.axes {
            let reach = (count - 1) as isize * stride;
            (below, above) = (below + reach.min(0), above + reach.max(0));
        }
        Some(self.origin.checked_add_signed(below)?..self.origin.checked_add(above as usize + self.item_size)?)
    }
}

/// Refuses buffers that wrap around the address space or share a byte.
#[inline(always)]
pub fn check_apart(buffers: [(&str, Option<Footprint>); 3]) -> Result<()> {
    #[inline(always)]
    fn extent(footprint: &Option<Footprint>) -> Option<Range<usize>> {
        let Some(footprint) = footprint else { return Some(0..0) };
        footprint.extent()
    }
    let apart = |a: &Range<usize>, b: &Range<usize>| a.end <= b.start || b.end <= a.start;
    match (extent(&buffers[0].1), extent(&buffers[1].1), extent(&buffers[2].1)) {
        (Some(a), Some(b), Some(c)) if apart(&a, &b) && apart(&a, &c) && apart(&b, &c) => Ok(()),
        _ => check_closely(buffers),
    }
}

#[cold]
fn check_closely(buffers: [(&str, Option<Footprint>); 3]) -> Result<()> {
    let mut extents = [0..0, 0..0, 0..0];
    for (i, (name, footprint)) in buffers.iter().enumerate() {
        let Some(footprint) = footprint else { continue };
        let at = footprint.origin;
        extents[i] = footprint
            .extent()
            .ok_or_else(|| error!(Argument, "{name} is {at:#x}, so its buffer would leave the address space"))?;
        for (j, (other_name, other)) in buffers[..i].iter().enumerate() {
            let Some(other) = other else { continue };
            if extents[i].start < extents[j].end && extents[j].start < extents[i].end {
                let shared = share_a_byte(footprint, other, extents[j].end - 1 - extents[i].start);
                let relation = if shared.is_some() { "overlaps" } else { "may overlap" };
                ensure!(
                    shared == Some(false),
                    Argument,
                    "{name} is {at:#x}, which {relation} {other_name} at {:#x}; they must share no byte",
                    other.origin
                );
            }
        }
    }
    Ok(())
}

/// Any multiple of `stride` from 0 to `most` times.
#[derive(Clone, Copy, Default)]
struct Term {
    stride: u128,
    most: u128,
}

/// Walks up from `a`'s lowest byte and down from `b`'s highest, which lie `distance` apart. The buffers share a byte
/// just when the two walks can add up to that distance. `None` where the search gave up.
fn share_a_byte(a: &Footprint, b: &Footprint, distance: usize) -> Option<bool> {
    let mut terms = [Term::default(); 10];
    let axes = a.axes.into_iter().chain(b.axes).chain([(a.item_size, 1), (b.item_size, 1)]);
    for (term, (count, stride)) in terms.iter_mut().zip(axes) {
        *term = Term { stride: stride.unsigned_abs() as u128, most: count as u128 - 1 };
    }
    terms.sort_unstable_by_key(|term| term.stride);

    // A term whose stride is a multiple of a finer one's, and within its reach, only extends that reach.
    let mut merged = [Term::default(); 10];
    let mut len = 0;
    for term in terms.into_iter().filter(|term| term.stride > 0 && term.most > 0) {
        let extends =
            |finer: &&mut Term| term.stride % finer.stride == 0 && term.stride / finer.stride <= finer.most + 1;
        if let Some(finer) = merged[..len].iter_mut().find(extends) {
            finer.most += term.most * (term.stride / finer.stride);
        } else {
            merged[len] = term;
            len += 1;
        }
    }
    reaches(&merged[..len], distance as u128, &mut { SEARCH_BUDGET })
}

/// Whether the terms, finest first, can add up to `target`.
fn reaches(terms: &[Term], target: u128, budget: &mut u32) -> Option<bool> {
    let Some((coarsest, finer)) = terms.split_last() else { return Some(target == 0) };
    if let [finest, others @ .., _] = terms {
        // The other terms only make multiples of their common divisor; the finest must cover the remainder.
        let divisor = others.iter().fold(coarsest.stride, |divisor, term| num_integer::gcd(divisor, term.stride));
        if target % divisor > finest.stride * finest.most {
            return Some(false);
        }
    }
    let finer_reach: u128 = finer.iter().map(|term| term.stride * term.most).sum();
    let fewest = target.saturating_sub(finer_reach).div_ceil(coarsest.stride);
    for times in fewest..=coarsest.most.min(target / coarsest.stride) {
        *budget = budget.checked_sub(1)?;
        if reaches(finer, target - times * coarsest.stride, budget)? {
            return Some(true);
        }
    }
    Some(false)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn bytes(footprint: &Footprint) -> HashSet<usize> {
        let axes = footprint.axes.into_iter().chain([(footprint.item_size, 1)]);
        axes.fold(HashSet::from([footprint.origin]), |set, (count, stride)| {
            set.iter().flat_map(|at| (0..count as isize).map(move |i| at.wrapping_add_signed(i * stride))).collect()
        })
    }

    #[test]
    fn buffers_are_refused_just_when_they_share_a_byte() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut footprint = || Footprint {
            origin: random.usize(1000..1100),
            item_size: 1 << random.usize(0..3),
            axes: [(); 4].map(|()| (random.usize(1..4), random.isize(-60..60))),
        };
        let mut accepted = 0;
        for _ in 0..3000 {
            let (a, b) = (footprint(), footprint());
            let apart = check_apart([("a", Some(a)), ("b", Some(b)), ("c", None)]).is_ok();
            assert_eq!(apart, bytes(&a).is_disjoint(&bytes(&b)), "{a:?} {b:?}");
            accepted += usize::from(apart);
        }
        assert!((300..2700).contains(&accepted));
    }
}
