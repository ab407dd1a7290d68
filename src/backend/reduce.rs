//! Runs a problem, or a bundle of them, on the back end that suits it.

use std::slice;

use super::choice::{chosen_backend, runs_on_gpu};
use super::cuda::{self, Buffers};
use super::options::{Backend, Options, Workspace};
use super::workspace::Needs;
use super::{cpu, log};
use crate::error::Result;
use crate::problem::{Bundle, Problem};

/// # Safety
/// The problem's buffers exist, and nothing else writes them during the work.
pub unsafe fn run(problem: &Problem, options: &Options) -> Result<()> {
    let backend = chosen_backend(options)?;
    match locate(problem, options) {
        Ok(ref buffers) => {
            if let Some(workspace) = options.workspace {
                check_workspace(workspace, problem, backend, buffers.as_ref(), options)?;
            }
            // SAFETY: the caller promises the buffers, and they have just been located.
            unsafe { run_located(Bundle::single(problem), backend, buffers.as_ref(), options) }
        }
        Err(error) => Err(error),
    }
}

#[inline(never)]
fn check_workspace(
    workspace: Workspace,
    problem: &Problem,
    backend: Backend,
    buffers: Option<&Buffers>,
    options: &Options,
) -> Result<()> {
    let mut needs = Needs::default();
    needs.add(Bundle::single(problem), backend, buffers, options)?;
    needs.check(workspace, slice::from_ref(problem), options)
}

/// `None` while this process does not use CUDA.
#[inline(always)]
pub(super) fn locate(problem: &Problem, options: &Options) -> Result<Option<Buffers>> {
    let Some(mut buffers) = Buffers::locate(problem)? else { return Ok(None) };
    if options.asynchronous {
        buffers.find_graph_memory(options.stream);
    }
    Ok(Some(buffers))
}

/// # Safety
/// As for [`run`], for each member. `buffers` are the lead's, and those of the followers are of the same kinds. Any
/// workspace has been checked.
#[inline(always)]
pub(super) unsafe fn run_located(
    bundle: Bundle,
    backend: Backend,
    buffers: Option<&Buffers>,
    options: &Options,
) -> Result<()> {
    // SAFETY: the caller promises the buffers, and each arm knows which side they are on.
    unsafe {
        match buffers {
            None if backend == Backend::Cuda => cuda::run(bundle, &Buffers::pageable(bundle.lead), options),
            Some(buffers) if runs_on_gpu(backend, buffers, options)? => cuda::run(bundle, buffers, options),
            _ if bundle.lead.sieve.is_none() => run_on_cpu(bundle, buffers, options),
            _ => bundle.framed().try_for_each(|lead| run_on_cpu(bundle.over(&lead), buffers, options)),
        }
    }
}

/// # Safety
/// As for [`run_located`], and the host can read the input.
#[inline(always)]
unsafe fn run_on_cpu(bundle: Bundle, buffers: Option<&Buffers>, options: &Options) -> Result<()> {
    // SAFETY: the caller promises the buffers, and `around_cpu` replaces the outputs that are not host memory.
    let traversal = unsafe {
        match buffers {
            None => cpu::run(bundle, options.threads)?,
            Some(buffers) => cuda::around_cpu(bundle, buffers, options, |piece| cpu::run(piece, options.threads))?,
        }
    };
    log::call("cpu", traversal, &bundle);
    Ok(())
}
