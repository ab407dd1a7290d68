//! A reduction on the GPU: in place where the kernels reach the buffers, and streamed where they do not.

use crate::backend::cuda::driver::Session;
use crate::backend::cuda::launch::launch;
use crate::backend::cuda::memory::{Buffers, Kind, Scratch};
use crate::backend::cuda::plan::plan;
use crate::backend::cuda::streaming::{Results, Route, Routes, reduce_host_input};
use crate::backend::log;
use crate::backend::options::Options;
use crate::error::{Result, ensure};
use crate::problem::Problem;

/// # Safety
/// The problem's buffers exist and are as `buffers` says, and nothing else writes them during the work.
pub unsafe fn run(problem: &Problem, buffers: &Buffers, options: &Options) -> Result<()> {
    for buffer in buffers.iter().filter(|_| options.asynchronous) {
        ensure!(
            buffer.is_on_gpu() || buffer.kind == Kind::Pinned,
            Argument,
            "{} is {:#x}, in pageable host memory, but a GPU call with MATREDUCE_ASYNC needs device, managed or \
             pinned memory",
            buffer.name,
            buffer.address
        );
    }
    Session::run(options, buffers.site_of_gpu_call(), |session| {
        session.device.check_usable()?;
        Scratch::check_capture(session)?;
        // SAFETY: the caller promises the buffers, and only input in host memory is streamed.
        unsafe {
            match buffers.input {
                Some(input) if !input.is_on_gpu() && !options.asynchronous => {
                    reduce_host_input(session, problem, buffers)
                }
                _ => run_in_place(session, problem, buffers, options),
            }
        }?;
        log::call("cuda", &session.trace, problem);
        Ok(())
    })
}

/// Lets the kernels read the input where it is.
///
/// # Safety
/// As for [`run`].
unsafe fn run_in_place(session: &Session, problem: &Problem, buffers: &Buffers, options: &Options) -> Result<()> {
    let mut problem = *problem;
    if let Some(input) = &buffers.input {
        problem.data = input.input_address(session)?;
    }
    let routes = Routes::from_gpu(session, buffers, &mut problem)?;
    let mut outputs = [(routes.values, &buffers.values), (routes.indices, &buffers.indices)].into_iter();
    match outputs.find_map(|(route, buffer)| buffer.as_ref().filter(|_| route != Route::Direct)) {
        // SAFETY: the GPU reaches every buffer.
        None => unsafe { launch(session, &plan(&problem, &session.device.traits)?) },
        Some(output) if options.asynchronous => Err(output.out_of_reach(session, "drop MATREDUCE_ASYNC")),
        Some(_) => {
            let mut results = Results::new(session, routes)?;
            // SAFETY: the GPU reaches the input, and the routes say which outputs it does.
            unsafe { results.queue(&problem) }?;
            results.finish()
        }
    }
}
