//! What a plan is made of.

use std::collections::TryReserveError;
use std::fmt;
use std::mem::offset_of;

use arrayvec::ArrayVec;
use bytemuck::Pod;

use super::sieve;
use crate::backend::cuda::catalog::{Branch, Kernel};
use crate::backend::cuda::params::{Job, Members};
use crate::error::{Result, ensure};
use crate::problem::Problem;

/// The most scratch memory that a plan asks for.
pub const MAX_SCRATCH_BYTES: usize = 48 << 20;
/// The limit on a grid's blocks, and on the teams of kernels that number them in 32 bits.
pub const MAX_BLOCKS: usize = i32::MAX as usize;
pub const WARP: usize = 32;
pub const CACHE_LINE_BYTES: usize = 128;
/// Memory moves in sectors of this size.
pub const SECTOR_BYTES: usize = 32;

/// No launch has more words of parameters.
pub const MOST_PARAM_WORDS: usize = 192;
/// Those with the addresses of the values and the indices. Every traversal's parameters begin with its job.
const RESULT_WORDS: [usize; 2] =
    [offset_of!(Job, values) / size_of::<u64>(), offset_of!(Job, indices) / size_of::<u64>()];

#[derive(Clone, Copy, Debug)]
pub struct DeviceTraits {
    pub multiprocessors: usize,
    /// The most shared memory that a block can have, after opting in.
    pub shared_bytes_per_block: usize,
}

/// One kernel launch. Its arguments are `params`, the address of the plan's scratch memory, and any `members` and
/// `sieve`.
pub struct Launch {
    pub kernel: Kernel,
    pub branch: Branch,
    pub blocks: u32,
    pub threads: u32,
    pub shared_bytes: u32,
    /// On the heap, since a launch is moved several times, and a small call would notice copies of this size. Empty
    /// where the host had no memory for them.
    pub params: Vec<u64>,
    /// Empty unless the reducer has members.
    pub members: Vec<u64>,
    /// Empty unless the kernel sifts.
    pub sieve: Vec<u64>,
    /// Whether the job's values and indices lie in the scratch memory. Their addresses are then offsets.
    results_in_scratch: [bool; 2],
}

/// Launches to queue in order on one stream.
#[derive(Default)]
pub struct Plan {
    pub launches: Vec<Launch>,
    /// Device memory that the launches share, aligned to 256 bytes.
    pub scratch_bytes: usize,
    /// How many of its first bytes must be zero at the start. If those are `COUNTER_BYTES`, the launches leave them
    /// zero, and up to `STREAM_SCRATCH_BYTES` of such memory usually cost no driver call.
    pub zeroed_bytes: usize,
    /// The host had no memory for one of the launches. Such a plan never leaves this folder.
    pub(super) is_incomplete: bool,
}

impl Launch {
    /// Without dynamic shared memory.
    pub(super) fn new<P: Pod>(kernel: Kernel, branch: Branch, blocks: usize, threads: usize, params: &P) -> Self {
        debug_assert!(kernel.has(branch) && threads <= kernel.bounds().most_threads, "{kernel}:{branch} of {threads}");
        const { assert!(size_of::<P>() <= MOST_PARAM_WORDS * size_of::<u64>()) };
        let blocks = u32::try_from(blocks).expect("the grid fits");
        Self {
            kernel,
            branch,
            blocks,
            threads: threads as u32,
            shared_bytes: 0,
            params: words_of(params),
            members: Vec::new(),
            sieve: Vec::new(),
            results_in_scratch: [false; 2],
        }
    }

    pub(super) fn with_shared_bytes(self, bytes: usize) -> Self {
        Self { shared_bytes: bytes as u32, ..self }
    }

    /// The words of `params` to which the scratch memory's address must be added.
    pub fn scratch_offsets(&self) -> impl Iterator<Item = usize> {
        RESULT_WORDS.into_iter().zip(self.results_in_scratch).filter_map(|(word, is_offset)| is_offset.then_some(word))
    }
}

/// None at all where the host has no memory for them.
fn words_of(value: &impl Pod) -> Vec<u64> {
    let (words, mut copy) = (bytemuck::cast_slice(std::slice::from_ref(value)), Vec::new());
    if copy.try_reserve_exact(words.len()).is_ok() {
        copy.extend_from_slice(words);
    }
    copy
}

impl Plan {
    /// Gives the members to the launches that take them.
    pub(super) fn with_members(mut self, members: &Members) -> Self {
        for launch in self.launches.iter_mut().filter(|launch| launch.kernel.reducer().method.has_members()) {
            launch.members = words_of(members);
            self.is_incomplete |= launch.members.is_empty();
        }
        self
    }

    /// Gives the launches that sift the problem's sieve.
    pub(super) fn with_sieve(mut self, problem: &Problem) -> Self {
        let Some(sieve) = problem.sieve.as_ref().map(|own| sieve::sieve(problem, own)) else { return self };
        for launch in self.launches.iter_mut().filter(|launch| launch.kernel.reducer().sifts) {
            launch.sieve = words_of(&sieve);
            self.is_incomplete |= launch.sieve.is_empty();
        }
        self
    }

    pub(super) fn push(&mut self, launch: Launch) {
        if launch.params.is_empty() || self.make_room().is_err() {
            self.is_incomplete = true;
        } else {
            self.launches.push(launch);
        }
    }

    /// Most plans have one launch, so the first gets no room to spare.
    fn make_room(&mut self) -> Result<(), TryReserveError> {
        if self.launches.is_empty() { self.launches.try_reserve_exact(1) } else { self.launches.try_reserve(1) }
    }

    /// Follows this plan with another, in the same scratch memory. No plan writes to the counters but to count.
    pub(super) fn append(&mut self, other: Self) {
        self.is_incomplete |= other.is_incomplete;
        self.scratch_bytes = self.scratch_bytes.max(other.scratch_bytes);
        self.zeroed_bytes = self.zeroed_bytes.max(other.zeroed_bytes);
        other.launches.into_iter().for_each(|launch| self.push(launch));
    }

    pub(super) fn in_turn(plans: impl IntoIterator<Item = Self>) -> Self {
        let mut whole = Self::default();
        plans.into_iter().for_each(|plan| whole.append(plan));
        whole
    }

    /// Takes the addresses of the values and the indices, where there are such, as counted from `offset` in the scratch
    /// memory.
    pub(super) fn send_results_to_scratch(&mut self, offset: usize, has_values: bool, has_indices: bool) {
        for launch in &mut self.launches {
            launch.results_in_scratch = [has_values, has_indices];
            for word in launch.scratch_offsets().collect::<ArrayVec<_, 2>>() {
                launch.params[word] = launch.params[word].wrapping_add(offset as u64);
            }
        }
    }

    pub(super) fn checked(self) -> Result<Self> {
        ensure!(!self.is_incomplete, OutOfMemory, "the host has no memory left to plan the GPU's work");
        Ok(self)
    }
}

impl From<Launch> for Plan {
    fn from(launch: Launch) -> Self {
        let mut plan = Self::default();
        plan.push(launch);
        plan
    }
}

/// `kernel:branch+kernel:branch`
impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (i, launch) in self.launches.iter().enumerate() {
            let separator = if i == 0 { "" } else { "+" };
            write!(f, "{separator}{}:{}", launch.kernel, launch.branch)?;
        }
        Ok(())
    }
}

/// Whether all these addresses and strides are multiples of `bytes`.
pub fn are_aligned<const N: usize>(offsets: [isize; N], bytes: usize) -> bool {
    offsets.iter().all(|offset| offset % bytes as isize == 0)
}

/// How many threads, a power of two up to `most`, share `work` so that none has more than `each`.
pub fn threads_for(work: usize, each: usize, most: usize) -> usize {
    work.div_ceil(each).min(most).next_power_of_two()
}
