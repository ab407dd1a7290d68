//! What error bounds rest on. A traversal gathers it for every reducer, and never looks inside.

/// What is known about the elements and the merges behind some states.
#[derive(Clone, Copy)]
pub struct Evidence {
    /// The bits of the greatest finite magnitude.
    pub(super) largest: u64,
    /// The bits of the value just below the least magnitude that is not zero.
    pub(super) smallest: u64,
    /// The most merges on the way from any element to its state.
    pub(super) depth: usize,
}

impl Evidence {
    /// That of no elements, and so of states that are exact.
    pub const NONE: Self = Self { largest: 0, smallest: u64::MAX, depth: 0 };

    pub fn merge(self, other: Self) -> Self {
        Self {
            largest: self.largest.max(other.largest),
            smallest: self.smallest.min(other.smallest),
            depth: self.depth.max(other.depth),
        }
    }

    pub fn deepened(self, merges: usize) -> Self {
        Self { depth: self.depth + merges, ..self }
    }
}

/// Evidence while a loop gathers it, in local variables.
pub trait Witness {
    fn new() -> Self;

    fn evidence(&self) -> Evidence;
}

impl Witness for () {
    #[inline(always)]
    fn new() {}

    #[inline(always)]
    fn evidence(&self) -> Evidence {
        Evidence::NONE
    }
}
