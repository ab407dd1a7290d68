//! Exact totals that the GPU adds pieces of the input to, and the host reads.

use std::{ptr, slice};

use crate::backend::cuda::driver::Session;
use crate::backend::cuda::launch::launch;
use crate::backend::cuda::memory::{Scratch, zero};
use crate::backend::cuda::params::{self, ExactMoments, ExactSum};
use crate::backend::cuda::plan;
use crate::error::Result;
use crate::exact::{KulischSum, Moments, SquareSum};
use crate::problem::{Op, Problem};

const _: () = assert!(
    params::SUM_UNIT_DIGIT == KulischSum::UNIT_DIGIT && 2 * params::SUM_UNIT_DIGIT == SquareSum::UNIT_DIGIT,
    "the GPU's digits have the host's weights"
);

/// How many totals there are, and what they hold.
#[derive(Clone, Copy)]
pub struct Totals {
    pub results: usize,
    pub has_squares: bool,
}

impl Totals {
    pub fn bytes(self) -> usize {
        self.results * if self.has_squares { size_of::<ExactMoments>() } else { size_of::<ExactSum>() }
    }

    /// Queues the work that leaves the totals of some parts at `pinned`. Each part has all the results, whatever its
    /// op.
    ///
    /// # Safety
    /// The GPU can read each part's input until the next is asked for. The pinned memory has room for [`Self::bytes`],
    /// and outlasts the work.
    pub unsafe fn queue(
        self,
        session: &Session,
        parts: impl Iterator<Item = Result<Problem>>,
        pinned: usize,
    ) -> Result<()> {
        let op = if self.has_squares { Op::SumSquares } else { Op::Sum };
        let on_device = Scratch::allocate(session, self.bytes())?;
        // SAFETY: both buffers hold the totals and outlast the work, and the caller promises the parts.
        unsafe {
            zero(session, on_device.address(), self.bytes())?;
            for part in parts {
                let part = Problem { op, ..part? };
                launch(session, &plan::plan_exact_sums(&part, on_device.address(), &session.device.traits)?)?;
            }
            Ok(session.copy(pinned, on_device.address(), self.bytes())?)
        }
    }

    /// One result's. Without squares, their sum is 0.
    ///
    /// # Safety
    /// The work of [`Self::queue`] has left the totals at `pinned`, which is aligned for them.
    pub unsafe fn read(self, pinned: usize, result: usize) -> Moments {
        let words = self.bytes() / self.results / size_of::<u64>();
        // SAFETY: the caller promises the totals.
        let all: &[u64] = unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(pinned), words * self.results) };
        let mut total: ExactMoments = bytemuck::Zeroable::zeroed();
        bytemuck::cast_slice_mut(slice::from_mut(&mut total))[..words].copy_from_slice(&all[result * words..][..words]);

        let mut moments = Moments::ZERO;
        moments.sum.add_digits(&total.sum.digits);
        moments.squares.add_digits(&total.squares);
        moments.sum.skipped = total.sum.skipped;
        moments.sum.saw_nan = total.sum.specials & params::SAW_NAN != 0;
        moments.sum.saw_plus_infinity = total.sum.specials & params::SAW_PLUS_INFINITY != 0;
        moments.sum.saw_minus_infinity = total.sum.specials & params::SAW_MINUS_INFINITY != 0;
        moments
    }
}
