//! CUDA's share of a call that runs on the CPU: waiting for the stream, and bringing results to a GPU.

use crate::backend::cuda::driver::{Owner, Session, Site};
use crate::backend::cuda::memory::{Buffer, Buffers, site_of};
use crate::backend::cuda::streaming::{Routes, deliver_from_host};
use crate::backend::options::Options;
use crate::error::Result;
use crate::problem::Bundle;

/// Waits for the stream, and brings results to the outputs that are on a GPU.
/// `reduce` gets the bundle or its pieces, all in host memory.
///
/// # Safety
/// The members' outputs exist and are of the kinds that `buffers` says, and nothing else writes them during the call.
pub unsafe fn around_cpu<T>(
    bundle: Bundle,
    buffers: &Buffers,
    options: &Options,
    reduce: impl Fn(Bundle) -> Result<T>,
) -> Result<T> {
    let Some(site) = site_of_cpu_call(buffers, options)? else { return reduce(bundle) };
    Session::run(&Options { asynchronous: false, ..*options }, site, |session| {
        wait_for_input(session, buffers)?;
        // SAFETY: the routes are made from `buffers`, which the caller promises to describe the outputs.
        unsafe { deliver_from_host(session, bundle, Routes::from_host(buffers), reduce) }
    })
}

/// Waits for the stream, for a call that has no output on a GPU.
pub fn before_cpu(buffers: &Buffers, options: &Options) -> Result<()> {
    let Some(site) = site_of_cpu_call(buffers, options)? else { return Ok(()) };
    Session::run(&Options { asynchronous: false, ..*options }, site, |session| wait_for_input(session, buffers))
}

fn wait_for_input(session: &Session, buffers: &Buffers) -> Result<()> {
    session.wait()?;
    buffers.input.iter().chain(&buffers.mask).filter(|_| !session.rehearses).try_for_each(Buffer::open_to_host)
}

/// `None` where no work on a GPU can concern the call.
fn site_of_cpu_call(buffers: &Buffers, options: &Options) -> Result<Option<Site>> {
    Ok(match site_of(buffers.iter()) {
        None if options.stream != 0 && Session::stream_exists(options.stream)? => {
            Some(Site::CurrentOr(Owner::device(0)))
        }
        site => site,
    })
}
