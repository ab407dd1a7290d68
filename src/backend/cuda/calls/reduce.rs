//! A reduction on the GPU: in place where the kernels reach the buffers, and streamed where they do not.

use std::ops::Range;

use crate::backend::cuda::driver::Session;
use crate::backend::cuda::launch::launch;
use crate::backend::cuda::memory::{Buffer, Buffers, Kind, Scratch};
use crate::backend::cuda::plan::plan;
use crate::backend::cuda::streaming::{Results, Routes, gather_borders, reduce_host_input};
use crate::backend::options::{Options, Workspace};
use crate::error::{Result, ensure};
use crate::problem::Bundle;

/// # Safety
/// The lead's buffers exist and are as `buffers` says, and the followers' are like them. Nothing else writes them
/// during the work. The same goes for any workspace, which has been checked.
pub unsafe fn run(bundle: Bundle, buffers: &Buffers, options: &Options) -> Result<()> {
    // SAFETY: the caller's promises are those that it needs.
    unsafe { run_or_rehearse(bundle, buffers, options) }.map(drop)
}

/// Refuses what [`run`] would with a sound workspace, loads its kernels, and gives the bytes of workspace that it needs.
pub fn rehearse(bundle: Bundle, buffers: &Buffers, options: &Options) -> Result<usize> {
    // Plans depend on an address only through its alignment.
    let boundless = Workspace { address: Workspace::ALIGNMENT, bytes: isize::MAX as usize };
    // SAFETY: a rehearsal touches no buffer.
    unsafe { run_or_rehearse(bundle, buffers, &Options { rehearses: true, workspace: Some(boundless), ..*options }) }
}

/// Gives the bytes that were taken from the workspace.
///
/// # Safety
/// As for [`run`], unless this is a rehearsal.
unsafe fn run_or_rehearse(bundle: Bundle, buffers: &Buffers, options: &Options) -> Result<usize> {
    if options.asynchronous {
        check_kinds(buffers)?;
    }
    Session::run(options, buffers.site_of_gpu_call(), |session| {
        session.device.check_usable()?;
        session.arena.open(options.workspace);
        Scratch::check_capture(session)?;
        // SAFETY: the caller promises the buffers.
        let run = |bundle: Bundle| unsafe { run_in(session, bundle, buffers, options) };
        match bundle.lead.sieve {
            None => run(bundle),
            Some(_) => bundle.framed().try_for_each(|lead| run(bundle.over(&lead))),
        }?;
        if !session.rehearses {
            session.trace.log(&bundle);
        }
        Ok(Scratch::workspace_bytes(session))
    })
}

/// Refuses a workspace that the kernels of a call on these buffers cannot use.
pub fn check_workspace(extent: Range<usize>, buffers: &Buffers, options: &Options) -> Result<()> {
    let mut workspace = Buffer::locate("options.workspace", extent)?;
    if options.asynchronous {
        workspace.find_graph_memory(options.stream);
    }
    let Buffer { name, address, .. } = workspace;
    ensure!(workspace.is_on_gpu(), Argument, "{name} is {address:#x}, in host memory, but must be in device memory");
    Session::enter(options, buffers.site_of_gpu_call(), |session| {
        let reached = workspace.address_for(session)?;
        reached.map(drop).ok_or_else(|| workspace.out_of_reach(session, "allocate it in the call's context"))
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
/// As for [`run_or_rehearse`].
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
