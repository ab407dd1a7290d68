//! The caller's workspace, from which a call takes scratch memory as from a stack.

use std::cell::Cell;

use crate::backend::options::Workspace;

/// Empty until it is opened.
#[derive(Default)]
pub struct Arena {
    workspace: Cell<Option<Workspace>>,
    used: Cell<usize>,
    most_used: Cell<usize>,
}

/// Some of an arena's bytes. The latest loan must end first.
pub struct Loan<'a> {
    pub address: usize,
    arena: &'a Arena,
    used_before: usize,
}

impl Arena {
    pub fn open(&self, workspace: Option<Workspace>) {
        self.workspace.set(workspace);
    }

    pub fn is_open(&self) -> bool {
        self.workspace.get().is_some()
    }

    /// Aligned like the workspace. `None` where there is no room.
    pub fn lend(&self, bytes: usize) -> Option<Loan<'_>> {
        let (workspace, used_before) = (self.workspace.get()?, self.used.get());
        let end =
            Some(used_before + bytes.next_multiple_of(Workspace::ALIGNMENT)).filter(|&end| end <= workspace.bytes)?;
        self.used.set(end);
        self.most_used.set(self.most_used.get().max(end));
        Some(Loan { address: workspace.address + used_before, arena: self, used_before })
    }

    /// The least workspace that would have served all loans so far.
    pub fn most_used(&self) -> usize {
        self.most_used.get()
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.arena.used.set(self.used_before);
    }
}
