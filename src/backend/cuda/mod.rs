//! The GPU back end.
//!
//! A call finds out what its buffers are (`memory`), enters a context (`session`), and launches a `plan`. Input that
//! the GPU cannot read comes through `upload`, and outputs that it cannot write go through `results`.

mod accumulate;
mod allocation;
mod delivery;
mod device;
mod driver;
mod failure;
mod kernels;
mod launch;
mod lease;
mod loader;
mod memory;
mod merge;
mod params;
mod plan;
mod results;
mod ring;
mod scratch;
mod session;
mod slot;
mod upload;

pub use accumulate::accumulate;
pub use allocation::{copy, device_alloc, device_free};
pub use loader::{initialise, is_absent};
pub use memory::{Buffer, Buffers, Kind};

use super::{Options, log};
use crate::error::{Error, Result, ensure, error};
use crate::problem::Problem;
use delivery::{Route, Routes};
use device::Device;
use results::Results;
use scratch::Scratch;
use session::{Owner, Session, Site};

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
    Session::run(options, site_of_gpu_call(buffers), |session| {
        session.device.check_usable()?;
        Scratch::check_capture(session)?;
        // SAFETY: as for this function.
        unsafe {
            match buffers.input {
                Some(input) if !input.is_on_gpu() && !options.asynchronous => upload::run(session, problem, buffers),
                _ => run_in_place(session, problem, buffers, options),
            }
        }?;
        log::call("cuda", &session.trace, problem);
        Ok(())
    })
}

/// Lets the kernels read the input where it is.
unsafe fn run_in_place(session: &Session, problem: &Problem, buffers: &Buffers, options: &Options) -> Result<()> {
    let mut problem = *problem;
    if let Some(input) = &buffers.input {
        problem.data = input_address(session, input)?;
    }
    let routes = Routes::from_gpu(session, buffers, &mut problem)?;
    let mut outputs = [(routes.values, &buffers.values), (routes.indices, &buffers.indices)].into_iter();
    match outputs.find_map(|(route, buffer)| buffer.as_ref().filter(|_| route != Route::Direct)) {
        // SAFETY: the GPU reaches every buffer.
        None => unsafe { launch::launch(session, &plan::plan(&problem, &session.device.traits)?) },
        Some(output) if options.asynchronous => Err(unreachable(session, output, "drop MATREDUCE_ASYNC")),
        Some(_) => {
            let mut results = Results::new(session, routes)?;
            // SAFETY: the GPU reaches the input, and the routes say which outputs it does.
            unsafe { results.queue(&problem) }?;
            results.finish()
        }
    }
}

fn site_of_gpu_call(buffers: &Buffers) -> Site {
    buffers.first().site().unwrap_or(Site::CurrentOr(Owner::device(0)))
}

fn input_address(session: &Session, input: &Buffer) -> Result<usize> {
    input.address_for(session)?.ok_or_else(|| unreachable(session, input, "pass a stream of the memory's own context"))
}

fn unreachable(session: &Session, buffer: &Buffer, remedy: &str) -> Error {
    error!(
        Argument,
        "{} is {:#x}, which belongs to GPU {}, but the call runs on GPU {} in a context that cannot reach it; \
         {remedy}, or enable peer access",
        buffer.name,
        buffer.address,
        buffer.owner.device,
        session.device.ordinal
    )
}

/// Does CUDA's part of a CPU call: waits for the stream, and brings results to the outputs that are on a GPU.
/// `reduce` gets the problem or its pieces, all in host memory.
///
/// # Safety
/// As for [`run`].
pub unsafe fn around_cpu<T>(
    problem: &Problem,
    buffers: &Buffers,
    options: &Options,
    reduce: impl Fn(&Problem) -> Result<T>,
) -> Result<T> {
    let Some(site) = site_of_cpu_call(buffers, options)? else { return reduce(problem) };
    Session::run(&Options { asynchronous: false, ..*options }, site, |session| {
        session.wait()?;
        // SAFETY: the routes are made from `buffers`, which the caller promises to describe the outputs.
        unsafe { delivery::from_host(session, problem, Routes::from_host(buffers), reduce) }
    })
}

/// Does CUDA's part of a CPU call that has no output on a GPU: waits for the stream.
pub fn before_cpu(buffers: &Buffers, options: &Options) -> Result<()> {
    let Some(site) = site_of_cpu_call(buffers, options)? else { return Ok(()) };
    Session::run(&Options { asynchronous: false, ..*options }, site, |session| Ok(session.wait()?))
}

/// `None` where no work on a GPU can concern the call.
fn site_of_cpu_call(buffers: &Buffers, options: &Options) -> Result<Option<Site>> {
    Ok(match memory::site_of(buffers.iter()) {
        None if options.stream != 0 && Session::stream_exists(options.stream)? => {
            Some(Site::CurrentOr(Owner::device(0)))
        }
        site => site,
    })
}

/// All the GPUs, so that their numbers are CUDA's, provided that one can run the kernels.
pub fn device_count() -> Result<i32> {
    let count = Device::count()?;
    let check = |ordinal| Device::get(ordinal)?.check_usable();
    (1..count).fold(check(0), |usable, ordinal| usable.or_else(|cause| check(ordinal).or(Err(cause)))).map(|()| count)
}

pub fn warm_up(device: i32) -> Result<()> {
    on_device(device, |session| {
        if session.device.has_pools() {
            session.device.pool()?;
        }
        launch::load_all(session)
    })
}

/// Runs `work` on a usable GPU that the caller names: in the current context if that is on it, else in its primary one.
fn on_device<T>(device: i32, work: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
    initialise()?;
    Device::get(device)?.check_usable()?;
    Session::enter(&Options::default(), Site::With(Owner::device(device)), work)
}
