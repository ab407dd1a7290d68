//! Problems that share one read of their input.

use std::fmt;

use arrayvec::ArrayVec;

use super::{Axis, Dtype, Extreme, Missing, Op, Problem, Reduction};

/// The most ops in one call.
pub const MOST_OPS: usize = 16;

/// Problems with the same elements and windows, whose results lie alike but for their types' sizes. They are all built
/// on sums, or they are a max and a min whose windows do not overlap.
///
/// Only the lead is cut into pieces and rearranged. The address of each of its results gives those of the others.
#[derive(Clone, Copy, Debug)]
pub struct Bundle<'a> {
    /// No member has a narrower output. Its axes count padding if any member divides.
    pub lead: &'a Problem,
    pub followers: &'a [Follower],
}

/// Where the lead has a value at `v` and an index at `i`, this member has them at `v * ratio + values_offset` and
/// `i + indices_offset`. That arithmetic wraps.
#[derive(Clone, Copy, Debug)]
pub struct Follower {
    pub op: Op,
    pub dtype: Dtype,
    pub missing: Missing,
    pub ratio: usize,
    pub values_offset: usize,
    pub indices_offset: usize,
}

/// What a [`Bundle`] borrows.
pub struct OwnedBundle {
    lead: Problem,
    followers: ArrayVec<Follower, { MOST_OPS - 1 }>,
}

impl<'a> Bundle<'a> {
    #[inline(always)]
    pub fn single(lead: &'a Problem) -> Self {
        Self { lead, followers: &[] }
    }

    /// The same members, over a piece or a rearrangement of the lead whose results stay where they are.
    pub fn over<'b>(&self, lead: &'b Problem) -> Bundle<'b>
    where
        'a: 'b,
    {
        Bundle { lead, followers: self.followers }
    }

    /// The lead, as if it followed itself, and then the followers.
    pub fn outputs(&self) -> impl Iterator<Item = Follower> + Clone + use<'a> {
        [Follower::of(self.lead, self.lead)].into_iter().chain(self.followers.iter().copied())
    }

    /// Each member as a problem of its own, the lead first.
    pub fn members(&self) -> impl Iterator<Item = Problem> + Clone + use<'a> {
        let lead = self.lead;
        self.outputs().map(move |output| output.problem(lead))
    }
}

impl Follower {
    fn of(lead: &Problem, member: &Problem) -> Self {
        let ratio = member.output_dtype.size() / lead.output_dtype.size();
        let offset =
            |own: Option<usize>, leads: Option<usize>| own.zip(leads).map_or(0, |(own, at)| own.wrapping_sub(at));
        Self {
            op: member.op,
            dtype: member.output_dtype,
            missing: member.missing,
            ratio,
            values_offset: offset(member.values, lead.values.map(|at| at.wrapping_mul(ratio))),
            indices_offset: offset(member.indices, lead.indices),
        }
    }

    fn problem(&self, lead: &Problem) -> Problem {
        let counted = |positions| if self.op.divides() { positions } else { 0 };
        Problem {
            op: self.op,
            output_dtype: self.dtype,
            missing: self.missing,
            values: lead.values.map(|at| at.wrapping_mul(self.ratio).wrapping_add(self.values_offset)),
            indices: lead.indices.map(|at| at.wrapping_add(self.indices_offset)),
            axes: lead.axes.map(|axis| Axis {
                values_stride: axis.values_stride.wrapping_mul(self.ratio as isize),
                counted_before: counted(axis.counted_before),
                counted_after: counted(axis.counted_after),
                ..axis
            }),
            ..*lead
        }
    }
}

impl OwnedBundle {
    /// Of 1 to [`MOST_OPS`] problems that may make a bundle. The first of the narrowest leads.
    pub fn new(members: &[Problem]) -> Self {
        let first = (0..members.len()).min_by_key(|&i| members[i].output_dtype.size()).expect("there is a member");
        let mut lead = members[first];
        for member in members.iter().filter(|member| member.op.divides()) {
            for (axis, own) in lead.axes.iter_mut().zip(&member.axes) {
                (axis.counted_before, axis.counted_after) = (own.counted_before, own.counted_after);
            }
        }
        let others = members[..first].iter().chain(&members[first + 1..]);
        Self { followers: others.map(|member| Follower::of(&lead, member)).collect(), lead }
    }

    pub fn bundle(&self) -> Bundle<'_> {
        Bundle { lead: &self.lead, followers: &self.followers }
    }
}

impl Problem {
    /// Whether this problem may make a bundle with others of the same call, which already make one.
    pub fn may_join(&self, members: &[Self]) -> bool {
        let [first, rest @ ..] = members else { return true };
        let shares_work = match (self.op.reduction(), first.op.reduction()) {
            (Reduction::Sum | Reduction::Moments, Reduction::Sum | Reduction::Moments) => {
                self.reads_input() && first.reads_input()
            }
            (Reduction::Extreme(own), Reduction::Extreme(other)) => {
                let are_opposite = matches!((own, other), (Extreme::Max, Extreme::Min) | (Extreme::Min, Extreme::Max));
                // No element could stand in for those that a sieve leaves out of both.
                are_opposite && self.sieve.is_none() && rest.is_empty() && !self.axes.iter().any(Axis::overlaps)
            }
            (Reduction::Extreme(_), Reduction::Sum | Reduction::Moments)
            | (Reduction::Sum | Reduction::Moments, Reduction::Extreme(_)) => false,
        };
        let layout = |problem: &Self| {
            let strides = problem.axes.map(|axis| axis.values_stride / problem.output_dtype.size() as isize);
            (problem.values.map(|_| strides), problem.indices.is_some(), problem.sieve.is_some())
        };
        shares_work && layout(self) == layout(first)
    }
}

/// The lead, and then the other ops with their types.
impl fmt::Display for Bundle<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.lead)?;
        self.followers.iter().try_for_each(|Follower { op, dtype, .. }| write!(f, ", {op} to {dtype}"))
    }
}
