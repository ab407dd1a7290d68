//! Chooses where a problem runs, and runs it there.
#![allow(dead_code, unused_variables)]

mod cpu;
mod cuda;

use std::num::NonZeroUsize;

use crate::error::{Result, error};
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
    Err(error!(Unsupported, "no back end is built in"))
}

pub fn device_count() -> Result<i32> {
    Err(error!(NoGpu, "no back end is built in"))
}

pub fn device_alloc(device: i32, bytes: usize) -> Result<usize> {
    Err(error!(NoGpu, "no back end is built in"))
}

/// # Safety
/// Nothing uses the memory afterwards.
pub unsafe fn device_free(address: usize) -> Result<()> {
    Err(error!(NoGpu, "no back end is built in"))
}

/// # Safety
/// Both buffers hold `bytes` bytes.
pub unsafe fn copy(to: usize, from: usize, bytes: usize) -> Result<()> {
    Err(error!(NoGpu, "no back end is built in"))
}

pub fn warm_up(device: i32) -> Result<()> {
    Err(error!(NoGpu, "no back end is built in"))
}
