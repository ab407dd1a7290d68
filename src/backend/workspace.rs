//! Works out the workspace that a call needs, and checks the one that it was given.

use super::choice::runs_on_gpu;
use super::cuda::{self, Buffers};
use super::options::{Backend, Options, Workspace};
use crate::error::{Error, Result, ensure};
use crate::problem::{Bundle, Problem};

/// What a call's bundles need on a GPU. They run one after another, so they share the workspace.
#[derive(Default)]
pub struct Needs {
    pub bytes: usize,
    /// Those of a bundle that runs on a GPU.
    buffers: Option<Buffers>,
}

impl Needs {
    /// Rehearses a bundle: refuses what running it would refuse, and loads its kernels. `buffers` are the lead's, and
    /// those of the followers are of the same kinds.
    pub fn add(
        &mut self,
        bundle: Bundle,
        backend: Backend,
        buffers: Option<&Buffers>,
        options: &Options,
    ) -> Result<()> {
        let known = buffers.copied().unwrap_or_else(|| Buffers::pageable(bundle.lead));
        if runs_on_gpu(backend, &known, options)? {
            self.bytes = self.bytes.max(cuda::rehearse(bundle, &known, options)?);
            self.buffers = Some(known);
        } else if let Some(buffers) = buffers {
            cuda::before_cpu(buffers, &Options { rehearses: true, ..*options })?;
        }
        Ok(())
    }

    /// Refuses a workspace that cannot serve the call of these problems. On the CPU, any can.
    pub fn check(&self, workspace: Workspace, problems: &[Problem], options: &Options) -> Result<()> {
        let Some(buffers) = &self.buffers else { return Ok(()) };
        let (Workspace { address, bytes }, needed) = (workspace, self.bytes);
        ensure!(bytes >= needed, Argument, "options.workspace_bytes is {bytes}, but this call needs {needed}");
        let check = || {
            ensure!(
                address.is_multiple_of(Workspace::ALIGNMENT),
                Argument,
                "options.workspace is {address:#x}, but must be a multiple of {}",
                Workspace::ALIGNMENT
            );
            ensure!(
                isize::try_from(bytes).is_ok(),
                Argument,
                "options.workspace_bytes is {bytes}, but must be below 2^63"
            );
            if bytes == 0 {
                return Ok(());
            }
            problems
                .iter()
                .try_for_each(|problem| problem.check_apart_from_bytes("options.workspace", address, bytes))?;
            cuda::check_workspace(address..address + bytes, buffers, options)
        };
        check().map_err(|cause| Error::new(cause.kind, format_args!("{cause}; this call needs {needed} bytes")))
    }
}
