//! Chooses the back end for a call, from its options, the environment and where its buffers lie.

use super::cuda::{self, Buffers, Kind};
use super::environment;
use super::options::{Backend, Options};
use crate::error::{Result, ensure};

/// The options' or the environment's. Where that is CUDA, the driver is running afterwards.
#[inline]
pub fn chosen_backend(options: &Options) -> Result<Backend> {
    let backend = if options.backend == Backend::Auto { environment::backend()? } else { options.backend };
    if backend == Backend::Cuda {
        cuda::initialise()?;
    }
    Ok(backend)
}

pub fn runs_on_gpu(backend: Backend, buffers: &Buffers, options: &Options) -> Result<bool> {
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
