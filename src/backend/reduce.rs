//! Runs a problem on the back end that suits it.

use super::choice::{chosen_backend, runs_on_gpu};
use super::cuda::{self, Buffers};
use super::options::{Backend, Options};
use super::{cpu, log};
use crate::error::Result;
use crate::problem::Problem;

/// # Safety
/// The problem's buffers exist, and nothing else writes them during the work.
pub unsafe fn run(problem: &Problem, options: &Options) -> Result<()> {
    let backend = chosen_backend(options)?;
    let mut buffers = Buffers::locate(problem)?;
    if let Some(buffers) = buffers.as_mut().filter(|_| options.asynchronous) {
        buffers.find_graph_memory(options.stream);
    }
    // SAFETY: the caller promises the buffers, and each arm knows which side they are on.
    let traversal = unsafe {
        match &buffers {
            None if backend == Backend::Cuda => return cuda::run(problem, &Buffers::pageable(problem), options),
            None => cpu::run(problem, options.threads)?,
            Some(buffers) if runs_on_gpu(backend, buffers, options)? => return cuda::run(problem, buffers, options),
            Some(buffers) => cuda::around_cpu(problem, buffers, options, |piece| cpu::run(piece, options.threads))?,
        }
    };
    log::call("cpu", traversal, problem);
    Ok(())
}
