//! Runs the problems of one call, in as few bundles as their outputs allow.

use arrayvec::ArrayVec;

use super::choice::{chosen_backend, runs_on_gpu};
use super::cuda::{self, Buffers};
use super::environment;
use super::options::{Backend, Options};
use super::reduce::{locate, run_located};
use super::workspace::Needs;
use crate::error::Result;
use crate::problem::{Bundle, MOST_OPS, OwnedBundle, Problem, Problems, about_output};

/// Writes nothing if any of the problems is refused.
///
/// # Safety
/// The problems are one call's. Their buffers exist, and nothing else writes them during the work.
pub unsafe fn run_several(problems: &[Problem], options: &Options) -> Result<()> {
    if let Some(workspace) = options.workspace {
        rehearse(problems, options)?.check(workspace, problems, options)?;
    }
    // SAFETY: the caller promises the buffers, and those of all the members are of the same kinds.
    for_each_bundle(problems, options, &mut |bundle, backend, buffers| unsafe {
        run_located(bundle, backend, buffers, options)
    })
}

/// Refuses what [`run_several`] would without a workspace, loads the kernels, and gives the bytes of workspace needed.
pub fn prepare(problems: &[Problem], options: &Options) -> Result<usize> {
    Ok(rehearse(problems, options)?.bytes)
}

fn rehearse(problems: &[Problem], options: &Options) -> Result<Needs> {
    let mut needs = Needs::default();
    for_each_bundle(problems, options, &mut |bundle, backend, buffers| needs.add(bundle, backend, buffers, options))?;
    Ok(needs)
}

/// Takes a bundle, with the chosen back end and its lead's buffers.
type Visitor<'a> = dyn FnMut(Bundle, Backend, Option<&Buffers>) -> Result<()> + 'a;

/// Checks the buffers of all the problems first.
fn for_each_bundle(problems: &[Problem], options: &Options, visit: &mut Visitor) -> Result<()> {
    let backend = chosen_backend(options)?;
    let mut waiting = ArrayVec::<_, MOST_OPS>::new();
    for (i, problem) in problems.iter().enumerate() {
        waiting.push((problem, checked_buffers(problem, backend, options).map_err(about_output(i))?));
    }
    while let Some(&(_, buffers)) = waiting.first() {
        let mut members = Problems::new();
        waiting.retain(|&mut (problem, own)| {
            let are_alike = own.zip(buffers).is_none_or(|(own, buffers)| own.are_like(&buffers));
            let joins = are_alike && problem.may_join(&members);
            members.extend(joins.then_some(*problem));
            !joins
        });
        let members = OwnedBundle::new(&members);
        let buffers = buffers.map(|buffers| buffers.moved_to(members.bundle().lead));
        visit(members.bundle(), backend, buffers.as_ref())?;
    }
    Ok(())
}

fn checked_buffers(problem: &Problem, backend: Backend, options: &Options) -> Result<Option<Buffers>> {
    let buffers = locate(problem, options)?;
    let known = buffers.unwrap_or_else(|| Buffers::pageable(problem));
    if runs_on_gpu(backend, &known, options)? && options.asynchronous {
        cuda::check_asynchronous(&known, options)?;
    }
    // An output on the other side may be staged, in a buffer whose size the environment may have spoilt.
    if known.iter().any(|buffer| buffer.is_on_gpu() != known.first().is_on_gpu()) {
        environment::staging_bytes()?;
    }
    Ok(buffers)
}
