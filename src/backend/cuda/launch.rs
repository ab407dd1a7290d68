//! Queues a plan's launches.

use std::ffi::c_void;
use std::ptr::{self, null_mut};

use arrayvec::ArrayVec;

use super::driver::{self, Session};
use super::loading::function;
use super::memory::{Scratch, StreamScratch, zero};
use super::modules::{Module, Unpacker};
use super::plan::{COUNTER_BYTES, MOST_PARAM_WORDS, Plan};
use super::tuning::STREAM_SCRATCH_BYTES;
use crate::error::Result;

/// # Safety
/// The session's GPU can use every address in the plan until the stream has run it.
pub unsafe fn launch(session: &Session, plan: &Plan) -> Result<()> {
    session.trace.add(plan);
    // SAFETY: the caller promises the plan's addresses, and the scratch memory is this stream's and as the plan asks.
    unsafe {
        if plan.scratch_bytes == 0 {
            return queue(session, plan, 0);
        }
        if plan.zeroed_bytes == COUNTER_BYTES
            && plan.scratch_bytes <= STREAM_SCRATCH_BYTES
            && let Some(scratch) = StreamScratch::claim(session)?
        {
            return queue(session, plan, scratch.address()).map(|()| scratch.complete());
        }
        let scratch = Scratch::new(session, plan.scratch_bytes)?;
        if plan.zeroed_bytes > 0 {
            zero(session, scratch.address(), plan.zeroed_bytes)?;
        }
        queue(session, plan, scratch.address())
    }
}

/// # Safety
/// As for [`launch`], and `scratch` is memory as the plan asks.
unsafe fn queue(session: &Session, plan: &Plan, scratch: usize) -> Result<()> {
    let mut unpacker = Unpacker::default();
    for launch in &plan.launches {
        let function = function(session, Module::of(launch.kernel), launch.shared_bytes > 0, &mut unpacker)?;
        let mut resolved = ArrayVec::<u64, MOST_PARAM_WORDS>::new();
        for word in launch.scratch_offsets() {
            resolved.extend(launch.params[resolved.len()..].iter().copied());
            resolved[word] = resolved[word].wrapping_add(scratch as u64);
        }
        let params: &[u64] = if resolved.is_empty() { &launch.params } else { &resolved };
        let [members, sieve] =
            [&launch.members, &launch.sieve].map(|words| if words.is_empty() { &[0][..] } else { words });
        let arguments: [*const c_void; 4] =
            [params.as_ptr().cast(), ptr::from_ref(&scratch).cast(), members.as_ptr().cast(), sieve.as_ptr().cast()];
        let (blocks, threads, shared) = (launch.blocks, launch.threads, launch.shared_bytes);
        // SAFETY: no kernel takes more than these arguments, and the caller promises the memory that they name.
        session.queue(|stream| unsafe {
            driver::cuLaunchKernel(
                function,
                blocks,
                1,
                1,
                threads,
                1,
                1,
                shared,
                stream,
                arguments.as_ptr(),
                null_mut(),
            )
        })?;
    }
    Ok(())
}
