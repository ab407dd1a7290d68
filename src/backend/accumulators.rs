//! Reads and writes the caller's accumulators, and chooses where a part is summarised.
//!
//! # Safety
//! Each address given here is aligned, and holds an accumulator's bytes or is known to CUDA as device memory. Nothing
//! else uses those bytes during the call.

use std::fmt::Display;
use std::{ptr, slice};

use super::choice::{chosen_backend, open_to_host, runs_on_gpu};
use super::cuda::{self, Buffers};
use super::options::{Backend, Options};
use super::rollback::Rollback;
use super::{cpu, log, staging};
use crate::error::{Result, ensure};
use crate::exact::{Accumulator, Summary};
use crate::problem::{ACCUMULATOR_BYTES, Bundle, Dtype, Op, Output, Part, Problem};

/// Adds all of the part, or after a failure nothing.
///
/// # Safety
/// As for the module, and the part's input exists.
pub unsafe fn accumulate(part: &Part, options: &Options) -> Result<()> {
    let extent = part.accumulators_extent();
    if !open_to_host("accumulators", extent.clone(), options)?.is_closed_by_kernels()? {
        // SAFETY: the caller promises the input and the accumulators, which are not device memory.
        return unsafe { accumulate_in_place(part, options) };
    }
    // The host adds up one piece while a kernel reads the next, so it must work on copies.
    let (first, mut copies) = (ptr::with_exposed_provenance_mut::<Accumulator>(extent.start), Vec::new());
    let count = extent.len() / ACCUMULATOR_BYTES;
    copies.try_reserve_exact(count)?;
    // SAFETY: as above. No kernel runs before the call, nor after it.
    unsafe {
        copies.extend_from_slice(slice::from_raw_parts(first, count));
        accumulate_in_place(&part.with_accumulators_at(copies.as_mut_ptr().expose_provenance()), options)?;
        first.copy_from_nonoverlapping(copies.as_ptr(), count);
    }
    Ok(())
}

/// # Safety
/// The part's input exists, and the host may touch its accumulators throughout.
unsafe fn accumulate_in_place(part: &Part, options: &Options) -> Result<()> {
    let extent = part.accumulators_extent();
    let mut rollback = Rollback::default();
    for (i, address) in extent.clone().step_by(ACCUMULATOR_BYTES).enumerate() {
        let name = format_args!("accumulators[{i}]");
        // SAFETY: the caller promises the accumulators, and they are not device memory.
        let accumulator = unsafe { at(address) };
        if let Some(summary) = accumulator.read(name)? {
            check_addition(name, &summary, "input", part.dtype, part.elements())?;
            check_format(name, &summary, "options.flags", part.keeps_squares)?;
            rollback.save(address, accumulator)?;
        }
    }
    let backend = chosen_backend(options)?;
    if part.elements() == 0 {
        return Ok(());
    }
    // SAFETY: the caller promises the input, and every accumulator has been checked and, unless empty, saved.
    unsafe { rollback.guard(extent, || add_part(part, backend, options)) }
}

/// May fail after some of the elements are added.
///
/// # Safety
/// The part's elements exist. Its accumulators are host memory, and can take them.
unsafe fn add_part(part: &Part, backend: Backend, options: &Options) -> Result<()> {
    // SAFETY: a back end names only the part's accumulators, and never the same one on two threads at once.
    let add = |address, summary: &Summary| unsafe { at(address) }.add(summary);
    // SAFETY: the caller promises the elements, and `buffers` is what the driver says of them.
    let on_gpu = |buffers: &Buffers| unsafe { cuda::accumulate(part, buffers, options, &add) };
    match &Buffers::locate_part(part)? {
        None if backend == Backend::Cuda => return on_gpu(&Buffers::pageable_part(part)),
        None => {}
        Some(buffers) if runs_on_gpu(backend, buffers, options)? => return on_gpu(buffers),
        Some(buffers) => cuda::before_cpu(buffers, options)?,
    }
    // SAFETY: the caller promises the elements, and those in device memory have gone to the GPU or been refused.
    unsafe { cpu::accumulate(part, options.threads, &add) }?;
    log::call("cpu", "accumulate", part);
    Ok(())
}

/// # Safety
/// As for the module. The two may be the same.
pub unsafe fn merge(into: usize, from: usize) -> Result<()> {
    // SAFETY: the caller promises both accumulators.
    let (present, added) = unsafe { (read("into", into)?, read("from", from)?) };
    let Some(added) = added else { return Ok(()) };
    if let Some(present) = present {
        check_addition("into", &present, "from", added.dtype, added.elements())?;
        check_format("into", &present, "from", added.squares.is_some())?;
    }
    // SAFETY: `read` has ruled out device memory, and `added` is a copy, so it does not matter if the two are the same.
    unsafe { at(into) }.add(&added);
    Ok(())
}

/// # Safety
/// As for the module, and the outputs exist.
pub unsafe fn finish(op: Op, accumulator: usize, output: &Output) -> Result<()> {
    // SAFETY: the caller promises the accumulator.
    let summary = unsafe { read("accumulator", accumulator) }?;
    let problem = Problem::finishing(op, accumulator, summary.map(|summary| summary.dtype), output)?;
    ensure!(
        !op.uses_squares() || summary.as_ref().is_none_or(|summary| summary.squares.is_some()),
        Argument,
        "accumulator has no squares, but a {op} needs them; give MATREDUCE_KEEP_SQUARES with every part"
    );
    let (values, dtype) = (summary.map_or(0, |summary| summary.count), problem.output_dtype);
    let (bits, index) = if problem.missing.applies(op, values, values) {
        (problem.missing.bits(dtype), -1)
    } else {
        summary.map_or((0, -1), |summary| summary.finish(op, dtype))
    };
    let store = |result: Bundle| {
        // SAFETY: the caller promises the outputs, and `around_cpu` replaces those that are not host memory.
        unsafe { staging::store(result.lead, bits, index) };
        Ok(())
    };
    match Buffers::locate(&problem)? {
        // SAFETY: the caller promises the outputs, and `buffers` is what the driver says of them.
        Some(buffers) => unsafe { cuda::around_cpu(Bundle::single(&problem), &buffers, &Options::default(), store) },
        None => store(Bundle::single(&problem)),
    }
}

/// # Safety
/// As for the module, but `to` has room for the count.
pub unsafe fn count(accumulator: usize, to: usize) -> Result<()> {
    // Both are aligned, so the count lies wholly inside the accumulator or outside it.
    ensure!(
        to.wrapping_sub(accumulator) >= ACCUMULATOR_BYTES,
        Argument,
        "count is {to:#x}, which overlaps accumulator"
    );
    open_to_host("count", to..to.saturating_add(size_of::<u64>()), &Options::default())?;
    // SAFETY: the caller promises both, and the checks have ruled out device memory and an overlap.
    unsafe {
        let count = read("accumulator", accumulator)?.map_or(0, |summary| summary.count);
        ptr::with_exposed_provenance_mut::<u64>(to).write(count);
    }
    Ok(())
}

/// # Safety
/// As for the module.
unsafe fn read(name: &'static str, address: usize) -> Result<Option<Summary>> {
    open_to_host(name, address..address.saturating_add(ACCUMULATOR_BYTES), &Options::default())?;
    // SAFETY: the caller promises the bytes, they are not device memory, and any bytes are an `Accumulator`.
    unsafe { &*ptr::with_exposed_provenance::<Accumulator>(address) }.read(name)
}

/// # Safety
/// As for the module, and the accumulator is not device memory. No other reference to it is in use meanwhile.
unsafe fn at<'a>(address: usize) -> &'a mut Accumulator {
    // SAFETY: the caller promises the bytes and their sole use, and any bytes are an `Accumulator`.
    unsafe { &mut *ptr::with_exposed_provenance_mut(address) }
}

fn check_format(name: impl Display, present: &Summary, source: &str, keeps_squares: bool) -> Result<()> {
    let (own, other) = if keeps_squares { ("without", "has") } else { ("with", "lacks") };
    ensure!(
        present.squares.is_some() == keeps_squares,
        Argument,
        "{name} was made {own} MATREDUCE_KEEP_SQUARES, but {source} {other} it; give it with every part or with none"
    );
    Ok(())
}

fn check_addition(name: impl Display, present: &Summary, source: &str, dtype: Dtype, elements: u64) -> Result<()> {
    ensure!(
        present.dtype == dtype,
        Argument,
        "{name} holds {} elements, but {source} has {dtype}; an accumulator takes one element type",
        present.dtype
    );
    ensure!(
        present.elements() + elements < 1 << 63,
        Argument,
        "{name} holds {} elements and {source} has {elements}, but together they must stay below 2^63",
        present.elements()
    );
    Ok(())
}
