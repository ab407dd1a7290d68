//! The `pooling` kernel: small windows, a segment of a line of them to each team.

pub mod line;
pub mod stack;

use bytemuck::Zeroable;

use super::job;
use super::launch::{DeviceTraits, MAX_BLOCKS};
use crate::backend::cuda::params::PoolingParams;
use crate::backend::cuda::tuning::{self, NARROW_BLOCK};
use crate::problem::Problem;

/// How the teams share the windows.
struct Teams {
    threads: usize,
    /// In a segment, and in a strip.
    windows: usize,
    lines: usize,
    /// How many neighbouring elements leave one state.
    fold: usize,
}

impl Teams {
    /// The blocks, and the parameters that both walks take. `None` where the teams are too many to number, or so few
    /// and their windows so high that a kernel which splits windows should have them.
    fn launch(&self, problem: &Problem, device: &DeviceTraits) -> Option<(usize, PoolingParams)> {
        let [channels, columns, rows, batch] = &problem.axes;
        let (segments, strips) = (columns.results.div_ceil(self.windows), rows.results.div_ceil(self.lines));
        let teams = segments * strips * batch.results;
        let is_starved = teams.saturating_mul(self.threads) < device.multiprocessors * tuning::STARVED_THREADS;
        if teams > MAX_BLOCKS - NARROW_BLOCK || (is_starved && rows.most_taps() > tuning::LOADS_WORTH_SPLITTING) {
            return None;
        }
        // A segment with one window never steps, so its step may be too large for 32 bits.
        let (size, step) = (columns.size * channels.len, columns.step * channels.len);
        let params = PoolingParams {
            job: job::job(problem),
            segments: job::divisor(segments),
            strips: job::divisor(strips),
            teams: teams as u32,
            lines: self.lines as u32,
            windows: self.windows as u32,
            results: (self.windows * channels.len) as u32,
            step: step as u32,
            size: size as u32,
            fold_log2: self.fold.ilog2(),
            state_step: (step / self.fold) as u32,
            state_size: (size / self.fold) as u32,
            channels_reciprocal: job::reciprocal(channels.len),
            team_log2: self.threads.ilog2(),
            ..PoolingParams::zeroed()
        };
        Some((teams.div_ceil(NARROW_BLOCK / self.threads), params))
    }
}
