//! The parameters of `serial`.

use bytemuck::{Pod, Zeroable};

use super::Job;

#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct SerialParams {
    pub job: Job,
    /// What one load takes: an element, or several that are aligned. 0 where the windows alone decide the results.
    pub unit_bytes: u64,
}
