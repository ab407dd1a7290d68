//! Results that are written to work space first, for each member of a bundle, and transposed into place from there.

use arrayvec::ArrayVec;

use super::buffer::Buffer;
use super::memory::HostProblem;
use super::tuning::CACHE_LINE;
use crate::error::Result;
use crate::problem::{Bundle, Follower, MOST_OPS, Problem};

/// The values and the indices are the two *sides*. On each, the members' results follow each other.
#[derive(Default)]
pub struct StagedResults([Buffer; 2]);

impl StagedResults {
    /// Lets `reduce` write the results of `staged`, and then gives `store` each member of `tile` with the bytes that
    /// start with its results on each side that it has.
    ///
    /// # Safety
    /// The elements of `staged` can be read during the call. Its strides place its results among the first `items` of
    /// each side, and apart. Its op, its types and its sides are those of `tile`.
    pub unsafe fn reduce(
        &mut self,
        tile: &mut HostProblem,
        mut staged: Problem,
        items: [usize; 2],
        reduce: impl FnOnce(&mut HostProblem) -> Result<()>,
        mut store: impl FnMut(&mut HostProblem, [&[u8]; 2]),
    ) -> Result<()> {
        // Each member's results then start with a cache line.
        let [values, indices] = items.map(|items| items.next_multiple_of(CACHE_LINE));
        let value_bytes = staged.values.map_or(0, |_| values);
        let index_bytes = staged.indices.map_or(0, |_| indices * size_of::<i64>());
        let mut starts = ArrayVec::<[usize; 2], MOST_OPS>::new();
        let mut ends = [0; 2];
        for output in tile.bundle().outputs() {
            starts.push(ends);
            ends = [ends[0] + value_bytes * output.dtype.size(), ends[1] + index_bytes];
        }
        for (side, origin) in [&mut staged.values, &mut staged.indices].into_iter().enumerate() {
            if let Some(origin) = origin {
                *origin = self.0[side].items::<u8>(ends[side])?.as_mut_ptr().expose_provenance();
            }
        }
        let origin = staged.values.unwrap_or(0);
        let follow = |(follower, &[values, indices]): (&Follower, &[usize; 2])| Follower {
            values_offset: (origin + values).wrapping_sub(origin.wrapping_mul(follower.ratio)),
            indices_offset: indices,
            ..*follower
        };
        let followers: ArrayVec<Follower, MOST_OPS> = tile.followers().iter().zip(&starts[1..]).map(follow).collect();
        // SAFETY: the caller promises the elements, and each member's results lie in its own part of the work space,
        // which stays borrowed.
        reduce(&mut unsafe { HostProblem::new(Bundle { lead: &staged, followers: &followers }) })?;

        let mut starts = starts.iter();
        tile.for_each_member(|member| {
            let start = starts.next().expect("each member has a start");
            store(
                member,
                [0, 1].map(|side| if ends[side] == 0 { &[] } else { &self.0[side].contents()[start[side]..] }),
            );
            Ok(())
        })
    }
}
