//! A reduction on the GPU: in place where the kernels reach the buffers, and streamed where they do not.

use crate::backend::cuda::driver::Session;
use crate::backend::cuda::launch::launch;
use crate::backend::cuda::memory::{Buffers, Kind, Scratch};
use crate::backend::cuda::plan::plan;
use crate::backend::cuda::streaming::{Results, Routes, gather_borders, reduce_host_input};
use crate::backend::log;
use crate::backend::options::Options;
use crate::error::{Result, ensure};
use crate::problem::Bundle;

/// # Safety
/// The lead's buffers exist and are as `buffers` says, and the followers' are like them. Nothing else writes them
/// during the work.
pub unsafe fn run(bundle: Bundle, buffers: &Buffers, options: &Options) -> Result<()> {
    if options.asynchronous {
        check_kinds(buffers)?;
    }
    Session::run(options, buffers.site_of_gpu_call(), |session| {
        session.device.check_usable()?;
        Scratch::check_capture(session)?;
        // SAFETY: the caller promises the buffers.
        let run = |bundle: Bundle| unsafe { run_in(session, bundle, buffers, options) };
        match bundle.lead.sieve {
            None => run(bundle),
            Some(_) => bundle.framed().try_for_each(|lead| run(bundle.over(&lead))),
        }?;
        log::call("cuda", &session.trace, &bundle);
        Ok(())
    })
}

/// Refuses the buffers that [`run`] would refuse under `MATREDUCE_ASYNC`, and queues nothing.
pub fn check_asynchronous(buffers: &Buffers, options: &Options) -> Result<()> {
    check_kinds(buffers)?;
    Session::run(options, buffers.site_of_gpu_call(), |session| check_reach(session, buffers))
}

fn check_kinds(buffers: &Buffers) -> Result<()> {
    for buffer in buffers.iter() {
        ensure!(
            buffer.is_on_gpu() || buffer.kind == Kind::Pinned,
            Argument,
            "{} is {:#x}, in pageable host memory, but a GPU call with MATREDUCE_ASYNC needs device, managed or \
             pinned memory",
            buffer.name,
            buffer.address
        );
    }
    Ok(())
}

fn check_reach(session: &Session, buffers: &Buffers) -> Result<()> {
    for output in buffers.values.iter().chain(&buffers.indices) {
        output.address_for(session)?.ok_or_else(|| output.out_of_reach(session, "drop MATREDUCE_ASYNC"))?;
    }
    Ok(())
}

/// # Safety
/// As for [`run`].
unsafe fn run_in(session: &Session, bundle: Bundle, buffers: &Buffers, options: &Options) -> Result<()> {
    let Some((routes, reached)) = Routes::from_gpu(session, buffers, bundle)? else {
        // SAFETY: the caller promises each member's buffers, which are like the lead's.
        let run = |member| unsafe { run_in(session, Bundle::single(&member), &buffers.moved_to(&member), options) };
        return bundle.members().try_for_each(run);
    };
    let reached = reached.bundle();
    if buffers.input.is_some_and(|input| !input.is_on_gpu()) && !options.asynchronous {
        // SAFETY: the caller promises the buffers, and the input is host memory.
        return unsafe { reduce_host_input(session, bundle, buffers, (routes, reached)) };
    }
    let mut lead = *reached.lead;
    buffers.reach_input(session, &mut lead.data, &mut lead.sieve)?;
    if routes.are_direct() {
        // SAFETY: the GPU reaches every buffer.
        return unsafe {
            gather_borders(session, reached.over(&lead), |lead| {
                launch(session, &plan(reached.over(lead), &session.device.traits)?)
            })
        };
    }
    if options.asynchronous {
        check_reach(session, buffers)?;
    }
    let mut results = Results::new(session, routes, reached.followers)?;
    // SAFETY: the GPU reaches the input, and the routes say which outputs it does.
    unsafe { gather_borders(session, reached.over(&lead), |lead| results.queue(lead)) }?;
    results.finish()
}
