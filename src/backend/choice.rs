//! Chooses the back end for a call, from its options, the environment and where its buffers lie.

use std::ops::Range;

use super::cuda::{self, Buffer, Buffers, Kind};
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
    buffers.check_mask()?;
    for input in buffers.input.iter().chain(&buffers.mask).filter(|_| backend == Backend::Cpu) {
        ensure!(
            !matches!(input.kind, Kind::Device | Kind::Graph),
            Argument,
            "options.backend is MATREDUCE_BACKEND_CPU, but {} is {:#x}, in device memory; use \
             MATREDUCE_BACKEND_AUTO, or copy the input to the host",
            input.name,
            input.address
        );
    }
    // An input without elements is nowhere, so the output decides.
    let suits_gpu = buffers.first().is_on_gpu() || options.asynchronous && buffers.first().kind == Kind::Pinned;
    Ok(backend == Backend::Cuda || backend == Backend::Auto && suits_gpu)
}

/// Refuses memory that the host cannot read at once. An asynchronous call must not wait for kernels to end.
pub fn check_on_host(name: &'static str, extent: Range<usize>) -> Result<()> {
    let buffer = locate_on_host(name, extent)?;
    ensure!(
        !buffer.is_closed_by_kernels()?,
        Argument,
        "{name} is {:#x}, in managed memory, which this system closes to the host while any kernel runs; it must be in \
         host memory",
        buffer.address
    );
    Ok(())
}

/// Refuses memory that the host cannot read, and waits for any kernels that keep it from that.
pub fn open_to_host(name: &'static str, extent: Range<usize>, options: &Options) -> Result<Buffer> {
    let buffer = locate_on_host(name, extent)?;
    if buffer.is_closed_by_kernels()? {
        cuda::before_cpu(&Buffers { input: Some(buffer), mask: None, values: None, indices: None }, options)?;
    }
    Ok(buffer)
}

fn locate_on_host(name: &'static str, extent: Range<usize>) -> Result<Buffer> {
    let buffer @ Buffer { kind, address, .. } = Buffer::locate(name, extent)?;
    ensure!(kind != Kind::Device, Argument, "{name} is {address:#x}, in device memory, but must be in host memory");
    Ok(buffer)
}
