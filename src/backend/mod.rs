//! Chooses where a problem runs, and runs it there.

pub mod accumulators;
mod cpu;
mod cuda;
mod environment;
mod log;
mod options;
mod rollback;
mod staging;
mod threads;
pub mod tiny;

use cuda::{Buffers, Kind};
pub use cuda::{copy, device_alloc, device_count, device_free, warm_up};
pub use options::{Backend, Options};

use crate::error::{Result, ensure};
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

/// The options' or the environment's. Where that is CUDA, the driver is running afterwards.
#[inline]
fn chosen_backend(options: &Options) -> Result<Backend> {
    let backend = if options.backend == Backend::Auto { environment::backend()? } else { options.backend };
    if backend == Backend::Cuda {
        cuda::initialise()?;
    }
    Ok(backend)
}

fn runs_on_gpu(backend: Backend, buffers: &Buffers, options: &Options) -> Result<bool> {
    if let (Backend::Cpu, Some(input)) = (backend, buffers.input) {
        ensure!(
            !matches!(input.kind, Kind::Device | Kind::Graph),
            Argument,
            "options.backend is MATREDUCE_BACKEND_CPU, but input.data is {:#x}, in device memory; use \
             MATREDUCE_BACKEND_AUTO, or copy the input to the host",
            input.address
        );
    }
    // An input without elements is nowhere, so the output decides.
    let suits_gpu = buffers.first().is_on_gpu() || options.asynchronous && buffers.first().kind == Kind::Pinned;
    Ok(backend == Backend::Cuda || backend == Backend::Auto && suits_gpu)
}
