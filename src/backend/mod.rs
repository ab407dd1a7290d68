//! Chooses where a problem runs, and runs it there.

pub mod accumulators;
mod cpu;
mod cuda;
mod environment;
mod log;
mod packing;
mod threads;
mod tile;
pub mod tiny;

use std::num::NonZeroUsize;
use std::ptr;

use cuda::{Buffers, Kind};
pub use cuda::{copy, device_alloc, device_count, device_free, warm_up};

use crate::error::{Result, ensure};
use crate::problem::Problem;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    #[default]
    Auto,
    Cpu,
    Cuda,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub backend: Backend,
    pub asynchronous: bool,
    /// A `CUstream`; 0 is the legacy default stream.
    pub stream: usize,
    pub threads: Option<NonZeroUsize>,
}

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

/// # Safety
/// The problem has one result, whose outputs are host memory.
unsafe fn store(result: &Problem, bits: u64, index: i64) {
    let outputs = [(result.values, bits, result.output_dtype.size()), (result.indices, index as u64, size_of::<i64>())];
    for (address, bits, size) in outputs {
        let (Some(address), bytes) = (address, bits.to_le_bytes()) else { continue };
        // SAFETY: as for this function.
        unsafe { bytes.as_ptr().copy_to_nonoverlapping(ptr::with_exposed_provenance_mut(address), size) };
    }
}
